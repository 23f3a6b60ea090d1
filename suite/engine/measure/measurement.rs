//! One job on its way from set-up to its last check.

use std::time::{Duration, Instant};

use crossflop_backends::{Error, Run, catch_panic};

use super::{
    clock,
    cpu_waits::Waits,
    loaded_case::LoadedCase,
    samples::{Sample, SampleFilter},
    session::{SampleKind, batch_size},
};
use crate::{
    benchmark::{Stop, Timed},
    engine::{Job, stopping::Ending},
    record::{Clock, Energy, Mode, Profile, Telemetry},
};

/// A sample that does not count is taken again, this many times at most.
const RETAKES: usize = 8;

/// A job that is being measured. The runner begins it, and turns it into a row at the end.
pub struct Measurement {
    pub(super) job: Job,
    pub(super) case: Option<LoadedCase>,
    pub(super) stop: Option<Stop>,
    pub(super) kind: SampleKind,
    pub(super) samples: Vec<Sample>,
    /// Which samples count. The warm-up decides this at first, and then the samples do.
    pub(super) filter: SampleFilter,
    pub(super) ending: Ending,
    pub(super) telemetry: Option<Telemetry>,
    pub(super) profile: Option<Profile>,
    /// The evidence, in words, that something else used the GPU.
    pub(super) other_users: Option<String>,
    /// The share of their time that a CPU's threads waited for a processor.
    pub(super) waited: Option<f64>,
    waits_before: Option<Waits>,
    ecc_before: Option<[u64; 2]>,
}

impl Measurement {
    pub(super) fn new(job: &Job) -> Self {
        Self {
            job: job.clone(),
            case: None,
            stop: None,
            kind: match job.mode {
                Mode::Cold => SampleKind::Cold,
                Mode::Warm => SampleKind::Warm,
                Mode::Batch => SampleKind::Batch(1),
            },
            samples: Vec::new(),
            filter: SampleFilter { clock: Clock::Host, keeps_throttled: true },
            ending: Ending::Caller,
            telemetry: None,
            profile: None,
            other_users: None,
            waited: None,
            waits_before: None,
            ecc_before: None,
        }
    }

    /// Does `work` unless the measurement has stopped. An error, or a panic in a driver's bindings, stops it.
    pub(super) fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Stop>) -> Option<T> {
        if self.stop.is_some() {
            return None;
        }
        let outcome = catch_panic(|| work(self)).unwrap_or_else(|panic| Err(panic.into()));
        outcome.map_err(|stop| self.stop = Some(stop)).ok()
    }

    pub(super) fn case(&mut self) -> Result<&mut LoadedCase, Error> {
        self.case.as_mut().ok_or_else(|| Error::Failed("the measurement was never set up".into()))
    }

    /// The clock's resolution, in seconds for one execution. 0 if it is not known.
    pub(super) fn tick(&self) -> f64 {
        let timer =
            self.case.as_ref().and_then(|case| case.session.timer).filter(|timer| timer.clock == self.filter.clock);
        timer.map_or(0.0, |timer| timer.resolution / f64::from(self.kind.executions()))
    }

    /// The seconds of one execution, in each sample that counts.
    pub(super) fn times(&self) -> Vec<f64> {
        let runs = self.samples.iter().filter_map(|sample| self.filter.seconds(sample));
        runs.map(|seconds| seconds / f64::from(self.kind.executions())).collect()
    }

    /// Takes one sample, and checks its outputs.
    fn take(&mut self) -> Result<Sample, Stop> {
        let (kind, case) = (self.kind, self.case()?);
        case.session.wake(kind)?;
        case.checked(kind.executions(), |session| session.execute(kind))
    }

    /// Checks the first execution, and runs until the times have settled. A batch grows meanwhile.
    pub(super) fn warm_up(&mut self) -> Result<(), Stop> {
        let (kind, monitor) = (self.kind, self.case()?.session.monitor.as_ref());
        (self.ecc_before, self.other_users) = monitor.map_or((None, None), |it| (it.ecc_errors(), it.other_users()));
        self.case()?.checked(1, |session| session.execute(kind))?;
        self.case()?.session.wake(kind)?;
        let (begun, mut samples, mut times, mut fastest) = (Instant::now(), Vec::new(), Vec::new(), Duration::MAX);
        let is_gpu = self.case()?.session.device.kind.is_gpu();
        while !self.job.effort.is_warm(is_gpu, &times, begun.elapsed()) {
            let sample = self.take()?;
            let time = clock::read(Clock::Device, &sample.timing).unwrap_or(sample.timing.host);
            times.push(time / self.kind.executions());
            samples.push(sample);
            if let SampleKind::Batch(executions) = self.kind {
                // The fastest run sets the size, so that one delay on the host cannot.
                fastest = fastest.min(sample.timing.host / executions);
                self.kind = SampleKind::Batch(batch_size(fastest, self.case()?.steps));
            }
        }
        self.filter = SampleFilter::of(&samples);
        self.waits_before = if is_gpu { None } else { Waits::now() };
        Ok(())
    }

    /// The time of one execution, for a caller with a stopping rule of its own. `None` once the job
    /// is skipped, wrong or failed.
    pub fn sample(&mut self) -> Option<Duration> {
        self.attempt(|measurement| {
            let mut last = Duration::ZERO;
            for _ in 0..RETAKES {
                let sample = measurement.take()?;
                measurement.samples.push(sample);
                last = clock::read(measurement.filter.clock, &sample.timing).unwrap_or(sample.timing.host);
                if measurement.filter.seconds(&sample).is_some() {
                    return Ok(last / measurement.kind.executions());
                }
            }
            measurement.filter = SampleFilter::of(&measurement.samples);
            Ok(last / measurement.kind.executions())
        })
    }

    /// Samples until the job's stopping rule is met.
    pub fn sample_enough(&mut self) {
        self.attempt(Self::sample_until_the_rule_is_met);
    }

    fn sample_until_the_rule_is_met(&mut self) -> Result<(), Stop> {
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
            (judged, self.filter) = (taken, SampleFilter::of(&self.samples));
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

    /// Measures energy under back-to-back executions. Between cold samples the GPU idles and flushes, which is not the
    /// kernel's energy.
    fn energy(&mut self) -> Result<Option<Energy>, Stop> {
        let (executions, is_wanted) = (self.kind.executions(), self.job.is_metered);
        let each =
            self.samples.iter().map(|sample| sample.timing.host.saturating_sub(sample.timing.held) / executions).min();
        let case = self.case()?;
        let Some(each) =
            each.filter(|_| is_wanted && case.problem.repeats_alike() && case.problem.timed() == Timed::Execution)
        else {
            return Ok(None);
        };
        let work = case.problem.work().first().map(|work| work.amount());
        let measured = case.session.energy(batch_size(each, case.steps))?;
        // The card is at its hottest now, which is when a weak one errs.
        case.checked(1, |session| session.execute(SampleKind::Warm))?;
        Ok(measured.map(|(joules, watts)| Energy { joules, watts, work_per_joule: work.map(|work| work / joules) }))
    }

    /// Looks for stray writes once more, and reads the sensors.
    pub(super) fn conclude(&mut self) -> Result<(), Stop> {
        self.waited = self.waits_before.take().and_then(|before| Waits::now()?.since(&before));
        if self.samples.is_empty() {
            let only = self.take()?;
            self.samples.push(only);
        }
        self.case()?.check_for_stray_writes()?;
        if self.ending == Ending::Caller {
            self.filter = SampleFilter::of(&self.samples);
        }
        let Some(monitor) = self.case.as_ref().and_then(|case| case.session.monitor.as_ref()) else { return Ok(()) };
        self.other_users = self.other_users.take().or_else(|| monitor.other_users());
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
        let case = self.case()?;
        while case.change_inputs()? {
            case.checked(1, |session| session.backend.run(Run { restore: true, ..Run::once() })).map_err(|stop| {
                match stop {
                    Stop::Wrong(why) => Stop::Wrong(format!("after its inputs changed: {why}")),
                    other => other,
                }
            })?;
        }
        Ok(())
    }
}
