//! What the terminal's tables are made of: columns with no rules between them, names of cases, and marked figures.

use std::ops::Range;

use comfy_table::{CellAlignment, Row as Cells, Table, presets};

use crate::{
    record::{Clock, DeviceKind, Quantity, Record, Row, Status},
    report::words::{self, NOISY, Scale, applying},
};

/// `padding` is the space on the left and on the right of each cell. The columns of `numbers` are aligned right.
pub fn columns(
    header: impl Into<Cells>,
    lines: impl IntoIterator<Item: Into<Cells>>,
    padding: (u16, u16),
    numbers: Range<usize>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(lines);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding(padding);
        column.set_cell_alignment(if numbers.contains(&index) { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.trim_fmt() + "\n"
}

/// The first `left` columns are aligned left, and the rest right.
pub fn plain_table(header: impl Into<Cells>, lines: impl IntoIterator<Item: Into<Cells>>, left: usize) -> String {
    columns(header, lines, (0, 2), left..usize::MAX)
}

pub fn case_name(row: &Row) -> String {
    words::case_name(row, row.peer.as_ref().map(|peer| format!("to {peer}")))
}

pub fn speed(row: &Row) -> Option<f64> {
    row.figure().map(Quantity::speed)
}

pub fn is_noisy(row: &Row) -> bool {
    row.time.as_ref().and_then(|time| time.spread).is_some_and(|spread| spread > NOISY)
}

/// Whether the host's clock stood in for the device's. The CPU has no other, so there it is not worth a mark.
pub fn fell_back(record: &Record, row: &Row) -> bool {
    let is_cpu = record.device(&row.device).is_some_and(|device| device.kind == Some(DeviceKind::Cpu));
    !is_cpu && row.time.as_ref().is_some_and(|time| time.clock == Some(Clock::Host) && !time.round_trip)
}

/// A row's figure with its marks and its share of the ceiling, or else its status.
pub fn marked(record: &Record, row: &Row, scale: &Scale) -> String {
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
