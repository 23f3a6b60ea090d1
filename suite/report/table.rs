//! The table that ends a run: for each chip, a line per case, with APIs and tiers side by side.

use crate::record::{Checks, DeviceKind};
use comfy_table::{CellAlignment, Table, presets};

use super::{
    figures::{prefix, significant, time_prefix},
    findings, notes, profile, sweep, transfers, tuning,
};
use crate::{
    record::{Clock, DeviceEntry, Mode, Record, Row, Status},
    record::{SIZE_AXIS, TYPE_AXIS},
};

/// A spread above this is marked.
const NOISY: f64 = 0.05;

const PORTABLE: &str = "portable";
const TIERS: [&str; 3] = [PORTABLE, "tuned", "library"];

/// Columns with no rules between them. The first `left` are aligned left, and the rest right.
pub fn plain_table(header: Vec<String>, lines: Vec<Vec<String>>, left: usize) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header).add_rows(lines);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if index < left { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt() + "\n"
}

/// In order of first appearance.
pub(super) fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    items.fold(Vec::new(), |mut seen, item| {
        if !seen.contains(&item) {
            seen.push(item);
        }
        seen
    })
}

#[derive(PartialEq)]
struct Column<'a> {
    tier: &'a str,
    /// The tier, or the variant of a user's own kernel.
    label: &'a str,
    /// If they are not the usual ones.
    checks: Option<&'static str>,
    device: &'a str,
}

impl<'a> Column<'a> {
    fn of(row: &'a Row) -> Self {
        let label = if row.manifest.is_some() { &row.variant } else { &row.tier };
        Self { tier: &row.tier, label, checks: unusual_checks(row), device: &row.device }
    }

    fn heading(&self) -> String {
        match self.checks {
            Some(checks) if self.label == PORTABLE => format!("{checks}\n{}", self.device),
            Some(checks) => format!("{} {checks}\n{}", self.label, self.device),
            None => format!("{}\n{}", self.label, self.device),
        }
    }
}

pub(super) fn unusual_checks(row: &Row) -> Option<&'static str> {
    match (row.checks?, &row.manifest) {
        (Checks::On, None) => Some("checks=on"),
        (Checks::Off, Some(_)) => Some("checks=off"),
        _ => None,
    }
}

/// The type, the size, any other axis with its name, and the mode unless it is cold.
pub(super) fn case_name(row: &Row) -> String {
    let others = row.params.iter().filter(|(axis, _)| ![TYPE_AXIS, SIZE_AXIS].contains(&axis.as_str()));
    let float = row.params.get(TYPE_AXIS).map(ToString::to_string);
    let size = row.params.get(SIZE_AXIS).map(|n| format!("n={n}"));
    let mode = (row.mode != Mode::Cold.name()).then(|| row.mode.clone());
    float
        .into_iter()
        .chain(size)
        .chain(others.map(|(axis, value)| format!("{axis}={value}")))
        .chain(row.peer.as_ref().map(|peer| format!("to {peer}")))
        .chain(mode)
        .collect::<Vec<_>>()
        .join(" ")
}

/// The throughput, or executions in a second where the work is not counted.
pub(super) fn speed(row: &Row) -> Option<f64> {
    figure(row).map(|figure| if row.throughput.is_some() { figure } else { figure.recip() })
}

fn best<'a>(rows: impl Iterator<Item = &'a &'a Row>) -> Option<f64> {
    rows.filter_map(|row| speed(row)).max_by(f64::total_cmp)
}

/// The throughput, the latency, or else the time. A record may have a time for a wrong answer, which is never shown.
pub(super) fn figure(row: &Row) -> Option<f64> {
    let figure =
        row.throughput.map(|throughput| throughput.value).or(row.latency).or(row.time.as_ref().map(|time| time.median));
    figure.filter(|_| matches!(row.status, Status::Ok | Status::Unchecked))
}

/// The unit that suits a row's figure, and its size.
pub(super) fn unit(row: &Row) -> Option<(String, f64)> {
    let (prefix, factor) = if row.throughput.is_some() { prefix(figure(row)?) } else { time_prefix(figure(row)?) };
    Some((format!("{prefix}{}", row.throughput.map_or("s", |throughput| throughput.unit.symbol())), factor))
}

pub(super) fn is_noisy(row: &Row) -> bool {
    row.time.as_ref().and_then(|time| time.spread).is_some_and(|spread| spread > NOISY)
}

/// The CPU has no clock but the host's, so there it is not worth a mark.
pub(super) fn fell_back(row: &Row, devices: &[DeviceEntry]) -> bool {
    let is_cpu = devices.iter().any(|device| device.id == row.device && device.kind == Some(DeviceKind::Cpu));
    !is_cpu && row.time.as_ref().is_some_and(|time| time.clock == Some(Clock::Host) && !time.round_trip)
}

/// The best variant of a column, unless one of them is at fault.
fn cell(rows: &[&Row], column: &Column, factor: f64, devices: &[DeviceEntry]) -> String {
    let rank = |row: &Row| if row.status.is_fault() { f64::INFINITY } else { speed(row).unwrap_or(0.0) };
    let shown = rows.iter().filter(|row| Column::of(row) == *column).max_by(|a, b| rank(a).total_cmp(&rank(b)));
    shown.map_or_else(String::new, |row| marked(row, factor, devices))
}

/// A row's figure with its marks, or its status.
pub(super) fn marked(row: &Row, factor: f64, devices: &[DeviceEntry]) -> String {
    match figure(row) {
        Some(value) => {
            let marks = [
                (row.status == Status::Unchecked, "?"),
                (!row.warnings.is_empty(), "!"),
                (fell_back(row, devices), "*"),
                (is_noisy(row), "~"),
            ]
            .map(|(applies, mark)| if applies { mark } else { "" });
            let share = row.ceiling.map(|ceiling| format!(" {:2}%", ceiling.percent.floor())).unwrap_or_default();
            marks.concat() + &significant(value / factor) + &share
        }
        None => row.status.label().to_owned(),
    }
}

/// The best portable figure over the best of all, if another tier has a figure.
fn portability(rows: &[&Row]) -> Option<f64> {
    let portable = best(rows.iter().filter(|row| row.tier == PORTABLE))?;
    Some(portable / best(rows.iter().filter(|row| row.tier != PORTABLE))?.max(portable))
}

fn chip_table(rows: &[&Row], devices: &[DeviceEntry]) -> String {
    let mut columns = distinct(rows.iter().map(|row| Column::of(row)));
    columns.sort_by_key(|column| {
        (TIERS.iter().position(|tier| *tier == column.tier).unwrap_or(TIERS.len()), column.checks)
    });

    let benchmarks = distinct(rows.iter().map(|row| &row.benchmark));
    let mut cases = distinct(rows.iter().map(|row| (&row.benchmark, &row.params, &row.mode)));
    cases.sort_by_key(|(benchmark, ..)| benchmarks.iter().position(|known| known == benchmark));
    let of_case =
        |case| rows.iter().copied().filter(|row| (&row.benchmark, &row.params, &row.mode) == case).collect::<Vec<_>>();
    let cases: Vec<_> = cases.into_iter().map(of_case).collect();
    let compares = cases.iter().any(|rows| portability(rows).is_some());

    let mut header: Vec<String> = ["\nbenchmark", "\ncase", "\nunit"].map(Into::into).into();
    header.extend(columns.iter().map(Column::heading));
    header.extend(compares.then(|| "portable\n÷ best".into()));
    let line = |rows: &Vec<&Row>| {
        let fastest = rows.iter().find(|row| speed(row) == best(rows.iter()));
        let (unit, factor) = fastest.and_then(|row| unit(row)).unwrap_or_default();
        let mut line = vec![rows[0].benchmark.clone(), case_name(rows[0]), unit];
        line.extend(columns.iter().map(|column| cell(rows, column, factor, devices)));
        line.extend(portability(rows).map(|ratio| format!("{ratio:.*}", if ratio < 0.1 { 3 } else { 2 })));
        line
    };
    plain_table(header, cases.iter().map(line).collect(), 3)
}

pub fn table(record: &Record) -> String {
    let mut text = String::new();
    for (chip, model) in distinct(record.devices.iter().map(|device| (&device.chip, &device.model))) {
        let is_on_chip =
            |row: &&Row| record.devices.iter().any(|device| device.id == row.device && device.chip == *chip);
        let rows: Vec<_> = record.results.iter().filter(is_on_chip).collect();
        if !rows.is_empty() {
            // The catalog's rows share a table, and each manifest's have one with its own variants.
            let owner = |row: &Row| row.manifest.as_ref().map(|_| row.benchmark.clone());
            let (moves, kernels): (Vec<&Row>, Vec<_>) = rows.iter().partition(|row| transfers::is_transfer(row));
            let part = |of| kernels.iter().copied().filter(|row| owner(row) == of).collect::<Vec<_>>();
            let parts = distinct(kernels.iter().map(|row| owner(row))).into_iter().map(part);
            let tables: Vec<_> = parts
                .map(|rows| chip_table(&rows, &record.devices) + &sweep::best_settings(&rows) + &tuning::tuned(&rows))
                .chain((!moves.is_empty()).then(|| transfers::grid(&moves, &record.devices)))
                .collect();
            let found = findings::of_chip(record, chip);
            text += &format!("{model} ({chip})\n{}{found}{}\n", tables.join("\n"), notes::of_chip(&rows));
        }
    }
    text + &transfers::overview(record) + &notes::legend(record) + &profile::profiles(record)
}
