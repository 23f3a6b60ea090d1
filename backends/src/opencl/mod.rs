//! OpenCL: OpenCL C, and WGSL translated to it, on an in-order queue. It is timed by the commands' profiling events.

mod backend;
mod devices;
mod driver;
mod kernels;
#[cfg(not(target_os = "macos"))]
mod loader;

pub(crate) use backend::open;
pub(crate) use devices::list;
