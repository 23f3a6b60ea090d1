//! Plain text for a terminal: the table that ends a run, and the verdicts of a comparison.

mod cell;
mod kernels;
mod layout;
mod notes;
mod profile;
mod settings;
mod transfers;
mod verdicts;

use itertools::Itertools;

pub use self::{layout::plain_table, verdicts::verdicts};
use crate::{
    record::{Record, Row},
    statistics::grouped,
};

fn chip_tables(record: &Record, rows: &[&Row]) -> String {
    let (copies, others): (Vec<&Row>, Vec<_>) = rows.iter().partition(|row| transfers::is_transfer(row));
    // The catalog's rows share a table. Each manifest has one to itself, since its columns are its own variants.
    let parts = grouped(others, |&row| row.manifest.as_ref().map(|_| &row.benchmark));
    let tables = parts.iter().map(|rows| kernels::table(record, rows) + &settings::best(rows) + &settings::tuned(rows));
    tables.chain((!copies.is_empty()).then(|| transfers::grid(record, &copies))).join("\n")
}

/// For each chip its tables and notes, and then the transfer matrices, the legend and the profiles.
pub fn table(record: &Record) -> String {
    let mut text = String::new();
    for (chip, model) in record.devices.iter().map(|device| (&device.chip, &device.model)).unique() {
        let is_on_chip = |id: &str| record.device(id).is_some_and(|device| device.chip == *chip);
        let rows = record.results.iter().filter(|row| is_on_chip(&row.device)).collect_vec();
        if !rows.is_empty() {
            let findings = notes::findings(record.findings.iter().filter(|finding| is_on_chip(&finding.device)));
            let (tables, sensors, remarks) = (chip_tables(record, &rows), notes::sensors(&rows), notes::remarks(&rows));
            text += &format!("{model} ({chip})\n{tables}{findings}{sensors}{remarks}\n");
        }
    }
    text + &transfers::overview(record) + &notes::legend(record) + &profile::profiles(record)
}
