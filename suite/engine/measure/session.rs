//! An open device, kept from one job to the next, which takes samples of the plan that is loaded.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use crossflop_backends::{
    Api, Device, DeviceId, Error, Holding, Plan, Result, Results, Run, Slot, Span, Step, Timing, uncached,
};
use serde::{Deserialize, Serialize};

use super::{
    digest, flush,
    heartbeat::{Heartbeat, Watched},
    samples::{self, Sample},
    telemetry::Monitor,
    warming::IdleTracker,
};
use crate::{
    benchmark::{Problem, Scale, Timed},
    record::{Seed, Timer, Work},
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
    pub fn of(id: DeviceId, all: &[Device]) -> Result<Self> {
        let device = all.iter().find(|it| it.id == id).ok_or_else(|| Error::Failed(format!("there is no {id}")))?;
        Ok(Self { device: device.clone(), scale: Scale::of(device, all), timer: None })
    }
}

/// How many executions of this length go into one submission. A system resets a GPU that is busy for seconds on end,
/// and a CUDA stream that is held takes only about a thousand launches.
pub(super) fn batch_size(each: Duration, steps: usize) -> u32 {
    const SUBMISSION: Duration = Duration::from_millis(10);
    const MOST_STEPS: usize = 256;
    (SUBMISSION.div_duration_f64(each) as usize).min(MOST_STEPS / steps.max(1)).max(1) as u32
}

/// The steps with shaders that no compiler has seen, so that no cache can shorten their compilation. `salt` is a
/// constant that takes any value from 2^31 up, and changes no result.
fn salted(mut steps: Vec<Step>, salt: &str) -> Plan {
    // The value is truly random, because drivers keep their caches from one run to the next.
    let value = Seed::random().0 | 1 << 31;
    for step in &mut steps {
        if let Step::Dispatch(dispatch) = step {
            dispatch.shader = dispatch.shader.clone().set(salt, value);
        }
    }
    Plan { restore: Vec::new(), steps }
}

fn allocated(slot: &mut Option<Span>, bytes: u64, backend: &mut Watched) -> Result<Span> {
    match *slot {
        Some(span) => Ok(span),
        None => Ok(*slot.insert(backend.call().alloc(bytes)?.span(0, bytes))),
    }
}

pub(super) struct Session {
    pub device: Device,
    pub backend: Watched,
    pub monitor: Option<Rc<Monitor>>,
    pub timer: Option<Timer>,
    timed: Timed,
    pub steps: Vec<Step>,
    peer: Option<DeviceId>,
    pub scale: Scale,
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
    pub fn open(config: &DeviceConfig, heartbeat: Heartbeat, monitor: Option<Rc<Monitor>>) -> Result<Self> {
        let DeviceConfig { device, scale, timer } = config;
        Ok(Self {
            backend: Watched::open(device, heartbeat)?,
            device: device.clone(),
            monitor,
            timer: *timer,
            timed: Timed::Execution,
            steps: Vec::new(),
            peer: None,
            scale: *scale,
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
            let word = self.backend.call().alloc(4)?;
            self.backend.load(Slot::Timed, vec![Step::Zero(word.span(0, 4))])?;
            // A GPU is calibrated with cold samples, since OpenCL needs the flush to hold its queue.
            let run = Run::timed(self.device.kind.is_gpu().into(), 1);
            self.wake(run)?;
            let timings = (0..RUNS).map(|_| Ok(self.execute(run)?.timing)).collect::<Result<Vec<_>>>()?;
            self.backend.call().free(word);
            self.unloaded();
            self.timer = samples::calibrate(&timings);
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
            let spans = [self.flush.take(), self.sums.take()].into_iter().flatten();
            spans.for_each(|span| self.backend.call().free(span.buffer));
            self.unloaded();
            self.backend.call().set_peer(peer)?;
            self.peer = peer;
        }
        Ok(())
    }

    /// The memory that the flush has yet to take.
    pub fn bytes_to_come(&self) -> u64 {
        if self.flush.is_none() { self.scale.flush_bytes } else { 0 }
    }

    /// Forgets the loaded plans. Call it after freeing a buffer, which unloads them all.
    pub fn unloaded(&mut self) {
        (self.timed, self.steps, self.has_flush, self.dirty_bytes) = (Timed::Execution, Vec::new(), false, 0);
    }

    /// Gets ready to time these steps. If the problem's figure is a bandwidth, the flush is adapted to it.
    pub fn prepare(&mut self, problem: &Problem, steps: Vec<Step>) {
        (self.timed, self.steps) = (problem.timed, steps);
        if let (Timed::Execution, [Work::Bytes(moved), ..]) = (self.timed, &problem.work[..]) {
            let dirty = |cache| flush::dirty_bytes(cache, *moved, problem.written_bytes);
            self.dirty_bytes = self.scale.cache_bytes.map_or(0, dirty);
        }
    }

    pub fn sums(&mut self) -> Result<Span> {
        allocated(&mut self.sums, digest::SUMS_BYTES, &mut self.backend)
    }

    /// The digest of any spans, as they are now.
    pub fn digest_of(&mut self, spans: &[Span]) -> Result<u64> {
        let (sums, words) = (self.sums()?, spans.iter().copied().map(digest::in_words).collect());
        digest::Digester::load(&mut self.backend, Slot::Reference, &self.device, sums, Vec::new(), words)?
            .take(&mut self.backend)
    }

    pub fn load_flush(&mut self, flushes: u32) -> Result<()> {
        if flushes == 0 || self.has_flush {
            return Ok(());
        }
        let sums = self.sums()?;
        let is_first = self.flush.is_none();
        let buffer = allocated(&mut self.flush, self.scale.flush_bytes, &mut self.backend)?;
        let steps = flush::steps(&self.device, buffer, sums, self.dirty_bytes);
        // From one plan to the next, wgpu keeps only the pipelines that were precompiled.
        if is_first && matches!(self.device.id.api, Api::Vulkan | Api::Metal | Api::Dx12) {
            self.backend.call().precompile(&steps);
        }
        match self.backend.load(Slot::Flush, steps) {
            // A machine with no compiler still runs the vendor's library, which then pays for the dirty lines.
            Err(Error::Unsupported(_)) => self.backend.load(Slot::Flush, vec![flush::write(&self.device, buffer)]),
            loaded => loaded,
        }?;
        self.has_flush = true;
        Ok(())
    }

    pub fn execute(&mut self, run: Run) -> Result<Sample> {
        self.load_flush(run.flushes)?;
        let mut loading = Duration::ZERO;
        if let Timed::Compilation { salt } = self.timed {
            let plan = salted(self.steps.clone(), salt);
            let backend = self.backend.call();
            let begun = Instant::now();
            uncached(|| backend.load(&plan))?;
            loading = begun.elapsed();
        }
        let stamps = self.timed == Timed::Execution;
        let timing = self.backend.call().run(Run { hold: stamps, timestamps: stamps, ..run })?;
        Ok(self.observed(Timing { host: loading + timing.host, ..timing }))
    }

    /// Times one call of a function, in place of the plan's steps.
    pub fn call(&mut self, run: Run, function: &mut dyn FnMut() -> Results) -> Result<(Sample, Holding)> {
        self.load_flush(run.flushes)?;
        let (timing, holding) = self.backend.call().functions()?.call(run, function)?;
        Ok((self.observed(timing), holding))
    }

    /// Adds what the sensors say straight after a run.
    fn observed(&mut self, timing: Timing) -> Sample {
        self.idle_tracker.worked(timing.device.unwrap_or_default().min(timing.host));
        let core_clock = self.monitor.as_ref().and_then(|it| it.sensors.core_clock());
        let is_idling = core_clock.is_some_and(|core_clock| self.idle_tracker.observe(core_clock));
        Sample { timing, core_clock, is_idling }
    }

    /// Keeps a GPU busy if it has idled for so long that its clocks have fallen, or are about to.
    pub fn wake(&mut self, next: Run) -> Result<()> {
        let core_clock = || self.monitor.as_ref().and_then(|it| it.sensors.core_clock());
        if self.device.kind.is_gpu()
            && let Some(load) = self.idle_tracker.load(Instant::now(), core_clock)
        {
            self.load_flush(1)?;
            let (mut flushes, begun) = (1, Instant::now());
            while begun.elapsed() < load {
                let submitted = Instant::now();
                self.backend.call().run(Run::preparation(flushes))?;
                flushes = batch_size(submitted.elapsed() / flushes, 3);
            }
            self.idle_tracker.woken(Instant::now());
            // The flushes have emptied the caches, so one execution warms them again for a batch.
            self.execute(next)?;
        }
        Ok(())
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
