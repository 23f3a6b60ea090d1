//! A comparison's verdicts for people: in a terminal, as Markdown and as JUnit.

mod format;
mod junit;
mod markdown;
mod terminal;

pub use format::Format;
pub use terminal::terminal;

use super::figures::{prefix, significant, time_prefix};
use crate::compare::{ChipVerdicts, Comparison, Figure, Judgement, Verdict};

const HEADINGS: [&str; 7] = ["verdict", "row", "base", "new", "time", "noise", "notes"];

fn title(chip: &ChipVerdicts) -> String {
    match chip.host.as_ref().zip(chip.chip.as_ref()) {
        Some((host, address)) => format!("{} ({host}, {address})", chip.model),
        None => format!("{} (in the baseline alone)", chip.model),
    }
}

/// Both in the unit that suits the first, if they have the same kind of figure.
fn figures(row: &Judgement) -> [String; 2] {
    let shown = |it: Figure| {
        let lead = row.base.filter(|base| base.unit == it.unit).unwrap_or(it).value;
        let (prefix, factor) = if it.unit.is_some() { prefix(lead) } else { time_prefix(lead) };
        format!("{} {prefix}{}", significant(it.value / factor), it.unit.map_or("s", |unit| unit.symbol()))
    };
    [row.base, row.new].map(|figure| figure.map(shown).unwrap_or_default())
}

fn notes(row: &Judgement) -> String {
    row.reason.iter().cloned().chain(row.changes.iter().map(ToString::to_string)).collect::<Vec<_>>().join("; ")
}

/// Under [`HEADINGS`].
fn cells(row: &Judgement) -> [String; 7] {
    let verdict = match row.verdict.words() {
        words if row.fails => words.to_uppercase(),
        words if row.allowed => format!("{words} (allowed)"),
        words => words.into(),
    };
    let percent = |fraction: Option<f64>, sign: &str| match fraction {
        Some(fraction) if fraction >= 100.0 => format!("{sign}over 100×"),
        Some(fraction) if sign.is_empty() => format!("{:+.1}%", 100.0 * fraction),
        Some(fraction) => format!("{sign}{:.1}%", 100.0 * fraction),
        None => String::new(),
    };
    let [base, new] = figures(row);
    [verdict, row.name.to_string(), base, new, percent(row.change, ""), percent(row.noise, "±"), notes(row)]
}

/// The others are only counted.
fn is_listed(row: &Judgement, comparison: &Comparison) -> bool {
    let has_moved = row.change.is_none_or(|change| change.ln_1p().abs() > comparison.threshold.ln_1p());
    let is_edited = row.changes.iter().any(|change| change.is_of_the_kernel());
    row.fails || row.allowed || has_moved || is_edited || comparison.across_models
}

fn tally(verdicts: impl Iterator<Item = (Verdict, usize)>) -> String {
    verdicts.map(|(verdict, count)| format!("{count} {}", verdict.words())).collect::<Vec<_>>().join(", ")
}

fn chip_tally(chip: &ChipVerdicts) -> String {
    let mut verdicts: Vec<_> = chip.rows.iter().map(|row| row.verdict).collect();
    verdicts.sort();
    tally(verdicts.chunk_by(PartialEq::eq).map(|alike| (alike[0], alike.len())))
}

/// What else changed on a chip, and whose figures it has.
fn remarks(chip: &ChipVerdicts) -> impl Iterator<Item = String> {
    let imported = chip.imported.iter().map(|credit| format!("another tool's method: {credit}"));
    chip.changes.iter().map(ToString::to_string).chain(imported)
}

fn summary(comparison: &Comparison) -> String {
    let Comparison { passed, threshold, base_records, counts, .. } = comparison;
    let rows = Some(tally(counts.iter().map(|(verdict, count)| (*verdict, *count)))).filter(|it| !it.is_empty());
    let least = comparison.detectable.filter(|_| !comparison.across_models).map(|least| {
        format!(" The smallest slowdown that it could have caught is {:.1}%, in the median row.", 100.0 * least)
    });
    format!(
        "{}: {}. The threshold is {}%, against {base_records} baseline {}.{}",
        if *passed { "Passed" } else { "Failed" },
        rows.as_deref().unwrap_or("no rows"),
        (1e6 * threshold).round() / 1e4,
        if *base_records == 1 { "record" } else { "records" },
        least.unwrap_or_default(),
    )
}
