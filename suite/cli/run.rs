//! `run` and `profile`, and the two forms that measure nothing: `--dry-run` and `--once`.

use std::rc::Rc;

use crossflop_backends::{Api, Error, Software};
use indicatif::{ProgressBar, ProgressStyle};

use super::{
    Campaign, Exit, RunArguments, Underway, Usage,
    campaign::Ending,
    gate::Gate,
    print,
    second_look::{self, PAUSES, SecondLook},
    select::Wanted,
    tell,
};
use crate::{
    catalog::Benchmark,
    isolate::Facts,
    measure::{Assignment, Job, Runner, unmeasured},
    record::Row,
    report::plain_table,
    tune::{Tuner, knobs},
};

/// Has `work` do each job in this process, and gives its row to `keep`.
fn resident(
    catalog: &[Benchmark],
    campaign: &Campaign,
    jobs: &[Job],
    work: impl Fn(&mut Runner, &Job) -> Result<(Row, Facts), Error>,
    mut keep: impl FnMut(&Job, Row, Facts),
) {
    for jobs in jobs.chunk_by(|a, b| a.device == b.device) {
        let assignment = Assignment::of(jobs[0].device, &campaign.devices);
        let mut runner = assignment.and_then(|assignment| Runner::open(catalog, &assignment, Rc::new(|| {})));
        runner.iter_mut().for_each(|runner| runner.loaded = &campaign.loaded);
        for job in jobs {
            let outcome = runner.as_mut().map_err(|error| error.clone()).and_then(|runner| work(runner, job));
            let (row, facts) = outcome.unwrap_or_else(|error| (unmeasured(job, Some(error.into())), Facts::default()));
            keep(job, row, facts);
        }
    }
}

/// What a run's jobs are measured with.
struct Crew<'a> {
    catalog: &'a [Benchmark],
    campaign: &'a Campaign,
    tuner: Option<&'a Tuner<'a>>,
    /// Only a terminal shows it. It has no ticker: it is drawn between jobs, never during one.
    progress: ProgressBar,
}

impl Crew<'_> {
    /// The job's row, with the best constants if there is a tuner.
    fn row(&self, job: &Job, mut measure: impl FnMut(&Job) -> Row) -> Row {
        self.progress.set_message(job.to_string());
        self.progress.force_draw();
        let row = match self.tuner {
            Some(tuner) => tuner.run(job, measure),
            None => measure(job),
        };
        self.progress.inc(1);
        row
    }

    /// Opens each device anew, and gives each row to `keep`, in the jobs' order.
    fn measure(&self, underway: &mut Underway, jobs: &[Job], mut keep: impl FnMut(&mut Underway, &Job, Row, Facts)) {
        self.progress.inc_length(jobs.len() as u64);
        if self.campaign.is_resident {
            let work = |runner: &mut Runner, job: &Job| {
                let (timer, row) = (runner.calibrate()?, self.row(job, |job| runner.run(job)));
                Ok((row, Facts { timer, numa_node: None, software: Software::in_use(runner.api) }))
            };
            return resident(self.catalog, self.campaign, jobs, work, |job, row, facts| {
                keep(underway, job, row, facts)
            });
        }
        for jobs in jobs.chunk_by(|a, b| a.device == b.device) {
            self.progress.set_message(format!("compiling for {}", jobs[0].device));
            self.progress.force_draw();
            underway.supervisor.precompile(jobs);
            for job in jobs {
                let row = self.row(job, |job| underway.supervisor.run(job));
                let facts = underway.supervisor.facts(job.device);
                keep(underway, job, row, facts);
            }
        }
        underway.supervisor.close();
    }

    /// Measures the rows that seem slower than the baseline's again, for as long as they do.
    fn look_again(&self, underway: &mut Underway, gate: &Gate) {
        let mut look = SecondLook::default();
        for pause in PAUSES {
            let suspects = underway.record().map(|record| look.suspects(&gate.judge(&record), &record));
            let Some(places) = suspects.filter(|places| !places.is_empty()) else { return };
            self.progress.suspend(|| tell(format_args!("note: measuring again what seems slower: {}", places.len())));
            std::thread::sleep(pause);
            let jobs: Vec<_> = places.iter().map(|&place| second_look::again(&self.campaign.jobs[place])).collect();
            let mut places = places.into_iter();
            self.measure(underway, &jobs, |underway, job, row, facts| {
                let Some(place) = places.next() else { return };
                underway.replace(place, job, look.hear(place, row), facts);
            });
        }
    }
}

fn measure<'a>(catalog: &'a [Benchmark], campaign: &'a Campaign, tuner: Option<&'a Tuner<'a>>) -> Exit {
    let crew = Crew { catalog, campaign, tuner, progress: ProgressBar::new(0) };
    if let Ok(style) = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}") {
        crew.progress.set_style(style);
    }
    let mut underway = campaign.start(campaign.jobs.first().map(|job| job.criteria.into()), crew.progress.clone());
    crew.measure(&mut underway, &campaign.jobs, |underway, job, row, facts| underway.keep_with(job, row, facts));
    let verdicts = campaign.gate.as_ref().and_then(|gate| match &campaign.against {
        Some(against) => against.judge(&mut underway, &campaign.jobs, &gate.rules, &crew.progress),
        None => {
            crew.look_again(&mut underway, gate);
            underway.record().map(|record| gate.judge(&record))
        }
    });
    underway.finish_judged(verdicts)
}

fn dry_run(campaign: &Campaign) -> Exit {
    let line = |job: &Job| {
        vec![
            job.benchmark.clone(),
            job.device.to_string(),
            job.tier.name().into(),
            job.variant.clone(),
            job.case_name(),
        ]
    };
    let header = ["benchmark", "device", "tier", "variant", "case"].map(Into::into);
    let table = plain_table(header.into(), campaign.jobs.iter().map(line).collect(), 5);
    campaign.conclude(&campaign.jobs.iter().map(|job| Ending::from(&unmeasured(job, None))).collect::<Vec<_>>(), |_| {
        print(&table)
    })
}

/// In this process, where a profiler or a debugger is looking, and where no watchdog minds a replay.
fn once(catalog: &[Benchmark], campaign: &Campaign) -> Exit {
    let mut rows = Vec::new();
    resident(
        catalog,
        campaign,
        &campaign.jobs,
        |runner, job| Ok((runner.launch(job), Facts::default())),
        |_, row, _| rows.push(row),
    );
    let line = |(job, row): (&Job, &Row)| {
        vec![job.range_name(), row.status.label().into(), row.reason.clone().unwrap_or_default()]
    };
    let header = ["range", "status", ""].map(Into::into);
    let table = plain_table(header.into(), campaign.jobs.iter().zip(&rows).map(line).collect(), 3);
    campaign.conclude(&rows.iter().map(Ending::from).collect::<Vec<_>>(), |_| print(&table))
}

pub(super) fn run(catalog: &[Benchmark], arguments: &RunArguments) -> Result<Exit, Usage> {
    let campaign = Campaign::prepare(catalog, arguments)?;
    Ok(match arguments {
        RunArguments { dry_run: true, .. } => dry_run(&campaign),
        RunArguments { once: true, .. } => once(catalog, &campaign),
        RunArguments { tune: true, .. } => {
            if campaign.jobs.iter().all(|job| knobs(catalog, job).is_empty()) {
                tell("note: none of these variants has constants to tune. A manifest's are swept as axes, with -a.");
            }
            measure(catalog, &campaign, Some(&Tuner::new(catalog, &campaign.devices)?))
        }
        _ => measure(catalog, &campaign, None),
    })
}

pub(super) fn profile(catalog: &[Benchmark], arguments: RunArguments) -> Result<Exit, Usage> {
    if arguments.once || !arguments.modes.is_empty() {
        return Err(Usage("--once and --mode are flags of `run`: a profile is of single executions".into()));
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
