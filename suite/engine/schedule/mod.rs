//! From a spec to jobs: chooses the benchmarks' cases, their variants and the devices, and crosses them.

mod devices;
mod selection;

pub use devices::{DeviceFilter, Devices, admit_toolchains, all_devices, device_filters};
pub use selection::{Selection, Validations, save_tensors};
