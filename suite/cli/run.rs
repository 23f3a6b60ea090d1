//! `run` and `profile`, and the two forms that measure nothing: `--dry-run` and `--once`.

use std::rc::Rc;

use crossflop_backends::Api;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Campaign, Exit, RunArguments, Usage, print, select::Wanted};
use crate::{
    catalog::Benchmark,
    measure::{Assignment, Job, Runner, unmeasured},
    record::{Row, Status},
    report::{plain_table, status_word},
};

fn measure(catalog: &[Benchmark], campaign: &Campaign) -> Exit {
    // Only a terminal shows it. It has no ticker: it is drawn between jobs, never during one.
    let progress = ProgressBar::new(campaign.jobs.len() as u64);
    if let Ok(style) = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}") {
        progress.set_style(style);
    }
    let mut underway = campaign.start(catalog, campaign.jobs.first().map(|job| job.criteria.into()), progress.clone());
    for (done, job) in (0..).zip(&campaign.jobs) {
        progress.set_position(done);
        progress.set_message(job.to_string());
        progress.force_draw();
        let row = underway.supervisor.run(job);
        underway.keep(job, row);
    }
    underway.finish()
}

fn dry_run(catalog: &[Benchmark], campaign: &Campaign) -> Exit {
    let line = |job: &Job| {
        let Row { benchmark, device, variant, tier, .. } = unmeasured(catalog, job, None);
        vec![benchmark, device, tier, variant, job.case_name()]
    };
    let header = ["benchmark", "device", "tier", "variant", "case"].map(Into::into);
    let table = plain_table(header.into(), campaign.jobs.iter().map(line).collect(), 5);
    campaign.conclude(&vec![Status::Ok; campaign.jobs.len()], |_| print(&table))
}

/// In this process, where a profiler or a debugger is looking, and where no watchdog minds a replay.
fn once(catalog: &[Benchmark], campaign: &Campaign) -> Exit {
    let mut rows = Vec::new();
    for jobs in campaign.jobs.chunk_by(|a, b| a.device == b.device) {
        let assignment = Assignment::of(jobs[0].device, &campaign.devices);
        let mut runner = assignment.and_then(|assignment| Runner::open(catalog, &assignment, Rc::new(|| {})));
        rows.extend(jobs.iter().map(|job| match &mut runner {
            Ok(runner) => runner.launch(job),
            Err(error) => unmeasured(catalog, job, Some(error.clone().into())),
        }));
    }
    let line = |(job, row): (&Job, &Row)| {
        vec![job.range_name(), status_word(row.status).into(), row.reason.clone().unwrap_or_default()]
    };
    let header = ["range", "status", ""].map(Into::into);
    let table = plain_table(header.into(), campaign.jobs.iter().zip(&rows).map(line).collect(), 3);
    campaign.conclude(&rows.iter().map(|row| row.status).collect::<Vec<_>>(), |_| print(&table))
}

pub(super) fn run(catalog: &[Benchmark], arguments: &RunArguments) -> Result<Exit, Usage> {
    let campaign = Campaign::prepare(catalog, arguments)?;
    Ok(match arguments {
        RunArguments { dry_run: true, .. } => dry_run(catalog, &campaign),
        RunArguments { once: true, .. } => once(catalog, &campaign),
        _ => measure(catalog, &campaign),
    })
}

pub(super) fn profile(catalog: &[Benchmark], arguments: RunArguments) -> Result<Exit, Usage> {
    if arguments.once || !arguments.modes.is_empty() {
        return Err(Usage("--once and --mode are flags of `run`: a profile is of cold executions".into()));
    }
    let on_cuda = |wanted| match wanted {
        Wanted::Real | Wanted::All | Wanted::Api(Api::Cuda) => Ok(Api::Cuda.to_string()),
        Wanted::One(id) if id.api == Api::Cuda => Ok(id.to_string()),
        _ => {
            Err(Usage("-d: CUPTI sees only CUDA devices. For another, use `run --once` under its own profiler".into()))
        }
    };
    let devices = Wanted::from_arguments(&arguments.devices)?.into_iter().map(on_cuda).collect::<Result<_, _>>()?;
    run(catalog, &RunArguments { devices, is_profiled: true, ..arguments })
}
