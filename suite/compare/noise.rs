//! How much a row's figure moves from one run to the next when nothing has changed.
//!
//! A figure is taken as the logarithm of its cost, so that differences are ratios and slower is more. The samples
//! of one run say little of another, so the deviation starts from what such rows are known to do, and moves to what
//! the baselines show as there are more of them.

use std::f64::consts::FRAC_PI_2;

use crate::{
    record::{Clock, Concern, DeviceEntry, Row, RowKind, Status, Time, Unit},
    statistics::{Sorted, median, student_quantile, sum_of_squares},
};

/// What any time may be off by, in seconds, for the way in which a GPU starts a kernel.
const JITTER: f64 = 0.2e-6;
/// The share of its time that a GPU is taken to lose to another process.
const SHARED_GPU: f64 = 0.5;

/// A class of rows that share one estimate of run-to-run noise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum NoiseClass {
    /// A GPU's work, by its own clock.
    Gpu,
    /// A GPU's work together with the driver's or the bus's.
    Driver,
    Cpu,
}

/// What one run of a row contributes to a comparison: its figure, and all that hints at how noisy the figure is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Reading {
    /// A throughput in `unit`, or else seconds.
    pub figure: f64,
    pub unit: Option<Unit>,
    pub class: NoiseClass,
    /// The deviation between runs that this run alone suggests.
    pub prior: f64,
    /// How much of the cost other processes may have caused.
    pub crowding: f64,
    /// How much less the cost was at best, where the row was measured again.
    pub at_best: f64,
    /// How far the fast samples lie under the median, and the slow ones over it.
    pub tails: [f64; 2],
    /// The clocks of the cores and of the memory, in Hz.
    pub clocks: [Option<f64>; 2],
    pub is_checked: bool,
    /// Whether it is known to be too slow: others were on the device, or it is a CPU's figure from a debug build.
    pub is_hindered: bool,
    pub is_throttled: bool,
}

/// The outer twentieth of the samples on each side does not count.
fn tails(time: &Time, samples: &Sorted) -> [f64; 2] {
    let outer = samples.len() / 20;
    [time.median / samples[outer], samples[samples.len() - 1 - outer] / time.median].map(f64::ln)
}

impl Reading {
    pub fn of(row: &Row, device: &DeviceEntry, is_gpu: bool, is_debug: bool) -> Option<Self> {
        let (figure, untimed) = (row.figure()?, Time::default());
        let time = row.time.as_ref().unwrap_or(&untimed);
        let samples = Sorted::new(&time.samples);
        // Each class starts from the deviation between runs that such rows are known to have.
        let is_the_drivers = time.clock == Some(Clock::Host) || row.kind == Some(RowKind::Transfer);
        let (class, usual) = match is_gpu {
            true if is_the_drivers => (NoiseClass::Driver, 0.08),
            true => (NoiseClass::Gpu, 0.005),
            false => (NoiseClass::Cpu, 0.08),
        };
        // The row adds its own scatter, the clock's tick, and the jitter of a launch.
        let scatter = row.time.as_ref().map_or([0.0; 3], |time| {
            let spread = time.spread.or(samples.as_ref().map(Sorted::spread)).unwrap_or(0.0);
            let tick = device.timer.filter(|timer| Some(timer.clock) == time.clock).map_or(0.0, |it| it.resolution);
            let whole = time.median * f64::from(time.executions.unwrap_or(1).max(1));
            [spread / 4.0, tick / 2.0 / whole, if is_gpu { JITTER / whole } else { 0.0 }]
        });
        let is_shared = row.warns(Concern::Shared);
        let waited = time.waited.unwrap_or(0.0).max(if is_shared && is_gpu { SHARED_GPU } else { 0.0 });
        let measurements = time.measurements.iter().filter(|it| **it > 0.0);
        Some(Self {
            figure: figure.value,
            unit: figure.measure.unit(),
            class,
            prior: scatter.into_iter().map(|part| part.abs().ln_1p()).fold(usual, f64::hypot),
            // A parallel kernel waits for its slowest thread, so it loses more than their mean.
            crowding: -2.0 * (1.0 - waited.min(0.99)).ln(),
            at_best: measurements.map(|it| (time.median / it).ln()).fold(0.0, f64::max),
            tails: samples.map(|samples| tails(time, &samples)).unwrap_or_default(),
            clocks: [row.telemetry.and_then(|it| it.clock), row.telemetry.and_then(|it| it.memory_clock)],
            is_checked: row.status == Status::Ok,
            is_hindered: is_shared || is_debug && device.api() == "cpu",
            is_throttled: row.warns(Concern::Throttled),
        })
    }

    /// The logarithm of the time that a unit of work takes.
    pub fn cost(&self) -> f64 {
        if self.unit.is_some() { -self.figure.ln() } else { self.figure.ln() }
    }
}

/// Several runs of one row, pooled. The fields that a [`Reading`] has too are the medians of theirs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Runs {
    pub count: usize,
    pub cost: f64,
    /// The sum of the squares of the costs' distances from their mean.
    squares: f64,
    prior: f64,
    pub crowding: f64,
    pub at_best: f64,
    pub tails: [f64; 2],
}

impl Runs {
    pub fn of(readings: &[Reading]) -> Self {
        let middle = |part: fn(&Reading) -> f64| median(readings.iter().map(part)).unwrap_or(0.0);
        Self {
            count: readings.len(),
            cost: middle(Reading::cost),
            squares: sum_of_squares(readings.iter().map(Reading::cost)),
            prior: middle(|it| it.prior),
            crowding: middle(|it| it.crowding),
            at_best: middle(|it| it.at_best),
            tails: [middle(|it| it.tails[0]), middle(|it| it.tails[1])],
        }
    }

    /// Whether the samples of either side also take the other's time. A kernel with two speeds, as where its
    /// workgroups are dealt out evenly or not, has its median at one of them by chance.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (fast, slow) = if self.cost < other.cost { (self, other) } else { (other, self) };
        let gap = slow.cost - fast.cost;
        // Anything can delay a sample, so a slow one counts only if it is near. Nothing hastens one.
        slow.tails[0] > gap / 2.0 || (fast.tails[1] - gap).abs() < gap / 4.0
    }

    /// The difference from the `new` runs that noise exceeds, in one direction, with this chance. `factor` is the one
    /// that [`factor`] gives for their class.
    pub fn margin(&self, new: &Self, factor: f64, chance: f64) -> f64 {
        /// Runs stray further than a normal distribution allows: about as far as Student's t of so many degrees.
        const DEGREES: usize = 10;
        let reruns = self.count + new.count - 2;
        let seen = ((self.squares + new.squares) / reruns.max(1) as f64).sqrt();
        // This is the variance of a median of so many runs, over that of one run.
        let uncertainty = |count: usize| (if count > 2 { FRAC_PI_2 } else { 1.0 }) / count as f64;
        let [of_base, of_new] = [self, new].map(|it| seen.max(factor * it.prior).powi(2) * uncertainty(it.count));
        (of_base + of_new).sqrt() * student_quantile(chance, DEGREES + reruns.min(DEGREES) / 4 * 2)
    }
}

/// The factor by which to multiply the priors of a class of rows, given each row's baselines.
pub(super) fn factor(rows: &[Runs]) -> f64 {
    let repeated = rows.iter().filter(|runs| runs.count > 1);
    let ratios = repeated.clone().map(|it| (it.squares / (it.count - 1) as f64).sqrt() / it.prior);
    let Some(seen) = Sorted::new(ratios).map(|sorted| sorted.quantile(0.75)) else { return 1.0 };
    // Rows move together with the machine, so many rows of few runs are still little evidence that it is quiet.
    let reruns = median(repeated.map(|runs| (runs.count - 1) as f64)).unwrap_or(0.0);
    if seen >= 1.0 { seen } else { seen.max(0.05).powf(reruns / (reruns + 5.0)) }
}
