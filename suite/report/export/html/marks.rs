//! What goes with a figure wherever it shows: its spread, status, warnings and source.

use itertools::{Itertools, chain};
use maud::{Markup, html};

use super::FigureRef;
use crate::{
    record::{Statistic, Status},
    report::words::{NOISY, Scale, applying, counted, joined, percent},
};

/// A class of the style sheet, and a few words about a figure.
pub type Tag = (&'static str, String);

pub fn spans(tags: impl IntoIterator<Item = Tag>) -> Markup {
    html! { @for (class, words) in tags { " " span class=(class) { (words) } } }
}

/// How far the samples of a run lie apart, and how far the runs do.
pub fn spread(figure: FigureRef) -> Vec<Tag> {
    let Some(value) = figure.value else { return Vec::new() };
    let of_samples = match figure.spread {
        Some(spread) => (if spread > NOISY { "warn" } else { "plain" }, format!("IQR {}", percent(spread))),
        None => ("plain", "spread unknown".into()),
    };
    let of_runs = figure.range_of_runs().map(|[low, high]| percent((high - low) / value));
    chain([of_samples], of_runs.map(|span| ("plain", format!("{} runs span {span}", figure.tally.measured()))))
        .collect()
}

/// The figure's statuses and warnings. A status is the first, and is never missing.
pub fn statuses(figure: FigureRef) -> Vec<Tag> {
    let total = figure.tally.total();
    let all_right = (figure.tally.status() == Status::Ok).then(|| ("good", "✓ ok".into()));
    let statuses = figure.tally.counts().filter(|(status, _)| *status != Status::Ok).map(|(status, rows)| {
        let (class, word) = (if status.is_fault() { "bad" } else { "plain" }, status.name());
        (class, if rows == total { word.into() } else { format!("{rows} of {total} {word}") })
    });
    let warnings = figure.warnings.iter().take(8);
    let warnings =
        warnings.map(|it| if it.rows == total { it.kind.clone() } else { format!("{} in {}", it.kind, it.rows) });
    let doubts = applying([(figure.fell_back, "host clock"), (figure.kernels_differ, "kernels differ")]);
    chain!(all_right, statuses, warnings.chain(doubts.map(Into::into)).map(|word| ("warn", word))).collect()
}

fn caveat_tags(figure: FigureRef) -> impl Iterator<Item = Tag> {
    let statistic = figure.statistic.map_or("", |it| if it == Statistic::Best { "best time" } else { it.into() });
    let method = figure.imported.as_ref().map(|it| joined([&format!("{}’s method", it.tool), statistic], ", "));
    figure.caveats().into_iter().map(String::from).chain(method).map(|words| ("tag", words))
}

pub fn caveats(figure: FigureRef) -> Markup {
    spans(caveat_tags(figure))
}

pub fn credit(figure: FigureRef) -> Option<String> {
    let imported = figure.imported.as_ref()?;
    Some(imported.credit.clone().unwrap_or_else(|| format!("from {}", imported.file)))
}

/// Names one of the figure's records, and says how many others there are.
pub fn source_name(figure: FigureRef, source: usize) -> String {
    let name = &figure.digest.sources[source].name;
    match figure.readings.iter().unique_by(|reading| reading.source).count() {
        0 | 1 => name.clone(),
        records => format!("{name} and {}", counted(records - 1, "other")),
    }
}

pub fn notes(figure: FigureRef) -> impl Iterator<Item = String> {
    let notes = figure.figure.reasons.iter().chain(&figure.figure.warnings).take(8);
    notes.map(|note| format!("{}: {}", note.kind, note.text))
}

/// The number of one of the figure's records, as a link to all that is known of the figure.
pub fn source(figure: FigureRef, source: usize) -> Markup {
    let title = joined([source_name(figure, source)].into_iter().chain(notes(figure)), "\n");
    html! { " " a.ref href={ "#f" (figure.id) } title=(title) { "[" (source + 1) "]" } }
}

pub fn marks(figure: FigureRef) -> Markup {
    html! { small.marks { (spans(spread(figure))) (spans(statuses(figure))) (source(figure, figure.source)) } }
}

pub fn amount(scale: &Scale, value: f64) -> Markup {
    html! { span.amount { b { (scale.number(value)) } " " (scale.unit) } }
}

/// The figure in a unit of its own, with its marks under it.
pub fn cell(figure: FigureRef, label: &str) -> Markup {
    html! {
        @if let Some(it) = figure.quantity() { (amount(&Scale::on_page(it), it.value)) " " }
        small { (label) (caveats(figure)) } " " (marks(figure))
    }
}

/// The figure and its marks as plain text, for a point of a chart.
pub fn tooltip(figure: FigureRef) -> String {
    let tags = chain!(spread(figure), statuses(figure), caveat_tags(figure)).map(|(_, words)| words);
    let facts = chain!(figure.text(), tags, credit(figure)).join(", ");
    format!("{}\n{facts}\n{}", figure.name(), source_name(figure, figure.source))
}

pub fn stands_out(figure: FigureRef) -> bool {
    chain(spread(figure), statuses(figure)).any(|(class, _)| ["bad", "warn"].contains(&class))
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
            dd { "The answer was right in every sample. A wrong or failed run gives no figure." }
            dt { "unchecked" }
            dd { "crossflop had nothing to check the answer against, or the figure is another tool’s." }
            dt { span.warn { "A warning" } }
            dd { "A reason to doubt the figure, or an IQR above 5%. On a curve, such a point is hollow." }
            dt { span.tag { "A tag" } }
            dd {
                "Not like for like: another tool’s method, a quick run, a debug build, or a driver that emulates a GPU."
            }
            dt { "[1]" }
            dd { "The record, as numbered under Sources. This and each point of a chart lead to a line of All figures." }
        }
    }
}
