//! `run`, with its two forms that measure nothing, and the commands that are special runs: `profile` and `transfer`.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::{
    compare::VerdictFiles,
    console::{Console, print, table, tell},
    presenter::Presenter,
    run_arguments::RunArguments,
};
use crate::{
    benchmark::Benchmark,
    engine::{self, Exit, Job, Run, RunSpec},
    files::parent,
    record::Row,
};

fn untimed(mut run: Run, is_executed: bool) -> Exit {
    let (rows, exit, error) = run.untimed(is_executed);
    let listed = |job: &Job| {
        [job.benchmark.clone(), job.device.to_string(), job.tier.name().into(), job.variant.clone(), job.case_name()]
    };
    let executed =
        |(job, row): (&Job, Row)| [job.range_name(), row.status.label().into(), row.reason.unwrap_or_default()];
    let text = match is_executed {
        true => table(["range", "status", ""], run.jobs.iter().zip(rows).map(executed)),
        false => table(["benchmark", "device", "tier", "variant", "case"], run.jobs.iter().map(listed)),
    };
    let printed = if run.jobs.is_empty() { Exit::Fine } else { print(&text) };
    error.inspect(|error| tell(format_args!("error: {error}")));
    exit.min(printed)
}

/// The files that `--verdicts` names, which must be neither the run's outputs nor its baselines.
fn verdict_files(RunArguments { gate, outputs, .. }: &RunArguments) -> Result<VerdictFiles> {
    let real = |file: &PathBuf| (parent(file).canonicalize().ok(), file.file_name().map(ToOwned::to_owned));
    if let Some(file) = gate.verdicts.iter().find(|file| outputs.iter().any(|output| real(output) == real(file))) {
        bail!("-o and --verdicts both name {}", file.display());
    }
    VerdictFiles::probe(&gate.verdicts, gate.baseline.as_deref().as_slice())
}

pub(super) fn run(catalog: &[Benchmark], arguments: &RunArguments, spec: &RunSpec) -> Result<Exit> {
    let console = Console::default();
    let verdict_files = verdict_files(arguments)?;
    let mut run = Run::prepare(catalog, spec, &console)?;
    if arguments.dry_run || arguments.once {
        return Ok(untimed(run, !arguments.dry_run));
    }
    let presenter = Presenter::new(&run, arguments, &console)?;
    let verdicts = run.measure();
    let exit = presenter.finish(run, verdicts.as_ref());
    Ok(verdicts.map_or(exit, |verdicts| exit.min(verdict_files.announce(&verdicts, "\n"))))
}

pub(super) fn profile(catalog: &[Benchmark], arguments: &RunArguments) -> Result<Exit> {
    let is_plain = !arguments.once && arguments.modes.is_empty();
    ensure!(is_plain, "--once and --mode are flags of `run`: a profile is of single executions");
    run(catalog, arguments, &RunSpec { is_profiled: true, ..arguments.spec() })
}

pub(super) fn transfer(catalog: &[Benchmark], arguments: &RunArguments) -> Result<Exit> {
    if let Some(name) = arguments.benchmarks.first() {
        bail!("`transfer` takes no benchmark, such as {name}. Choose with -a route= and -a n=");
    }
    run(&engine::transfer_sweep(catalog), arguments, &arguments.spec())
}
