//! Vulkan, Metal and DX12, through wgpu. They are timed by timestamp queries.

mod backend;
mod commands;
mod devices;
mod driver;
mod kernels;
mod loop_cap;
mod memory;

pub(crate) use backend::open;
pub(crate) use devices::list;
