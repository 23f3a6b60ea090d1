//! One job on its way from set-up to its last check.

use std::time::{Duration, Instant};

use crossflop_backends::{Error, Run, catch_panic};

use super::{
    Job, clock,
    crowding::Waits,
    rig::Rig,
    series::{Sample, Sieve},
    session::{Stroke, batch_size},
    stopping::Ending,
};
use crate::{
    catalog::{Stop, Timed},
    record::{Clock, Energy, Mode, Profile, Telemetry},
};

/// A sample that does not count is taken again, this many times at most.
const RETAKES: usize = 8;

/// Made by [`super::Runner::begin`], and turned into a row by [`super::Runner::end`].
pub struct Trial {
    pub(super) job: Job,
    pub(super) rig: Option<Rig>,
    pub(super) stop: Option<Stop>,
    pub(super) stroke: Stroke,
    pub(super) samples: Vec<Sample>,
    /// As far as the warm-up could tell, and then the samples.
    pub(super) sieve: Sieve,
    pub(super) ending: Ending,
    pub(super) telemetry: Option<Telemetry>,
    pub(super) profile: Option<Profile>,
    /// What shows that something else used the GPU.
    pub(super) company: Option<String>,
    /// The share of their time that a CPU's threads waited for a processor.
    pub(super) waited: Option<f64>,
    waits_before: Option<Waits>,
    ecc_before: Option<[u64; 2]>,
}

impl Trial {
    pub(super) fn new(job: &Job) -> Self {
        Self {
            job: job.clone(),
            rig: None,
            stop: None,
            stroke: match job.mode {
                Mode::Cold => Stroke::Cold,
                Mode::Warm => Stroke::Warm,
                Mode::Batch => Stroke::Batch(1),
            },
            samples: Vec::new(),
            sieve: Sieve { clock: Clock::Host, keeps_throttled: true },
            ending: Ending::Caller,
            telemetry: None,
            profile: None,
            company: None,
            waited: None,
            waits_before: None,
            ecc_before: None,
        }
    }

    /// Does `work` unless the trial has stopped. An error, or a panic in a driver's bindings, stops it.
    pub(super) fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Stop>) -> Option<T> {
        if self.stop.is_some() {
            return None;
        }
        let outcome = catch_panic(|| work(self)).unwrap_or_else(|panic| Err(panic.into()));
        outcome.map_err(|stop| self.stop = Some(stop)).ok()
    }

    pub(super) fn rig(&mut self) -> Result<&mut Rig, Error> {
        self.rig.as_mut().ok_or_else(|| Error::Failed("the trial was never set up".into()))
    }

    /// The clock's resolution, in seconds for one execution. 0 if it is not known.
    pub(super) fn tick(&self) -> f64 {
        let timer = self.rig.as_ref().and_then(|rig| rig.session.timer).filter(|timer| timer.clock == self.sieve.clock);
        timer.map_or(0.0, |timer| timer.resolution / f64::from(self.stroke.executions()))
    }

    /// The seconds of one execution, in each sample that counts.
    pub(super) fn times(&self) -> Vec<f64> {
        let runs = self.samples.iter().filter_map(|sample| self.sieve.seconds(sample));
        runs.map(|seconds| seconds / f64::from(self.stroke.executions())).collect()
    }

    /// One timed run, whose outputs are checked.
    fn take(&mut self) -> Result<Sample, Stop> {
        let (stroke, rig) = (self.stroke, self.rig()?);
        rig.session.wake(stroke)?;
        rig.checked(stroke.executions(), |session| session.execute(stroke))
    }

    /// Checks the first execution, and runs until the times have settled. A batch grows meanwhile.
    pub(super) fn warm_up(&mut self) -> Result<(), Stop> {
        let (stroke, monitor) = (self.stroke, self.rig()?.session.monitor.as_ref());
        (self.ecc_before, self.company) = monitor.map_or((None, None), |it| (it.ecc_errors(), it.company()));
        self.rig()?.checked(1, |session| session.execute(stroke))?;
        self.rig()?.session.wake(stroke)?;
        let (begun, mut samples, mut times, mut fastest) = (Instant::now(), Vec::new(), Vec::new(), Duration::MAX);
        let is_gpu = self.rig()?.session.device.kind.is_gpu();
        while !self.job.effort.is_warm(is_gpu, &times, begun.elapsed()) {
            let sample = self.take()?;
            let time = clock::read(Clock::Device, &sample.timing).unwrap_or(sample.timing.host);
            times.push(time / self.stroke.executions());
            samples.push(sample);
            if let Stroke::Batch(executions) = self.stroke {
                // By the fastest run, so that one hiccup on the host does not set the size.
                fastest = fastest.min(sample.timing.host / executions);
                self.stroke = Stroke::Batch(batch_size(fastest, self.rig()?.steps));
            }
        }
        self.sieve = Sieve::of(&samples);
        self.waits_before = if is_gpu { None } else { Waits::now() };
        Ok(())
    }

    /// The time of one execution, for a caller with a stopping rule of its own. `None` once the job
    /// is skipped, wrong or failed.
    pub fn sample(&mut self) -> Option<Duration> {
        self.attempt(|trial| {
            let mut last = Duration::ZERO;
            for _ in 0..RETAKES {
                let sample = trial.take()?;
                trial.samples.push(sample);
                last = clock::read(trial.sieve.clock, &sample.timing).unwrap_or(sample.timing.host);
                if trial.sieve.seconds(&sample).is_some() {
                    return Ok(last / trial.stroke.executions());
                }
            }
            trial.sieve = Sieve::of(&trial.samples);
            Ok(last / trial.stroke.executions())
        })
    }

    /// Samples until the job's stopping rule is met.
    pub(super) fn sample_enough(&mut self) -> Result<(), Stop> {
        let (criteria, begun, mut judged) = (self.job.criteria, Instant::now(), 0);
        loop {
            let sample = self.take()?;
            self.samples.push(sample);
            // Judging sorts the samples, so a long series is judged only as it grows by a 32nd.
            let taken = self.samples.len();
            let is_due = taken == criteria.most_samples || begun.elapsed() >= criteria.timeout;
            if taken < criteria.least_samples || taken <= judged + judged / 32 && !is_due {
                continue;
            }
            (judged, self.sieve) = (taken, Sieve::of(&self.samples));
            let times = self.times();
            let is_hopeless = times.is_empty() && taken >= criteria.most_samples;
            if let Some(ending) =
                criteria.verdict(&times, self.tick(), begun.elapsed()).or(is_hopeless.then_some(Ending::Limit))
            {
                self.ending = ending;
                return Ok(());
            }
        }
    }

    /// Under back-to-back executions: between cold samples the GPU idles and flushes, which is not
    /// the kernel's energy.
    fn energy(&mut self) -> Result<Option<Energy>, Stop> {
        let (executions, is_wanted) = (self.stroke.executions(), self.job.is_metered);
        let each =
            self.samples.iter().map(|sample| sample.timing.host.saturating_sub(sample.timing.held) / executions).min();
        let rig = self.rig()?;
        let Some(each) =
            each.filter(|_| is_wanted && rig.workload.repeats_alike() && rig.workload.timed() == Timed::Execution)
        else {
            return Ok(None);
        };
        let work = rig.workload.work().first().map(|work| work.amount());
        let measured = rig.session.energy(batch_size(each, rig.steps))?;
        // The card is at its hottest now, which is when a weak one errs.
        rig.checked(1, |session| session.execute(Stroke::Warm))?;
        Ok(measured.map(|(joules, watts)| Energy { joules, watts, work_per_joule: work.map(|work| work / joules) }))
    }

    /// A last look for stray writes, and the sensors' account.
    pub(super) fn conclude(&mut self) -> Result<(), Stop> {
        self.waited = self.waits_before.take().and_then(|before| Waits::now()?.since(&before));
        if self.samples.is_empty() {
            let only = self.take()?;
            self.samples.push(only);
        }
        self.rig()?.check_surroundings()?;
        if self.ending == Ending::Caller {
            self.sieve = Sieve::of(&self.samples);
        }
        let Some(monitor) = self.rig.as_ref().and_then(|rig| rig.session.monitor.as_ref()) else { return Ok(()) };
        self.company = self.company.take().or_else(|| monitor.company());
        let telemetry = self.telemetry.insert(monitor.read(&self.samples, self.ecc_before));
        if let Some(errors) = telemetry.ecc_errors.filter(|errors| errors.uncorrected > 0) {
            return Err(
                Error::Lost(format!("the GPU's memory had uncorrected ECC errors: {}", errors.uncorrected)).into()
            );
        }
        let energy = self.energy()?;
        self.telemetry = self.telemetry.map(|it| Telemetry { energy, watts: energy.map(|energy| energy.watts), ..it });
        Ok(())
    }

    /// Executes the plan once on each other set of inputs that the case has, untimed. The timed inputs are then gone.
    pub(super) fn check_other_inputs(&mut self) -> Result<(), Stop> {
        let rig = self.rig()?;
        while rig.change_inputs()? {
            rig.checked(1, |session| session.backend.run(Run { restore: true, ..Run::once() })).map_err(|stop| {
                match stop {
                    Stop::Wrong(why) => Stop::Wrong(format!("after its inputs changed: {why}")),
                    other => other,
                }
            })?;
        }
        Ok(())
    }
}
