//! A job's samples, and which of them count.

use crossflop_backends::{CoreClock, ThrottleReason, Timing};

use super::clock;
use crate::record::Clock;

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
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct SampleFilter {
    pub clock: Clock,
    /// Throttling that is more than occasional is how this GPU runs the kernel. To leave those
    /// samples out would flatter it, or leave none.
    pub keeps_throttled: bool,
}

impl SampleFilter {
    pub fn of(samples: &[Sample]) -> Self {
        Self {
            clock: clock::choose(&samples.iter().map(|sample| sample.timing).collect::<Vec<_>>()),
            keeps_throttled: 4 * samples.iter().filter_map(Sample::throttled).count() > samples.len(),
        }
    }

    pub fn is_unsound(self, sample: &Sample) -> bool {
        clock::read(self.clock, &sample.timing).is_none()
    }

    /// The run's seconds, if it counts.
    pub fn seconds(self, sample: &Sample) -> Option<f64> {
        let time = clock::read(self.clock, &sample.timing)?;
        (self.keeps_throttled || sample.throttled().is_none()).then_some(time.as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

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
}
