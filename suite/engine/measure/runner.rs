//! Maps a job to a row, on one device and in this process. Whatever goes wrong ends up in the row.

use std::{
    rc::Rc,
    time::{Duration, Instant},
};

use crossflop_backends::{Error, Result, Run, catch_panic, profiler_range};
use serde::{Deserialize, Serialize};

use super::{
    DeviceConfig, Heartbeat, loaded_case::LoadedCase, measurement::Measurement, planning, row, session::Session,
    telemetry::Monitor,
};
use crate::{
    benchmark::{Benchmark, Case, Problem, Stop},
    engine::{Interrupt, Job, sources},
    record::{Mode, Row, Tier, Timer, Work},
};

#[derive(Default)]
pub struct Runner {
    /// The benchmarks that this process knows. Any other comes with its job.
    benchmarks: Rc<[Benchmark]>,
    pub interrupt: Interrupt,
    /// `None` while a measurement has it, and once the device is lost.
    idle: Option<Session>,
    /// The job that was begun, unless it was refused before it came to the device.
    measurement: Option<Measurement>,
    /// What has cut that job short.
    stop: Option<Stop>,
    /// The last job's benchmark, case and problem. The case's next variant finds the reference worked out.
    last_problem: Option<(String, Case, Rc<Problem>)>,
}

fn lost_earlier() -> Error {
    Error::Lost("the device was lost in an earlier case".into())
}

impl Runner {
    pub fn open(benchmarks: Rc<[Benchmark]>, config: &DeviceConfig, heartbeat: Heartbeat) -> Result<Self> {
        let has_functions = benchmarks.iter().flat_map(|it| &it.variants).any(|it| it.function.is_some());
        let monitor = || Monitor::of(&config.device, has_functions).map(Rc::new);
        let session = catch_panic(|| Session::open(config, heartbeat, monitor()))??;
        Ok(Self { benchmarks, idle: Some(session), ..Self::default() })
    }

    /// The second runner shares the monitor, and so does not take this one for another user of the device.
    pub fn open_again(&self) -> Result<Self> {
        let Session { device, scale, timer, backend, monitor, .. } = self.idle.as_ref().ok_or_else(lost_earlier)?;
        let config = DeviceConfig { device: device.clone(), scale: *scale, timer: *timer };
        let idle = Some(catch_panic(|| Session::open(&config, Rc::clone(&backend.heartbeat), monitor.clone()))??);
        Ok(Self { benchmarks: Rc::clone(&self.benchmarks), idle, ..Self::default() })
    }

    pub fn calibrate(&mut self) -> Result<Option<Timer>> {
        catch_panic(|| self.idle.as_mut().map_or(Ok(None), Session::calibrate))?
    }

    /// Compiles what the jobs will need on all cores, which could not be done while one of them is timed.
    pub fn precompile(&mut self, jobs: &[Job]) {
        let Some(Session { backend, device, .. }) = &mut self.idle else { return };
        // The row of a job that cannot be planned will say why.
        let steps = |job| planning::steps_to_compile(&self.benchmarks, job, device);
        catch_panic(|| backend.call().precompile(&jobs.iter().flat_map(steps).flatten().collect::<Vec<_>>())).ok();
    }

    pub fn is_lost(&self) -> bool {
        self.idle.is_none()
    }

    fn problem(&mut self, benchmark: &Benchmark, job: &Job) -> Result<Rc<Problem>> {
        let case = benchmark.case(&job.params, job.seed)?;
        let last = self.last_problem.take().filter(|(name, known, _)| *name == job.benchmark && *known == case);
        let problem = match last {
            Some((.., problem)) => problem,
            None => benchmark.problem(&case, &job.variant)?.into(),
        };
        self.last_problem = problem.is_reusable.then(|| (job.benchmark.clone(), case, Rc::clone(&problem)));
        Ok(problem)
    }

    fn set_up(&mut self, job: &Job) -> Result<()> {
        let benchmarks = Rc::clone(&self.benchmarks);
        let benchmark = sources::of_job(&benchmarks, job)?;
        let problem = self.problem(&benchmark, job)?;
        let is_latency = matches!(problem.work[..], [Work::Hops(_), ..]);
        if job.mode == Mode::Batch && (is_latency || !problem.repeats_alike) {
            let cause = if is_latency { "a latency has a wait after each call" } else { "it changes its input" };
            return Err(Error::Unsupported(format!("{cause}, so a batch would not repeat the same work")));
        }
        if job.mode == Mode::Batch && job.tier == Tier::Function {
            return Err(Error::Unsupported("a batch would give a function the same inputs twice".into()));
        }
        if let Some(session) = self.idle.as_mut().filter(|_| job.is_profiled) {
            session.backend.call().can_profile()?;
        }
        let session = self.idle.take().ok_or_else(lost_earlier)?;
        let case = LoadedCase::new(session, problem, job);
        self.measurement.insert(Measurement::new(case, self.interrupt.clone())).load(&benchmark)
    }

    /// Does `work` unless the job has stopped. An error, or a panic in a driver's bindings, stops it.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Measurement) -> Result<T, Stop>) -> Option<T> {
        let measurement = self.measurement.as_mut().filter(|_| self.stop.is_none())?;
        let outcome = catch_panic(|| work(measurement)).unwrap_or_else(|panic| Err(panic.into()));
        outcome.map_err(|stop| self.stop = Some(stop)).ok()
    }

    fn tear_down(&mut self, job: &Job) -> Row {
        let (measurement, stop) = (self.measurement.take(), self.stop.take());
        let is_lost = matches!(stop, Some(Stop::Device(Error::Lost(_))));
        let row = match (&measurement, stop) {
            (Some(measurement), None) if !measurement.samples.is_empty() => row::with_figures(measurement),
            (Some(measurement), stop) => row::without_figures(measurement, stop),
            (None, None) => row::unmeasured(job, Some(Error::Failed("the measurement was never set up".into()).into())),
            (None, stop) => row::unmeasured(job, stop),
        };
        if is_lost {
            // A lost device is not touched again, since its driver may hang.
            std::mem::forget((measurement, self.idle.take()));
        } else if let Some(Measurement { case, .. }) = measurement {
            self.idle = catch_panic(|| case.unload()).ok();
        }
        row
    }

    pub fn begin(&mut self, job: &Job) {
        self.stop = catch_panic(|| self.set_up(job)).flatten().err().map(Into::into);
        self.attempt(Measurement::warm_up);
    }

    /// The time of one execution of the job that was begun. `None` once it is skipped, wrong or failed.
    pub fn sample(&mut self) -> Option<Duration> {
        self.attempt(Measurement::sample)
    }

    pub fn sample_enough(&mut self) {
        self.attempt(Measurement::sample_enough);
    }

    pub fn end(&mut self, job: &Job) -> Row {
        self.attempt(Measurement::conclude);
        if job.is_profiled {
            self.attempt(Measurement::take_profile);
        }
        self.attempt(Measurement::check_other_inputs);
        self.tear_down(job)
    }

    pub fn run(&mut self, job: &Job) -> Row {
        self.begin(job);
        self.sample_enough();
        self.end(job)
    }

    /// Executes the job once for a profiler, and checks it. The row has no figure.
    pub fn launch(&mut self, job: &Job) -> Row {
        self.stop = catch_panic(|| self.set_up(job)).flatten().err().map(Into::into);
        self.attempt(|Measurement { case, run, .. }| {
            case.checked(1, |session| {
                session.load_flush(run.flushes)?;
                session.backend.call().run(Run::preparation(run.flushes))?;
                // Only the plan's own steps run inside the range that has the job's name.
                let _range = profiler_range(&job.range_name());
                session.backend.call().run(Run::once())
            })
        });
        self.tear_down(job)
    }
}

/// The samples that were taken in turns while two jobs were set up once.
#[derive(Debug, Serialize, Deserialize)]
pub struct Round {
    pub rows: [Row; 2],
    /// The seconds of two samples that were taken one after the other.
    pub pairs: Vec<[f64; 2]>,
}

/// Samples two jobs in turns on one device, so that whatever disturbs the machine falls on both. Each job has a runner
/// of its own, since an open device holds one timed plan.
pub fn alternate(mut runners: [&mut Runner; 2], jobs: &[Job; 2]) -> Round {
    const LEAST_TIME: Duration = Duration::from_millis(200);
    const LEAST_PAIRS: usize = 4;
    const MOST_PAIRS: usize = 200;
    runners.iter_mut().zip(jobs).for_each(|(runner, job)| runner.begin(job));
    let (begun, mut pairs) = (Instant::now(), Vec::new());
    while pairs.len() < LEAST_PAIRS || pairs.len() % 2 == 1 || begun.elapsed() < LEAST_TIME && pairs.len() < MOST_PAIRS
    {
        let mut seconds = [None; 2];
        // Each goes first in every other pair, so that a steady drift favours neither.
        for side in [pairs.len() % 2, 1 - pairs.len() % 2] {
            seconds[side] = runners[side].sample().map(|time| time.as_secs_f64().max(f64::MIN_POSITIVE));
        }
        let [Some(one), Some(other)] = seconds else { break };
        pairs.push([one, other]);
    }
    Round { rows: [0, 1].map(|side| runners[side].end(&jobs[side])), pairs }
}
