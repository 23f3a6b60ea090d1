//! NVIDIA's profiling library, CUPTI, which is loaded only when a profile is asked for.

mod activity;
mod bindings;
mod metrics;
mod ranges;

pub(super) use activity::trace;
pub(super) use bindings::library;
pub(super) use ranges::read_counters;
