//! Decides when warm-up is over, when an idle GPU has to be loaded to raise its clocks, and when a busy one has to rest.
//! No device is called here.

use std::time::{Duration, Instant};

use crossflop_backends::{Api, CoreClock};

/// A device has settled when this many runs in a row have not beaten the best before them by 1%.
const STEADY_RUNS: usize = 3;

/// The least and the most time that warm-up takes. A GPU needs less, since its clocks have been raised already.
pub(super) fn limits(is_short: bool, is_gpu: bool) -> [Duration; 2] {
    let milliseconds = match is_short {
        false => [if is_gpu { 20 } else { 100 }, 1000],
        true => [if is_gpu { 0 } else { 10 }, 50],
    };
    milliseconds.map(Duration::from_millis)
}

pub(super) fn is_warm([shortest, longest]: [Duration; 2], runs: &[Duration], elapsed: Duration) -> bool {
    let (earlier, latest) = runs.split_at(runs.len().saturating_sub(STEADY_RUNS));
    let settled = earlier.iter().min().is_some_and(|best| latest.iter().all(|run| *run >= best.mul_f64(0.99)));
    !runs.is_empty() && elapsed >= longest || settled && elapsed >= shortest
}

/// How long a GPU idles after an execution that draws the most power.
///
/// An H200's matrix units can pass its power limit, which acts on a mean over about 50 ms. Without rests, a row would be
/// a tenth slower or not, by how many samples it happened to take. After a short execution, the flush is rest enough.
pub(super) fn rest(worked: Duration) -> Duration {
    if worked < Duration::from_micros(300) { Duration::ZERO } else { worked.min(Duration::from_millis(10)) }
}

/// Says when a GPU has to be kept busy, and for how long.
///
/// Drivers lower the clocks of a GPU that is mostly idle, and the times then settle at the low clock, so warming up on
/// a short kernel never raises them. Under Vulkan an H100 keeps its clocks through 1 s of idling, loses a third after 2
/// s, and recovers after 0.35 s of full load. Its sensors show the fall about 0.1 s late, which is longer than a row
/// can take. We therefore load the GPU before the clock can fall.
#[derive(Default)]
pub(super) struct IdleTracker {
    /// Whether the driver holds a clock at its maximum for as long as the device is open.
    is_kept_up: bool,
    /// When the GPU was last loaded, moved later by the time that it has worked since.
    idle_since: Option<Instant>,
    /// The highest clock since the GPU was last loaded, and the highest of all.
    recent_hertz: f64,
    best_hertz: f64,
    /// Whether the last reading was under the recent ones, with no limit to blame.
    is_falling: bool,
}

impl IdleTracker {
    const RAMP: Duration = Duration::from_millis(500);
    /// The load that keeps up a clock which has not fallen yet. On an H100, 120 ms are enough and 60 are not.
    const TOP_UP: Duration = Duration::from_millis(150);
    const SAFE_IDLE: Duration = Duration::from_millis(900);
    const UNSAFE_IDLE: Duration = Duration::from_millis(1500);
    /// A boost clock wanders by a step or two, which is less than this.
    const STEADY: f64 = 0.98;
    const IDLE_CLOCK: f64 = 0.9;

    pub fn under(api: Api) -> Self {
        Self { is_kept_up: !matches!(api, Api::Vulkan | Api::Metal | Api::Dx12), ..Self::default() }
    }

    pub fn woken(&mut self, now: Instant) {
        *self = Self { idle_since: Some(now), recent_hertz: 0.0, is_falling: false, ..*self };
    }

    /// Notes a reading, and says whether the clock is so far under its best, with no limit to blame, that the sample
    /// should not count.
    pub fn observe(&mut self, CoreClock { hertz, throttle, .. }: CoreClock) -> bool {
        self.is_falling = throttle.is_none() && hertz < Self::STEADY * self.recent_hertz;
        (self.recent_hertz, self.best_hertz) = (self.recent_hertz.max(hertz), self.best_hertz.max(hertz));
        throttle.is_none() && hertz < Self::IDLE_CLOCK * self.best_hertz
    }

    pub fn worked(&mut self, time: Duration) {
        self.idle_since = self.idle_since.map(|since| since + time);
    }

    /// How long to keep the GPU busy now, if at all.
    pub fn load(&self, now: Instant, core_clock: impl FnOnce() -> Option<CoreClock>) -> Option<Duration> {
        let idled = self.idle_since.map_or(Duration::MAX, |since| now.saturating_duration_since(since));
        let is_at_the_top = |clock: CoreClock| clock.max_hertz > 0.0 && clock.hertz >= Self::STEADY * clock.max_hertz;
        if self.is_falling {
            Some(Self::RAMP)
        } else if idled <= Self::SAFE_IDLE {
            None
        } else if !core_clock().is_some_and(is_at_the_top) {
            Some(Self::RAMP)
        } else {
            // After a long wait the clock may have fallen just now, unseen.
            (!self.is_kept_up).then_some(if idled < Self::UNSAFE_IDLE { Self::TOP_UP } else { Self::RAMP })
        }
    }
}

#[cfg(test)]
mod tests {
    use crossflop_backends::ThrottleReason;

    use super::*;

    #[test]
    fn a_gpu_is_woken_at_first_and_after_idling_but_not_while_it_works() {
        let (mut gpu, start, seconds) = (IdleTracker::default(), Instant::now(), Duration::from_secs_f64);
        assert_eq!(gpu.load(start, || None), Some(IdleTracker::RAMP));
        gpu.woken(start);
        gpu.worked(seconds(4.5));
        assert_eq!(gpu.load(start + seconds(5.0), || None), None);
        assert_eq!(gpu.load(start + seconds(5.5), || None), Some(IdleTracker::RAMP));
    }

    #[test]
    fn under_vulkan_a_clock_that_reads_full_is_not_left_to_fall() {
        let loads = |api| {
            let (mut gpu, start) = (IdleTracker::under(api), Instant::now());
            gpu.woken(start);
            [800, 1000, 2000].map(|idled| gpu.load(start + Duration::from_millis(idled), || Some(at(1980.0, None))))
        };
        assert_eq!(loads(Api::Vulkan), [None, Some(IdleTracker::TOP_UP), Some(IdleTracker::RAMP)]);
        assert_eq!(loads(Api::Cuda), [None; 3]);
    }

    fn at(megahertz: f64, throttle: Option<ThrottleReason>) -> CoreClock {
        CoreClock { hertz: megahertz * 1e6, max_hertz: 1.98e9, throttle }
    }

    #[test]
    fn a_clock_that_sags_amid_samples_is_woken_once_and_those_samples_do_not_count() {
        let (mut gpu, now) = (IdleTracker::under(Api::Cuda), Instant::now());
        assert!(gpu.load(now, || Some(at(1980.0, None))).is_none() && gpu.load(now, || None).is_some());
        gpu.woken(now);
        let mut after = |core_clock| (gpu.observe(core_clock), gpu.load(now, || Some(core_clock)).is_some());
        assert_eq!(after(at(1980.0, None)), (false, false));
        assert_eq!(after(at(1965.0, None)), (false, false));
        assert_eq!(after(at(1485.0, Some(ThrottleReason::Power))), (false, false));
        assert_eq!(after(at(1485.0, None)), (true, true));
        // If waking does not help, the row is flagged, and not woken for each sample.
        gpu.woken(now);
        assert_eq!((gpu.observe(at(1485.0, None)), gpu.load(now, || None)), (true, None));
    }

    #[test]
    fn warm_up_lasts_while_the_device_is_still_speeding_up() {
        let is_warm = |runs: &[u64], elapsed| {
            let runs: Vec<_> = runs.iter().map(|&run| Duration::from_micros(run)).collect();
            is_warm(limits(false, false), &runs, Duration::from_millis(elapsed))
        };
        assert!(!is_warm(&[900, 800, 700, 600, 500], 200));
        assert!(is_warm(&[900, 500, 501, 499, 520], 200));
        assert!(!is_warm(&[900, 500, 501, 499, 520], 5));
        assert!(is_warm(&[900, 800], 1000));
    }
}
