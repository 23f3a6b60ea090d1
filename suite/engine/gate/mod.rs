//! Holds a run against something older: saved records, or an older manifest that is measured in the same run.

mod against;
mod baseline;
mod checkout;

pub(super) use against::Against;
pub(super) use baseline::Baseline;
pub use baseline::{PAUSES, Remeasurements};
