//! A way to end a run early and go on with the program, for a caller that handles its own signals.

use std::rc::Rc;

/// A question that the run's thread asks between samples, and while it waits for a child. Once the answer is yes it has
/// to stay so. The job under way then gets no row, and the record is incomplete.
#[derive(Clone, Default, derive_more::Debug)]
#[debug("Interrupt")]
pub struct Interrupt(Option<Rc<dyn Fn() -> bool>>);

impl Interrupt {
    pub(super) const REASON: &str = "the run was interrupted";

    pub fn when(is_raised: impl Fn() -> bool + 'static) -> Self {
        Self(Some(Rc::new(is_raised)))
    }

    pub(super) fn is_possible(&self) -> bool {
        self.0.is_some()
    }

    pub(super) fn is_raised(&self) -> bool {
        self.0.as_ref().is_some_and(|is_raised| is_raised())
    }
}
