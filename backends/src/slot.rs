//! The plans that a backend keeps loaded side by side, so that nothing is compiled or bound between samples.

use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The work that is measured.
    Timed,
    /// The steps that empty the caches. A run of another plan executes them after it has restored its inputs.
    Flush,
    /// The steps that look at what an execution has left.
    Check,
}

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
