//! Brings a subgroup together again after a branch, on a target that need not do so by itself.
//!
//! A subgroup operation acts on the invocations that reach it together. WGSL promises that all that
//! enter a statement with no other way out also leave it together. NVIDIA's GPUs promise that only
//! where they are told to wait.

use naga::{Module, Statement};

use super::{
    flow::{blocks, functions_with, stays_inside},
    writer::Writer,
};

fn may_part(statement: &Statement, functions: &[bool]) -> bool {
    match statement {
        Statement::Call { function, .. } => functions[function.index()],
        _ => matches!(statement, Statement::If { .. } | Statement::Switch { .. } | Statement::Loop { .. }),
    }
}

/// For each function, whether invocations may take different ways through it.
pub(super) fn functions(module: &Module) -> Vec<bool> {
    functions_with(module, may_part)
}

impl<'a> Writer<'a> {
    /// Writes a statement, and then waits for all that entered it, if anything depends on that.
    pub fn rejoining(&mut self, statement: &'a Statement) {
        if !(self.rejoins && may_part(statement, &self.unit.parting) && stays_inside(statement)) {
            return self.statement(statement);
        }
        let entered = self.temporary(self.unit.mask(), &self.unit.subgroup_active());
        self.rejoins = blocks(statement).into_iter().any(|block| self.needs_company(block));
        self.statement(statement);
        self.rejoins = true;
        self.line(&self.unit.subgroup_wait(&entered));
    }
}
