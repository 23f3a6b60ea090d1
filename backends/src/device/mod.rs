//! What is known of a device before it is opened, and why an API may have none.

mod absence;
mod chips;
mod description;
mod host;
mod limits;
mod topology;

pub use absence::{Absence, Cause, Listing};
pub(crate) use chips::{pci_address, unify_chips};
pub use description::{Api, Ceilings, Device, DeviceId, Kind};
pub use host::available_memory;
pub use limits::Limits;
pub(crate) use limits::within;
pub use topology::{Link, Topology};
