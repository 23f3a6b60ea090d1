//! A case that is set up on a device: its arrays filled, and its variant's plan loaded.

use std::collections::HashSet;

use crossflop_backends::{Backend, Ceilings, Error, Result, Span, Step};

use super::{
    Constants,
    digest::{Digest, Digester},
    novel::Novel,
    session::Session,
};
use crate::catalog::{Accuracy, Params, Stop, Timed, Value, Work};

/// One variant of one case, of the catalog or of a manifest.
pub(super) trait Workload {
    /// The first gives the throughput.
    fn work(&self) -> Vec<Work>;

    /// The rate of the first work that the chip cannot pass, where that is known.
    fn ceiling(&self, chip: &Ceilings) -> Option<f64>;

    /// Whether its count of bytes is more than its steps could move, if each read and wrote every buffer.
    fn overcounts(&self) -> bool {
        false
    }

    fn timed(&self) -> Timed {
        Timed::Execution
    }

    /// Those that tuning could change, once it is placed.
    fn constants(&self) -> Constants {
        Constants::new()
    }

    /// Whether an execution does the same work when it follows another, with nothing put back.
    fn repeats_alike(&self) -> bool;

    /// Allocates, and gives the timed steps.
    fn place(&mut self, session: &mut Session) -> Result<Vec<Step>>;

    /// Loads the plan before it makes the inputs, which takes the longest.
    fn load(&mut self, backend: &mut dyn Backend, steps: Vec<Step>) -> Result<()>;

    /// The untimed steps that run before the outputs are judged.
    fn checks(&self) -> Vec<Step> {
        Vec::new()
    }

    /// All that [`Self::judge`] looks at and an execution writes, in whole words, once it is placed.
    fn outputs(&self) -> Vec<Span>;

    /// The bytes that an execution writes, at the most.
    fn written_bytes(&self) -> u64;

    /// Whether right outputs depend on how many executions made them.
    fn accumulates(&self) -> bool {
        false
    }

    /// Sees to it that only the next execution can make the outputs right.
    fn spoil(&mut self, backend: &mut dyn Backend) -> Result<()>;

    /// Called once, before any checking step has touched what the first execution left.
    fn see_first_execution(&mut self, _backend: &mut dyn Backend) -> Result<()> {
        Ok(())
    }

    /// The full check of what so many executions have left. `None` if no number had an expected value.
    fn judge(&mut self, backend: &mut dyn Backend, executions: u32) -> Result<Option<Accuracy>, Stop>;

    /// Looks for damage that lasts, such as a write outside an array. One look at the end covers every execution.
    fn check_surroundings(&mut self, backend: &mut dyn Backend) -> Result<(), Stop>;

    /// Puts the next set of inputs in the place of the present ones. False if there is none.
    fn change_inputs(&mut self, _backend: &mut dyn Backend) -> Result<bool> {
        Ok(false)
    }

    fn free(&mut self, backend: &mut dyn Backend);
}

pub(super) struct Rig {
    pub session: Session,
    pub workload: Box<dyn Workload>,
    /// The values that the plan's shaders were given.
    pub constants: Params,
    /// In one execution of the plan.
    pub steps: usize,
    /// The worst that any full check found.
    pub accuracy: Option<Accuracy>,
    digester: Digester,
    /// The outputs that passed the full check under the present inputs, each with the executions that made them.
    passed: HashSet<(Digest, u32)>,
    /// How many executions, or batches of them, have been checked.
    checked: u64,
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
    pub fn new(session: Session, workload: Box<dyn Workload>) -> Self {
        Self {
            session,
            workload,
            constants: Params::new(),
            steps: 0,
            accuracy: None,
            digester: Digester::default(),
            passed: HashSet::new(),
            checked: 0,
        }
    }

    pub fn set_up(&mut self) -> Result<()> {
        let steps = self.workload.place(&mut self.session)?;
        (self.constants, self.steps) = (constants(&steps), steps.len());
        self.constants.extend(self.workload.constants().into_iter().map(|(name, value)| (name, Value::Integer(value))));
        self.session.timed = self.workload.timed();
        if let Timed::Compilation { salt } = self.session.timed {
            self.session.novel = Some(Novel { steps: steps.clone(), salt });
        }
        if let ([Work::Bytes(moved), ..], Timed::Execution) = (&self.workload.work()[..], self.session.timed) {
            self.session.expect_traffic(*moved, self.workload.written_bytes());
        }
        self.digester = self.session.digester(self.workload.checks(), self.workload.outputs())?;
        self.workload.load(self.session.backend.as_mut(), steps)
    }

    /// Spoils the outputs, has `execute` execute the plan so many times, and checks what it left. Outputs that
    /// have not been seen before get the full check, so those that honestly vary still pass.
    pub fn checked<T>(
        &mut self,
        executions: u32,
        execute: impl FnOnce(&mut Session) -> Result<T, Error>,
    ) -> Result<T, Stop> {
        self.workload.spoil(self.session.backend.as_mut())?;
        let outcome = execute(&mut self.session)?;
        let backend = self.session.backend.as_mut();
        if self.checked == 0 {
            self.workload.see_first_execution(backend)?;
        }
        let outputs = (self.digester.take(backend)?, if self.workload.accumulates() { executions } else { 1 });
        self.checked += 1;
        if !self.passed.contains(&outputs) {
            let accuracy = self.workload.judge(backend, executions).map_err(|stop| match stop {
                Stop::Wrong(why) if !self.passed.is_empty() => {
                    Stop::Wrong(format!("in execution {}, after others had passed: {why}", self.checked))
                }
                other => other,
            })?;
            self.accuracy = self.accuracy.into_iter().chain(accuracy).reduce(Accuracy::worse);
            self.passed.insert(outputs);
        }
        Ok(outcome)
    }

    /// May be called between any two samples. False if the workload has no more inputs.
    pub fn change_inputs(&mut self) -> Result<bool> {
        self.passed.clear();
        self.workload.change_inputs(self.session.backend.as_mut())
    }

    pub fn check_surroundings(&mut self) -> Result<(), Stop> {
        self.workload.check_surroundings(self.session.backend.as_mut())
    }

    /// Gives the device back, without the case's buffers.
    pub fn dismantle(mut self) -> Session {
        self.workload.free(self.session.backend.as_mut());
        self.session.unloaded();
        self.session
    }
}
