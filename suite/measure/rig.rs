//! A case that is set up on a device: its arrays filled, and its variant's plan loaded.

use crossflop_backends::{Checks, Error, Float, Plan, Step};

use super::{
    arrays::{Arrays, Placement},
    session::Session,
};
use crate::catalog::{Case, Params, Problem, Stop, Value, Variant};

pub(super) struct Rig {
    pub session: Session,
    pub case: Case,
    pub problem: Box<dyn Problem>,
    /// The values that the plan's shaders were given.
    pub constants: Params,
    /// In one execution of the plan.
    pub steps: usize,
    arrays: Arrays,
    checks: Checks,
}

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
    /// Touches no device yet.
    pub fn new(session: Session, case: Case, problem: Box<dyn Problem>, checks: Checks) -> Self {
        Self { session, arrays: Arrays::new(case.float), case, problem, checks, constants: Params::new(), steps: 0 }
    }

    fn placement(&mut self, executions: u32) -> (Placement<'_>, &Case, &dyn Problem) {
        let Session { backend, device, .. } = &mut self.session;
        let (arrays, backend) = (&mut self.arrays, backend.as_mut());
        (Placement { arrays, backend, device, checks: self.checks, executions }, &self.case, self.problem.as_ref())
    }

    /// All that can refuse the case comes before the inputs are made, which takes the longest.
    pub fn set_up(&mut self, variant: &Variant) -> Result<(), Error> {
        if self.case.float == Float::F64 && !self.session.device.f64 {
            return Err(Error::Unsupported("the device has no f64".into()));
        }
        let arrays = self.problem.arrays();
        self.session.admit(&arrays, self.case.float.bytes())?;
        arrays.into_iter().try_for_each(|array| self.arrays.place(self.session.backend.as_mut(), array))?;
        let (mut site, case, _) = self.placement(0);
        let steps = (variant.steps)(case, &mut site)?;
        (self.constants, self.steps) = (constants(&steps), steps.len());
        self.session.backend.load(&Plan { restore: self.arrays.restore(), steps })?;
        self.arrays.fill(self.session.backend.as_mut())
    }

    /// Poisons the outputs, has `execute` execute the plan so many times, and judges what it left.
    pub fn checked<T>(
        &mut self,
        executions: u32,
        execute: impl FnOnce(&mut Session) -> Result<T, Error>,
    ) -> Result<T, Stop> {
        self.arrays.poison(self.session.backend.as_mut())?;
        let outcome = execute(&mut self.session)?;
        self.arrays.check_guards(self.session.backend.as_mut())?;
        let (mut outputs, _, problem) = self.placement(executions);
        problem.check(&mut outputs)?;
        Ok(outcome)
    }

    /// Gives the device back, without the case's buffers.
    pub fn dismantle(mut self) -> Session {
        self.arrays.free(self.session.backend.as_mut());
        self.session
    }
}
