//! A model's table of figures: a line for each case and variant, and a column for each API.

use itertools::{Itertools, chain};

use super::{
    document::{Column, Document},
    escape::escaped,
};
use crate::{
    record::{DeviceKind, Headline, Status, TYPE_AXIS},
    report::{
        export::digest::{Digest, Figure},
        words::{Scale, applying, counted, credit},
    },
    statistics::{grouped, max_by_score},
};

/// A longer table opens with a click, so that a comment does not bury the conversation.
const MOST_OPEN_LINES: usize = 30;

/// About the bytes that a table's title and head take.
const HEAD_BYTES: usize = 1000;

fn cell(figure: &Figure, scale: &Scale) -> String {
    let (status, tally) = (figure.tally.status(), figure.tally);
    let Some(value) = figure.value else { return status.label().into() };
    let marks = String::from_iter(applying([
        (tally[Status::Unchecked] > 0, "?"),
        (!figure.warnings.is_empty(), "\\!"),
        (figure.fell_back, "\\*"),
        (figure.kernels_differ, "≠"),
    ]));
    let spread = match figure.range.filter(|_| tally.measured() > 1) {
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

/// The figures of one model that were taken in one way.
pub(super) struct Grid<'a> {
    digest: &'a Digest,
    apis: Vec<&'a str>,
    /// No line is empty.
    lines: Vec<Vec<&'a Figure>>,
}

impl<'a> Grid<'a> {
    /// A benchmark's lines stay together, and so do a case's.
    fn of(digest: &'a Digest, figures: Vec<&'a Figure>) -> Self {
        let apis = figures.iter().map(|figure| &*figure.api).sorted().dedup().collect();
        let benchmarks = grouped(figures, |&it| &it.case.benchmark).into_iter();
        let cases = benchmarks.flat_map(|figures| grouped(figures, |it| it.case.description()));
        let variants = cases.flat_map(|figures| grouped(figures, |&it| (it.case.is_manifest(), &it.case.variant)));
        Self { digest, apis, lines: variants.flat_map(split_into_lines).collect() }
    }

    /// crossflop's own figures come before those that were imported.
    pub fn all(digest: &'a Digest) -> Vec<Self> {
        let key = |it: &&Figure| (!it.is_ours(), it.model, it.device_kind == Some(DeviceKind::Emulated), it.origin);
        let grids = grouped(digest.figures.iter().sorted_by_key(key), key);
        grids.into_iter().map(|figures| Self::of(digest, figures)).collect()
    }

    fn figures(&self) -> impl Iterator<Item = &'a Figure> {
        self.lines.iter().flatten().copied()
    }

    fn title(&self) -> String {
        let first = self.lines[0][0];
        let cards = self.figures().flat_map(|it| &it.readings).filter_map(|reading| reading.card).unique().count();
        let caveats = applying([
            (cards > 1, format!("{}.", counted(cards, "card"))),
            (first.device_kind == Some(DeviceKind::Emulated), "A driver emulates this GPU on the CPU.".into()),
            (first.origin.quick, "A quick run, with few samples of small cases.".into()),
            (first.origin.debug, "From a debug build, whose CPU figures are too low.".into()),
        ]);
        let imported = first.imported.as_ref().map(|it| format!("Imported: by {}.", escaped(&credit(it))));
        let remarks = chain(caveats, imported).join(" ");
        format!("### {}\n\n{remarks}", escaped(&self.digest.models[first.model].name)).trim_end().into()
    }

    fn cells(&self, line: &[&Figure]) -> Vec<String> {
        let scale = max_by_score(line, |it| it.speed()).and_then(|it| it.quantity()).map(Scale::of).unwrap_or_default();
        let case = &line[0].case;
        let names = [&case.label, &case.description(), &case.variant].map(|name| escaped(name));
        let under = |api: &&str| line.iter().find(|it| it.api == *api).map(|it| cell(it, &scale)).unwrap_or_default();
        chain!(names, [scale.unit.clone()], self.apis.iter().map(under)).collect()
    }

    /// A line that a long table shows while it is closed. Only a cold figure at a default size will do, since a cache
    /// may have served any other.
    fn headline(&self, headline: &Headline) -> Option<String> {
        let (benchmark, ty) = (headline.benchmark, headline.short_type?);
        let figures = self.figures().filter(|it| it.case.is(benchmark) && it.case.has(TYPE_AXIS, ty));
        let is_usual = |it: &&Figure| it.is_default_size && it.case.unusual_mode().is_none();
        let best = max_by_score(figures.filter(is_usual).filter(|it| !it.is_doubtful), |it| it.speed())?;
        let (scale, by) = (Scale::of(best.quantity()?), escaped(&format!("{} on {}", best.case.variant, best.api)));
        Some(format!("\n- {benchmark} {ty} at its best, in {}: {} by {by}", scale.unit, cell(best, &scale)))
    }

    /// Estimates the table's size. Counting stops past `most`, to save time on a huge one.
    pub fn bytes(&self, most: usize) -> usize {
        let add = |bytes: usize, line: &Vec<_>| {
            (bytes <= most).then(|| bytes + 2 + self.cells(line).iter().map(|cell| cell.len() + 3).sum::<usize>())
        };
        self.lines.iter().try_fold(HEAD_BYTES, add).unwrap_or(usize::MAX)
    }

    pub fn write(&self, document: &mut Document, most_bytes: usize) {
        let apis = self.apis.iter().map(|api| escaped(api)).collect_vec();
        let names = ["benchmark", "case", "variant", "unit"].map(Column::Left);
        let columns = chain(names, apis.iter().map(|api| Column::Right(api))).collect_vec();
        let lines = self.lines.iter().map(|line| self.cells(line));
        if lines.len() <= MOST_OPEN_LINES {
            return document.table(&self.title(), &columns, lines, most_bytes);
        }
        let headlines: String = self.digest.headlines.iter().filter_map(|headline| self.headline(headline)).collect();
        document.folded_table(format!("{}\n{headlines}", self.title()).trim_end(), &columns, lines, most_bytes);
    }
}
