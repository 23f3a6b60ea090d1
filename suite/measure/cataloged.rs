//! A case of the catalog, as a workload, and as its variant and its check see it.

use std::{cell::RefCell, ops::Range, rc::Rc};

use crossflop_backends::{Backend, Ceilings, Checks, Device, Error, Plan, Result, Span, Step};

use super::{
    Constants, Job,
    arrays::{self, Arrays},
    guards::{GUARD, guarded_bytes},
    rig::Workload,
    session::Session,
};
use crate::catalog::{
    Accuracy, Array, Benchmark, Case, Outputs, Params, Problem, Role, Seed, Site, Stop, Timed, Type, Variant, Work,
};

/// A case with no more bytes than this is also checked on a second seed's inputs. For a larger one that would double
/// the time of a run.
const RESEEDED_BYTES: u64 = 4 << 20;

/// The problem of the last job. The next variant of that case finds the host's answer worked out.
#[derive(Default)]
pub(super) struct LastPosed(Option<(&'static str, Params, Seed, Rc<dyn Problem>)>);

pub(super) struct Cataloged {
    case: Case,
    problem: Rc<dyn Problem>,
    /// The problem whose inputs the arrays hold, and those that are still to be checked, the next one last.
    present: Rc<dyn Problem>,
    others: Vec<Box<dyn Problem>>,
    /// Whether an execution has passed the check under the present inputs.
    has_passed: bool,
    variant: Variant,
    arrays: Arrays,
    checks: Checks,
    /// The job's, and the shipped value of each other that the variant has asked for.
    constants: RefCell<Constants>,
    priming: Vec<Step>,
}

impl Cataloged {
    pub fn new(catalog: &[Benchmark], job: &Job, last: &mut LastPosed) -> Result<Self> {
        let (benchmark, variant) =
            job.find(catalog).ok_or_else(|| Error::Failed(format!("the catalog has no {job}")))?;
        let (case, problem) = benchmark.seeded_problem(&job.params, job.seed)?;
        let mut others = problem.extra_checks();
        if problem.arrays().iter().map(Array::bytes).fold(0, u64::saturating_add) <= RESEEDED_BYTES {
            others.push(benchmark.seeded_problem(&job.params, job.seed.next())?.1);
        }
        let known = last
            .0
            .take()
            .filter(|(name, params, seed, _)| (*name, params, *seed) == (benchmark.name, &job.params, job.seed));
        let problem = Rc::clone(
            &last.0.insert(known.unwrap_or((benchmark.name, job.params.clone(), job.seed, problem.into()))).3,
        );
        Ok(Self {
            case,
            present: Rc::clone(&problem),
            others,
            has_passed: false,
            problem,
            variant: variant.clone(),
            arrays: Arrays::default(),
            checks: job.checks.unwrap_or_default(),
            constants: job.constants.clone().into(),
            priming: Vec::new(),
        })
    }
}

impl Workload for Cataloged {
    fn work(&self) -> Vec<Work> {
        [self.problem.work()].into_iter().chain(self.problem.other_work()).collect()
    }

    fn ceiling(&self, chip: &Ceilings) -> Option<f64> {
        self.problem.ceiling(&self.case, chip)
    }

    fn timed(&self) -> Timed {
        self.problem.timed()
    }

    fn constants(&self) -> Constants {
        self.constants.borrow().clone()
    }

    fn repeats_alike(&self) -> bool {
        self.problem.repeats_alike()
    }

    fn place(&mut self, session: &mut Session) -> Result<Vec<Step>> {
        if self.case.ty == Type::F64 && !session.device.f64 {
            return Err(Error::Unsupported("the device has no f64".into()));
        }
        let all = self.problem.arrays();
        session.admit(all.iter().map(|array| (array.bytes(), arrays::copies(array))))?;
        all.into_iter().try_for_each(|array| self.arrays.place(session.backend.as_mut(), array))?;
        let (case, plan) = (self.case.clone(), self.variant.steps.clone());
        plan(&case, &mut Planning { workload: self, session })
    }

    fn load(&mut self, backend: &mut dyn Backend, steps: Vec<Step>) -> Result<()> {
        backend.load(&Plan { restore: [self.arrays.restore(), self.priming.clone()].concat(), steps })?;
        self.arrays.fill(backend)
    }

    fn checks(&self) -> Vec<Step> {
        self.arrays.mirror()
    }

    fn outputs(&self) -> Vec<Span> {
        self.arrays.written(self.problem.arrays().len())
    }

    fn written_bytes(&self) -> u64 {
        self.outputs().iter().map(|span| span.bytes).sum()
    }

    fn accumulates(&self) -> bool {
        self.problem.arrays().iter().any(|array| matches!(array.role, Role::Updated(_)))
    }

    fn spoil(&mut self, backend: &mut dyn Backend) -> Result<()> {
        if self.has_passed && self.problem.resumes() { Ok(()) } else { self.arrays.poison(backend) }
    }

    fn judge(&mut self, backend: &mut dyn Backend, executions: u32) -> Result<Option<Accuracy>, Stop> {
        if !self.has_passed {
            self.arrays.check_guards(backend)?;
        }
        let accuracy = self.present.check(&mut Executed { arrays: &mut self.arrays, backend, executions })?;
        self.has_passed = true;
        Ok(Some(accuracy))
    }

    fn check_surroundings(&mut self, backend: &mut dyn Backend) -> Result<(), Stop> {
        self.arrays.check_guards(backend)
    }

    fn change_inputs(&mut self, backend: &mut dyn Backend) -> Result<bool> {
        let Some(next) = self.others.pop() else { return Ok(false) };
        (self.present, self.has_passed) = (next.into(), false);
        self.arrays.refill(backend, &self.present.arrays()).map(|()| true)
    }

    fn free(&mut self, backend: &mut dyn Backend) {
        self.arrays.free(backend);
    }
}

struct Planning<'a> {
    workload: &'a mut Cataloged,
    session: &'a mut Session,
}

impl Site for Planning<'_> {
    fn device(&self) -> &Device {
        &self.session.device
    }

    fn checks(&self) -> Checks {
        self.workload.checks
    }

    fn span(&self, array: &str) -> Result<Span> {
        Ok(self.workload.arrays.find(array)?.1)
    }

    fn binding(&self, array: &str) -> Result<Span> {
        let (span, most) = (self.span(array)?, self.device().limits.binding_bytes / 16 * 16);
        Ok(Span { bytes: (guarded_bytes(span.bytes) - GUARD).min(most), ..span })
    }

    fn add(&mut self, array: Array) -> Result<()> {
        self.session.admit([(array.bytes(), arrays::copies(&array))].into_iter())?;
        self.workload.arrays.place(self.session.backend.as_mut(), array)
    }

    fn prime(&mut self, steps: Vec<Step>) {
        self.workload.priming.extend(steps);
    }

    fn constant(&self, name: &'static str, shipped: u64) -> u64 {
        *self.workload.constants.borrow_mut().entry(name.into()).or_insert(shipped)
    }
}

struct Executed<'a> {
    arrays: &'a mut Arrays,
    backend: &'a mut dyn Backend,
    /// Since the inputs were last put back.
    executions: u32,
}

impl Outputs for Executed<'_> {
    fn executions(&self) -> u32 {
        self.executions
    }

    fn bytes(&mut self, array: &str, range: Range<u64>) -> Result<(Type, &[u8])> {
        self.arrays.bytes(self.backend, array, range)
    }

    fn read(&mut self, array: &str, range: Range<u64>) -> Result<&[f64]> {
        self.arrays.widened(self.backend, array, range)
    }
}
