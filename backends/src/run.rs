//! One run of a loaded plan: what it does, and how long that took.

use std::time::Duration;

/// One of the plans that a backend keeps loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Slot {
    /// The work that is measured.
    Timed,
    /// The steps that empty the caches. A run of another plan executes them after it has restored its inputs.
    Flush,
    /// The steps that look at what an execution has left.
    Check,
    /// The steps that a check loads as it needs them, such as those that compute the expected outputs.
    Reference,
}

/// What one call of [`Backend::run`](crate::Backend::run) does.
#[derive(Clone, Copy, Debug)]
pub struct Run {
    pub slot: Slot,
    /// Whether the plan's inputs are put back first.
    pub restore: bool,
    /// How often the steps in [`Slot::Flush`] are executed before the timed ones.
    pub flushes: u32,
    /// How often the steps are executed, back to back, between one pair of timestamps.
    pub executions: u32,
    /// Whether the device may be kept busy until all steps are enqueued. A profiler would see that work.
    pub hold: bool,
    /// Whether the device's clock is read. If not, the host's clock covers all the host's work for the steps.
    pub timestamps: bool,
}

impl Run {
    pub fn timed(flushes: u32, executions: u32) -> Self {
        Self { slot: Slot::Timed, restore: true, flushes, executions, hold: true, timestamps: true }
    }

    /// Restores and flushes, and does not execute the steps.
    pub fn preparation(flushes: u32) -> Self {
        Self { hold: false, timestamps: false, ..Self::timed(flushes, 0) }
    }

    /// Executes the steps once, and does nothing else.
    pub fn once() -> Self {
        Self { restore: false, executions: 1, ..Self::preparation(0) }
    }
}

/// The timed steps of one run, by two clocks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// The time from before the first enqueue until the wait for the last step returned.
    pub host: Duration,
    /// The time by the device's clock. `None` if it has none, or if its timestamps ran backwards.
    pub device: Option<Duration>,
    /// The part of `host` that went on work that only held the queue, by the device's clock.
    pub held: Duration,
    /// The part of `host` in which a function launched its work while the device was held.
    pub calling: Duration,
    /// The part of `host` in which a function on the CPU waited for a processor. Only Linux tells.
    pub waited: Option<Duration>,
}
