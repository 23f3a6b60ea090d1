//! `run`, with its two forms that measure nothing, and the commands that are special runs: `profile` and `transfer`.

use std::path::PathBuf;

use super::{
    compare::VerdictFiles,
    console::{Console, print, table, tell},
    presenter::Presenter,
    run_arguments::RunArguments,
};
use crate::{
    benchmark::Benchmark,
    engine::{self, Exit, Job, Run, RunSpec, UsageError},
    files::parent,
    record::{self, Row},
};

/// Prints a table that has a line for each job, and then why the run fails, if it does.
fn conclude(run: &Run, table: &str, rows: Option<&[Row]>) -> Exit {
    let (exit, error) = run.status(rows);
    let printed = if run.jobs.is_empty() { Exit::Fine } else { print(table) };
    error.inspect(|error| tell(format_args!("error: {error}")));
    exit.min(printed)
}

fn dry_run(run: &Run) -> Exit {
    let line = |job: &Job| {
        [job.benchmark.clone(), job.device.to_string(), job.tier.name().into(), job.variant.clone(), job.case_name()]
    };
    conclude(run, &table(["benchmark", "device", "tier", "variant", "case"], run.jobs.iter().map(line)), None)
}

fn once(mut run: Run) -> Exit {
    let rows = run.launch_each();
    let line = |(job, row): (&Job, &Row)| {
        [job.range_name(), row.status.label().into(), row.reason.clone().unwrap_or_default()]
    };
    conclude(&run, &table(["range", "status", ""], run.jobs.iter().zip(&rows).map(line)), Some(&rows))
}

/// The files that `--verdicts` names, which must be neither the run's outputs nor its baselines.
fn verdict_files(RunArguments { gate, outputs, .. }: &RunArguments) -> Result<VerdictFiles, UsageError> {
    let real = |file: &PathBuf| (parent(file).canonicalize().ok(), file.file_name().map(ToOwned::to_owned));
    if let Some(file) = gate.verdicts.iter().find(|file| outputs.iter().any(|output| real(output) == real(file))) {
        return Err(UsageError(format!("-o and --verdicts both name {}", file.display())));
    }
    let places: Vec<_> = gate.baseline.as_deref().into_iter().collect();
    VerdictFiles::probe(&gate.verdicts, &places, &record::files(&places)?)
}

pub(super) fn run(catalog: &[Benchmark], arguments: &RunArguments, spec: &RunSpec) -> Result<Exit, UsageError> {
    let (console, verdict_files) = (Console::default(), verdict_files(arguments)?);
    let mut run = Run::prepare(catalog, spec, &console)?;
    Ok(match arguments {
        RunArguments { dry_run: true, .. } => dry_run(&run),
        RunArguments { once: true, .. } => once(run),
        _ => {
            let presenter = Presenter::new(&run, arguments, &console)?;
            run.measure();
            let (exit, verdicts) = presenter.finish(run);
            verdicts.map_or(exit, |verdicts| exit.min(verdict_files.announce(&verdicts, "\n")))
        }
    })
}

pub(super) fn profile(catalog: &[Benchmark], arguments: &RunArguments) -> Result<Exit, UsageError> {
    if arguments.once || !arguments.modes.is_empty() {
        return Err(UsageError("--once and --mode are flags of `run`: a profile is of single executions".into()));
    }
    let devices = engine::cuda_only(&arguments.devices)?;
    run(catalog, arguments, &RunSpec { devices, is_profiled: true, ..arguments.spec() })
}

pub(super) fn transfer(catalog: &[Benchmark], arguments: &RunArguments) -> Result<Exit, UsageError> {
    if let Some(name) = arguments.benchmarks.first() {
        let refusal = format!("`transfer` takes no benchmark, such as {name}. Choose with -a route= and -a n=");
        return Err(UsageError(refusal));
    }
    run(&engine::transfer_sweep(catalog), arguments, &arguments.spec())
}
