//! An open device, kept from one job to the next.

use std::time::{Duration, Instant};

use crossflop_backends::{
    Activity, Backend, Brake, Counters, Device, DeviceId, Error, Plan, Result, Run, Span, Step, Timing, uncached,
};
use serde::{Deserialize, Serialize};

use super::{
    Pulse, clock, energy, guards, novel::Novel, pulse::Pulsed, series::Sample, telemetry::Monitor, warming::Wakefulness,
};
use crate::{
    catalog::{Scale, Timed},
    record::Timer,
    report::binary_size,
};

/// A device, and all that a process has to know to measure on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Assignment {
    pub device: Device,
    pub scale: Scale,
    /// From an earlier process of this run.
    pub timer: Option<Timer>,
}

impl Assignment {
    /// `all` are the devices that were found.
    pub fn of(id: DeviceId, all: &[Device]) -> Result<Self> {
        let device =
            all.iter().find(|device| device.id == id).ok_or_else(|| Error::Failed(format!("there is no {id}")))?;
        Ok(Self { device: device.clone(), scale: Scale::of(device, all), timer: None })
    }
}

/// What one timed run is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stroke {
    /// A flush, and one execution.
    Cold,
    /// One execution, and no flush.
    Warm,
    /// So many executions, back to back.
    Batch(u32),
}

impl Stroke {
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
    /// Of the loaded plan.
    pub timed: Timed,
    /// If that is a compilation.
    pub novel: Option<Novel>,
    peer: Option<DeviceId>,
    flush_bytes: u64,
    flush: Option<Span>,
    wakefulness: Wakefulness,
}

impl Session {
    pub fn open(Assignment { device, scale, timer }: &Assignment, pulse: Pulse) -> Result<Self> {
        let monitor = Monitor::of(device);
        Ok(Self {
            backend: Box::new(Pulsed { backend: crossflop_backends::open(device)?, pulse }),
            device: device.clone(),
            monitor,
            timer: *timer,
            timed: Timed::Execution,
            novel: None,
            peer: None,
            flush_bytes: scale.flush_bytes,
            flush: None,
            wakefulness: Wakefulness::under(device.id.api),
        })
    }

    /// Times the clearing of one word, unless the timer is known.
    pub fn calibrate(&mut self) -> Result<Option<Timer>> {
        const RUNS: usize = 64;
        if self.timer.is_none() {
            let word = self.backend.alloc(4)?;
            self.backend.load(&Plan { restore: Vec::new(), steps: vec![Step::Zero(word.span(0, 4))] })?;
            // On a GPU, as a cold sample is: OpenCL holds its queue with the flush.
            let stroke = if self.device.kind.is_gpu() { Stroke::Cold } else { Stroke::Batch(1) };
            self.wake(stroke)?;
            let timings = (0..RUNS).map(|_| Ok(self.execute(stroke)?.timing)).collect::<Result<Vec<_>>>()?;
            self.backend.free(word);
            self.timer = clock::calibrate(&timings);
        }
        Ok(self.timer)
    }

    /// Opens the other device of a transfer, or lets go of it.
    pub fn pair(&mut self, peer: Option<DeviceId>) -> Result<()> {
        if peer != self.peer {
            self.flush.take().into_iter().for_each(|flush| self.backend.free(flush.buffer));
            self.backend.pair(peer)?;
            self.peer = peer;
        }
        Ok(())
    }

    /// Refuses arrays that the device cannot hold, before anything is allocated. Each has its bytes and its copies.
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

    /// The memory that is written to empty the caches.
    fn flush(&mut self) -> Result<Span> {
        match self.flush {
            Some(span) => Ok(span),
            None => Ok(*self.flush.insert(self.backend.alloc(self.flush_bytes)?.span(0, self.flush_bytes))),
        }
    }

    fn flush_before(&mut self, stroke: Stroke) -> Result<Option<Span>> {
        (stroke == Stroke::Cold).then(|| self.flush()).transpose()
    }

    /// One timed run of the loaded plan.
    pub fn execute(&mut self, stroke: Stroke) -> Result<Sample> {
        let flush = self.flush_before(stroke)?;
        let mut loading = Duration::ZERO;
        if let Some(plan) = self.novel.as_ref().map(Novel::plan) {
            let begun = Instant::now();
            uncached(|| self.backend.load(&plan))?;
            loading = begun.elapsed();
        }
        let stamps = self.timed == Timed::Execution;
        let timing =
            self.backend.run(Run { hold: stamps, stamps, ..Run::timed(flush.as_slice(), stroke.executions()) })?;
        self.wakefulness.worked(timing.device.unwrap_or_default().min(timing.host));
        let timing = Timing { host: loading + timing.host, ..timing };
        let pace = self.monitor.as_ref().and_then(Monitor::pace);
        Ok(Sample { timing, pace, is_dozing: pace.is_some_and(|pace| self.wakefulness.observe(pace)) })
    }

    /// One execution, of which only the plan's own steps run while what `enter` returns is alive.
    pub fn execute_within<T>(&mut self, stroke: Stroke, enter: impl FnOnce() -> T) -> Result<()> {
        let flush = self.flush_before(stroke)?;
        self.backend.run(Run::preparation(flush.as_slice()))?;
        let _inside = enter();
        self.backend.run(Run::bare()).map(drop)
    }

    /// What a profiler sees of one execution.
    pub fn trace(&mut self, stroke: Stroke) -> Result<Vec<Activity>> {
        self.wake(stroke)?;
        let flush = self.flush_before(stroke)?;
        self.backend.trace(flush.as_slice())
    }

    /// The counters of the plan's kernels.
    pub fn count(&mut self, stroke: Stroke, kernels: usize) -> Result<Vec<Counters>> {
        self.wake(stroke)?;
        let flush = self.flush_before(stroke)?;
        self.backend.count(flush.as_slice(), kernels)
    }

    /// Keeps a GPU busy if it has idled for so long that its clocks have fallen, or are about to.
    pub fn wake(&mut self, next: Stroke) -> Result<()> {
        let pace = || self.monitor.as_ref().and_then(Monitor::pace);
        if self.device.kind.is_gpu()
            && let Some(load) = self.wakefulness.load(Instant::now(), pace)
        {
            let (mut flushes, begun) = (vec![self.flush()?], Instant::now());
            while begun.elapsed() < load {
                let submitted = Instant::now();
                self.backend.run(Run::preparation(&flushes))?;
                flushes = vec![flushes[0]; batch_size(submitted.elapsed() / flushes.len() as u32, 1) as usize];
            }
            self.wakefulness.woken(Instant::now());
            // The flushes have emptied the caches, which a batch wants warm.
            self.execute(next)?;
        }
        Ok(())
    }

    /// The joules of one execution and the watts, under batches of this size. `None` without a meter.
    pub fn energy(&mut self, batch: u32) -> Result<Option<(f64, f64)>> {
        let Some(monitor) = &self.monitor else { return Ok(None) };
        let run = Run { hold: false, stamps: false, ..Run::timed(&[], batch) };
        let is_at_its_limit = || monitor.pace().is_some_and(|pace| pace.brake == Some(Brake::Power));
        let was_at_its_limit = is_at_its_limit();
        let measured = energy::under_load(|| monitor.millijoules(), || self.backend.run(run).map(|_| batch));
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
