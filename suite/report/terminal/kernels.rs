//! A chip's table of kernels: a line for each case, with APIs and tiers side by side.

use itertools::{Itertools, chain};

use super::{
    cell::{case_name, marked, speed},
    layout::plain_table,
};
use crate::{
    record::{Record, Row, Tier},
    report::numbers::Scale,
    statistics::{grouped, max_by_score},
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Column<'a> {
    tier: &'a str,
    /// The tier, or the variant of a user's own kernel.
    label: &'a str,
    unusual_checks: Option<&'static str>,
    device: &'a str,
}

impl<'a> Column<'a> {
    fn of(row: &'a Row) -> Self {
        let label = if row.manifest.is_some() { &row.variant } else { &row.tier };
        Self { tier: &row.tier, label, unusual_checks: row.unusual_checks(), device: &row.device }
    }

    fn heading(&self) -> String {
        match self.unusual_checks {
            Some(checks) if self.label == Tier::Portable.name() => format!("{checks}\n{}", self.device),
            Some(checks) => format!("{} {checks}\n{}", self.label, self.device),
            None => format!("{}\n{}", self.label, self.device),
        }
    }

    /// Shows the column's best variant, unless one of its variants is at fault.
    fn cell(self, record: &Record, case: &[&Row], scale: &Scale) -> String {
        let rank = |row: &&&Row| Some(if row.status.is_fault() { f64::INFINITY } else { speed(row).unwrap_or(0.0) });
        let shown = max_by_score(case.iter().filter(|row| Column::of(row) == self), rank);
        shown.map(|row| marked(record, row, scale)).unwrap_or_default()
    }
}

/// The best portable figure of a case over the best of all, if another tier has a figure.
fn portability(case: &[&Row]) -> Option<f64> {
    let [portable, other] = [true, false].map(|wanted| {
        let rows = case.iter().filter(|row| (row.tier == Tier::Portable.name()) == wanted);
        rows.filter_map(|row| speed(row)).reduce(f64::max)
    });
    Some(portable? / other?.max(portable?))
}

pub(super) fn table(record: &Record, rows: &[&Row]) -> String {
    let columns = rows.iter().map(|row| Column::of(row)).unique();
    let columns = columns.sorted_by_key(|column| (Tier::rank(column.tier), column.unusual_checks)).collect_vec();
    let benchmarks = grouped(rows.iter().copied(), |&row| &row.benchmark);
    let cases = benchmarks.into_iter().flat_map(|rows| grouped(rows, |&row| (row.case(), &row.mode))).collect_vec();

    let mut header: Vec<String> = ["\nbenchmark", "\ncase", "\nunit"].map(Into::into).into();
    header.extend(columns.iter().map(Column::heading));
    header.extend(cases.iter().any(|case| portability(case).is_some()).then(|| "portable\n÷ best".into()));
    let line = |case: &Vec<&Row>| {
        let fastest = max_by_score(case, |row| speed(row)).and_then(|row| row.figure());
        let scale = fastest.map(Scale::of).unwrap_or_default();
        let names = [case[0].benchmark.clone(), case_name(case[0]), scale.unit.clone()];
        let ratio = portability(case).map(|ratio| format!("{ratio:.*}", if ratio < 0.1 { 3 } else { 2 }));
        chain!(names, columns.iter().map(|column| column.cell(record, case, &scale)), ratio).collect()
    };
    plain_table(header, cases.iter().map(line).collect(), 3)
}
