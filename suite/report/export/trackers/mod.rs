//! JSON for the services that chart figures from commit to commit: Bencher, and github-action-benchmark.

mod series;
mod trend;

pub(super) use trend::{Tracker, Trend};
