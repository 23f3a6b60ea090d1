//! What goes with a figure wherever it shows: its spread, status, warnings and source.

use maud::{Markup, html};

use super::{
    numbers::{Scale, count, percent},
    shown::{Shown, joined},
};
use crate::record::Status;

/// A spread above this is marked.
const NOISY: f64 = 0.05;

pub fn status(figure: Shown) -> String {
    figure.tally.status().label().to_lowercase()
}

/// How far the runs lie apart, if there are several.
fn runs(figure: Shown) -> Option<String> {
    let ([low, high], runs) = (figure.range?, figure.tally.measured());
    (runs > 1).then_some(format!("{runs} runs span {}", percent((high - low) / figure.value?)))
}

pub fn spread(figure: Shown) -> Markup {
    html! {
        @if let Some(spread) = figure.spread {
            span class=[(spread > NOISY).then_some("warn")] { "IQR " (percent(spread)) }
        } @else if figure.value.is_some() {
            span { "spread unknown" }
        }
        @if let Some(runs) = runs(figure) { " " span { (runs) } }
    }
}

/// Each with its class. The status is the first, and is never missing.
fn tags(figure: Shown) -> Vec<(&'static str, String)> {
    let tally = figure.tally;
    let statuses = [
        (tally.wrong, "bad", "wrong"),
        (tally.failed, "bad", "failed"),
        (tally.unchecked, "plain", "unchecked"),
        (tally.skipped, "plain", "skipped"),
    ];
    let part = |(rows, class, word): (usize, _, &str)| {
        (class, if rows == tally.total() { word.into() } else { format!("{rows} of {} {word}", tally.total()) })
    };
    let doubts = [(figure.fell_back, "host clock"), (figure.is_mixed, "kernels differ")];
    let doubts = doubts.into_iter().filter_map(|(applies, word)| applies.then_some(word));
    let warnings = figure.warnings.iter().take(8).map(|warning| match warning.rows {
        rows if rows == tally.total() => warning.kind.clone(),
        rows => format!("{} in {rows}", warning.kind),
    });
    ((tally.status() == Status::Ok).then(|| ("good", "✓ ok".into())).into_iter())
        .chain(statuses.into_iter().filter(|(rows, ..)| *rows > 0).map(part))
        .chain(warnings.chain(doubts.map(Into::into)).map(|word| ("warn", word)))
        .collect()
}

pub fn statuses(figure: Shown) -> Markup {
    html! { @for (class, word) in tags(figure) { span class=(class) { (word) } " " } }
}

/// Whose method it is, if not ours.
pub fn method(figure: Shown) -> Option<String> {
    let method = format!("{}’s method", figure.imported()?.tool);
    Some(joined([method.as_str(), figure.statistic.unwrap_or_default()], ", "))
}

pub fn credit(figure: Shown) -> Option<String> {
    let imported = figure.imported()?;
    Some(imported.credit.clone().unwrap_or_else(|| format!("from {}", imported.file)))
}

/// What sets its run apart.
pub fn caveats(figure: Shown) -> Markup {
    html! {
        @for word in figure.caveats() { " " span.tag { (word) } }
        @if let Some(method) = method(figure) { " " span.tag { (method) } }
    }
}

/// One of its records, and how many others there are.
pub fn source_name(figure: Shown, source: usize) -> String {
    let mut others: Vec<_> = figure.readings.iter().map(|reading| reading.source).collect();
    others.sort_unstable();
    others.dedup();
    let name = &figure.digest.sources[source].name;
    if others.len() > 1 { format!("{name} and {}", count(others.len() - 1, "other")) } else { name.clone() }
}

/// The reasons and the warnings, in full.
pub fn notes(figure: Shown) -> impl Iterator<Item = String> {
    let notes = figure.figure.reasons.iter().chain(&figure.figure.warnings).take(8);
    notes.map(|note| format!("{}: {}", note.kind, note.text))
}

/// The number of its record, which leads to all that is known of it.
pub fn source(figure: Shown) -> Markup {
    source_at(figure, figure.source)
}

/// Likewise, for a reading that only a later record has.
pub fn source_at(figure: Shown, source: usize) -> Markup {
    let title = joined([source_name(figure, source)].into_iter().chain(notes(figure)), "\n");
    html! { a.ref href={ "#f" (figure.id) } title=(title) { "[" (source + 1) "]" } }
}

pub fn marks(figure: Shown) -> Markup {
    html! { small.marks { (spread(figure)) " " (statuses(figure)) (source(figure)) } }
}

pub fn amount(scale: &Scale, value: f64) -> Markup {
    html! { span.amount { b { (scale.number(value)) } " " (scale.unit) } }
}

/// The figure in a unit of its own, with its marks under it.
pub fn cell(figure: Shown, label: &str) -> Markup {
    html! {
        @if let Some((measure, value)) = figure.measure.zip(figure.value) { (amount(&Scale::of(measure, value), value)) " " }
        small { (label) (caveats(figure)) } " " (marks(figure))
    }
}

/// All of that as plain text, for a point of a chart.
pub fn tooltip(figure: Shown) -> String {
    let spread = figure.spread.map_or("spread unknown".into(), |spread| format!("IQR {}", percent(spread)));
    let facts = ([figure.text(), Some(spread), runs(figure), method(figure), credit(figure)].into_iter().flatten())
        .chain(tags(figure).into_iter().map(|(_, word)| word))
        .chain(figure.caveats().into_iter().map(Into::into));
    format!(
        "{} · {}\n{}\n{}",
        figure.full_case(),
        figure.way(),
        joined(facts, ", "),
        source_name(figure, figure.source)
    )
}

/// Whether a point of a chart should stand out.
pub fn is_doubtful(figure: Shown) -> bool {
    figure.spread.is_some_and(|spread| spread > NOISY)
        || tags(figure).iter().any(|(class, _)| ["bad", "warn"].contains(class))
}

pub fn legend() -> Markup {
    html! {
        h3 { "How to read a figure" }
        dl {
            dt { "The figure" }
            dd {
                "The work over the median time. G is 10⁹, and each byte read and each byte written counts once. "
                "Of several runs on one model it is the median card’s."
            }
            dt { "IQR" }
            dd { "The span of the middle half of a run’s samples, over their median. It says nothing of another run." }
            dt { "runs span" }
            dd { "The highest run less the lowest, over the figure. A line on a bar shows the same, or else the IQR." }
            dt { span.good { "✓ ok" } }
            dd { "The answer was right, before sampling and in the last sample. A wrong or failed run gives no figure." }
            dt { "unchecked" }
            dd { "crossflop had nothing to check the answer against, or the figure is another tool’s." }
            dt { span.warn { "A warning" } }
            dd { "A reason to doubt the figure, or an IQR above 5%. On a curve, such a point is hollow." }
            dt { span.tag { "A tag" } }
            dd { "Not like for like: another tool’s method, a quick run, a debug build, or a driver that emulates a GPU." }
            dt { "[1]" }
            dd { "The record, as numbered under Sources. This and each point of a chart lead to a line of All figures." }
        }
    }
}
