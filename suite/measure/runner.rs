//! Maps a job to a row, on one device and in this process. Whatever goes wrong ends up in the row.

use std::rc::Rc;

use crossflop_backends::{Api, Checks, Error, ProfilerRange, Result, catch_panic};

use super::{
    Assignment, Job, Pulse, Trial,
    cataloged::{Cataloged, LastPosed},
    outcome,
    own::OwnCase,
    profile, rehearsal,
    rig::{Rig, Workload},
    session::Session,
    telemetry::Monitor,
};
use crate::{
    catalog::{Benchmark, Stop, Work},
    custom::Custom,
    record::{Mode, Row, Timer},
};

pub struct Runner<'a> {
    catalog: &'a [Benchmark],
    pub api: Api,
    /// Manifests that this process has loaded, with any Rust functions. Any other comes with its job.
    pub loaded: &'a [Rc<Custom>],
    /// `None` while a trial has it, and once the device is lost.
    idle: Option<Session>,
    last: LastPosed,
}

impl<'a> Runner<'a> {
    pub fn open(catalog: &'a [Benchmark], assignment: &Assignment, pulse: Pulse) -> Result<Self> {
        let idle = Some(catch_panic(|| Session::open(assignment, pulse, Monitor::of(&assignment.device)))??);
        Ok(Self { catalog, api: assignment.device.id.api, loaded: &[], idle, last: LastPosed::default() })
    }

    /// Another on the same device, which does not take this one for a stranger there.
    pub fn open_again(&self, assignment: &Assignment, pulse: Pulse) -> Result<Self> {
        let monitor = self.idle.as_ref().and_then(|session| session.monitor.as_ref()?.again(&assignment.device));
        let idle = Some(catch_panic(|| Session::open(assignment, pulse, monitor))??);
        Ok(Self { idle, last: LastPosed::default(), ..*self })
    }

    /// Measures the device's clock, unless the assignment came with that.
    pub fn calibrate(&mut self) -> Result<Option<Timer>> {
        catch_panic(|| self.idle.as_mut().map_or(Ok(None), Session::calibrate))?
    }

    /// Compiles what the jobs will need on all cores, which could not be done while one of them is timed.
    pub fn precompile(&mut self, jobs: &[Job]) {
        let Some(Session { backend, device, .. }) = &mut self.idle else { return };
        // The row of a job that cannot be planned will say why.
        let steps = || {
            jobs.iter()
                .flat_map(|job| rehearsal::steps(self.catalog, self.loaded, job, device))
                .flatten()
                .collect::<Vec<_>>()
        };
        catch_panic(|| backend.precompile(&steps())).ok();
    }

    /// If so, every further job fails.
    pub fn is_lost(&self) -> bool {
        self.idle.is_none()
    }

    fn pose(&mut self, job: &Job) -> Result<Box<dyn Workload>> {
        let Some(own) = &job.own else { return Ok(Box::new(Cataloged::new(self.catalog, job, &mut self.last)?)) };
        Ok(Box::new(OwnCase::new(job.pose(own, self.loaded)?, own.clone(), job.checks.unwrap_or(Checks::On))))
    }

    fn set_up(&mut self, job: &Job) -> Trial {
        let mut trial = Trial::new(job);
        trial.attempt(|trial| {
            let workload = self.pose(job)?;
            let is_latency = matches!(workload.work()[..], [Work::Hops(_), ..]);
            if job.mode == Mode::Batch && (is_latency || !workload.repeats_alike()) {
                let cause = if is_latency { "a latency has a wait after each call" } else { "it changes its input" };
                return Err(Error::Unsupported(format!("{cause}, so a batch would not repeat the same work")).into());
            }
            if let Some(session) = self.idle.as_ref().filter(|_| job.is_profiled) {
                session.backend.can_profile()?;
            }
            let session =
                self.idle.take().ok_or_else(|| Error::Lost("the device was lost in an earlier case".into()))?;
            let rig = trial.rig.insert(Rig::new(session, workload));
            rig.session.pair(job.peer)?;
            Ok(rig.set_up()?)
        });
        trial
    }

    /// Frees the case's memory. A lost device is not touched again, since its driver may hang.
    fn take_down(&mut self, trial: Trial) {
        match (trial.rig, trial.stop) {
            (rig, Some(Stop::Device(Error::Lost(_)))) => std::mem::forget((rig, self.idle.take())),
            (Some(rig), _) => self.idle = catch_panic(|| rig.dismantle()).ok(),
            (None, _) => {}
        }
    }

    /// Sets the job up, checks its answer and warms it up.
    pub fn begin(&mut self, job: &Job) -> Trial {
        let mut trial = self.set_up(job);
        trial.attempt(Trial::warm_up);
        trial
    }

    /// Makes the last checks, and frees the case's memory.
    pub fn end(&mut self, mut trial: Trial) -> Row {
        trial.attempt(Trial::conclude);
        if trial.job.is_profiled {
            trial.profile = trial.attempt(|trial| profile::take(trial.stroke, trial.rig()?));
        }
        trial.attempt(Trial::check_other_inputs);
        let row = outcome::row(&trial);
        self.take_down(trial);
        row
    }

    pub fn run(&mut self, job: &Job) -> Row {
        let mut trial = self.begin(job);
        trial.attempt(Trial::sample_enough);
        self.end(trial)
    }

    /// Executes the job once for a profiler, in a range of its name, and checks it. The row has no figure.
    pub fn launch(&mut self, job: &Job) -> Row {
        let mut trial = self.set_up(job);
        trial.attempt(|trial| {
            let stroke = trial.stroke;
            trial.rig()?.checked(1, |session| session.execute_within(stroke, || ProfilerRange::push(&job.range_name())))
        });
        let row = outcome::unmeasured(job, trial.stop.clone());
        self.take_down(trial);
        row
    }
}
