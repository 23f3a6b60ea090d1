//! A comparison in words, for the terminal, Markdown and JUnit alike.

use itertools::{Itertools, chain};

use super::{Scale, counted};
use crate::{
    compare::{ChipVerdicts, Comparison, Figure, Judgement},
    record::{Measure, Quantity},
};

pub const HEADINGS: [&str; 7] = ["verdict", "row", "base", "new", "time", "noise", "notes"];

pub const NUMBERS: std::ops::Range<usize> = 2..6;

pub fn title(chip: &ChipVerdicts) -> String {
    match chip.host.as_ref().zip(chip.chip.as_ref()) {
        Some((host, address)) => format!("{} ({host}, {address})", chip.model),
        None => format!("{} (in the baseline alone)", chip.model),
    }
}

/// Shows a figure in the scale of the row's baseline, if that has the same unit.
fn figure(row: &Judgement, figure: Figure) -> String {
    let value = row.base.filter(|base| base.unit == figure.unit).unwrap_or(figure).value;
    Scale::of(Quantity { measure: figure.unit.map_or(Measure::Time, Measure::Rate), value }).text(figure.value)
}

/// A row's cells, under [`HEADINGS`].
pub fn cells(row: &Judgement) -> [String; 7] {
    let verdict = match row.verdict.to_string() {
        words if row.fails => words.to_uppercase(),
        words if row.allowed => format!("{words} (allowed)"),
        words => words,
    };
    let percent = |fraction: Option<f64>, sign: &str| match fraction {
        Some(fraction) if fraction >= 100.0 => format!("{sign}over 100×"),
        Some(fraction) if sign.is_empty() => format!("{:+.1}%", 100.0 * fraction),
        Some(fraction) => format!("{sign}{:.1}%", 100.0 * fraction),
        None => String::new(),
    };
    let [base, new] = [row.base, row.new].map(|side| side.map(|it| figure(row, it)).unwrap_or_default());
    let notes = chain(row.reason.clone(), row.changes.iter().map(ToString::to_string)).join("; ");
    [verdict, row.name.to_string(), base, new, percent(row.change, ""), percent(row.noise, "±"), notes]
}

/// The rows of a chip that get a line of their own. The others are only counted.
pub fn listed<'a>(chip: &'a ChipVerdicts, comparison: &Comparison) -> Vec<&'a Judgement> {
    let is_listed = |row: &&Judgement| {
        let has_moved = row.change.is_none_or(|change| change.ln_1p().abs() > comparison.threshold.ln_1p());
        let is_edited = row.changes.iter().any(|change| change.is_of_the_kernel());
        row.fails || row.allowed || has_moved || is_edited || comparison.across_models
    };
    chip.rows.iter().filter(is_listed).collect()
}

/// Counts the rows of each verdict, as in `2 slower, 40 same`.
pub fn tally<'a>(rows: impl IntoIterator<Item = &'a Judgement>) -> String {
    let verdicts = rows.into_iter().map(|row| row.verdict).sorted();
    verdicts.dedup_with_count().map(|(count, verdict)| format!("{count} {verdict}")).join(", ")
}

/// What else changed on a chip, and whose figures it has.
pub fn remarks(chip: &ChipVerdicts) -> impl Iterator<Item = String> {
    let imported = chip.imported.iter().map(|credit| format!("another tool's method: {credit}"));
    chip.changes.iter().map(ToString::to_string).chain(imported)
}

pub fn summary(comparison: &Comparison) -> String {
    let least = comparison.detectable.filter(|_| !comparison.across_models).map(|least| {
        format!(" The smallest slowdown that it could have caught is {:.1}%, in the median row.", 100.0 * least)
    });
    format!(
        "{}: {}. The threshold is {}%, against {}.{}",
        if comparison.passed { "Passed" } else { "Failed" },
        if comparison.counts.is_empty() { "no rows".into() } else { tally(comparison.rows()) },
        (1e6 * comparison.threshold).round() / 1e4,
        counted(comparison.base_records, "baseline record"),
        least.unwrap_or_default(),
    )
}
