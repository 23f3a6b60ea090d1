//! A case of the catalog, as a workload.

use crossflop_backends::{Backend, Checks, Error, Float, Plan, Result, Step};

use super::{
    Job,
    arrays::{self, Arrays, Placement},
    rig::Workload,
    session::Session,
};
use crate::catalog::{Benchmark, Case, Problem, Stop, Variant, Work};

pub(super) struct Cataloged {
    case: Case,
    problem: Box<dyn Problem>,
    variant: Variant,
    arrays: Arrays,
    checks: Checks,
}

impl Cataloged {
    pub fn new(catalog: &[Benchmark], job: &Job) -> Result<Self> {
        let (benchmark, variant) =
            job.find(catalog).ok_or_else(|| Error::Failed(format!("the catalog has no {job}")))?;
        let (case, problem) = benchmark.problem(&job.params)?;
        let (arrays, checks) = (Arrays::new(case.float), job.checks.unwrap_or_default());
        Ok(Self { case, problem, variant: variant.clone(), arrays, checks })
    }
}

impl Workload for Cataloged {
    fn work(&self) -> Vec<Work> {
        vec![self.problem.work()]
    }

    fn float(&self) -> Option<Float> {
        Some(self.case.float)
    }

    fn repeats_alike(&self) -> bool {
        self.problem.repeats_alike()
    }

    fn place(&mut self, session: &mut Session) -> Result<Vec<Step>> {
        if self.case.float == Float::F64 && !session.device.f64 {
            return Err(Error::Unsupported("the device has no f64".into()));
        }
        let all = self.problem.arrays();
        session.admit(
            all.iter().map(|array| (array.len.saturating_mul(self.case.float.bytes()), arrays::copies(array))),
        )?;
        all.into_iter().try_for_each(|array| self.arrays.place(session.backend.as_mut(), array))?;
        let (backend, device) = (session.backend.as_mut(), &session.device);
        let mut site = Placement { arrays: &mut self.arrays, backend, device, checks: self.checks, executions: 0 };
        (self.variant.steps)(&self.case, &mut site)
    }

    fn load(&mut self, backend: &mut dyn Backend, steps: Vec<Step>) -> Result<()> {
        backend.load(&Plan { restore: self.arrays.restore(), steps })?;
        self.arrays.fill(backend)
    }

    fn spoil(&mut self, backend: &mut dyn Backend) -> Result<()> {
        self.arrays.poison(backend)
    }

    fn judge(&mut self, Session { backend, device, .. }: &mut Session, executions: u32) -> Result<(), Stop> {
        let backend = backend.as_mut();
        self.arrays.check_guards(backend)?;
        self.problem.check(&mut Placement {
            arrays: &mut self.arrays,
            backend,
            device,
            checks: self.checks,
            executions,
        })
    }

    fn free(&mut self, backend: &mut dyn Backend) {
        self.arrays.free(backend);
    }
}
