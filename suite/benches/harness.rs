//! Hands the runner's samples to criterion, so that its filters, baselines and plots work on the
//! same checked, device-timed executions as `crossflop run`.

use std::{
    env,
    panic::{self, AssertUnwindSafe},
    time::Duration,
};

use criterion::{BenchmarkGroup, BenchmarkId, Criterion, SamplingMode, Throughput, measurement::WallTime};
use crossflop::internal::{
    catalog::{Benchmark, Work},
    cli::{Campaign, Exit, RunArguments, tell},
    measure::{Job, Runner, Trial},
    record::Row,
};

/// criterion owns the command line, so `run`'s flags come from the environment.
fn arguments() -> RunArguments {
    let words = |name| env::var(name).unwrap_or_default().split_whitespace().map(str::to_owned).collect();
    RunArguments {
        devices: words("CROSSFLOP_DEVICE"),
        axes: words("CROSSFLOP_AXIS"),
        outputs: env::var_os("CROSSFLOP_OUTPUT").filter(|path| !path.is_empty()).map(Into::into).into_iter().collect(),
        ..RunArguments::default()
    }
}

/// Unwinds out of criterion, which has no other way to give a benchmark up.
struct NoFigure;

/// `None` if criterion's filter leaves the job out.
fn measure(group: &mut BenchmarkGroup<WallTime>, runner: &mut Runner, job: &Job) -> Option<Row> {
    if let Some(work) = runner.work(job) {
        group.throughput(match work {
            Work::Bytes(bytes) => Throughput::BytesDecimal(bytes as u64),
            Work::Flops(flops) => Throughput::Elements(flops as u64),
        });
    }
    let id = BenchmarkId::new(format!("{}/{}", job.device, job.variant), job.case_name());
    // criterion calls the routine anew for each sample, and never if it is filtered out.
    let mut trial: Option<Trial> = None;
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
        group.bench_function(id, |bencher| {
            let trial = trial.get_or_insert_with(|| runner.begin(job));
            let mut sample = || trial.sample().unwrap_or_else(|| panic::resume_unwind(Box::new(NoFigure)));
            bencher.iter_custom(|executions| (0..executions).map(|_| sample()).sum());
        });
    }));
    match outcome {
        Err(panic) if !panic.is::<NoFigure>() => panic::resume_unwind(panic),
        _ => {}
    }
    let row = runner.end(trial?);
    if let Some(reason) = &row.reason {
        tell(format_args!("\n{job} has no figure: {reason}"));
    }
    Some(row)
}

pub fn main(catalog: &[Benchmark]) -> Exit {
    // The runner has warmed up already. criterion's warm-up only sizes its samples.
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_secs(2))
        .sample_size(20)
        .nresamples(10_000)
        .configure_from_args();
    let campaign = match Campaign::prepare(catalog, &arguments()) {
        Ok(campaign) => campaign,
        Err(usage) => return usage.report(),
    };

    let (mut runner, mut rows) = (Runner::new(catalog, &campaign.devices), Vec::new());
    for benchmark in catalog {
        let mut group = criterion.benchmark_group(benchmark.name);
        group.sampling_mode(SamplingMode::Flat);
        let jobs = campaign.jobs.iter().filter(|job| job.benchmark == benchmark.name);
        rows.extend(jobs.filter_map(|job| measure(&mut group, &mut runner, job)));
        group.finish();
    }
    drop(runner);
    criterion.final_summary();

    let measures_nothing = env::args().any(|flag| flag == "--list" || flag.starts_with("--load-baseline"));
    if measures_nothing { Exit::Fine } else { campaign.finish(rows) }
}
