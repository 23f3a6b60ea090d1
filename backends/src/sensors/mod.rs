//! A device's sensors, whichever API runs its kernels. They are only ever read.

mod interface;
#[cfg(feature = "nvml")]
mod nvml;

pub use interface::{CoreClock, Sensors, ThrottleReason};
#[cfg(feature = "nvml")]
pub(crate) use nvml::Nvml;

use crate::Device;

type Open = fn(&Device) -> Option<Box<dyn Sensors>>;

const VENDORS: &[Open] = &[
    #[cfg(feature = "nvml")]
    |device| Some(Box::new(Nvml::open(device.pci_address()?)?)),
];

/// The device's sensors, from the first vendor's library that is installed and knows the device.
pub fn sensors(device: &Device) -> Option<Box<dyn Sensors>> {
    VENDORS.iter().find_map(|open| open(device))
}
