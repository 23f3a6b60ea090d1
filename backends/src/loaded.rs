//! The plans that a backend keeps loaded side by side, so that nothing is compiled or bound between samples.

use std::ops::{Index, IndexMut};

use crate::{Plan, Result, Run, Slot, Step};

/// One value for each slot.
#[derive(Default)]
pub(crate) struct Slots<T>([T; 3]);

impl<T> Index<Slot> for Slots<T> {
    type Output = T;

    fn index(&self, slot: Slot) -> &T {
        &self.0[slot as usize]
    }
}

impl<T> IndexMut<Slot> for Slots<T> {
    fn index_mut(&mut self, slot: Slot) -> &mut T {
        &mut self.0[slot as usize]
    }
}

/// A plan whose steps have become one API's commands.
pub(crate) struct Loaded<Command> {
    restore: Vec<Command>,
    pub steps: Vec<Command>,
}

impl<Command> Default for Loaded<Command> {
    fn default() -> Self {
        Self { restore: Vec::new(), steps: Vec::new() }
    }
}

impl<Command> Loaded<Command> {
    pub fn new(plan: &Plan, mut command: impl FnMut(&Step) -> Result<Command>) -> Result<Self> {
        let mut commands = |steps: &[Step]| steps.iter().map(&mut command).collect::<Result<_>>();
        Ok(Self { restore: commands(&plan.restore)?, steps: commands(&plan.steps)? })
    }
}

pub(crate) type Plans<Command> = Slots<Loaded<Command>>;

/// Each method gives the commands of one phase of a run, as often as the run executes them.
impl<Command> Plans<Command> {
    pub fn restoring(&self, how: Run) -> &[Command] {
        if how.restore { &self[how.slot].restore } else { &[] }
    }

    pub fn flushing(&self, how: Run) -> impl Iterator<Item = &Command> {
        (0..how.flushes).flat_map(|_| &self[Slot::Flush].steps)
    }

    pub fn untimed(&self, how: Run) -> impl Iterator<Item = &Command> {
        self.restoring(how).iter().chain(self.flushing(how))
    }

    pub fn timed(&self, how: Run) -> impl Iterator<Item = &Command> {
        (0..how.executions).flat_map(move |_| &self[how.slot].steps)
    }
}
