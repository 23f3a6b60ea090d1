//! A run from start to end: prepare, measure, judge and save.

use std::{path::PathBuf, sync::Arc};

use anyhow::{Result, ensure};
use crossflop_backends::Api;
use itertools::{Itertools, iproduct};
use parking_lot::Mutex;

use super::{
    Event, Exit, Interrupt, Job, Level, Listener, Outcome, RunSpec,
    agreement::Agreement,
    executor::Executor,
    gate::{Against, Baseline},
    measure::unmeasured,
    process::{self, Supervisor},
    recorder::{Recorder, interrupt},
    schedule::{self, Devices, Selection},
    sources,
    tune::Tuner,
};
use crate::{
    benchmark::Benchmark,
    compare::{Comparison, Rules},
    files::UsageError,
    record::{Record, Row, Tier, Work},
};

/// Measures what the spec asks for, and gives its record.
///
/// A wrong answer, a driver's error or a missing feature is a row of the record, with a status and a reason. An
/// error means that the spec or one of its files is at fault, or that the record could not be saved.
pub fn run(spec: &RunSpec) -> Result<Record, UsageError> {
    let Outcome { record, saved, .. } = run_with(spec, &|_: Event| {})?;
    saved.into_iter().try_for_each(|saved| saved.map(drop)).map(|()| record)
}

/// As [`run`], with a listener for progress and messages, and with the exit status that the command would give.
pub fn run_with(spec: &RunSpec, listener: &dyn Listener) -> Result<Outcome, UsageError> {
    let mut run = Run::prepare(&sources::catalog(), spec, listener).map_err(|error| UsageError(error.to_string()))?;
    let verdicts = run.measure();
    Ok(run.finish(verdicts.as_ref()))
}

/// Lets runs keep their drivers in child processes, so that a crash or a hang costs one row and not the program.
///
/// Call it first in `main`. A child is this program started again, so if the call returns true, return from `main` at
/// once. In a program that never calls it, runs load the drivers into the program's own process.
#[must_use]
pub fn serve_if_child() -> bool {
    process::serve_if_child(&sources::catalog())
}

enum Gate {
    Baseline(Baseline),
    Against(Against),
}

/// A run whose spec is known to be good.
pub struct Run<'a> {
    pub jobs: Vec<Job>,
    /// A caller with a stopping rule of its own drives this, in place of calling [`Self::measure`].
    pub executor: Executor<'a>,
    gate: Option<Gate>,
    rules: Rules,
}

impl<'a> Run<'a> {
    /// Finds every mistake in the spec and its files before anything is measured.
    pub fn prepare(catalog: &[Benchmark], spec: &RunSpec, listener: &'a dyn Listener) -> Result<Self> {
        let selection = Selection::new(sources::of_run(catalog, spec)?, spec)?;
        let watchdog = process::watchdog(spec.watchdog);
        if spec.against.is_some() {
            ensure!(spec.baseline.is_none() && !spec.tune, "--against goes with neither --baseline nor --tune");
            let has_functions = !spec.added.is_empty() || !spec.functions.is_empty();
            ensure!(!has_functions, "--against cannot find the older self of a function: use --baseline");
        }
        let mut baseline = spec.baseline.as_deref().map(Baseline::read).transpose()?;
        let devices = Devices::find(&selection.filters, watchdog)?;
        baseline.iter_mut().for_each(|baseline| baseline.restrict_to(&devices.chosen, &selection));
        let earlier = baseline.as_ref().map_or(&[][..], |it| &it.pool.observations);

        let jobs_of = |selection: &Selection| selection.jobs(&devices.scaled(), earlier);
        let mut jobs = jobs_of(&selection)?;
        let with_functions =
            jobs.iter().filter(|job| job.tier == Tier::Function).map(|job| job.device).dedup().collect_vec();
        for (&device, function) in iproduct!(&with_functions, spec.functions.iter().flat_map(|it| &it.function)) {
            function.admit(device).map_err(UsageError)?;
        }
        let validations = selection.validate(&mut jobs, listener)?;
        if let Some(folder) = &spec.save {
            schedule::save_tensors(&mut jobs, &validations, folder)?;
        }
        let agreement = Agreement::prepare(&validations, &mut jobs)?;
        let against = spec.against.as_ref().map(|old| Against::prepare(old, &selection, &jobs, jobs_of, listener));
        let gate = against.transpose()?.map(Gate::Against).or(baseline.map(Gate::Baseline));
        selection.explain_omissions(&devices, listener);
        devices.explain(&selection.filters, jobs.is_empty(), listener);
        let tuner = spec.tune.then(|| Tuner::new(&selection.benchmarks, &jobs, listener)).transpose()?;

        let described = catalog.iter().filter(|it| jobs.iter().any(|job| job.benchmark == it.name));
        let mut recorder = Recorder::default();
        recorder.record = Record {
            seed: Some(selection.seed),
            quick: Some(spec.quick),
            // A gated run that is killed has not passed.
            passed_gate: gate.as_ref().map(|_| false),
            benchmarks: described.map(Into::into).collect(),
            ..Record::begin(devices.chosen.iter().map(Into::into).collect())
        };
        spec.outputs.iter().try_for_each(|path| recorder.save_in(path))?;
        // An outside profiler or debugger is looking at this process, and no watchdog should mind its replays.
        let watchdog = watchdog.filter(|_| !spec.is_once && spec.added.is_empty());
        let mut supervisor = Supervisor::new(&selection.benchmarks, &devices.found, watchdog);
        (supervisor.in_process, supervisor.interrupt) = (with_functions, spec.interrupt.clone());
        let recorder = Arc::new(Mutex::new(recorder));
        let executor = Executor { supervisor, tuner, agreement, recorder, absent: devices.absent, listener };
        Ok(Self { jobs, executor, gate, rules: spec.rules.clone() })
    }

    /// The user's files that the run has read. No output may replace one.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let definitions = self.executor.supervisor.benchmarks.iter().flat_map(|it| &it.definition);
        definitions.flat_map(|it| it.inputs()).collect()
    }

    /// Gives a function that ends the run. `None` if the drivers are in this process, where a job cannot be cut short.
    pub fn interrupter(&self) -> Option<impl FnOnce() -> Option<Outcome> + Send + use<>> {
        let Executor { supervisor, recorder, agreement, .. } = &self.executor;
        let checkout = if let Some(Gate::Against(against)) = &self.gate { &against.scratch } else { &None };
        let scratch: Vec<_> = agreement.scratch.iter().chain(checkout).map(|folder| folder.path().into()).collect();
        let recorder = Arc::clone(recorder);
        supervisor.watchdog.and(Some(move || interrupt(&recorder, &scratch)))
    }

    pub fn warn_of_a_debug_build(&self) {
        if cfg!(debug_assertions) && self.jobs.iter().any(|job| job.device.api == Api::Cpu) {
            let warning = "this is a debug build, so the CPU's figures are too low. Build with --release.";
            self.executor.listener.say(Level::Warning, warning);
        }
    }

    pub fn measure(&mut self) -> Option<Comparison> {
        self.warn_of_a_debug_build();
        let Self { jobs, executor, rules, .. } = self;
        executor.recorder.lock().record.sampling = jobs.first().map(|job| job.criteria.into());
        executor.measure(jobs, Executor::add);
        let verdicts = self.gate.as_ref().filter(|_| !executor.is_interrupted()).map(|gate| match gate {
            Gate::Baseline(baseline) => baseline.judge(executor, jobs, rules),
            Gate::Against(against) => against.judge(executor, jobs, rules),
        });
        verdicts.filter(|_| !executor.is_interrupted())
    }

    /// Lists the jobs, or executes each once in a range that a profiler can see. Gives rows that have no figures and are
    /// not recorded, the exit status, and the reason for that.
    pub fn untimed(&mut self, is_executed: bool) -> (Vec<Row>, Exit, Option<String>) {
        let row = |job| if is_executed { self.executor.supervisor.launch(job) } else { unmeasured(job, None) };
        let rows: Vec<_> = self.jobs.iter().map(row).collect();
        let (exit, error) = Exit::of_rows(&rows, &self.executor.absent);
        (rows, exit, error)
    }

    /// What one execution of a job does, unless its case is refused.
    pub fn work(&self, job: &Job) -> Option<Work> {
        sources::problem(&self.executor.supervisor.benchmarks, job).ok()?.work.first().copied()
    }

    /// Saves the record. A run that fails never replaces an older one.
    pub fn finish(self, verdicts: Option<&Comparison>) -> Outcome {
        let is_interrupted = self.executor.is_interrupted();
        let Self { executor: Executor { supervisor, recorder, absent, .. }, gate, .. } = self;
        drop(supervisor);
        let mut recorder = recorder.lock();
        let (exit, error) = Exit::of_rows(&recorder.record.results, &absent);
        let (exit, error) =
            if is_interrupted { (exit.min(Exit::Absent), Some(Interrupt::REASON.into())) } else { (exit, error) };
        recorder.record.complete = absent.is_empty() && !is_interrupted;
        recorder.record.passed_gate = gate.as_ref().map(|_| verdicts.is_some_and(|it| it.passed));
        let closed = recorder.close(|to, record| match (&gate, verdicts, exit) {
            (Some(Gate::Baseline(baseline)), Some(verdicts), Exit::Fine) => baseline.save(to, record, verdicts),
            _ => to.save(record, exit == Exit::Fine),
        });
        let judged = verdicts.map_or(Exit::Fine, Exit::of_verdicts);
        Outcome { exit: exit.min(closed.exit).min(judged), error, ..closed }
    }
}
