//! A job's samples: by which clock they are read, and which of them count.
//!
//! A device's clock is believed only if the host's bears it out.

use std::time::Duration;

use crossflop_backends::{CoreClock, ThrottleReason, Timing};
use itertools::Itertools;

use crate::record::{Clock, Timer};

/// The most time that a submission and the wait for it are taken to add on the host.
const LATENCY: Duration = Duration::from_millis(2);

/// A run's time by the clock, unless the reading is unsound: zero, or longer than the host's wait that enclosed it.
pub(super) fn read(clock: Clock, timing: &Timing) -> Option<Duration> {
    let time = if clock == Clock::Device { timing.device? } else { timing.host };
    (!time.is_zero() && time <= timing.host.mul_f64(1.01)).then_some(time)
}

/// Chooses the device's clock if most of its timestamps are sound and, in one run at least, it accounts for the host's
/// time. A clock that runs slow, or stops before the work does, would flatter the device.
fn choose_clock(timings: &[Timing]) -> Clock {
    // A slow clock also understates the time that the queue was held, so subtracting that hides nothing.
    let unheld = |timing: &Timing| timing.host.saturating_sub(timing.held + timing.calling);
    let sound: Vec<_> = timings.iter().filter_map(|it| Some((read(Clock::Device, it)?, unheld(it)))).collect();
    let accounts = sound.iter().any(|&(device, host)| device + LATENCY >= host.mul_f64(0.8));
    if accounts && 2 * sound.len() > timings.len() { Clock::Device } else { Clock::Host }
}

/// Finds a clock's resolution and its shortest time from runs of a tiny step. No two readings differ by less than a
/// tick.
pub(super) fn calibrate(timings: &[Timing]) -> Option<Timer> {
    let clock = choose_clock(timings);
    let times = timings.iter().filter_map(|timing| read(clock, timing)).sorted().collect_vec();
    let steps = times.windows(2).map(|pair| pair[1] - pair[0]).filter(|step| !step.is_zero());
    let resolution = steps.chain(times.first().copied()).min()?;
    Some(Timer { clock, resolution: resolution.as_secs_f64(), floor: times[times.len() / 2].as_secs_f64() })
}

/// One timed run: one execution, or one batch of them.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub timing: Timing,
    /// The GPU's clock straight afterwards.
    pub core_clock: Option<CoreClock>,
    /// Whether that clock was well under the one that this GPU has been seen to hold.
    pub is_idling: bool,
}

impl Sample {
    /// The time by this clock if its reading is sound, and otherwise by the host's.
    pub fn time(&self, clock: Clock) -> Duration {
        read(clock, &self.timing).unwrap_or(self.timing.host)
    }

    /// Why the GPU ran slow, if it did.
    pub fn throttled(&self) -> Option<&'static str> {
        let CoreClock { hertz, max_hertz, throttle } = self.core_clock?;
        match throttle {
            Some(ThrottleReason::Hardware) => Some("the board's slow-down signal"),
            // A GPU that only touches a limit loses one step of its clock, which is under 2% and is not counted as
            // throttling.
            Some(ThrottleReason::Heat) if hertz < 0.98 * max_hertz => Some("heat"),
            Some(ThrottleReason::Power) if hertz < 0.98 * max_hertz => Some("the power limit"),
            _ => (self.is_idling || hertz < 0.75 * max_hertz).then_some("an idle or locked clock"),
        }
    }
}

/// Decides which samples count, and by which clock.
#[derive(Clone, Copy)]
pub(super) struct SampleFilter {
    pub clock: Clock,
    /// Throttling that is more than occasional is how this GPU runs the kernel. To leave those
    /// samples out would flatter it, or leave none.
    pub keeps_throttled: bool,
}

impl SampleFilter {
    pub fn of(samples: &[Sample]) -> Self {
        Self {
            clock: choose_clock(&samples.iter().map(|sample| sample.timing).collect_vec()),
            keeps_throttled: 4 * samples.iter().filter_map(Sample::throttled).count() > samples.len(),
        }
    }

    /// The run's seconds, if it counts.
    pub fn seconds(self, sample: &Sample) -> Option<f64> {
        let time = read(self.clock, &sample.timing)?;
        (self.keeps_throttled || sample.throttled().is_none()).then_some(time.as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each is a clock in MHz, of 2000 at most, and why it is throttled. It takes 2000 s over the clock.
    fn counted(paces: &[(u32, Option<ThrottleReason>)]) -> Vec<f64> {
        let sample = |&(megahertz, throttle): &(u32, Option<ThrottleReason>)| Sample {
            timing: Timing { host: Duration::from_secs(2000) / megahertz, ..Timing::default() },
            core_clock: Some(CoreClock { hertz: f64::from(megahertz) * 1e6, max_hertz: 2e9, throttle }),
            is_idling: false,
        };
        let samples: Vec<_> = paces.iter().map(sample).collect();
        samples.iter().filter_map(|sample| SampleFilter::of(&samples).seconds(sample)).collect()
    }

    const FULL: (u32, Option<ThrottleReason>) = (2000, None);

    #[test]
    fn an_occasional_throttled_sample_is_left_out() {
        for slow in [
            (1600, Some(ThrottleReason::Power)),
            (1600, Some(ThrottleReason::Heat)),
            (2000, Some(ThrottleReason::Hardware)),
            (400, None),
        ] {
            assert_eq!(counted(&[FULL, slow, FULL, FULL]), [1.0; 3]);
        }
    }

    #[test]
    fn a_clock_that_is_slow_always_or_often_keeps_all_its_samples() {
        assert_eq!(counted(&[(1000, Some(ThrottleReason::Heat)); 3]), [2.0; 3]);
        assert_eq!(counted(&[FULL, (1600, Some(ThrottleReason::Power)), FULL]), [1.0, 1.25, 1.0]);
    }

    #[test]
    fn a_limit_that_costs_no_speed_and_an_ordinary_boost_clock_are_no_throttling() {
        assert_eq!(counted(&[FULL, FULL, FULL, (2000, Some(ThrottleReason::Power))]).len(), 4);
        assert_eq!(counted(&[FULL, FULL, FULL, (1600, None)]).len(), 4);
    }

    /// Each pair is the host's and the device's microseconds.
    fn measured(runs: &[(u64, Option<u64>)]) -> (Clock, Vec<u128>) {
        let timing = |&(host, device): &(u64, Option<u64>)| Timing {
            host: Duration::from_micros(host),
            device: device.map(Duration::from_micros),
            ..Timing::default()
        };
        let timings: Vec<_> = runs.iter().map(timing).collect();
        let clock = choose_clock(&timings);
        (clock, timings.iter().filter_map(|timing| read(clock, timing)).map(|time| time.as_micros()).collect())
    }

    #[test]
    fn a_long_hold_does_not_discredit_a_clock_and_does_not_excuse_a_slow_one() {
        let timing = |slowness: u64| {
            let [device, held] = [500, 6900].map(|microseconds| Duration::from_micros(microseconds / slowness));
            Timing { host: Duration::from_micros(7420), device: Some(device), held, ..Timing::default() }
        };
        assert_eq!([choose_clock(&[timing(1)]), choose_clock(&[timing(2)])], [Clock::Device, Clock::Host]);
    }

    #[test]
    fn the_devices_clock_is_believed_only_as_far_as_the_hosts_bears_it_out() {
        // Zero, reversed and wrapped stamps are dropped.
        let stamps = [Some(1000), Some(0), None, Some(1001), Some(1 << 40), Some(1002), Some(1003)];
        assert_eq!(measured(&stamps.map(|device| (1050, device))), (Clock::Device, vec![1000, 1001, 1002, 1003]));
        // A clock that mostly fails, or that misses most of the work, gives way to the host's.
        assert_eq!(measured(&[(50, Some(0)), (51, Some(0)), (52, Some(40))]), (Clock::Host, vec![50, 51, 52]));
        assert_eq!(measured(&[(40_000, Some(1000)), (41_000, Some(1000))]), (Clock::Host, vec![40_000, 41_000]));
        // Launch latency around a short kernel is no cause for doubt.
        assert_eq!(measured(&[(300, Some(2)), (9000, Some(3))]), (Clock::Device, vec![2, 3]));
    }

    #[test]
    fn calibration_finds_the_tick_and_the_floor() {
        let timing = |device| Timing { host: LATENCY, device: Some(Duration::from_nanos(device)), ..Timing::default() };
        let timer = calibrate(&[4096, 3072, 4096, 9216, 4096].map(timing));
        assert_eq!(timer, Some(Timer { clock: Clock::Device, resolution: 1024e-9, floor: 4096e-9 }));
        assert_eq!(calibrate(&[Timing::default(); 4]), None);
    }
}
