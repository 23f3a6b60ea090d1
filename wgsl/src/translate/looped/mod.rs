//! Kernels for a target that has no workgroups: C, alone or under OpenMP or OpenACC.
//!
//! A workgroup becomes loops over its invocations. Each is a *phase*, and ends where invocations
//! meet: at a barrier or a subgroup operation. Branches around a meeting are taken in
//! [lockstep](super::lockstep), so only loops have to be written outside the phases. What an
//! invocation needs in a later phase waits in the workgroup's `state`, which is the caller's scratch.

mod entry;
mod inline;
mod meetings;
mod phases;
mod split;
mod state;
mod streaming;
mod together;
mod words;
mod workgroup;

pub(super) use entry::{abi, kernel};
pub(super) use inline::Exit;
pub(super) use phases::Phases;
pub(super) use words::names_in;
