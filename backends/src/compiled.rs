//! The kernels that a plan has had compiled.

use crate::{Dispatch, Result};

/// Compiles each kernel once, however many steps of a plan use it.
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
