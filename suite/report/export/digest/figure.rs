//! A figure: what all the rows of one case come to, on one model and API.

use std::rc::Rc;

use strum::EnumCount;

use super::case::Case;
use crate::{
    record::{Concern, DeviceKind, Imported, Measure, Quantity, RowKind, Statistic, Status, Unit},
    report::token_time::Timing,
    statistics::{median, range},
};

/// How a figure was taken. Rows that differ in this are never pooled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin {
    /// The index of the source, if the figure is another tool's.
    pub imported: Option<usize>,
    pub debug: bool,
    pub quick: bool,
}

/// What is kept of one row.
#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// An imported row has no card.
    pub card: Option<usize>,
    pub source: usize,
    /// The number in the device's id.
    pub index: Option<u16>,
    pub status: Status,
    pub value: Option<f64>,
    /// The interquartile range of its samples, over their median.
    pub spread: Option<f64>,
    pub samples: usize,
    /// The work per joule and the watts, if its energy was taken.
    pub energy: Option<(f64, f64)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally([usize; Status::COUNT]);

impl Tally {
    pub(super) fn of<'a>(readings: impl IntoIterator<Item = &'a Reading>) -> Self {
        let mut tally = Self::default();
        readings.into_iter().for_each(|reading| tally.0[reading.status as usize] += 1);
        tally
    }

    pub fn rows(self, status: Status) -> usize {
        self.0[status as usize]
    }

    pub fn measured(self) -> usize {
        self.rows(Status::Ok) + self.rows(Status::Unchecked)
    }

    pub fn faults(self) -> usize {
        self.rows(Status::Wrong) + self.rows(Status::Failed)
    }

    pub fn total(self) -> usize {
        self.0.iter().sum()
    }

    /// The worst status that any row has, which is `Skipped` only if all rows were.
    pub fn status(self) -> Status {
        let worst_first = [Status::Wrong, Status::Failed, Status::Unchecked, Status::Ok];
        worst_first.into_iter().find(|&status| self.rows(status) > 0).unwrap_or(Status::Skipped)
    }

    /// The statuses that some rows have, with their counts: the faults first, and the skipped rows last.
    pub fn counts(self) -> impl Iterator<Item = (Status, usize)> {
        let order = [Status::Wrong, Status::Failed, Status::Ok, Status::Unchecked, Status::Skipped];
        order.into_iter().map(move |status| (status, self.rows(status))).filter(|(_, count)| *count > 0)
    }
}

/// A warning with one cause, or a status that has a reason.
#[derive(Clone, Debug)]
pub struct Note {
    pub kind: String,
    /// A warning's words without its numbers, which differ from row to row, or else a status's first reason.
    pub cause: String,
    /// The words of the first row to have it.
    pub text: String,
    pub rows: usize,
}

/// The medians of the rows whose energy was taken.
#[derive(Clone, Copy, Debug)]
pub struct PooledEnergy {
    pub work_per_joule: f64,
    pub range: [f64; 2],
    pub watts: f64,
    /// The first record that has an energy.
    pub source: usize,
    pub rows: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Figure {
    pub case: Rc<Case>,
    pub model: usize,
    pub api: String,
    pub device_kind: Option<DeviceKind>,
    pub origin: Origin,
    /// Whose figure it is, if it is another tool's.
    pub imported: Option<Imported>,
    /// Which of its repeats' times another tool takes.
    pub statistic: Option<Statistic>,
    /// The first record that has a figure for the case, or else the first that has its row.
    pub source: usize,
    /// True if some row left all its sizes to their defaults.
    pub is_default_size: bool,
    /// If no row has a figure, there is no measure, value or range.
    pub measure: Option<Measure>,
    /// The median over the cards, of each card's median.
    pub value: Option<f64>,
    /// The lowest and the highest figure of any row.
    pub range: Option<[f64; 2]>,
    pub spread: Option<f64>,
    pub ceiling: Option<f64>,
    /// What one execution moves and computes, and how long it takes, in the first row.
    pub bytes: Option<f64>,
    pub flops: Option<f64>,
    pub seconds: Option<f64>,
    pub by_host: bool,
    /// Whether the host's clock stood in for a GPU's own.
    pub fell_back: bool,
    /// A hash of the first row's revision and constants, and whether another row has other ones.
    pub kernel: Option<u64>,
    pub kernels_differ: bool,
    /// Whether it must not stand for its device: a cache may have served it, its times were still drifting, or it is
    /// more than the device can do.
    pub is_doubtful: bool,
    pub energy: Option<PooledEnergy>,
    /// What its source found in the sweep that it belongs to.
    pub findings: Vec<String>,
    pub tally: Tally,
    pub warnings: Vec<Note>,
    pub reasons: Vec<Note>,
    /// The samples of the first row with a figure, in seconds and in rising order. Many are thinned evenly.
    pub samples: Vec<f32>,
    /// Those with a value come first, in the order of their cards.
    pub readings: Vec<Reading>,
}

impl Figure {
    pub fn quantity(&self) -> Option<Quantity> {
        Some(Quantity { measure: self.measure?, value: self.value? })
    }

    /// A number that is larger when the figure is better, for a time too.
    pub fn speed(&self) -> Option<f64> {
        self.quantity().map(Quantity::speed)
    }

    /// The value, if it is a rate in this unit.
    pub fn rate(&self, unit: Unit) -> Option<f64> {
        self.value.filter(|_| self.measure == Some(Measure::Rate(unit)))
    }

    /// The time of one execution at the pooled rate, if crossflop checked every row that has one.
    pub(in crate::report) fn timing<T>(&self, source: T) -> Option<Timing<'_, T>> {
        let seconds = |work: Option<f64>, unit| Some(work? / self.rate(unit)?);
        let seconds = seconds(self.flops, Unit::Flops).or(seconds(self.bytes, Unit::Bytes))?;
        let timing = Timing { row: &self.case, seconds, has_warning: !self.warnings.is_empty(), source };
        (self.is_ours() && self.tally.rows(Status::Unchecked) == 0).then_some(timing)
    }

    pub fn is_ours(&self) -> bool {
        self.origin.imported.is_none()
    }

    /// Whether crossflop measured it, and it has no kind. No headline shows such a figure, so it is put forward by itself.
    pub fn is_unclassified(&self) -> bool {
        self.is_ours() && self.case.kind.is_none()
    }

    pub fn is_on_cpu(&self) -> bool {
        self.device_kind.is_some_and(|kind| !kind.is_gpu())
    }

    pub fn range_of_runs(&self) -> Option<[f64; 2]> {
        self.range.filter(|_| self.tally.measured() > 1)
    }

    pub fn reason(&self, status: Status) -> Option<&Note> {
        self.reasons.iter().find(|note| note.kind == status.name())
    }

    /// Each card's readings that have a value.
    pub(super) fn by_card(&self) -> impl Iterator<Item = &[Reading]> {
        let measured = self.readings.partition_point(|reading| reading.value.is_some());
        self.readings[..measured].chunk_by(|a, b| a.card == b.card)
    }

    fn pooled_energy(&self) -> Option<PooledEnergy> {
        let metered = self.readings.iter().filter_map(|reading| Some((reading.source, reading.energy?)));
        let per_joule = metered.clone().map(|(_, (work, _))| work);
        Some(PooledEnergy {
            work_per_joule: median(per_joule.clone())?,
            range: range(per_joule)?,
            watts: median(metered.clone().map(|(_, (_, watts))| watts))?,
            source: metered.clone().map(|(source, _)| source).min()?,
            rows: metered.count(),
        })
    }

    /// Works out the fields that follow from the readings.
    pub(super) fn sum_up(&mut self) {
        self.readings.sort_by_key(|reading| (reading.value.is_none(), reading.card));
        self.value = median(self.by_card().filter_map(|rows| median(rows.iter().filter_map(|it| it.value))));
        self.range = range(self.readings.iter().filter_map(|reading| reading.value));
        self.spread = median(self.readings.iter().filter_map(|reading| reading.spread));
        self.tally = Tally::of(&self.readings);
        self.energy = self.pooled_energy();
    }

    /// The same figure from the devices of one index alone, if any has the row. All the warnings are kept.
    pub fn at_index(&self, index: u16) -> Option<Self> {
        let mut part = self.clone();
        part.readings.retain(|reading| reading.index == Some(index));
        part.source = part.readings.first()?.source;
        part.sum_up();
        Some(part)
    }

    /// Whether at least half of its rows have this warning.
    pub(super) fn mostly_warns(&self, concern: Concern) -> bool {
        let rows: usize = self.warnings.iter().filter(|note| note.kind == concern.as_ref()).map(|note| note.rows).sum();
        rows > 0 && 2 * rows >= self.tally.measured()
    }

    /// Whether it is a bandwidth of the catalog's that the device's last cache could have served, wholly or in part.
    /// A cold case gains only by writes that stay there, and a warm one by all that it finds there.
    pub(super) fn may_be_cached(&self, cache_bytes: Option<u64>) -> bool {
        /// The size that is assumed where a device does not tell its cache.
        const LARGE_CACHE: u64 = 128 << 20;
        let is_cold = self.case.unusual_mode().is_none();
        let Some(cache) = cache_bytes.or((!is_cold).then_some(LARGE_CACHE)) else { return false };
        let is_not_of_memory =
            matches!(self.case.kind, Some(RowKind::CacheBandwidth | RowKind::WorkgroupMemory | RowKind::Transfer));
        let is_small = self.bytes.is_some_and(|bytes| bytes < cache as f64 * if is_cold { 2.0 } else { 8.0 });
        is_small && !is_not_of_memory && self.case.kind.is_some() && self.is_ours() && self.rate(Unit::Bytes).is_some()
    }
}
