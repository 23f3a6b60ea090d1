//! One job on its way from set-up to its last check.

use std::time::{Duration, Instant};

use crossflop_backends::{Checks, Error, Float, Plan, Step, Timing, catch_panic};

use super::{
    Job,
    arrays::{Arrays, Placement},
    clock,
    session::Session,
};
use crate::{
    catalog::{Benchmark, Params, Problem, Stop, Value, Variant},
    record::Clock,
};

/// A dropped stamp is taken again, this many times at most.
const RETAKES: usize = 8;

/// What a trial holds while all is well.
pub(super) struct Rig {
    pub session: Session,
    arrays: Arrays,
    pub problem: Box<dyn Problem>,
    checks: Checks,
}

/// The values that a plan's shaders were given.
fn constants(steps: &[Step]) -> Params {
    let settings = steps.iter().flat_map(|step| match step {
        Step::Dispatch(dispatch) => dispatch.shader.settings.as_slice(),
        _ => &[],
    });
    settings
        .map(|(name, text)| (name.clone(), text.parse().map_or_else(|_| text.as_str().into(), Value::Integer)))
        .collect()
}

impl Rig {
    fn placement(&mut self) -> (Placement<'_>, &dyn Problem) {
        let Session { backend, device, .. } = &mut self.session;
        (
            Placement { arrays: &mut self.arrays, backend: backend.as_mut(), device, checks: self.checks },
            self.problem.as_ref(),
        )
    }

    fn execute_awake(&mut self) -> Result<Timing, Error> {
        self.session.wake()?;
        self.session.execute()
    }

    /// One execution, into poisoned outputs, and the verdict on it.
    fn execute_checked(&mut self) -> Result<Timing, Stop> {
        self.arrays.poison(self.session.backend.as_mut())?;
        let timing = self.session.execute()?;
        self.arrays.check_guards(self.session.backend.as_mut())?;
        let (mut outputs, problem) = self.placement();
        problem.check(&mut outputs)?;
        Ok(timing)
    }

    /// Gives the device back, without the case's buffers.
    pub fn dismantle(mut self) -> Session {
        self.arrays.free(self.session.backend.as_mut());
        self.session
    }
}

/// Made by [`super::Runner::begin`], and turned into a row by [`super::Runner::end`].
pub struct Trial {
    pub(super) job: Job,
    pub(super) rig: Option<Rig>,
    pub(super) stop: Option<Stop>,
    pub(super) constants: Params,
    pub(super) samples: Vec<Timing>,
    /// As far as the warm-up could tell.
    clock: Clock,
}

impl Trial {
    pub(super) fn new(job: &Job) -> Self {
        Self {
            job: job.clone(),
            rig: None,
            stop: None,
            constants: Params::new(),
            samples: Vec::new(),
            clock: Clock::Host,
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

    fn rig(&mut self) -> Result<&mut Rig, Error> {
        self.rig.as_mut().ok_or_else(|| Error::Failed("the trial was never set up".into()))
    }

    /// All that can refuse the case comes before the inputs are made, which takes the longest.
    pub(super) fn set_up(
        &mut self,
        benchmark: &Benchmark,
        variant: &Variant,
        open: impl FnOnce() -> Result<Session, Error>,
    ) -> Result<(), Stop> {
        let (case, problem) = benchmark.problem(&self.job.params)?;
        let checks = self.job.checks.unwrap_or_default();
        let rig = self.rig.insert(Rig { session: open()?, arrays: Arrays::new(case.float), problem, checks });
        if case.float == Float::F64 && !rig.session.device.f64 {
            return Err(Error::Unsupported("the device has no f64".into()).into());
        }
        let arrays = rig.problem.arrays();
        rig.session.admit(&arrays, case.float.bytes())?;
        arrays.into_iter().try_for_each(|array| rig.arrays.place(rig.session.backend.as_mut(), array))?;
        let steps = (variant.steps)(&case, &mut rig.placement().0)?;
        self.constants = constants(&steps);
        rig.session.backend.load(&Plan { restore: rig.arrays.restore(), steps })?;
        rig.arrays.fill(rig.session.backend.as_mut())?;
        rig.execute_checked()?;
        self.warm_up()
    }

    fn warm_up(&mut self) -> Result<(), Stop> {
        self.rig()?.session.wake()?;
        let (begun, mut timings, mut times) = (Instant::now(), Vec::new(), Vec::new());
        while !self.job.effort.is_warm(&times, begun.elapsed()) {
            let timing = self.rig()?.execute_awake()?;
            timings.push(timing);
            times.push(clock::read(Clock::Device, &timing).unwrap_or(timing.host));
        }
        self.clock = clock::choose(&timings);
        Ok(())
    }

    /// One cold execution. `None` once the job is skipped, wrong or failed.
    pub fn sample(&mut self) -> Option<Duration> {
        self.attempt(|trial| {
            let mut host = Duration::ZERO;
            for _ in 0..RETAKES {
                let timing = trial.rig()?.execute_awake()?;
                trial.samples.push(timing);
                host = timing.host;
                if let Some(time) = clock::read(trial.clock, &timing) {
                    return Ok(time);
                }
            }
            Ok(host)
        })
    }

    /// The last sample, whose outputs are checked again.
    pub(super) fn conclude(&mut self) {
        let last = self.attempt(|trial| trial.rig()?.execute_checked());
        self.samples.extend(last);
    }
}
