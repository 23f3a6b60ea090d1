//! A device's sensors, whichever API runs its kernels. They are only ever read.

mod interface;
mod nvml;

pub use interface::{CoreClock, Sensors, ThrottleReason};
pub(crate) use nvml::Nvml;

use crate::Device;

/// The device's sensors, from the first vendor's library that is installed and knows the device.
pub fn sensors(device: &Device) -> Option<Box<dyn Sensors>> {
    Some(Box::new(Nvml::open(device.pci_address()?)?))
}
