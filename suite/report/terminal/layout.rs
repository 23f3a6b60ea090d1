//! Lays cells out in columns, with no rules between them.

use comfy_table::{CellAlignment, Row, Table, presets};

/// `padding` is the space on the left and on the right of each cell.
pub(super) fn columns(
    header: impl Into<Row>,
    lines: impl IntoIterator<Item: Into<Row>>,
    padding: (u16, u16),
    is_right_aligned: impl Fn(usize) -> bool,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(lines);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding(padding);
        column.set_cell_alignment(if is_right_aligned(index) { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.trim_fmt() + "\n"
}

/// The first `left` columns are aligned left, and the rest right.
pub fn plain_table(header: Vec<String>, lines: Vec<Vec<String>>, left: usize) -> String {
    columns(header, lines, (0, 2), |index| index >= left)
}
