//! A chip's tables of kernels: each case with its APIs and tiers side by side, and the settings that did best.

use itertools::{Itertools, chain};

use super::table::{case_name, marked, plain_table, speed};
use crate::{
    record::{Record, Row, Tier, Value},
    report::words::{Scale, joined},
    statistics::{grouped, max_by_score, sorted_by_score},
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Column<'a> {
    tier: &'a str,
    /// The tier, or the variant if it is the user's own.
    label: &'a str,
    unusual_checks: Option<&'static str>,
    device: &'a str,
}

impl<'a> Column<'a> {
    fn of(row: &'a Row) -> Self {
        let label = if row.kind.is_some() && row.tier != Tier::Function.name() { &row.tier } else { &row.variant };
        Self { tier: &row.tier, label, unusual_checks: row.unusual_checks(), device: &row.device }
    }

    fn heading(&self) -> String {
        let is_implied = self.unusual_checks.is_some() && self.label == Tier::Portable.name();
        format!("{}\n{}", chain((!is_implied).then_some(self.label), self.unusual_checks).join(" "), self.device)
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

fn cases(record: &Record, rows: &[&Row]) -> String {
    let columns = rows.iter().map(|row| Column::of(row)).unique();
    let columns = columns.sorted_by_key(|column| (Tier::rank(column.tier), column.unusual_checks)).collect_vec();
    let benchmarks = grouped(rows.iter().copied(), |&row| &row.benchmark);
    let cases = benchmarks.into_iter().flat_map(|rows| grouped(rows, |&row| (row.case(), &row.mode))).collect_vec();

    let ratio_heading = cases.iter().any(|case| portability(case).is_some()).then(|| "portable\n÷ best".into());
    let headings = ["\nbenchmark", "\ncase", "\nunit"].map(String::from);
    let line = |case: &Vec<&Row>| {
        let fastest = max_by_score(case, |row| speed(row)).and_then(|row| row.figure());
        let scale = fastest.map(Scale::of).unwrap_or_default();
        let names = [case[0].benchmark.clone(), case_name(case[0]), scale.unit.clone()];
        let ratio = portability(case).map(|ratio| format!("{ratio:.*}", if ratio < 0.1 { 3 } else { 2 }));
        chain!(names, columns.iter().map(|column| column.cell(record, case, &scale)), ratio).collect_vec()
    };
    plain_table(chain!(headings, columns.iter().map(Column::heading), ratio_heading), cases.iter().map(line), 3)
}

fn optional_table(header: [&str; 6], lines: Vec<Vec<String>>, left: usize) -> String {
    if lines.is_empty() { String::new() } else { format!("\n{}", plain_table(header, lines, left)) }
}

/// What rows share if they differ only in their settings: the device, the variant, and the rest of the case.
fn problem(row: &Row) -> [String; 3] {
    let mut rest = row.clone();
    rest.params.retain(|axis, _| !row.settings.contains(axis));
    let variant = joined([&row.variant, row.unusual_checks().unwrap_or_default()], " ");
    [row.device.clone(), variant, case_name(&rest)]
}

/// The best setting of each problem that was run with several.
fn best_settings(rows: &[&Row]) -> String {
    let timed = rows.iter().filter(|row| !row.settings.is_empty()).filter_map(|&row| Some((speed(row)?, row)));
    let setting = |row: &Row| Value::list(row.params.iter().filter(|(axis, _)| row.settings.contains(axis)), " ");
    let interval = |row: &Row| row.time.as_ref()?.interval;
    let line = |rivals| {
        let rivals = sorted_by_score(rivals, |(speed, _): &(f64, &Row)| -speed);
        let [(top, best), (_, next), ..] = rivals[..] else { return None };
        let (bottom, _) = rivals.last()?;
        let is_tie = interval(best).zip(interval(next)).is_some_and(|(best, next)| next.low <= best.high);
        let tie = if is_tie { format!(", or {}", setting(next)) } else { String::new() };
        let figure = best.figure()?;
        let outcome = [setting(best) + &tie, Scale::of(figure).text(figure.value), format!("{:.2}", top / bottom)];
        Some([problem(best), outcome].concat())
    };
    let lines = grouped(timed, |(_, row)| problem(row)).into_iter().filter_map(line).collect();
    optional_table(["device", "variant", "case", "best setting", "", "× the worst"], lines, 4)
}

fn tuned(rows: &[&Row]) -> String {
    let line = |row: &&Row| {
        let tuning = row.tuning.as_ref()?;
        let changed = tuning.changed.iter().map(|(name, value)| format!("{name}={value}")).join(" ");
        Some(vec![
            row.benchmark.clone(),
            case_name(row),
            format!("{} {}", row.device, row.variant),
            if changed.is_empty() { "as shipped".into() } else { changed },
            format!("{} of {}", if tuning.remembered { "remembered best" } else { "best" }, tuning.candidates),
            tuning.gain.map(|gain| format!("{gain:.2}")).unwrap_or_default(),
        ])
    };
    let lines = rows.iter().filter_map(line).collect();
    optional_table(["tuned", "case", "on", "constants", "search", "× shipped"], lines, 5)
}

/// Rows with a kind share their tables. Any other benchmark has tables to itself, since its variants are the columns.
pub(super) fn tables(record: &Record, rows: Vec<&Row>) -> Vec<String> {
    let parts = grouped(rows, |&row| row.kind.is_none().then_some(&row.benchmark));
    parts.iter().map(|rows| cases(record, rows) + &best_settings(rows) + &tuned(rows)).collect()
}
