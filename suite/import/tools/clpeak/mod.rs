//! Reads clpeak's log and XML, in its versions 1 and 2. Each is read as tests and their metrics.

mod lines;
mod log;
mod metric;
mod problems;
mod xml;

pub(super) use log::{read as read_log, recognises as recognises_log};
pub(super) use xml::read as read_xml;
