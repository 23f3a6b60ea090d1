//! Finds vendors' toolkits, calls their libraries and programs, and remembers which ones this process has used.

mod bindings;
mod library;
mod program;
mod roots;
mod software;

pub(crate) use bindings::{Handle, Owned, Statuses, Text, functions, text};
pub(crate) use library::{Library, LibrarySpec, why_unloadable};
pub(crate) use program::output;
pub(crate) use roots::Toolkit;
pub(crate) use software::note_compiler;
pub use software::{Component, Software};
