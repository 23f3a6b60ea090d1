//! What one run of a row contributes to a comparison: its figure, and all that hints at how noisy the figure is.

use super::Paired;
use crate::{
    record::{Clock, Concern, DeviceEntry, Row, RowKind, Status, Time, Unit},
    statistics::Sorted,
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

/// Costs, and the differences between them, are logarithms.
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
    pub paired: Option<Paired>,
}

/// The outer twentieth of the samples on each side does not count.
fn tails(time: &Time, samples: &Sorted) -> [f64; 2] {
    let outer = samples.len() / 20;
    [time.median / samples[outer], samples[samples.len() - 1 - outer] / time.median].map(f64::ln)
}

impl Reading {
    pub fn of(row: &Row, device: &DeviceEntry, is_gpu: bool, is_debug: bool) -> Option<Self> {
        let (figure, time) = (row.figure()?, row.time.as_ref());
        let samples = time.and_then(|time| Sorted::new(&time.samples));
        let is_by_the_host = time.is_some_and(|time| time.clock == Some(Clock::Host));
        // Each class starts from the deviation between runs that such rows are known to have.
        let (class, usual) = match is_gpu {
            true if is_by_the_host || row.kind == Some(RowKind::Transfer) => (NoiseClass::Driver, 0.08),
            true => (NoiseClass::Gpu, 0.005),
            false => (NoiseClass::Cpu, 0.08),
        };
        // The row adds its own scatter, the clock's tick, and the jitter of a launch.
        let own = time.map_or([0.0; 3], |time| {
            let spread = time.spread.or(samples.as_ref().map(Sorted::spread)).unwrap_or(0.0);
            let tick = device.timer.filter(|timer| Some(timer.clock) == time.clock).map_or(0.0, |it| it.resolution);
            let whole = time.median * f64::from(time.executions.unwrap_or(1).max(1));
            [spread / 4.0, tick / 2.0 / whole, if is_gpu { JITTER / whole } else { 0.0 }]
        });
        let is_shared = row.warns(Concern::Shared);
        let waited =
            time.and_then(|time| time.waited).unwrap_or(0.0).max(if is_shared && is_gpu { SHARED_GPU } else { 0.0 });
        Some(Self {
            figure: figure.value,
            unit: figure.measure.unit(),
            class,
            prior: own.into_iter().map(|part| part.abs().ln_1p()).fold(usual, f64::hypot),
            // A parallel kernel waits for its slowest thread, so it loses more than their mean.
            crowding: -2.0 * (1.0 - waited.min(0.99)).ln(),
            at_best: time.map_or(0.0, |time| {
                time.measurements.iter().filter(|it| **it > 0.0).map(|it| (time.median / it).ln()).fold(0.0, f64::max)
            }),
            tails: time.zip(samples).map(|(time, samples)| tails(time, &samples)).unwrap_or_default(),
            clocks: [row.telemetry.and_then(|it| it.clock), row.telemetry.and_then(|it| it.memory_clock)],
            is_checked: row.status == Status::Ok,
            is_hindered: is_shared || is_debug && device.api() == "cpu",
            is_throttled: row.warns(Concern::Throttled),
            paired: None,
        })
    }

    /// The logarithm of the time that a unit of work takes.
    pub fn cost(&self) -> f64 {
        if self.unit.is_some() { -self.figure.ln() } else { self.figure.ln() }
    }
}
