//! A model's table of figures: a line for each case and variant, and a column for each API.

use std::collections::{BTreeSet, HashMap};

use crate::record::DeviceKind;

use super::{Column, Document, document::counted, text};
use crate::{
    record::Mode,
    record::TYPE_AXIS,
    report::{
        digest::{Digest, Figure, Measure, Origin},
        entry::credit,
        figures::{prefix, significant, time_prefix},
    },
};

/// A longer table opens with a click, so that a comment does not bury the conversation.
const MOST_OPEN_LINES: usize = 30;

/// Of a table's title and its head.
const HEAD_BYTES: usize = 1000;

/// The unit that suits a value, and its size.
pub(super) fn unit(measure: Measure, value: f64) -> (String, f64) {
    let (prefix, factor) = if matches!(measure, Measure::Rate(_)) { prefix(value) } else { time_prefix(value) };
    (format!("{prefix}{}", measure.symbol()), factor)
}

fn fastest<'a>(figures: impl Iterator<Item = &'a Figure>) -> Option<&'a Figure> {
    figures.filter_map(|it| Some((it.speed()?, it))).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, figure)| figure)
}

fn cell(figure: &Figure, factor: f64) -> String {
    let (status, tally) = (figure.tally.status(), figure.tally);
    let Some(value) = figure.value else { return status.label().into() };
    let marks = [
        (tally.unchecked > 0, "?"),
        (!figure.warnings.is_empty(), "\\!"),
        (figure.fell_back, "\\*"),
        (figure.is_mixed, "≠"),
    ];
    let marks = marks.map(|(applies, mark)| if applies { mark } else { "" }).concat();
    let spread = match (figure.range.filter(|_| tally.measured() > 1), figure.spread) {
        (Some([low, high]), _) => format!(" ({} to {})", significant(low / factor), significant(high / factor)),
        (None, Some(spread)) => format!(" ({:.1}%)", 100.0 * spread),
        (None, None) => String::new(),
    };
    let faults = match tally.wrong + tally.failed {
        0 => String::new(),
        faults => format!(", {faults} {}", status.label()),
    };
    format!("{marks}{}{spread}{faults}", significant(value / factor))
}

/// Figures that were taken in one way.
pub(super) struct Grid<'a> {
    digest: &'a Digest,
    apis: Vec<&'a str>,
    /// No line is empty, and its figures have one measure.
    lines: Vec<Vec<&'a Figure>>,
}

impl<'a> Grid<'a> {
    fn of(digest: &'a Digest, figures: Vec<&'a Figure>) -> Self {
        let (mut lines, mut places) = (Vec::<Vec<&Figure>>::new(), HashMap::new());
        for &figure in &figures {
            let key = (&figure.case.benchmark, figure.case.is_own, figure.case_name(), &figure.variant);
            let clashes =
                |it: &&Figure| it.api == figure.api || it.measure.zip(figure.measure).is_some_and(|(a, b)| a != b);
            let place = places.entry(key).or_insert(lines.len());
            if lines.get(*place).is_none_or(|line| line.iter().any(clashes)) {
                *place = lines.len();
                lines.push(Vec::new());
            }
            lines[*place].push(figure);
        }
        // A benchmark's lines stay together, and so do a case's.
        let (mut benchmarks, mut cases) = (HashMap::new(), HashMap::new());
        let rank = |(at, line): (usize, Vec<&'a Figure>)| {
            let benchmark = *benchmarks.entry(&line[0].case.benchmark).or_insert(at);
            ((benchmark, *cases.entry((benchmark, line[0].case_name())).or_insert(at)), line)
        };
        let mut ranked: Vec<_> = lines.into_iter().enumerate().map(rank).collect();
        ranked.sort_by_key(|(rank, _)| *rank);
        let apis = figures.iter().map(|figure| &*figure.api).collect::<BTreeSet<_>>().into_iter().collect();
        Self { digest, apis, lines: ranked.into_iter().map(|(_, line)| line).collect() }
    }

    /// crossflop's own figures come before those that were imported.
    pub fn all(digest: &'a Digest) -> Vec<Self> {
        let mut figures: Vec<_> = digest.figures.iter().collect();
        let key =
            |it: &Figure| (digest.imported(it).is_some(), it.model, it.kind == Some(DeviceKind::Emulated), it.origin);
        figures.sort_by_key(|figure| key(figure));
        figures.chunk_by(|a, b| key(a) == key(b)).map(|figures| Self::of(digest, figures.into())).collect()
    }

    fn title(&self) -> String {
        let first = self.lines[0][0];
        let readings = self.lines.iter().flatten().flat_map(|figure| &figure.readings);
        let cards = readings.filter_map(|reading| reading.card).collect::<BTreeSet<_>>().len();
        let (debug, quick) =
            if let Origin::Measured { debug, quick } = first.origin { (debug, quick) } else { (false, false) };
        let remarks = [
            (cards > 1).then(|| format!("{}.", counted(cards, "card"))),
            (first.kind == Some(DeviceKind::Emulated)).then(|| "A driver emulates this GPU on the CPU.".into()),
            quick.then(|| "A quick run, with few samples of small cases.".into()),
            debug.then(|| "From a debug build, whose CPU figures are too low.".into()),
            self.digest.imported(first).map(|imported| format!("Imported: by {}.", text(&credit(imported)))),
        ];
        let remarks = remarks.into_iter().flatten().collect::<Vec<_>>().join(" ");
        format!("### {}\n\n{remarks}", text(&self.digest.models[first.model].name)).trim_end().into()
    }

    fn cells(&self, line: &[&Figure]) -> Vec<String> {
        let (unit, factor) =
            fastest(line.iter().copied()).and_then(|it| Some(unit(it.measure?, it.value?))).unwrap_or_default();
        let names = [&line[0].case.name(), &line[0].case_name(), &line[0].variant].map(|name| text(name));
        let under = |api: &&str| line.iter().find(|it| it.api == *api).map(|it| cell(it, factor)).unwrap_or_default();
        names.into_iter().chain([unit]).chain(self.apis.iter().map(under)).collect()
    }

    /// Only at a default size and cold, since a cache may have served any other.
    fn headline(&self, (benchmark, ty): (&str, &str)) -> Option<String> {
        let is_it = |it: &&Figure| it.case.benchmark == benchmark && it.case.param(TYPE_AXIS) == Some(&ty.into());
        let is_usual = |it: &&Figure| !it.case.is_own && it.is_default_size && it.mode == Mode::Cold.name();
        let best = fastest(
            self.lines
                .iter()
                .flatten()
                .copied()
                .filter(is_it)
                .filter(is_usual)
                .filter(|it| !self.digest.is_doubtful(it)),
        )?;
        let (unit, factor) = unit(best.measure?, best.value?);
        let way = text(&format!("{} on {}", best.variant, best.api));
        Some(format!("\n- {benchmark} {ty} at its best, in {unit}: {} by {way}", cell(best, factor)))
    }

    /// About what it would take. It stops counting past `most`.
    pub fn bytes(&self, most: usize) -> usize {
        let add = |bytes: usize, line: &Vec<_>| {
            (bytes <= most).then(|| bytes + 2 + self.cells(line).iter().map(|cell| cell.len() + 3).sum::<usize>())
        };
        self.lines.iter().try_fold(HEAD_BYTES, add).unwrap_or(usize::MAX)
    }

    pub fn write(&self, document: &mut Document, most_bytes: usize) {
        let apis: Vec<_> = self.apis.iter().map(|api| text(api)).collect();
        let names = ["benchmark", "case", "variant", "unit"].map(Column::Left);
        let columns: Vec<_> = names.into_iter().chain(apis.iter().map(|api| Column::Right(api))).collect();
        let lines = self.lines.iter().map(|line| self.cells(line));
        if lines.len() <= MOST_OPEN_LINES {
            return document.table(&self.title(), &columns, lines, most_bytes);
        }
        let headlines: String =
            self.digest.headlines.iter().filter_map(|it| self.headline((it.benchmark, it.short_type?))).collect();
        document.folded_table(format!("{}\n{headlines}", self.title()).trim_end(), &columns, lines, most_bytes);
    }
}
