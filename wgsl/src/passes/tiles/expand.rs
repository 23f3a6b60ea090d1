//! Turns the operations on whole tiles into what each invocation does.
//!
//! Neighbouring invocations copy neighbouring chunks of 16 bytes. Where a copy turns out at run time not to be aligned,
//! they copy single elements instead, in batches so that the code stays short. `cp.async` has no form for 2 bytes, so
//! those go through registers, and are done by the time that the others are awaited.

use std::collections::HashMap;

use itertools::Itertools;
use naga::{BinaryOperator as B, CooperativeRole, Literal};

use super::table::lookup;
use crate::{
    analysis::nodes,
    error::Refusal,
    ir::{
        Block, CHUNK_BYTES, Expr, Kernel, Op, Placement, Space, Statement, TileCopy, TileOp, Type, Variable, View,
        WARP_SIZE, bind, rewrite,
    },
    options::{Optimisation::AsyncCopy, Remark},
};

/// The most pieces that an invocation copies without a loop, and so has on their way through its registers at once.
const BATCH: u32 = 16;
/// The narrowest `cp.async`.
const LEAST_BYTES: u32 = 4;

struct Copy<'a> {
    shape: &'a TileCopy,
    operands: &'a [Expr],
    invocation: &'a Expr,
    invocations: u32,
}

pub fn is_true(condition: &Expr) -> bool {
    matches!(condition.op, Op::Literal(Literal::Bool(true)))
}

impl Copy<'_> {
    fn element_bytes(&self) -> u32 {
        self.operands[1].ty.size()
    }

    /// Whether the tile's side of the copy is made of aligned pieces of this size.
    fn has_pieces(&self, bytes: u32) -> bool {
        let (element, row_bytes) = (self.element_bytes(), self.shape.columns * self.element_bytes());
        let Placement::Strided { start, row_step, column_step } = self.shape.placement else { return true };
        let step = if bytes == element { column_step } else { row_bytes };
        (bytes == element || column_step == element)
            && [start, row_step, step].iter().all(|it| it.is_multiple_of(bytes))
    }

    /// The statements that begin an invocation's `round`th piece, and those that end it.
    fn piece(&self, bytes: u32, round: Expr, may_be_past: bool) -> [Block; 2] {
        let Self { shape, invocation, invocations, .. } = *self;
        let (elements, mut block) = (bytes / self.element_bytes(), Block::new());
        let per_row = shape.columns / elements;
        let rows_a_round = invocations / per_row;
        let (row, piece) = if invocations.is_multiple_of(per_row) {
            (invocation / per_row + &round * rows_a_round, invocation % per_row)
        } else {
            let nth = bind(&mut block, &(invocation + &round * invocations));
            (&nth / per_row, &nth % per_row)
        };
        let [row, column] = [row, piece * elements].map(|it| bind(&mut block, &it));
        let byte = &column * self.element_bytes();
        let offset = match shape.placement {
            Placement::Strided { start, row_step, column_step } => &column * column_step + &row * row_step + start,
            // The pattern is then the same in every round, which the target's compiler would not see.
            Placement::Swizzled(swizzle) if invocations.is_multiple_of(8 * per_row) => {
                swizzle.offset(&(invocation / per_row), &byte) + round * (rows_a_round * swizzle.panel_width())
            }
            Placement::Swizzled(swizzle) => swizzle.offset(&row, &byte),
        };
        let is_inside = row.binary(B::Less, shape.rows);
        let counters = HashMap::from([(shape.row.clone(), row), (shape.column.clone(), column)]);
        let [tile, element, guard, condition] =
            [0, 1, 2, 4].map(|at| rewrite::substituted(&self.operands[at], &counters));
        let conditions = may_be_past.then_some(is_inside).into_iter().chain(Some(condition).filter(|it| !is_true(it)));
        let condition = conditions.reduce(|this, that| this & that).map(|it| bind(&mut block, &it));
        let if_inside = |statement| condition.iter().cloned().fold(statement, Statement::when);
        if bytes >= LEAST_BYTES && self.has_pieces(bytes) {
            block.push(if_inside(TileOp::StartCopy(bytes).on([tile, offset, element, guard])));
            return [block, Vec::new()];
        }
        let guard = condition.iter().fold(guard, |guard, condition| condition & guard);
        let value = bind(&mut block, &guard.select(element.load(), Expr::zero(&element.ty)));
        let store = |(scalar, at): (Expr, u32)| {
            if_inside(TileOp::Store.on([tile.clone(), &offset + at * scalar.ty.size(), scalar]))
        };
        [block, value.scalars().into_iter().zip(0..).map(store).collect()]
    }

    fn in_pieces(&self, bytes: u32) -> Block {
        let pieces = self.shape.rows * self.shape.columns * self.element_bytes() / bytes;
        let (rounds, whole_rounds) = (pieces.div_ceil(self.invocations), pieces / self.invocations);
        let batch = |rounds: Vec<(Expr, bool)>| {
            let (begun, ended): (Vec<_>, Vec<_>) =
                rounds.into_iter().map(|(round, is_last)| self.piece(bytes, round, is_last).into()).unzip();
            [begun, ended].concat().concat()
        };
        let (mut block, looped) = (Block::new(), if rounds > BATCH { whole_rounds / BATCH * BATCH } else { 0 });
        if looped > 0 {
            let counter = Variable::generated("round", Type::U32, Space::Private);
            let done = Expr::from(&counter).load();
            let mut body = batch((0..BATCH).map(|round| (&done + round, false)).collect());
            // The target's compiler would unroll the loop, and keep every address in a register.
            body.push(Statement::store(&counter, TileOp::Hidden.of(Type::U32, [&done + BATCH])));
            body.push(Statement::Break.when(done.binary(B::Equal, looped)));
            block.extend([Statement::zeroed(&counter), Statement::Loop { body, continuing: Vec::new() }]);
        }
        block.extend(batch((looped..rounds).map(|round| (round.into(), round >= whole_rounds)).collect()));
        block
    }

    /// The statement that copies, and what to tell the shader's author.
    fn expand(&self) -> (Statement, Result<String, &'static str>) {
        let (element, TileCopy { rows, columns, .. }) = (self.element_bytes(), self.shape);
        let is_aligned = if self.has_pieces(CHUNK_BYTES) { self.operands[3].clone() } else { false.into() };
        let by_elements = self.in_pieces(element);
        let what = format!("{rows} × {columns} elements of {element} bytes are copied by cp.async");
        match is_aligned.op {
            Op::Literal(_) if element < LEAST_BYTES || !self.has_pieces(element) => (
                Statement::Block(by_elements),
                Err("the rows of this tile cannot be cut into aligned pieces of 4 bytes or more"),
            ),
            Op::Literal(Literal::Bool(_)) => (Statement::Block(by_elements), Ok(what)),
            _ => {
                let branch =
                    Statement::If { condition: is_aligned, accept: self.in_pieces(CHUNK_BYTES), reject: by_elements };
                (branch, Ok(format!("{what}, {CHUNK_BYTES} bytes at a time, if the buffer's rows are aligned to that")))
            }
        }
    }
}

/// Each lane names a row of a square. The squares are in the order in which `mma.sync` takes the role's registers.
fn load(view: &View, load: &Expr, invocation: &Expr) -> Expr {
    let (subgroup, lane) = (&(invocation / WARP_SIZE), invocation % WARP_SIZE);
    let (row, column) =
        if view.row_major { (&lane % 16, &lane / 16 * 8) } else { (&lane / 16 * 8 + &lane % 8, &lane & 8) };
    let [top, left] =
        [0, 1].map(|axis| lookup(&view.corners.iter().map(|corner| corner[axis]).collect_vec(), subgroup));
    let is_transposed = view.row_major == matches!(load.ty, Type::Cooperative(CooperativeRole::B));
    let offset = view.swizzle.offset(&(row + top), &((column + left) * 2));
    TileOp::LoadSquares { is_transposed }.of(load.ty.clone(), [load.operands[0].clone(), offset])
}

pub fn run(kernel: &mut Kernel, remarks: &mut Vec<Remark>) {
    let has_warpgroups = nodes(&kernel.body).any(|it| matches!(it.op, Op::Tile(TileOp::Product { .. })));
    let (invocation, invocations) = (kernel.local_index(), kernel.invocations());
    rewrite::statements(&mut kernel.body, &mut |statement, before| match statement {
        Statement::Declare(_, Some(value)) => {
            if let Op::Tile(TileOp::Load(view)) = &value.op {
                *value = load(view, value, &invocation);
            }
        }
        Statement::Evaluate(Expr { op: Op::Tile(TileOp::Copy(shape)), operands, span, .. }) => {
            let (expanded, outcome) = Copy { shape, operands, invocation: &invocation, invocations }.expand();
            remarks.push(match outcome {
                Ok(what) => Remark::applied(AsyncCopy, *span, what),
                Err(what) => Remark::stopped(AsyncCopy, Refusal { span: *span, what }),
            });
            *statement = expanded;
        }
        Statement::Evaluate(Expr { op: Op::Tile(TileOp::AwaitCopies(_)), .. }) if has_warpgroups => {
            before.push(std::mem::replace(statement, TileOp::Publish.on([])));
        }
        _ => {}
    });
}
