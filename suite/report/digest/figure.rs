//! What the rows of one identity, on one model and API, come to.

use crate::record::{Checks, DeviceKind};

use crate::{
    record::{BenchmarkEntry, Route, RowKind, SIZE_AXIS, TYPE_AXIS, Value},
    record::{Concern, Mode, Row, Status, Unit},
};

/// A benchmark with a value for each axis.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub benchmark: String,
    pub label: String,
    pub kind: Option<RowKind>,
    pub route: Option<Route>,
    pub listed: Option<BenchmarkEntry>,
    /// True for a user's own kernel, which may have the name of one in the catalog.
    pub is_own: bool,
    /// In the order of their names.
    pub params: Vec<(String, Value)>,
}

/// What a figure counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    Rate(Unit),
    /// The seconds of one hop.
    Latency,
    /// The seconds of one execution, where the work is not counted.
    Time,
}

/// How a figure was taken. Rows that differ in this are never pooled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    Measured {
        debug: bool,
        quick: bool,
    },
    /// The index of the source.
    Imported(usize),
}

/// One row, in brief.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// `None` for an imported row.
    pub card: Option<u32>,
    pub source: u32,
    /// The number in the device's id.
    pub index: Option<u16>,
    pub status: Status,
    pub value: Option<f64>,
    /// The interquartile range of its samples, over their median.
    pub spread: Option<f32>,
    pub samples: u32,
}

/// How many rows have each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub ok: usize,
    pub unchecked: usize,
    pub skipped: usize,
    pub wrong: usize,
    pub failed: usize,
}

/// A warning with one cause, or a status that has a reason.
#[derive(Clone, Debug)]
pub struct Note {
    pub kind: String,
    /// That of the first row to have it.
    pub text: String,
    pub rows: usize,
}

/// The medians of the rows whose energy was taken.
#[derive(Clone, Copy, Debug)]
pub struct Joules {
    pub work_per_joule: f64,
    /// The lowest and the highest of that.
    pub range: [f64; 2],
    pub watts: f64,
    /// The first record that has it.
    pub source: usize,
    pub rows: usize,
}

#[derive(Clone, Debug)]
pub struct Figure {
    pub model: usize,
    pub api: String,
    pub kind: Option<DeviceKind>,
    pub case: Case,
    pub tier: String,
    pub variant: String,
    pub mode: String,
    pub checks: Option<Checks>,
    /// The two devices of a copy between them. Their link depends on where they sit, so here the indices count.
    pub pair: Option<[String; 2]>,
    pub origin: Origin,
    /// Which time another tool takes of its repeats, in words.
    pub statistic: Option<&'static str>,
    /// The first record that has a figure for it, or else the first that has the row.
    pub source: usize,
    /// True if some row left all its sizes to their defaults.
    pub is_default_size: bool,
    /// `None` if no row has a figure, as are the next two.
    pub measure: Option<Measure>,
    /// The median over the cards, of each card's median.
    pub value: Option<f64>,
    /// The lowest and the highest figure of any row.
    pub range: Option<[f64; 2]>,
    /// The median of the rows' spreads.
    pub spread: Option<f64>,
    /// The chip's theoretical rate.
    pub ceiling: Option<f64>,
    /// What one execution moves and computes, and how long it takes in the first row.
    pub bytes: Option<f64>,
    pub flops: Option<f64>,
    pub seconds: Option<f64>,
    /// Whether some row was timed by the host's clock.
    pub by_host: bool,
    /// Whether that was for want of a GPU's own.
    pub fell_back: bool,
    /// Whether the rows differ in their kernel's revision or constants.
    pub is_mixed: bool,
    pub energy: Option<Joules>,
    pub tally: Tally,
    pub warnings: Vec<Note>,
    pub reasons: Vec<Note>,
    /// The samples of the first row with a figure, in seconds and in rising order. Many are thinned evenly.
    pub samples: Vec<f32>,
    pub readings: Vec<Reading>,
}

impl Note {
    /// A warning's words without its numbers, such as a clock or a process's id, which differ from row to row.
    pub(super) fn cause_in(text: &str) -> String {
        text.chars().filter(|c| c.is_alphabetic()).collect()
    }

    pub fn cause(&self) -> String {
        Self::cause_in(&self.text)
    }
}

impl Case {
    /// The benchmark's name, marked if it is a manifest's that could be taken for the catalog's.
    pub fn name(&self) -> String {
        self.label.clone()
    }

    pub fn param(&self, axis: &str) -> Option<&Value> {
        self.params.iter().find(|(name, _)| name == axis).map(|(_, value)| value)
    }

    /// Whether an axis says how much work there is, and not what kind. Chips differ in these by default.
    pub fn is_size(&self, axis: &str) -> bool {
        axis == SIZE_AXIS || self.listed.iter().flat_map(|it| &it.size_axes).any(|it| it == axis)
    }

    pub fn size(&self) -> Option<u64> {
        if let Value::Integer(n) = self.param(SIZE_AXIS)? { Some(*n) } else { None }
    }
}

impl Measure {
    /// A row's figure. A wrong answer may have a time, which is never one.
    pub(super) fn of(row: &Row) -> Option<(Self, f64)> {
        let rate = row.throughput.map(|throughput| (Self::Rate(throughput.unit), throughput.value));
        let time = row.time.as_ref().map(|time| (Self::Time, time.median));
        let figure = rate.or(row.latency.map(|seconds| (Self::Latency, seconds))).or(time);
        figure.filter(|_| matches!(row.status, Status::Ok | Status::Unchecked))
    }

    pub fn symbol(self) -> &'static str {
        if let Self::Rate(unit) = self { unit.symbol() } else { "s" }
    }

    /// A number that is larger when `value` is better.
    pub fn speed(self, value: f64) -> f64 {
        if matches!(self, Self::Rate(_)) { value } else { value.recip() }
    }
}

impl Tally {
    pub(super) fn count(&mut self, status: Status) {
        *match status {
            Status::Ok => &mut self.ok,
            Status::Unchecked => &mut self.unchecked,
            Status::Skipped => &mut self.skipped,
            Status::Wrong => &mut self.wrong,
            Status::Failed => &mut self.failed,
        } += 1;
    }

    pub fn measured(self) -> usize {
        self.ok + self.unchecked
    }

    pub fn total(self) -> usize {
        self.measured() + self.skipped + self.wrong + self.failed
    }

    /// The worst that any row has. It is `Skipped` only if all were.
    pub fn status(self) -> Status {
        let counts = [self.wrong, self.failed, self.unchecked, self.ok];
        let statuses = [Status::Wrong, Status::Failed, Status::Unchecked, Status::Ok];
        counts.into_iter().zip(statuses).find(|(count, _)| *count > 0).map_or(Status::Skipped, |(_, status)| status)
    }
}

impl Figure {
    /// Larger is better, for a time too.
    pub fn speed(&self) -> Option<f64> {
        Some(self.measure?.speed(self.value?))
    }

    /// Whether at least half of its rows have this warning.
    pub fn is_mostly(&self, concern: Concern) -> bool {
        let rows: usize = self.warnings.iter().filter(|note| note.kind == concern.name()).map(|note| note.rows).sum();
        rows > 0 && 2 * rows >= self.tally.measured()
    }

    /// Whether it is a bandwidth of the catalog's that the device's last cache could have served, wholly or in part.
    /// A cold case gains only by writes that stay there, and a warm one by all that it finds there.
    pub fn may_be_cached(&self, cache_bytes: Option<u64>) -> bool {
        /// For a device that does not tell its cache.
        const LARGE_CACHE: u64 = 128 << 20;
        let is_cold = self.mode == Mode::Cold.name();
        let Some(cache) = cache_bytes.or((!is_cold).then_some(LARGE_CACHE)) else { return false };
        let is_of_memory = !self.case.is_own
            && !matches!(self.case.kind, Some(RowKind::CacheBandwidth | RowKind::WorkgroupMemory | RowKind::Transfer));
        let is_small = self.bytes.is_some_and(|bytes| bytes < cache as f64 * if is_cold { 2.0 } else { 8.0 });
        is_of_memory
            && is_small
            && self.measure == Some(Measure::Rate(Unit::Bytes))
            && matches!(self.origin, Origin::Measured { .. })
    }

    /// WGSL's runtime checks, unless they are as usual: off for the catalog, and on for a user's kernel.
    pub fn unusual_checks(&self) -> Option<&'static str> {
        match (self.checks?, self.case.is_own) {
            (Checks::On, false) => Some("checks=on"),
            (Checks::Off, true) => Some("checks=off"),
            _ => None,
        }
    }

    /// The type, the size, the other axes, and whatever is not as usual: `f32 n=2^28 warm checks=on`.
    pub fn case_name(&self) -> String {
        let others = self.case.params.iter().filter(|(axis, _)| ![TYPE_AXIS, SIZE_AXIS].contains(&axis.as_str()));
        let words = (self.case.param(TYPE_AXIS).map(ToString::to_string).into_iter())
            .chain(self.case.param(SIZE_AXIS).map(|n| format!("n={n}")))
            .chain(others.map(|(axis, value)| format!("{axis}={value}")))
            .chain(self.pair.as_ref().map(|[from, to]| format!("{from} to {to}")))
            .chain((self.mode != Mode::Cold.name()).then(|| self.mode.clone()))
            .chain(self.unusual_checks().map(Into::into));
        words.collect::<Vec<_>>().join(" ")
    }
}
