//! A model's table of figures: a line for each case and variant, and a column for each API.

use itertools::{Itertools, chain};

use super::{document::Table, escape::escaped};
use crate::{
    record::{DeviceKind, Headline, Status, TYPE_AXIS},
    report::{
        export::digest::{Digest, Figure},
        token_time::{self, CAVEAT, NAMES},
        words::{Scale, applying, counted, credit, joined},
    },
    statistics::{grouped, max_by_score},
};

/// A longer table opens with a click, so that a comment does not bury the conversation.
const MOST_OPEN_LINES: usize = 30;

/// A sign before a figure, what the legend says of it, and the figures that have it.
type Mark = (&'static str, &'static str, fn(&Figure) -> bool);

const MARKS: [Mark; 4] = [
    ("?", "an answer that crossflop did not check", |it| it.tally.rows(Status::Unchecked) > 0),
    ("\\!", "a warning", |it| !it.warnings.is_empty()),
    ("\\*", "a GPU that had to be timed by the host's clock", |it| it.fell_back),
    ("≠", "runs whose kernels differ in revision or constants", |it| it.kernels_differ),
];

pub fn legend(digest: &Digest) -> String {
    let any = |test: fn(&Figure) -> bool| digest.figures.iter().any(|figure| figure.value.is_some() && test(figure));
    let has_one_spread = |it: &Figure| it.tally.measured() == 1 && it.spread.is_some();
    let numbers = applying([
        (any(Figure::is_ours), "crossflop's figures are medians. G is 10^9."),
        (any(has_one_spread), "(0.2%) is the span of the middle half of the samples."),
        (any(|it| it.tally.measured() > 1), "(1 to 3) is the range over all runs, beside the median card's figure."),
    ]);
    let marks = applying(MARKS.map(|(sign, meaning, test)| (any(test), format!("{sign} marks {meaning}."))));
    let method = "Another tool's method may take the best time, and count work otherwise.";
    chain!(numbers.map(String::from), marks, any(|it| !it.is_ours()).then(|| method.into())).join(" ")
}

fn cell(figure: &Figure, scale: &Scale) -> String {
    let (status, tally) = (figure.tally.status(), figure.tally);
    let Some(value) = figure.value else { return status.label().into() };
    let marks = String::from_iter(applying(MARKS.map(|(sign, _, test)| (test(figure), sign))));
    let spread = match figure.range_of_runs() {
        Some([low, high]) => format!(" ({} to {})", scale.number(low), scale.number(high)),
        None => figure.spread.map(|spread| format!(" ({:.1}%)", 100.0 * spread)).unwrap_or_default(),
    };
    let faults = if status.is_fault() { format!(", {} {}", tally.faults(), status.label()) } else { String::new() };
    format!("{marks}{}{spread}{faults}", scale.number(value))
}

/// Splits the figures of one case and variant into lines that have one measure, and each API at most once.
fn split_into_lines(figures: Vec<&Figure>) -> Vec<Vec<&Figure>> {
    let mut lines: Vec<Vec<&Figure>> = Vec::new();
    for figure in figures {
        let fits = |it: &&Figure| it.api != figure.api && it.measure.zip(figure.measure).is_none_or(|(a, b)| a == b);
        match lines.last_mut().filter(|line| line.iter().all(fits)) {
            Some(line) => line.push(figure),
            None => lines.push(vec![figure]),
        }
    }
    lines
}

fn title(digest: &Digest, figures: &[&Figure]) -> String {
    let first = figures[0];
    let cards = figures.iter().flat_map(|it| &it.readings).filter_map(|reading| reading.card).unique().count();
    let caveats = applying([
        (cards > 1, format!("{}.", counted(cards, "card"))),
        (first.device_kind == Some(DeviceKind::Emulated), "A driver emulates this GPU on the CPU.".into()),
        (first.origin.quick, "A quick run, with few samples of small cases.".into()),
        (first.origin.debug, "From a debug build, whose CPU figures are too low.".into()),
    ]);
    let imported = first.imported.as_ref().map(|it| format!("Imported: by {}.", escaped(&credit(it))));
    let heading = format!("### {}", escaped(&digest.models[first.model].name));
    joined([heading, chain(caveats, imported).join(" ")], "\n\n")
}

fn cells(line: &[&Figure], apis: &[&String]) -> Vec<String> {
    let scale = max_by_score(line, |it| it.speed()).and_then(|it| it.quantity()).map(Scale::of).unwrap_or_default();
    let case = &line[0].case;
    let names = [&case.label, &case.description(), &case.variant].map(|name| escaped(name));
    let under = |api: &&String| line.iter().find(|it| it.api == **api).map(|it| cell(it, &scale)).unwrap_or_default();
    chain!(names, [scale.unit.clone()], apis.iter().map(under)).collect()
}

/// A line that a long table shows while it is closed. Only a cold figure at a default size will do, since a cache
/// may have served any other.
fn headline(figures: &[&Figure], headline: &Headline) -> Option<String> {
    let (benchmark, ty) = (headline.benchmark, headline.short_type?);
    let figures = figures.iter().filter(|it| it.case.is(benchmark) && it.case.has(TYPE_AXIS, ty));
    let usual = figures.filter(|it| it.is_default_size && it.case.unusual_mode().is_none() && !it.is_doubtful);
    let best = max_by_score(usual, |it| it.speed())?;
    let scale = Scale::of(best.quantity()?);
    let by = escaped(&format!("{} on {}", best.case.variant, best.api));
    Some(format!("- {benchmark} {ty} at its best, in {}: {} by {by}", scale.unit, cell(best, &scale)))
}

/// A benchmark's lines stay together, and so do a case's.
fn table(digest: &Digest, figures: &[&Figure]) -> Table {
    let apis = figures.iter().map(|figure| &figure.api).sorted().dedup().collect_vec();
    let benchmarks = grouped(figures.iter().copied(), |&it| &it.case.benchmark).into_iter();
    let cases = benchmarks.flat_map(|figures| grouped(figures, |it| it.case.description()));
    let variants = cases.flat_map(|figures| grouped(figures, |&it| (it.case.benchmark_id(), &it.case.variant)));
    let lines = variants.flat_map(split_into_lines).map(|line| cells(&line, &apis));

    let names = apis.iter().map(|api| escaped(api)).collect_vec();
    let headings = chain(["benchmark", "case", "variant", "unit"], names.iter().map(String::as_str)).collect_vec();
    let table = Table::new(&title(digest, figures), &headings, 4..usize::MAX, lines);
    let mut headlines = digest.highlights.headlines.iter().filter_map(|it| headline(figures, it));
    if table.lines.len() <= MOST_OPEN_LINES { table } else { table.folded(&headlines.join("\n")) }
}

fn token_times(digest: &Digest, figures: &[&Figure]) -> Option<Table> {
    let timings = figures.iter().filter_map(|figure| figure.timing(())).collect_vec();
    let lines = token_time::lines(&digest.highlights.passes, &timings);
    let title = format!("**The least time a token.** {CAVEAT}");
    (!lines.is_empty()).then(|| Table::new(&title, &token_time::headings(), NAMES..usize::MAX, lines.into_iter()))
}

/// The tables of each model, and of each way in which its figures were taken. crossflop's come before imported ones.
pub fn tables(digest: &Digest) -> Vec<Table> {
    let key = |it: &&Figure| (!it.is_ours(), it.model, it.device_kind == Some(DeviceKind::Emulated), it.origin);
    let groups = grouped(digest.figures.iter().sorted_by_key(key), key);
    groups.iter().flat_map(|figures| chain([table(digest, figures)], token_times(digest, figures))).collect()
}
