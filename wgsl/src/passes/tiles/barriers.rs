//! Drops a workgroup's barrier if nothing touches shared memory between the one before it and itself.

use naga::Barrier;

use crate::ir::{Block, Expr, Op, Space, Statement, TileOp};

pub fn is_barrier(statement: &Statement) -> bool {
    matches!(statement, Statement::Barrier(kind) if kind.contains(Barrier::WORK_GROUP))
}

/// Whether the statement may load or store what another invocation can store, or waits for that.
pub fn touches_shared_memory(statement: &Statement) -> bool {
    let is_shared = |it: &Expr| {
        matches!(it.space(), Space::Workgroup | Space::Buffer { writable: true })
            || matches!(it.op, Op::Tile(TileOp::AwaitCopies(_) | TileOp::AwaitProducts(_)))
    };
    statement.any(|it| matches!(it, Statement::Barrier(_)) || it.evaluates(is_shared))
}

pub fn run(block: &mut Block) {
    let mut is_ordered = false;
    block.retain_mut(|statement| {
        statement.blocks_mut().into_iter().for_each(run);
        let is_needless = is_ordered && matches!(statement, Statement::Barrier(Barrier::WORK_GROUP));
        is_ordered = is_barrier(statement) || is_ordered && !touches_shared_memory(statement);
        !is_needless
    });
}
