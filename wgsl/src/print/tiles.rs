//! Spells the operations on tiles, in inline PTX.

use super::expressions::Scope;
use crate::ir::{Expr, TileOp};

pub fn operation(_: &Scope, op: &TileOp, _: &Expr) -> String {
    format!("{op:?}")
}
