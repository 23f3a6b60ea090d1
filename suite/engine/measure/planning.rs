//! Has a variant make its plan: over real tensors to run it, or over none to learn which programs it needs.

use std::cell::RefCell;

use crossflop_backends::{Api, Buffer, Built, Checks, Device, Error, Result, Span, Step};
use itertools::iproduct;
use serde::{Deserialize, Serialize};

use super::{
    digest,
    session::Session,
    tensors::{DeviceTensors, GUARD, guarded_bytes},
};
use crate::{
    benchmark::{Benchmark, Case, Phase, PlanBuilder, Tensor, Variant},
    engine::{Constants, Job, sources},
    record::{Params, Seed},
};

pub(super) struct Planned {
    pub timed: Vec<Step>,
    untimed: Vec<(Phase, Step)>,
    /// The job's constants, and the shipped value of each other that the variant asked for.
    pub constants: Constants,
}

impl Planned {
    pub fn untimed(&self, phase: Phase) -> Vec<Step> {
        self.untimed.iter().filter(|(when, _)| *when == phase).map(|(_, step)| step.clone()).collect()
    }
}

struct Builder<'a> {
    device: &'a Device,
    checks: Checks,
    /// With none, every tensor is an empty span, so the steps can be compiled and not run.
    memory: Option<(&'a mut DeviceTensors, &'a mut Session)>,
    untimed: Vec<(Phase, Step)>,
    constants: RefCell<Constants>,
}

impl PlanBuilder for Builder<'_> {
    fn device(&self) -> &Device {
        self.device
    }

    fn checks(&self) -> Checks {
        self.checks
    }

    fn span(&self, tensor: &str) -> Result<Span> {
        self.memory.as_ref().map_or(Ok(Buffer::NONE.span(0, 0)), |(tensors, _)| tensors.span(tensor))
    }

    fn binding(&self, tensor: &str) -> Result<Span> {
        let span = self.span(tensor)?;
        let most = self.device.limits.binding_bytes / 16 * 16;
        Ok(Span { bytes: (guarded_bytes(span.bytes) - GUARD).min(most), ..span })
    }

    fn add(&mut self, tensor: Tensor) -> Result<()> {
        let added = [Tensor { is_checked: false, ..tensor }];
        self.memory.as_mut().map_or(Ok(()), |(tensors, session)| tensors.allocate(session, &added))
    }

    fn untimed(&mut self, phase: Phase, steps: Vec<Step>) {
        self.untimed.extend(steps.into_iter().map(|step| (phase, step)));
    }

    fn constant(&self, name: &'static str, shipped: u64) -> u64 {
        *self.constants.borrow_mut().entry(name.into()).or_insert(shipped)
    }
}

impl Builder<'_> {
    fn plan(mut self, variant: &Variant, case: &Case) -> Result<Planned> {
        let timed = (variant.steps)(case, &mut self)?;
        Ok(Planned { timed, untimed: self.untimed, constants: self.constants.take() })
    }
}

/// Plans a job over its problem's tensors, to which the variant may add.
pub(super) fn plan(benchmark: &Benchmark, job: &Job, tensors: &mut DeviceTensors, on: &mut Session) -> Result<Planned> {
    let (device, checks) = (&on.device.clone(), job.checks.unwrap_or(job.usual_checks));
    let constants = job.constants.clone().into();
    let builder = Builder { device, checks, memory: Some((tensors, on)), untimed: Vec::new(), constants };
    builder.plan(benchmark.variant(&job.variant)?, &benchmark.case(&job.params, job.seed)?)
}

/// All the steps of one variant in one case, with no memory behind them. They can be compiled, and not run.
pub fn unbound_steps(
    (benchmark, variant): (&Benchmark, &Variant),
    params: &Params,
    device: &Device,
    checks: Checks,
    constants: &Constants,
) -> Result<Vec<Step>> {
    let case = benchmark.case(params, Seed::default())?;
    // A variant is never asked to plan a case that its problem refuses.
    benchmark.problem(&case, &variant.name)?;
    let builder = Builder { device, checks, memory: None, untimed: Vec::new(), constants: constants.clone().into() };
    let Planned { timed, untimed, .. } = builder.plan(variant, &case)?;
    Ok(untimed.into_iter().map(|(_, step)| step).chain(timed).collect())
}

pub(super) fn steps_to_compile(benchmarks: &[Benchmark], job: &Job, device: &Device) -> Result<Vec<Step>> {
    let benchmark = sources::of_job(benchmarks, job)?;
    let checks = job.checks.unwrap_or(job.usual_checks);
    let variant = benchmark.variant(&job.variant)?;
    let mut steps = unbound_steps((&benchmark, variant), &job.params, device, checks, &job.constants)?;
    let problem = benchmark.problem(&benchmark.case(&job.params, job.seed)?, &job.variant)?;
    let span = Buffer::NONE.span(0, 0);
    steps.extend(problem.check.computation().map(|it| it.step(span, |_| Ok(span))).transpose()?);
    Ok(steps)
}

/// Names a program that a job will load by the job and a step of its plan, since no plan can cross to a child.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProgramRef {
    device: Device,
    pub job: Job,
    step: usize,
}

/// The runner adds fills, copies and a digest to every job's steps, and a backend may need a program for those too.
fn steps(benchmarks: &[Benchmark], job: &Job, device: &Device) -> Result<Vec<Step>> {
    let span = Buffer::NONE.span(0, 0);
    let digest = (device.id.api != Api::Cpu).then(|| digest::step(device.id.api, [span; 2], 1, 0));
    let added = [Step::Zero(span), Step::Copy { from: span, to: span }].into_iter().chain(digest);
    Ok(added.chain(steps_to_compile(benchmarks, job, device)?).collect())
}

impl ProgramRef {
    /// Each program of the jobs once, on devices of one architecture. A job that cannot be planned has none.
    pub fn all(benchmarks: &[Benchmark], jobs: &[Job], devices: &[Device]) -> Vec<Self> {
        let mut programs: Vec<(Step, Self)> = Vec::new();
        for (device, job) in iproduct!(devices, jobs) {
            for (at, step) in steps(benchmarks, job, device).unwrap_or_default().into_iter().enumerate() {
                if !programs.iter().rev().any(|(known, _)| known.has_program_of(&step)) {
                    programs.push((step, Self { device: device.clone(), job: job.clone(), step: at }));
                }
            }
        }
        // A library of templates takes as long as many kernels do, so it starts first.
        programs.sort_by_key(|(step, _)| !matches!(step, Step::Library(_)));
        programs.into_iter().map(|(_, program)| program).collect()
    }

    /// Compiles the program into the cache. `None` if the step needs no compiling.
    pub fn compile(&self, benchmarks: &[Benchmark]) -> Result<Option<Built>> {
        let step = steps(benchmarks, &self.job, &self.device)?.into_iter().nth(self.step);
        let mut step = step.ok_or_else(|| Error::Failed("its plan has changed".into()))?;
        // This case's grid may be past a limit, and that of another with the same program within it.
        match &mut step {
            Step::Dispatch(dispatch) => dispatch.workgroups = [1; 3],
            Step::Launch(launch) => launch.grid = [1; 3],
            _ => {}
        }
        crossflop_backends::build(&self.device, &step)
    }
}
