//! How much a row's figure moves from one run to the next when nothing has changed.
//!
//! A figure is taken as the logarithm of its cost, so that differences are ratios and slower is more. The samples
//! of one run say little of another, so the deviation starts from what such rows are known to do, and moves to what
//! the baselines show as there are more of them.

use std::f64::consts::FRAC_PI_2;

use super::paired::Paired;
use crate::{
    record::{Clock, Concern, DeviceEntry, Row, RowKind, Status, Time, Unit},
    statistics::{Sorted, student_quantile},
};

/// The chance of a false alarm in all the rows of one chip, if the model held exactly.
pub(super) const FALSE_ALARMS: f64 = 0.005;
/// Runs stray further than a normal law allows: about as far as Student's does with so many degrees of freedom.
const FREEDOM: usize = 10;
/// What any time may be off by, in seconds, for the way in which a GPU starts a kernel.
const JITTER: f64 = 0.2e-6;
/// The share of its time that a GPU is taken to lose to another process.
const SHARED_GPU: f64 = 0.5;

/// Rows whose noise has one cause, and is learnt together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Source {
    /// A GPU's work, by its own clock.
    Gpu,
    /// A GPU's work with the driver's or the bus's.
    Driver,
    Cpu,
}

impl Source {
    /// The deviation between runs, before any are seen.
    fn usual(self) -> f64 {
        match self {
            Self::Gpu => 0.005,
            Self::Driver | Self::Cpu => 0.08,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    /// A throughput in `unit`, or else seconds.
    pub figure: f64,
    pub unit: Option<Unit>,
    pub source: Source,
    /// The deviation between runs that this run alone suggests.
    pub prior: f64,
    /// How much of the cost other processes may have caused.
    pub crowding: f64,
    /// How much less the cost was at best, where the row was measured again.
    pub at_best: f64,
    /// How far the fast samples lie under the median, and the slow ones over it.
    pub reach: [f64; 2],
    pub clocks: [Option<f64>; 2],
    pub is_checked: bool,
    /// Whether it is known to be too slow: others were on the device, or it is a CPU's figure from a debug build.
    pub is_hindered: bool,
    pub is_throttled: bool,
    pub paired: Option<Paired>,
}

/// All but the outer twentieth of the samples, on each side.
fn reach(time: &Time) -> Option<[f64; 2]> {
    let mut samples = time.samples.clone();
    samples.sort_by(f64::total_cmp);
    let outer = samples.len() / 20;
    Some([time.median / samples.get(outer)?, samples[samples.len() - 1 - outer] / time.median].map(f64::ln))
}

impl Reading {
    pub fn of(row: &Row, device: &DeviceEntry, is_gpu: bool, is_debug: bool) -> Option<Self> {
        let time = row.time.as_ref();
        let figure = row.throughput.map(|it| it.value).or(row.latency).or(time.map(|time| time.median));
        let is_by_the_host = time.is_some_and(|time| time.clock == Some(Clock::Host));
        let source = match is_gpu {
            true if is_by_the_host || row.kind == Some(RowKind::Transfer) => Source::Driver,
            true => Source::Gpu,
            false => Source::Cpu,
        };
        let own = time.map_or([0.0; 3], |time| {
            let spread = time.spread.or_else(|| Sorted::new(&time.samples).map(|sorted| sorted.spread()));
            let tick = device.timer.filter(|timer| Some(timer.clock) == time.clock).map_or(0.0, |it| it.resolution);
            let whole = time.median * f64::from(time.executions.unwrap_or(1).max(1));
            [spread.unwrap_or(0.0) / 4.0, tick / 2.0 / whole, if is_gpu { JITTER / whole } else { 0.0 }]
        });
        let warns = |concern: Concern| row.warnings.iter().any(|warning| warning.kind == concern.name());
        let is_shared = warns(Concern::Shared);
        let waited =
            time.and_then(|time| time.waited).unwrap_or(0.0).max(if is_shared && is_gpu { SHARED_GPU } else { 0.0 });
        Some(Self {
            figure: figure.filter(|_| matches!(row.status, Status::Ok | Status::Unchecked))?,
            unit: row.throughput.map(|throughput| throughput.unit),
            source,
            prior: own.into_iter().map(|part| part.abs().ln_1p()).fold(source.usual(), f64::hypot),
            // A parallel kernel waits for its slowest thread, so it loses more than their mean.
            crowding: -2.0 * (1.0 - waited.min(0.99)).ln(),
            at_best: time.map_or(0.0, |time| {
                time.measurements.iter().filter(|it| **it > 0.0).map(|it| (time.median / it).ln()).fold(0.0, f64::max)
            }),
            reach: time.and_then(reach).unwrap_or_default(),
            clocks: [row.telemetry.and_then(|it| it.clock), row.telemetry.and_then(|it| it.memory_clock)],
            is_checked: row.status == Status::Ok,
            is_hindered: is_shared || is_debug && device.api() == "cpu",
            is_throttled: warns(Concern::Throttled),
            paired: None,
        })
    }

    pub fn cost(&self) -> f64 {
        if self.unit.is_some() { -self.figure.ln() } else { self.figure.ln() }
    }
}

pub(super) fn median(values: impl Iterator<Item = f64>) -> f64 {
    Sorted::new(&values.collect::<Vec<_>>()).map_or(0.0, |sorted| sorted.median())
}

/// What some runs of one row have in common.
#[derive(Clone, Copy, Debug)]
pub(super) struct Runs {
    pub count: usize,
    pub cost: f64,
    /// The sum of the squares of the costs' distances from their mean.
    squares: f64,
    prior: f64,
    pub crowding: f64,
    pub at_best: f64,
    pub reach: [f64; 2],
}

impl Runs {
    pub fn of(readings: &[Reading]) -> Self {
        let middle = |part: fn(&Reading) -> f64| median(readings.iter().map(part));
        let mean = readings.iter().map(Reading::cost).sum::<f64>() / readings.len() as f64;
        Self {
            count: readings.len(),
            cost: middle(Reading::cost),
            squares: readings.iter().map(|it| (it.cost() - mean).powi(2)).sum(),
            prior: middle(|it| it.prior),
            crowding: middle(|it| it.crowding),
            at_best: middle(|it| it.at_best),
            reach: [middle(|it| it.reach[0]), middle(|it| it.reach[1])],
        }
    }

    /// Whether the samples of either side also take the other's time. A kernel with two speeds, as where its
    /// workgroups are dealt out evenly or not, has its median at one of them by chance.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (fast, slow) = if self.cost < other.cost { (self, other) } else { (other, self) };
        let gap = slow.cost - fast.cost;
        // Anything can delay a sample, so a slow one counts only if it is near. Nothing hastens one.
        slow.reach[0] > gap / 2.0 || (fast.reach[1] - gap).abs() < gap / 4.0
    }

    /// The variance of `cost`, over that of one run.
    fn uncertainty(&self) -> f64 {
        (if self.count > 2 { FRAC_PI_2 } else { 1.0 }) / self.count as f64
    }
}

/// What the priors of like rows are to be multiplied by, given each one's baselines.
pub(super) fn lesson<'a>(rows: impl Iterator<Item = &'a Runs> + Clone) -> f64 {
    let repeated = rows.filter(|runs| runs.count > 1);
    let ratios: Vec<_> = repeated.clone().map(|it| (it.squares / (it.count - 1) as f64).sqrt() / it.prior).collect();
    let Some(seen) = Sorted::new(&ratios).map(|sorted| sorted.quantile(0.75)) else { return 1.0 };
    // Rows move together with the machine, so many rows of few runs are still little evidence that it is quiet.
    let reruns = median(repeated.map(|runs| (runs.count - 1) as f64));
    if seen >= 1.0 { seen } else { seen.max(0.05).powf(reruns / (reruns + 5.0)) }
}

/// How far apart two sets of runs can be by chance.
pub(super) struct Noise {
    /// The deviation of the difference of their costs.
    deviation: f64,
    freedom: usize,
}

impl Noise {
    pub fn between(base: &Runs, new: &Runs, lesson: f64) -> Self {
        let reruns = base.count + new.count - 2;
        let seen = ((base.squares + new.squares) / reruns.max(1) as f64).sqrt();
        let [of_base, of_new] = [base, new].map(|runs| seen.max(lesson * runs.prior).powi(2) * runs.uncertainty());
        Self { deviation: (of_base + of_new).sqrt(), freedom: FREEDOM + reruns.min(FREEDOM) / 4 * 2 }
    }

    /// The difference that is passed, in one direction, with this chance.
    pub fn margin(&self, chance: f64) -> f64 {
        self.deviation * student_quantile(chance, self.freedom)
    }
}
