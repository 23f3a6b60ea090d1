//! Finds vendors' toolkits, opens their libraries, and remembers which ones this process has used.

mod library;
mod roots;
mod software;

use std::{env, ffi::OsString};

pub(crate) use library::{Library, Wanted, functions, why_unloadable};
pub(crate) use roots::Toolkit;
pub use software::{Component, Software};
pub(crate) use software::{note, note_builder};

use crate::Error;

/// An empty one counts as unset.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// A variable that should pick a toolchain, and does not. Nothing is used in its place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{variable} is `{}`, which {why}", .value.display())]
pub(crate) struct Misconfigured {
    pub variable: &'static str,
    pub value: OsString,
    pub why: String,
}

impl From<Misconfigured> for Error {
    fn from(misconfigured: Misconfigured) -> Self {
        Self::Invalid(misconfigured.to_string())
    }
}
