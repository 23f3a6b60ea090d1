//! OpenMP's and OpenACC's offloading: WGSL by way of C with directives, on data that stays on the device. Neither has a
//! clock, so they are timed by the host's.

mod backend;
mod devices;
mod driver;
mod runtime;
mod stacks;
mod target;

pub(crate) use backend::open;
pub(crate) use devices::{list, target};
pub(crate) use runtime::build;
