//! Hands the runner's samples to criterion, so that its filters, baselines and plots work on the
//! same checked, device-timed executions as `crossflop run`.

use std::{
    env,
    panic::{self, AssertUnwindSafe},
    time::Duration,
};

use anyhow::Result;
use clap::Parser;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, SamplingMode, Throughput, measurement::WallTime};
use crossflop::internal::{
    benchmark::Benchmark,
    cli::{Console, Presenter, RunArguments, fail, tell},
    engine::{Exit, Job, Run, process::serve_if_child},
    record::Work,
};

/// criterion owns the command line, so `run`'s flags come from the environment.
fn arguments() -> Result<RunArguments> {
    let mut flags = vec!["cargo bench".into()];
    for name in ["device", "axis", "mode", "watchdog"] {
        let words = env::var(format!("CROSSFLOP_{}", name.to_uppercase())).unwrap_or_default();
        flags.extend(words.split_whitespace().map(|word| format!("--{name}={word}")));
    }
    let mut arguments = RunArguments::try_parse_from(flags)?;
    arguments.outputs.extend(env::var_os("CROSSFLOP_OUTPUT").filter(|path| !path.is_empty()).map(Into::into));
    Ok(arguments)
}

/// Unwinds out of criterion, which has no other way to give a benchmark up.
struct NoFigure;

/// Adds the job's row to the run, unless criterion's filter leaves the job out.
fn measure(group: &mut BenchmarkGroup<WallTime>, run: &mut Run, job: &Job) {
    if let Some(work) = run.work(job) {
        group.throughput(match work {
            Work::Bytes(bytes) => Throughput::BytesDecimal(bytes as u64),
            counted => Throughput::Elements(counted.amount() as u64),
        });
    }
    let id = BenchmarkId::new(format!("{}/{}", job.device, job.variant), job.case_name());
    let supervisor = &mut run.executor.supervisor;
    // criterion calls the routine anew for each sample, and never if it is filtered out.
    let mut begun = None;
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        group.bench_function(id, |bencher| {
            begun.get_or_insert_with(|| supervisor.begin(job));
            bencher.iter_custom(|executions| {
                supervisor.sample(job, executions).unwrap_or_else(|| panic::resume_unwind(Box::new(NoFigure)))
            });
        });
    }));
    if let Some(panic) = outcome.err().filter(|panic| !panic.is::<NoFigure>()) {
        panic::resume_unwind(panic);
    }
    let Some(row) = begun.map(|()| supervisor.end(job)) else { return };
    if let Some(reason) = &row.reason {
        tell(format_args!("\n{job} has no figure: {reason}"));
    }
    run.executor.add(job, row);
}

fn measure_all(catalog: &[Benchmark], criterion: &mut Criterion) -> Result<Exit> {
    let (arguments, console) = (arguments()?, Console::default());
    let mut run = Run::prepare(catalog, &arguments.spec(), &console)?;
    let presenter = Presenter::new(&run, &arguments, &console)?;
    let jobs = run.jobs.clone();
    run.warn_of_a_debug_build();
    for benchmark in catalog {
        let mut group = criterion.benchmark_group(&benchmark.name);
        group.sampling_mode(SamplingMode::Flat);
        for job in jobs.iter().filter(|job| job.benchmark == benchmark.name) {
            measure(&mut group, &mut run, job);
        }
        group.finish();
    }
    criterion.final_summary();
    let measures_nothing = env::args().any(|flag| flag == "--list" || flag.starts_with("--load-baseline"));
    Ok(if measures_nothing { Exit::Fine } else { presenter.finish(run, None) })
}

pub fn main(catalog: &[Benchmark]) -> Exit {
    if serve_if_child(catalog) {
        return Exit::Fine;
    }
    // The engine has warmed up already. criterion's warm-up only sizes its samples.
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_secs(2))
        .sample_size(20)
        .nresamples(10_000)
        .configure_from_args();
    measure_all(catalog, &mut criterion).unwrap_or_else(fail)
}
