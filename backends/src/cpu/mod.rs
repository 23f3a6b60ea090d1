//! The host's own processor: memory from the allocator, and a pool with a thread for each core. The backend runs Rust
//! functions, and WGSL by way of C. It is timed by the host's clock.

mod backend;
mod devices;
mod functions;
mod workers;

pub(crate) use backend::open;
pub(crate) use devices::{build, list, target};
