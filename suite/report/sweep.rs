//! The best setting of a user's kernel, for each device, variant and problem.

use super::{
    figures::significant,
    table::{case_name, distinct, figure, plain_table, speed, unit, unusual_checks},
};
use crate::{record::Row, record::Value};

/// The row's device and variant, and its case without the settings.
fn contest(row: &Row) -> [String; 3] {
    let params = row.params.iter().filter(|(axis, _)| !row.settings.contains(axis));
    let problem = Row { params: params.map(|(axis, value)| (axis.clone(), value.clone())).collect(), ..row.clone() };
    let variant = unusual_checks(row).map_or(row.variant.clone(), |checks| format!("{} {checks}", row.variant));
    [row.device.clone(), variant, case_name(&problem)]
}

/// Whether their medians' confidence intervals overlap.
fn is_tie(best: &Row, next: &Row) -> bool {
    let interval = |row: &Row| row.time.as_ref()?.interval;
    interval(best).zip(interval(next)).is_some_and(|(best, next)| next.low <= best.high)
}

/// Empty unless some setting was swept.
pub(super) fn best_settings(rows: &[&Row]) -> String {
    let timed = rows.iter().filter(|row| !row.settings.is_empty());
    let entries: Vec<_> = timed.filter_map(|&row| Some((contest(row), speed(row)?, row))).collect();
    let setting = |row: &Row| Value::list(row.params.iter().filter(|(axis, _)| row.settings.contains(axis)), " ");
    let line = |names: &[String; 3]| {
        let mut rivals: Vec<_> =
            entries.iter().filter(|(contest, ..)| contest == names).map(|&(_, speed, row)| (speed, row)).collect();
        rivals.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (&(top, best), &(_, next), &(bottom, _)) = (rivals.first()?, rivals.get(1)?, rivals.last()?);
        let (unit, factor) = unit(best)?;
        let tie = if is_tie(best, next) { format!(", or {}", setting(next)) } else { String::new() };
        let outcome = [
            setting(best) + &tie,
            format!("{} {unit}", significant(figure(best)? / factor)),
            format!("{:.2}", top / bottom),
        ];
        Some(names.iter().cloned().chain(outcome).collect())
    };
    let lines: Vec<_> = distinct(entries.iter().map(|(contest, ..)| contest)).into_iter().filter_map(line).collect();
    let header = ["device", "variant", "case", "best setting", "", "× the worst"].map(Into::into);
    if lines.is_empty() { String::new() } else { format!("\n{}", plain_table(header.into(), lines, 4)) }
}
