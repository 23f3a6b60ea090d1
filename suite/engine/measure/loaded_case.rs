//! A case that is loaded on a device: its tensors filled, its variant's plan compiled, and every execution checked.

use std::{collections::HashSet, fs, io, path::Path, rc::Rc};

use crossflop_backends::{Error, Plan, Result, Run, Slot, Step, available_memory};

use super::{
    digest::Digester,
    planning,
    session::Session,
    tensors::{DeviceTensors, is_mirrored, within},
};
use crate::{
    benchmark::{Benchmark, Case, Outputs, Phase, Problem, Stop, Tensor},
    engine::Job,
    record::{Accuracy, Params, Tier, Value},
};

/// A case with no more bytes than this is also checked on a second seed's inputs. For a larger one that would double
/// the time of a run.
const RESEEDED_BYTES: u64 = 4 << 20;

pub(super) struct LoadedCase {
    pub session: Session,
    /// The problem that is timed.
    pub problem: Rc<Problem>,
    /// The values that the plan's shaders were given, and any other constants that tuning can change.
    pub constants: Params,
    /// The worst error that any full check has found against a reference.
    pub accuracy: Option<Accuracy>,
    pub job: Job,
    pub tensors: DeviceTensors,
    /// The problem whose inputs the tensors hold now.
    current: Rc<Problem>,
    /// The problems that are still to be checked, with the next one last.
    others: Vec<Rc<Problem>>,
    digester: Digester,
    /// The digests that have passed the full check under the current inputs, each with the executions that made them.
    passed: HashSet<(u64, u32)>,
    /// How many executions, or batches of them, have been checked.
    checked: u64,
}

fn shader_constants(steps: &[Step]) -> Params {
    let settings = steps.iter().flat_map(|step| match step {
        Step::Dispatch(dispatch) => dispatch.shader.settings.as_slice(),
        _ => &[],
    });
    let value = |text: &String| text.parse().map_or_else(|_| text.as_str().into(), Value::Integer);
    settings.map(|(name, text)| (name.clone(), value(text))).collect()
}

fn write(folder: &Path, name: &str, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let path = folder.join(name);
    let written = fs::create_dir_all(folder).and_then(|()| write(&path));
    written.map_err(|error| Error::Invalid(format!("cannot write {}: {error}", path.display())))
}

/// Writes `NAME.npy` for every tensor, and `NAME.before.npy` for each input that the kernel overwrites.
fn save(problem: &Problem, outputs: &mut dyn Outputs, folder: &Path) -> Result<()> {
    for (index, tensor) in problem.tensors.iter().enumerate() {
        let save = |ending: &str, bytes: Vec<u8>| {
            write(folder, &format!("{}.{ending}", tensor.name), |path| problem.check.save(index, &bytes, path))
        };
        save("npy", outputs.whole(&tensor.name)?)?;
        if tensor.is_updated() {
            save("before.npy", outputs.initial(&tensor.name)?)?;
        }
    }
    Ok(())
}

impl LoadedCase {
    /// Nothing is on the device until [`Self::load`], so that an error there leaves this to give the session back.
    pub fn new(session: Session, problem: Rc<Problem>, job: &Job) -> Self {
        Self {
            session,
            constants: Params::new(),
            accuracy: None,
            job: job.clone(),
            tensors: DeviceTensors::default(),
            current: Rc::clone(&problem),
            others: problem.extra_checks.clone(),
            digester: Digester::default(),
            passed: HashSet::new(),
            checked: 0,
            problem,
        }
    }

    pub fn allocate(&mut self, benchmark: &Benchmark) -> Result<()> {
        let Self { session, problem, job, tensors, .. } = self;
        let bytes = problem.tensors.iter().map(Tensor::bytes).fold(0, u64::saturating_add);
        // A function has other inputs in every call anyway.
        if benchmark.is_seeded && bytes <= RESEEDED_BYTES && job.tier != Tier::Function {
            let reseeded = Case { params: job.params.clone(), seed: job.seed.next() };
            self.others.push(benchmark.problem(&reseeded, &job.variant)?.into());
        }
        session.set_peers(&job.peers)?;
        tensors.allocate(session, &problem.tensors)?;
        let free = (problem.host_bytes > 0).then(available_memory).flatten();
        within(problem.host_bytes, free, "on the host; what is free is")
    }

    /// Plans, compiles and fills, in that order, so that whatever can refuse the case comes before the slow part.
    /// `before_each` are further steps that come before each sample.
    pub fn load(&mut self, benchmark: &Benchmark, before_each: Vec<Step>) -> Result<()> {
        let Self { session, problem, job, tensors, .. } = self;
        let planned = planning::plan(benchmark, job, tensors, session)?;
        self.constants = shader_constants(&planned.timed);
        self.constants.extend(planned.constants.iter().map(|(name, &value)| (name.clone(), Value::Integer(value))));

        session.prepare(problem, planned.timed.clone());
        let checks = [planned.untimed(Phase::Check), tensors.copy_steps(is_mirrored)].concat();
        let sums = session.sums()?;
        let backend = &mut session.backend;
        self.digester = Digester::load(backend, Slot::Check, &session.device, sums, checks, tensors.checked_outputs())?;

        let setup = planned.untimed(Phase::Setup);
        let restore = [tensors.restore_steps(), planned.untimed(Phase::BeforeSample), before_each].concat();
        let plan = Plan { restore, steps: planned.timed };
        backend.call().load(&plan)?;
        tensors.fill(backend)?;
        if !setup.is_empty() {
            let snapshot = tensors.copy_steps(Tensor::is_updated);
            backend.load(Slot::Timed, [tensors.restore_steps(), setup, snapshot].concat())?;
            backend.call().run(Run::once())?;
            backend.call().load(&plan)?;
        }
        problem.check.before_first_execution(&mut tensors.reader(backend, 0), job.agreement_folder.is_some())
    }

    fn check(&mut self, executions: u32) -> Result<Accuracy, Stop> {
        let backend = &mut self.session.backend;
        let is_first = self.passed.is_empty();
        // A write outside a tensor lasts, so one look at the end covers the later executions.
        let guards = if is_first { self.tensors.check_guards(backend) } else { Ok(()) };
        let problem = &*self.current;
        let outputs = &mut self.tensors.reader(backend, executions);
        let verdict = guards.and_then(|()| problem.check.judge(outputs));
        let is_wrong = matches!(verdict, Err(Stop::Wrong(_)));
        if let Some(folder) = self.job.save_folder.as_ref().filter(|_| self.checked == 1 || is_wrong) {
            save(problem, outputs, folder)?;
        }
        if let Some(folder) = self.job.agreement_folder.as_ref().filter(|_| self.checked == 1 && verdict.is_ok()) {
            for (index, tensor) in problem.tensors.iter().filter(|tensor| tensor.compare.is_some()).enumerate() {
                let bytes = outputs.whole(&tensor.name)?;
                write(folder, &index.to_string(), |path| fs::write(path, bytes))?;
            }
        }
        verdict.map_err(|stop| match stop {
            Stop::Wrong(why) if !is_first => {
                Stop::Wrong(format!("in execution {}, after others had passed: {why}", self.checked))
            }
            other => other,
        })
    }

    /// Poisons the outputs, has `execute` execute the plan so many times, and checks what it left.
    pub fn checked<T>(&mut self, executions: u32, execute: impl FnOnce(&mut Session) -> Result<T>) -> Result<T, Stop> {
        self.poison()?;
        let outcome = execute(&mut self.session)?;
        self.judge(executions).map(|()| outcome)
    }

    pub fn poison(&mut self) -> Result<()> {
        let resumes = self.problem.resumes && !self.passed.is_empty();
        if resumes { Ok(()) } else { self.tensors.poison(&mut self.session.backend) }
    }

    /// Checks what so many executions have left. Outputs that have not been seen before get the full check, so those
    /// that honestly vary still pass.
    pub fn judge(&mut self, executions: u32) -> Result<(), Stop> {
        let backend = &mut self.session.backend;
        if self.checked == 0 {
            self.problem.check.after_first_execution(&mut self.tensors.reader(backend, executions))?;
        }
        let accumulates = self.problem.tensors.iter().any(Tensor::is_updated);
        let outputs = (self.digester.take(backend)?, if accumulates { executions } else { 1 });
        self.checked += 1;
        if !self.passed.contains(&outputs) {
            let accuracy = Some(self.check(executions)?).filter(|_| self.problem.has_reference);
            self.accuracy = self.accuracy.into_iter().chain(accuracy).reduce(Accuracy::worse);
            self.passed.insert(outputs);
        }
        Ok(())
    }

    /// Puts in place the inputs of another problem with the same tensors, which may be done between any two samples.
    pub fn set_inputs(&mut self, problem: Rc<Problem>) -> Result<()> {
        self.current = problem;
        self.passed.clear();
        self.tensors.refill(&mut self.session.backend, &self.current.tensors)
    }

    /// Goes on to the next problem that is still to be checked. False if there is none.
    pub fn change_inputs(&mut self) -> Result<bool> {
        self.others.pop().map_or(Ok(false), |next| self.set_inputs(next).map(|()| true))
    }

    /// Looks for damage that any execution may have done outside its outputs.
    pub fn check_for_stray_writes(&mut self) -> Result<(), Stop> {
        let backend = &mut self.session.backend;
        self.tensors.check_guards(backend)?;
        self.current.check.check_inputs(&mut self.tensors.reader(backend, 0))
    }

    pub fn unload(mut self) -> Session {
        self.tensors.free(&mut self.session.backend);
        self.session.unloaded();
        self.session
    }
}
