//! A run from start to end: prepare, measure, judge and save.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use crossflop_backends::Api;

use super::{
    Event, Exit, Interrupter, Job, Level, Listener, RunSpec, UsageError,
    agreement::Agreement,
    executor::Executor,
    gate::{Against, Baseline},
    measure::unmeasured,
    process::{self, Supervisor, lock},
    recorder::Recorder,
    schedule::{self, Devices, Selection},
    sources,
    tune::Tuner,
};
use crate::{
    benchmark::Benchmark,
    compare::{Comparison, Rules},
    files::FileError,
    record::{Record, Row, Work},
};

/// All that a run has to tell.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Every row, whether it is right, wrong, failed or skipped.
    pub record: Record,
    /// The status with which the command would exit.
    pub exit: Exit,
    /// Why the run itself failed, if it did. A gate's verdict is in the record's `passed_gate`.
    pub error: Option<String>,
    /// For each place in [`RunSpec::outputs`](crate::RunSpec::outputs), the file that was written or why none was.
    pub saved: Vec<Result<PathBuf, UsageError>>,
    pub(crate) verdicts: Option<Comparison>,
}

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
    let mut run = Run::prepare(&sources::catalog(), spec, listener)?;
    run.measure();
    Ok(run.finish())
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
    executor: Executor<'a>,
    gate: Option<Gate>,
    rules: Rules,
    verdicts: Option<Comparison>,
}

impl<'a> Run<'a> {
    /// Finds every mistake in the spec and its files before anything is measured.
    pub fn prepare(catalog: &[Benchmark], spec: &RunSpec, listener: &'a dyn Listener) -> Result<Self, UsageError> {
        let selection = Selection::new(sources::of_run(catalog, spec)?, spec)?;
        let watchdog = process::watchdog(spec.watchdog).filter(|_| spec.added.is_empty());
        if spec.against.is_some() && (spec.baseline.is_some() || spec.tune) {
            return Err(UsageError("--against goes with neither --baseline nor --tune".into()));
        }
        if spec.against.is_some() && !spec.added.is_empty() {
            return Err(UsageError("--against cannot find the older self of a Rust function: use --baseline".into()));
        }
        let filters = schedule::device_filters(&spec.devices)?;
        let mut baseline = spec.baseline.as_deref().map(Baseline::read).transpose()?;
        let devices = Devices::find(&filters, watchdog)?;
        baseline.iter_mut().for_each(|baseline| baseline.restrict_to(&filters, &devices.chosen, &selection));
        let earlier = baseline.as_ref().map_or(&[][..], |it| &it.pool.observations);

        let jobs_of = |selection: &Selection| selection.jobs(&devices.scaled(), earlier);
        let mut jobs = jobs_of(&selection)?;
        let validations = selection.validate(&mut jobs, listener)?;
        if let Some(folder) = &spec.save {
            schedule::save_tensors(&mut jobs, &validations, folder)?;
        }
        let agreement = Agreement::prepare(&validations, &mut jobs)?;
        let against = spec.against.as_ref().map(|old| Against::prepare(old, &selection, &jobs, jobs_of, listener));
        let gate = against.transpose()?.map(Gate::Against).or(baseline.map(Gate::Baseline));
        selection.explain_omissions(&devices, listener);
        devices.explain(&filters, jobs.is_empty(), listener);
        let tuner = spec.tune.then(|| Tuner::new(&selection.benchmarks, &jobs, listener)).transpose()?;

        let described = catalog.iter().filter(|it| jobs.iter().any(|job| job.benchmark == it.name));
        let mut recorder = Recorder::new(Record {
            seed: Some(selection.seed),
            quick: Some(spec.quick),
            // A gated run that is killed has not passed.
            passed_gate: gate.as_ref().map(|_| false),
            benchmarks: described.map(Into::into).collect(),
            ..Record::begin(devices.chosen.iter().map(Into::into).collect())
        });
        spec.outputs.iter().try_for_each(|path| recorder.save_in(path))?;
        // An outside profiler or debugger is looking at this process, and no watchdog should mind its replays.
        let supervisor = Supervisor::new(&selection.benchmarks, &devices.found, watchdog.filter(|_| !spec.is_once));
        let recorder = Arc::new(Mutex::new(recorder));
        let executor = Executor { supervisor, tuner, agreement, recorder, absent: devices.absent, listener };
        Ok(Self { jobs, executor, gate, rules: spec.rules.clone(), verdicts: None })
    }

    /// The user's files that the run has read. No output may replace one.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let definitions = self.executor.supervisor.benchmarks.iter().flat_map(|it| &it.definition);
        definitions.flat_map(|it| it.inputs()).collect()
    }

    /// Adds a place to save the record in, as [`RunSpec::outputs`] does.
    pub fn save_in(&self, path: &Path) -> Result<(), FileError> {
        lock(&self.executor.recorder).save_in(path)
    }

    /// `None` if the drivers are in this process, where a job cannot be cut short.
    pub fn interrupter(&self) -> Option<Interrupter> {
        let Executor { supervisor, recorder, agreement, .. } = &self.executor;
        let checkout = if let Some(Gate::Against(against)) = &self.gate { &against.scratch } else { &None };
        let scratch = agreement.scratch.iter().chain(checkout).map(|folder| folder.path().into()).collect();
        supervisor.watchdog.map(|_| Interrupter { recorder: Arc::clone(recorder), scratch })
    }

    pub fn warn_of_a_debug_build(&self) {
        if self.executor.record().tool.debug && self.jobs.iter().any(|job| job.device.api == Api::Cpu) {
            let warning = "this is a debug build, so the CPU's figures are too low. Build with --release.";
            self.executor.listener.say(Level::Warning, warning);
        }
    }

    /// Measures every job, and then whatever the gate needs for its verdicts.
    pub fn measure(&mut self) {
        self.warn_of_a_debug_build();
        let Self { jobs, executor, rules, .. } = self;
        lock(&executor.recorder).record.sampling = jobs.first().map(|job| job.criteria.into());
        executor.measure(jobs, Executor::add);
        self.verdicts = self.gate.as_ref().map(|gate| match gate {
            Gate::Baseline(baseline) => baseline.judge(executor, jobs, rules),
            Gate::Against(against) => against.judge(executor, jobs, rules),
        });
    }

    /// Executes each job once, in a range that a profiler can see. The rows have no figures, and are not recorded.
    pub fn launch_each(&mut self) -> Vec<Row> {
        self.jobs.iter().map(|job| self.executor.supervisor.launch(job)).collect()
    }

    /// The exit status of a run that gave these rows, or that has only listed its jobs, and the reason for it.
    pub fn status(&self, rows: Option<&[Row]>) -> (Exit, Option<String>) {
        let listed: Vec<_> = self.jobs.iter().map(|job| unmeasured(job, None)).collect();
        Exit::of_rows(rows.unwrap_or(&listed), &self.executor.absent)
    }

    /// What one execution of a job does, unless its case is refused.
    pub fn work(&self, job: &Job) -> Option<Work> {
        let benchmark = sources::of_job(&self.executor.supervisor.benchmarks, job).ok()?;
        benchmark.problem(&benchmark.case(&job.params, job.seed).ok()?, &job.variant).ok()?.work.first().copied()
    }

    /// For a caller that has its own stopping rule, in place of [`Self::measure`]. It gives each row to [`Self::add`].
    pub fn supervisor(&mut self) -> &mut Supervisor {
        &mut self.executor.supervisor
    }

    pub fn add(&mut self, job: &Job, row: Row) {
        self.executor.add(job, row);
    }

    /// Saves the record. A run that fails never replaces an older one.
    pub fn finish(self) -> Outcome {
        let Self { executor: Executor { supervisor, recorder, absent, .. }, gate, verdicts, .. } = self;
        drop(supervisor);
        let mut recorder = lock(&recorder);
        let (exit, error) = Exit::of_rows(&recorder.record.results, &absent);
        recorder.record.complete = absent.is_empty();
        recorder.record.passed_gate = gate.as_ref().map(|_| verdicts.as_ref().is_some_and(|it| it.passed));
        let (record, saved) = recorder.close(|to, record| match (&gate, &verdicts) {
            (Some(Gate::Baseline(baseline)), Some(verdicts)) if exit == Exit::Fine => {
                baseline.save(to, record, verdicts)
            }
            _ => to.save(record, exit == Exit::Fine),
        });
        let unsaved = saved.iter().any(Result::is_err).then_some(Exit::Usage);
        let exit = unsaved.into_iter().chain(verdicts.as_ref().map(Exit::of_verdicts)).fold(exit, Exit::min);
        Outcome { record, exit, error, saved, verdicts }
    }
}
