//! An open device, kept from one job to the next.

use std::time::{Duration, Instant};

use crossflop_backends::{
    Activity, Api, Backend, Counters, Device, DeviceId, Error, Plan, Result, Run, Slot, Span, Step, ThrottleReason,
    Timing, uncached,
};
use serde::{Deserialize, Serialize};

use super::{
    Heartbeat, clock,
    digest::{self, Digester},
    energy, flush, guards,
    heartbeat::WithHeartbeat,
    samples::Sample,
    telemetry::Monitor,
    uncached::UncachedPlan,
    warming::IdleTracker,
};
use crate::{
    benchmark::{Scale, Timed},
    record::Timer,
    record::binary_size,
};

/// A device, and all that a process has to know to measure on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeviceConfig {
    pub device: Device,
    pub scale: Scale,
    /// The clock's calibration, if an earlier process of this run has made one.
    pub timer: Option<Timer>,
}

impl DeviceConfig {
    /// The configuration of one of `all` the devices that were found.
    pub fn of(id: DeviceId, all: &[Device]) -> Result<Self> {
        let device =
            all.iter().find(|device| device.id == id).ok_or_else(|| Error::Failed(format!("there is no {id}")))?;
        Ok(Self { device: device.clone(), scale: Scale::of(device, all), timer: None })
    }
}

/// What one timed run is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SampleKind {
    /// A flush, and one execution.
    Cold,
    /// One execution, and no flush.
    Warm,
    /// So many executions, back to back.
    Batch(u32),
}

impl SampleKind {
    pub fn executions(self) -> u32 {
        match self {
            Self::Cold | Self::Warm => 1,
            Self::Batch(executions) => executions,
        }
    }
}

/// How many executions go into one submission, if `each` is the time of one.
///
/// A system resets a GPU that is busy for seconds on end, and a CUDA stream that is held takes only
/// about a thousand launches.
pub(super) fn batch_size(each: Duration, steps: usize) -> u32 {
    const SUBMISSION: Duration = Duration::from_millis(10);
    const MOST_STEPS: usize = 256;
    (SUBMISSION.div_duration_f64(each) as usize).min(MOST_STEPS / steps.max(1)).max(1) as u32
}

pub(super) struct Session {
    pub device: Device,
    pub backend: Box<dyn Backend>,
    pub monitor: Option<Monitor>,
    pub timer: Option<Timer>,
    /// What a sample of the loaded plan is the time of.
    pub timed: Timed,
    /// The plan to compile anew in each sample, if compilation is what is timed.
    pub uncached: Option<UncachedPlan>,
    peer: Option<DeviceId>,
    flush_bytes: u64,
    cache_bytes: Option<u64>,
    /// The buffer that is written and read to empty the caches.
    flush: Option<Span>,
    /// Where the digest's kernel leaves its sums.
    sums: Option<Span>,
    /// Whether the flush's steps are loaded. Freeing any buffer unloads them.
    has_flush: bool,
    /// How many dirty bytes the flush leaves in the cache, for the loaded plan to write back.
    dirty_bytes: u64,
    idle_tracker: IdleTracker,
}

impl Session {
    pub fn open(
        DeviceConfig { device, scale, timer }: &DeviceConfig,
        heartbeat: Heartbeat,
        monitor: Option<Monitor>,
    ) -> Result<Self> {
        Ok(Self {
            backend: Box::new(WithHeartbeat { backend: crossflop_backends::open(device)?, heartbeat }),
            device: device.clone(),
            monitor,
            timer: *timer,
            timed: Timed::Execution,
            uncached: None,
            peer: None,
            flush_bytes: scale.flush_bytes,
            cache_bytes: scale.cache_bytes,
            flush: None,
            sums: None,
            has_flush: false,
            dirty_bytes: 0,
            idle_tracker: IdleTracker::under(device.id.api),
        })
    }

    /// Times the clearing of one word, unless the timer is known.
    pub fn calibrate(&mut self) -> Result<Option<Timer>> {
        const RUNS: usize = 64;
        if self.timer.is_none() {
            let word = self.backend.alloc(4)?;
            self.backend.load(&Plan { restore: Vec::new(), steps: vec![Step::Zero(word.span(0, 4))] })?;
            // A GPU is calibrated with cold samples, since OpenCL needs the flush to hold its queue.
            let kind = if self.device.kind.is_gpu() { SampleKind::Cold } else { SampleKind::Batch(1) };
            self.wake(kind)?;
            let timings = (0..RUNS).map(|_| Ok(self.execute(kind)?.timing)).collect::<Result<Vec<_>>>()?;
            self.backend.free(word);
            self.unloaded();
            self.timer = clock::calibrate(&timings);
        }
        Ok(self.timer)
    }

    /// Opens a job's other devices, and lets go of any earlier job's.
    pub fn set_peers(&mut self, peers: &[DeviceId]) -> Result<()> {
        if peers.len() > 1 {
            return Err(Error::Unsupported(format!("one plan spans two devices at most, and not {}", peers.len() + 1)));
        }
        let peer = peers.first().copied();
        if peer != self.peer {
            [self.flush.take(), self.sums.take()].into_iter().flatten().for_each(|span| self.backend.free(span.buffer));
            self.unloaded();
            self.backend.set_peer(peer)?;
            self.peer = peer;
        }
        Ok(())
    }

    /// Refuses tensors that the device cannot hold, before anything is allocated. Each is given as its bytes and its
    /// copies.
    pub fn admit(&self, arrays: impl Iterator<Item = (u64, u64)>) -> Result<()> {
        let within = |needed: u64, limit: Option<u64>, what: &str| match limit {
            Some(limit) if needed > limit => {
                let (needed, limit) = (binary_size(needed), binary_size(limit));
                Err(Error::Unsupported(format!("needs {needed} {what} {limit}")))
            }
            _ => Ok(()),
        };
        let limits = self.device.limits;
        let mut total = if self.flush.is_none() { self.flush_bytes } else { 0 };
        for (bytes, copies) in arrays {
            within(guards::bound_bytes(bytes), Some(limits.binding_bytes), "in one array; the limit is")?;
            within(guards::guarded_bytes(bytes), Some(limits.buffer_bytes), "in one buffer; the limit is")?;
            total = total.saturating_add(guards::guarded_bytes(bytes).saturating_mul(copies));
        }
        within(total, self.device.memory_bytes, "in all; the limit is the device's")?;
        within(total, self.backend.free_memory(), "in all; what is free is")
    }

    /// Forgets the loaded plans. Call it after freeing a buffer, which unloads them all.
    pub fn unloaded(&mut self) {
        (self.timed, self.uncached, self.has_flush, self.dirty_bytes) = (Timed::Execution, None, false, 0);
    }

    /// Adapts the flush to a plan whose figure is a bandwidth, and which writes `written` of the `moved` bytes.
    pub fn expect_traffic(&mut self, moved: f64, written: u64) {
        self.dirty_bytes = self.cache_bytes.map_or(0, |cache| flush::dirty_bytes(cache, moved, written));
    }

    fn sums(&mut self) -> Result<Span> {
        match self.sums {
            Some(span) => Ok(span),
            None => Ok(*self.sums.insert(self.backend.alloc(digest::SUMS_BYTES)?.span(0, digest::SUMS_BYTES))),
        }
    }

    pub fn digester(&mut self, checks: Vec<Step>, outputs: Vec<Span>) -> Result<Digester> {
        let sums = self.sums()?;
        Digester::load(self.backend.as_mut(), &self.device, sums, checks, outputs)
    }

    fn load_flush(&mut self) -> Result<()> {
        if self.has_flush {
            return Ok(());
        }
        let (sums, is_first) = (self.sums()?, self.flush.is_none());
        let buffer = match self.flush {
            Some(span) => span,
            None => *self.flush.insert(self.backend.alloc(self.flush_bytes)?.span(0, self.flush_bytes)),
        };
        let steps = flush::steps(&self.device, buffer, sums, self.dirty_bytes);
        // From one plan to the next, wgpu keeps only the pipelines that were precompiled.
        if is_first && matches!(self.device.id.api, Api::Vulkan | Api::Metal | Api::Dx12) {
            self.backend.precompile(&steps);
        }
        let mut load = |steps| self.backend.load_into(Slot::Flush, &Plan { restore: Vec::new(), steps });
        match load(steps) {
            // A machine with no compiler still runs the vendor's library, which then pays for the dirty lines.
            Err(Error::Unsupported(_)) => load(vec![flush::write(&self.device, buffer)]),
            loaded => loaded,
        }?;
        self.has_flush = true;
        Ok(())
    }

    /// Loads the flush if a sample of this kind needs it, and gives the number of flushes.
    fn flush_before(&mut self, kind: SampleKind) -> Result<u32> {
        if kind == SampleKind::Cold { self.load_flush().map(|()| 1) } else { Ok(0) }
    }

    /// Takes one sample of the loaded plan.
    pub fn execute(&mut self, kind: SampleKind) -> Result<Sample> {
        let flushes = self.flush_before(kind)?;
        let mut loading = Duration::ZERO;
        if let Some(plan) = self.uncached.as_ref().map(UncachedPlan::plan) {
            let begun = Instant::now();
            uncached(|| self.backend.load(&plan))?;
            loading = begun.elapsed();
        }
        let stamps = self.timed == Timed::Execution;
        let timing =
            self.backend.run(Run { hold: stamps, timestamps: stamps, ..Run::timed(flushes, kind.executions()) })?;
        self.idle_tracker.worked(timing.device.unwrap_or_default().min(timing.host));
        let timing = Timing { host: loading + timing.host, ..timing };
        let core_clock = self.monitor.as_ref().and_then(Monitor::core_clock);
        Ok(Sample {
            timing,
            core_clock,
            is_idling: core_clock.is_some_and(|core_clock| self.idle_tracker.observe(core_clock)),
        })
    }

    /// Executes the plan once. Only the plan's own steps run while the value that `enter` returns is alive.
    pub fn execute_within<T>(&mut self, kind: SampleKind, enter: impl FnOnce() -> T) -> Result<()> {
        let flushes = self.flush_before(kind)?;
        self.backend.run(Run::preparation(flushes))?;
        let _inside = enter();
        self.backend.run(Run::once()).map(drop)
    }

    /// What a profiler sees of one execution.
    pub fn trace(&mut self, kind: SampleKind) -> Result<Vec<Activity>> {
        self.wake(kind)?;
        let flushes = self.flush_before(kind)?;
        self.backend.trace(flushes)
    }

    /// The counters of the plan's kernels.
    pub fn count(&mut self, kind: SampleKind, kernels: usize) -> Result<Vec<Counters>> {
        self.wake(kind)?;
        let flushes = self.flush_before(kind)?;
        self.backend.read_counters(flushes, kernels)
    }

    /// Keeps a GPU busy if it has idled for so long that its clocks have fallen, or are about to.
    pub fn wake(&mut self, next: SampleKind) -> Result<()> {
        let core_clock = || self.monitor.as_ref().and_then(Monitor::core_clock);
        if self.device.kind.is_gpu()
            && let Some(load) = self.idle_tracker.load(Instant::now(), core_clock)
        {
            let (mut flushes, begun) = (self.flush_before(SampleKind::Cold)?, Instant::now());
            while begun.elapsed() < load {
                let submitted = Instant::now();
                self.backend.run(Run::preparation(flushes))?;
                flushes = batch_size(submitted.elapsed() / flushes, 3);
            }
            self.idle_tracker.woken(Instant::now());
            // The flushes have emptied the caches, so one execution warms them again for a batch.
            self.execute(next)?;
        }
        Ok(())
    }

    /// The joules of one execution and the watts, under batches of this size. `None` without a meter, or if they never settle.
    pub fn energy(&mut self, batch: u32) -> Result<Option<(f64, f64)>> {
        let Some(monitor) = &self.monitor else { return Ok(None) };
        let run = Run { hold: false, timestamps: false, ..Run::timed(0, batch) };
        let is_at_its_limit =
            || monitor.core_clock().is_some_and(|core_clock| core_clock.throttle == Some(ThrottleReason::Power));
        let was_at_its_limit = is_at_its_limit();
        let read = || Some((monitor.millijoules()?, is_at_its_limit()));
        let measured = energy::under_load(read, monitor.most_watts(), || self.backend.run(run).map(|_| batch));
        if !was_at_its_limit {
            energy::rest_while(is_at_its_limit);
        }
        measured
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_submission_is_bounded_in_time_and_in_launches() {
        let size = |microseconds, steps| batch_size(Duration::from_micros(microseconds), steps);
        assert_eq!([size(1000, 1), size(3000, 2), size(5_000_000, 1)], [10, 3, 1]);
        assert_eq!([size(0, 1), size(1, 2), size(1, 1000)], [256, 128, 1]);
    }
}
