//! The plans that a backend keeps loaded side by side, so that nothing is compiled or bound between samples.

use std::collections::BTreeMap;

use crate::{Plan, Result, Run, Slot, Step};

pub(crate) type Plans<Command> = BTreeMap<Slot, Plan<Command>>;

impl Plan {
    pub(crate) fn commands<Command>(&self, mut command: impl FnMut(&Step) -> Result<Command>) -> Result<Plan<Command>> {
        let mut commands = |steps: &[Step]| steps.iter().map(&mut command).collect::<Result<_>>();
        Ok(Plan { restore: commands(&self.restore)?, steps: commands(&self.steps)? })
    }
}

/// The commands of each phase of a run. A slot with no plan has none.
impl Run {
    pub(crate) fn steps<Command>(self, plans: &Plans<Command>) -> &[Command] {
        plans.get(&self.slot).map_or(&[], |plan| &plan.steps)
    }

    pub(crate) fn restoring<Command>(self, plans: &Plans<Command>) -> &[Command] {
        plans.get(&self.slot).filter(|_| self.restore).map_or(&[], |plan| &plan.restore)
    }

    pub(crate) fn flushing<Command>(self, plans: &Plans<Command>) -> impl Iterator<Item = &Command> {
        Self { slot: Slot::Flush, executions: self.flushes, ..self }.executing(plans)
    }

    /// The commands that come before the timed ones.
    pub(crate) fn preparing<Command>(self, plans: &Plans<Command>) -> impl Iterator<Item = &Command> {
        self.restoring(plans).iter().chain(self.flushing(plans))
    }

    pub(crate) fn executing<Command>(self, plans: &Plans<Command>) -> impl Iterator<Item = &Command> {
        std::iter::repeat_n(self.steps(plans), self.executions as usize).flatten()
    }
}
