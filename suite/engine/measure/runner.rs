//! Maps a job to a row, on one device and in this process. Whatever goes wrong ends up in the row.

use std::rc::Rc;

use crossflop_backends::{Api, Error, ProfilerRange, Result, Software, catch_panic};

use super::{
    DeviceConfig, Heartbeat, Measurement, loaded_case::LoadedCase, planning, profile, row, session::Session,
    telemetry::Monitor,
};
use crate::{
    benchmark::{Benchmark, Case, Problem, Stop},
    engine::{Job, sources},
    record::{self, Mode, Row, Timer, Work},
};

pub struct Runner {
    /// The benchmarks that this process knows. Any other comes with its job.
    benchmarks: Rc<[Benchmark]>,
    api: Api,
    heartbeat: Heartbeat,
    /// `None` while a measurement has it, and once the device is lost.
    idle: Option<Session>,
    /// The last job's benchmark, case and problem. The case's next variant finds the reference worked out.
    last_problem: Option<(String, Case, Rc<dyn Problem>)>,
}

impl Runner {
    pub fn open(benchmarks: Rc<[Benchmark]>, config: &DeviceConfig, heartbeat: Heartbeat) -> Result<Self> {
        let session = catch_panic(|| Session::open(config, Rc::clone(&heartbeat), Monitor::of(&config.device)))??;
        Ok(Self { benchmarks, api: config.device.id.api, heartbeat, idle: Some(session), last_problem: None })
    }

    /// A second runner on the same device, which does not take this one for another user of it.
    pub fn open_again(&self, config: &DeviceConfig) -> Result<Self> {
        let monitor = self.idle.as_ref().and_then(|session| session.monitor.as_ref()?.again(&config.device));
        let (benchmarks, heartbeat) = (Rc::clone(&self.benchmarks), Rc::clone(&self.heartbeat));
        let session = catch_panic(|| Session::open(config, Rc::clone(&heartbeat), monitor))??;
        Ok(Self { benchmarks, api: self.api, heartbeat, idle: Some(session), last_problem: None })
    }

    /// Measures the device's clock, unless that came with the configuration.
    pub fn calibrate(&mut self) -> Result<Option<Timer>> {
        catch_panic(|| self.idle.as_mut().map_or(Ok(None), Session::calibrate))?
    }

    /// The compilers and libraries that this process has used for the device so far.
    pub fn software(&self) -> record::Software {
        Software::in_use(self.api).into()
    }

    /// Compiles what the jobs will need on all cores, which could not be done while one of them is timed.
    pub fn precompile(&mut self, jobs: &[Job]) {
        let Some(Session { backend, device, .. }) = &mut self.idle else { return };
        // The row of a job that cannot be planned will say why.
        let steps = |job| planning::steps_to_compile(&self.benchmarks, job, device);
        catch_panic(|| backend.precompile(&jobs.iter().flat_map(steps).flatten().collect::<Vec<_>>())).ok();
    }

    /// Whether the device is lost, after which every job fails.
    pub fn is_lost(&self) -> bool {
        self.idle.is_none()
    }

    fn problem(&mut self, benchmark: &Benchmark, job: &Job) -> Result<Rc<dyn Problem>> {
        let case = benchmark.case(&job.params, job.seed)?;
        let last = self.last_problem.take().filter(|(name, known, _)| *name == job.benchmark && *known == case);
        let problem = match last {
            Some((.., problem)) => problem,
            None => benchmark.problem(&case, &job.variant)?.into(),
        };
        self.last_problem = problem.is_reusable().then(|| (job.benchmark.clone(), case, Rc::clone(&problem)));
        Ok(problem)
    }

    fn set_up(&mut self, job: &Job) -> Measurement {
        let (mut measurement, benchmarks) = (Measurement::new(job), Rc::clone(&self.benchmarks));
        measurement.attempt(|measurement| {
            let benchmark = sources::of_job(&benchmarks, job)?;
            let problem = self.problem(&benchmark, job)?;
            let is_latency = matches!(problem.work()[..], [Work::Hops(_), ..]);
            if job.mode == Mode::Batch && (is_latency || !problem.repeats_alike()) {
                let cause = if is_latency { "a latency has a wait after each call" } else { "it changes its input" };
                return Err(Error::Unsupported(format!("{cause}, so a batch would not repeat the same work")).into());
            }
            if let Some(session) = self.idle.as_ref().filter(|_| job.is_profiled) {
                session.backend.can_profile()?;
            }
            let session =
                self.idle.take().ok_or_else(|| Error::Lost("the device was lost in an earlier case".into()))?;
            Ok(measurement.case.insert(LoadedCase::new(session, problem, job)).load(&benchmark)?)
        });
        measurement
    }

    /// Frees the case's memory. A lost device is not touched again, since its driver may hang.
    fn tear_down(&mut self, measurement: Measurement) {
        match (measurement.case, measurement.stop) {
            (case, Some(Stop::Device(Error::Lost(_)))) => std::mem::forget((case, self.idle.take())),
            (Some(case), _) => self.idle = catch_panic(|| case.unload()).ok(),
            (None, _) => {}
        }
    }

    /// Sets the job up, checks its answer and warms it up.
    pub fn begin(&mut self, job: &Job) -> Measurement {
        let mut measurement = self.set_up(job);
        measurement.attempt(Measurement::warm_up);
        measurement
    }

    /// Makes the last checks, and frees the case's memory.
    pub fn end(&mut self, mut measurement: Measurement) -> Row {
        measurement.attempt(Measurement::conclude);
        if measurement.job.is_profiled {
            measurement.profile = measurement.attempt(|it| profile::take(it.kind, it.case()?));
        }
        measurement.attempt(Measurement::check_other_inputs);
        let row = row::of(&measurement);
        self.tear_down(measurement);
        row
    }

    pub fn run(&mut self, job: &Job) -> Row {
        let mut measurement = self.begin(job);
        measurement.sample_enough();
        self.end(measurement)
    }

    /// Executes the job once for a profiler, in a range of its name, and checks it. The row has no figure.
    pub fn launch(&mut self, job: &Job) -> Row {
        let mut measurement = self.set_up(job);
        let (kind, name) = (measurement.kind, job.range_name());
        measurement.attempt(|it| it.case()?.checked(1, |on| on.execute_within(kind, || ProfilerRange::push(&name))));
        let row = row::without_figures(&measurement);
        self.tear_down(measurement);
        row
    }
}
