//! The parts of the page. Each has a function `section`, which gives `None` if the records have nothing for it.

pub mod benchmarks;
pub mod energy;
pub mod figures;
pub mod fleet;
pub mod portability;
pub mod roofline;
pub mod samples;
pub mod sources;
pub mod summary;
pub mod sweeps;
pub mod tiers;
pub mod transfers;
