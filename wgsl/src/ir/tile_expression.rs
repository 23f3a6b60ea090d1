//! Builds and recognises the expressions and statements that work on tiles.

use std::rc::Rc;

use super::{CHUNK_BYTES, Expr, Op, Statement, Swizzle, TileOp, Type};

impl TileOp {
    pub fn of(self, ty: Type, operands: impl Into<Rc<[Expr]>>) -> Expr {
        Expr::new(Op::Tile(self), ty, operands)
    }

    pub fn on(self, operands: impl Into<Rc<[Expr]>>) -> Statement {
        Statement::Evaluate(self.of(Type::Void, operands))
    }
}

impl Statement {
    /// The operation on tiles that the statement does for its effect, and the expression that it is.
    pub fn tile_operation(&self) -> Option<(&TileOp, &Expr)> {
        let Self::Evaluate(whole @ Expr { op: Op::Tile(op), .. }) = self else { return None };
        Some((op, whole))
    }
}

impl Swizzle {
    /// The offset of a byte of a row.
    pub fn offset(self, row: &Expr, byte: &Expr) -> Expr {
        let width = self.panel_width();
        let pattern = row % 8 / (128 / width) * CHUNK_BYTES;
        ((byte % width) ^ pattern) + row * width + byte / width * self.panel_bytes()
    }
}
