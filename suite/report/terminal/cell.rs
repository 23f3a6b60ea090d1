//! One row in the terminal's tables: the name of its case, and its figure with the marks that qualify it.

use crate::{
    record::{Clock, DeviceKind, Quantity, Record, Row, Status},
    report::{
        numbers::{NOISY, Scale},
        words::{self, applying},
    },
};

pub(super) fn case_name(row: &Row) -> String {
    words::case_name(row, row.peer.as_ref().map(|peer| format!("to {peer}")))
}

pub(super) fn speed(row: &Row) -> Option<f64> {
    row.figure().map(Quantity::speed)
}

pub(super) fn is_noisy(row: &Row) -> bool {
    row.time.as_ref().and_then(|time| time.spread).is_some_and(|spread| spread > NOISY)
}

/// Whether the host's clock stood in for the device's. The CPU has no other, so there it is not worth a mark.
pub(super) fn fell_back(record: &Record, row: &Row) -> bool {
    let is_cpu = record.device(&row.device).is_some_and(|device| device.kind == Some(DeviceKind::Cpu));
    !is_cpu && row.time.as_ref().is_some_and(|time| time.clock == Some(Clock::Host) && !time.round_trip)
}

/// A row's figure with its marks and its share of the ceiling, or else its status.
pub(super) fn marked(record: &Record, row: &Row, scale: &Scale) -> String {
    let Some(figure) = row.figure() else { return row.status.label().into() };
    let marks = applying([
        (row.status == Status::Unchecked, "?"),
        (!row.warnings.is_empty(), "!"),
        (fell_back(record, row), "*"),
        (is_noisy(row), "~"),
    ]);
    let share = row.ceiling.map(|ceiling| format!(" {:2}%", ceiling.percent.floor())).unwrap_or_default();
    String::from_iter(marks) + &scale.number(figure.value) + &share
}
