//! Reads clpeak's log and XML, in its versions 1 and 2. Each is read as tests and their metrics.

pub(super) mod log;
mod metric;
pub(super) mod xml;
