//! Holds a run against something older: saved records, or an older manifest that is measured in the same run.

mod against;
mod baseline;

pub use against::Against;
pub use baseline::{Baseline, PAUSES, Remeasurements};
