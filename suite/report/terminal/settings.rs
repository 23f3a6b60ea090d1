//! Which settings did best: those that a user swept in a manifest, and the constants that `--tune` found.

use itertools::Itertools;

use super::{
    cell::{case_name, speed},
    layout::plain_table,
};
use crate::{
    record::{Row, Value},
    report::{numbers::Scale, words::joined},
    statistics::grouped,
};

/// A table after a blank line, or nothing if it has no lines.
fn optional_table(header: [&str; 6], lines: Vec<Vec<String>>, left: usize) -> String {
    let header = header.map(Into::into).into();
    if lines.is_empty() { String::new() } else { format!("\n{}", plain_table(header, lines, left)) }
}

/// What rows share if they differ only in their settings: the device, the variant, and the rest of the case.
fn problem(row: &Row) -> [String; 3] {
    let mut rest = row.clone();
    rest.params.retain(|axis, _| !row.settings.contains(axis));
    let variant = joined([&row.variant, row.unusual_checks().unwrap_or_default()], " ");
    [row.device.clone(), variant, case_name(&rest)]
}

/// Whether the confidence intervals of two medians overlap.
fn is_tie(best: &Row, next: &Row) -> bool {
    let interval = |row: &Row| row.time.as_ref()?.interval;
    interval(best).zip(interval(next)).is_some_and(|(best, next)| next.low <= best.high)
}

/// The best setting of each problem that was run with several.
pub(super) fn best(rows: &[&Row]) -> String {
    let timed = rows.iter().filter(|row| !row.settings.is_empty()).filter_map(|&row| Some((speed(row)?, row)));
    let setting = |row: &Row| Value::list(row.params.iter().filter(|(axis, _)| row.settings.contains(axis)), " ");
    let line = |mut rivals: Vec<(f64, &Row)>| {
        rivals.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (&(top, best), &(_, next), &(bottom, _)) = (rivals.first()?, rivals.get(1)?, rivals.last()?);
        let tie = if is_tie(best, next) { format!(", or {}", setting(next)) } else { String::new() };
        let figure = best.figure()?;
        let outcome = [setting(best) + &tie, Scale::of(figure).text(figure.value), format!("{:.2}", top / bottom)];
        Some([problem(best), outcome].concat())
    };
    let lines = grouped(timed, |(_, row)| problem(row)).into_iter().filter_map(line).collect();
    optional_table(["device", "variant", "case", "best setting", "", "× the worst"], lines, 4)
}

/// The constants of each row that was tuned.
pub(super) fn tuned(rows: &[&Row]) -> String {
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
