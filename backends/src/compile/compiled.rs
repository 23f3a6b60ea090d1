//! Compiles each kernel once, however many steps use it.

use crate::{Dispatch, Result, Step};

/// What was made of each program, with a dispatch that has that program.
pub(crate) struct Compiled<T>(Vec<(Dispatch, T)>);

impl<T> Compiled<T> {
    pub fn new() -> Self {
        Self(Vec::new())
    }

    pub fn get(&mut self, dispatch: &Dispatch, compile: impl FnOnce() -> Result<T>) -> Result<&T> {
        let known = self.0.iter().position(|(known, _)| known.has_program_of(dispatch));
        if known.is_none() {
            self.0.push((dispatch.clone(), compile()?));
        }
        Ok(&self.0[known.unwrap_or(self.0.len() - 1)].1)
    }
}

/// One dispatch for each program among the steps.
pub(crate) fn distinct_dispatches(steps: &[Step]) -> Vec<&Dispatch> {
    let mut distinct: Vec<&Dispatch> = Vec::new();
    for step in steps {
        if let Step::Dispatch(dispatch) = step
            && !distinct.iter().any(|known| known.has_program_of(dispatch))
        {
            distinct.push(dispatch);
        }
    }
    distinct
}
