//! What the backends share on the way from a dispatch to a kernel that can be called.

mod arguments;
mod compiled;
pub(crate) mod matrices;
mod parallel;
mod translator;

pub(crate) use arguments::Arguments;
pub(crate) use compiled::{Compiled, distinct_dispatches};
pub(crate) use parallel::on_all_cores;
pub(crate) use translator::Translator;
