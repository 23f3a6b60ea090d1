//! `run`, and the parts of it that `cargo bench` shares: what comes before the jobs, and after.

use std::path::PathBuf;

use crossflop_backends::{Device, Kind};
use indicatif::{ProgressBar, ProgressStyle};

use super::{Exit, RunArguments, Usage, axes, jobs, print, select, tell};
use crate::{
    catalog::{Axis, Benchmark, Scale},
    measure::{Job, Runner},
    record::{Destination, Record, Row},
    report,
};

const DEFAULT_FOLDER: &str = "results/local/";

/// A run whose arguments are known to be good.
pub struct Campaign {
    pub jobs: Vec<Job>,
    /// All that were found, chosen or not.
    pub devices: Vec<Device>,
    absent: Vec<String>,
    destinations: Vec<Destination>,
    record: Record,
}

fn destinations(paths: &[PathBuf]) -> Result<Vec<Destination>, Usage> {
    let default = [PathBuf::from(DEFAULT_FOLDER)];
    let (paths, hint) = if paths.is_empty() { (&default[..], ". Name another place with -o") } else { (paths, "") };
    let probed = paths.iter().map(|path| Destination::new(path).map_err(|error| Usage(format!("{error}{hint}"))));
    let mut distinct = Vec::new();
    axes::extend_once(&mut distinct, probed.collect::<Result<Vec<_>, _>>()?);
    Ok(distinct)
}

impl Campaign {
    /// Finds every fault in the arguments before anything is measured.
    pub fn prepare(catalog: &[Benchmark], arguments: &RunArguments) -> Result<Self, Usage> {
        let benchmarks = select::benchmarks(catalog, &arguments.benchmarks)?;
        let chosen = axes::parse(&benchmarks, &arguments.axes)?;
        let wanted = select::Wanted::from_arguments(&arguments.devices)?;
        let destinations = destinations(&arguments.outputs)?;
        let devices = select::devices(&wanted);
        let scaled: Vec<_> = devices.chosen.iter().map(|device| (device, Scale::of(device, &devices.found))).collect();
        let jobs = jobs::cross(&benchmarks, &chosen, &scaled, arguments)?;

        for benchmark in benchmarks {
            let unmet = |axis: &&Axis| chosen.values.contains_key(axis.name) && jobs::values(axis, &chosen).is_empty();
            if let Some(axis) = benchmark.axes.iter().find(unmet) {
                tell(format_args!("note: {} is left out, since it takes no such {}", benchmark.name, axis.name));
            }
        }
        devices.absent.iter().for_each(|line| tell(format_args!("error: {line}")));
        if arguments.devices.is_empty() && !devices.chosen.iter().any(|device| device.kind.is_gpu()) {
            tell("note: no GPU was found, so only the CPU is measured. `crossflop devices` says why.");
        }
        let record = Record::begin(&devices.chosen);
        if record.tool.debug && devices.chosen.iter().any(|device| device.kind == Kind::Cpu) {
            tell("warning: this is a debug build, so the CPU's figures are too low. Build with --release.");
        }
        Ok(Self { jobs, devices: devices.found, absent: devices.absent, destinations, record })
    }

    /// Saves the record and prints the table.
    pub fn finish(mut self, rows: Vec<Row>) -> Exit {
        let count = |test: fn(&Row) -> bool| rows.iter().filter(|row| test(row)).count();
        let (faults, figures) = (count(|row| row.status.is_fault()), count(|row| row.time.is_some()));
        let verdict = match (faults, figures) {
            (0, 1..) if self.absent.is_empty() => Exit::Fine,
            (0, _) => Exit::Absent,
            _ => Exit::Fault,
        };
        if rows.is_empty() {
            if self.absent.is_empty() {
                tell("error: nothing ran: no variant matches. `crossflop list` shows each one's tier and APIs.");
            }
            return verdict;
        }

        self.record.results = rows;
        self.record.complete = self.absent.is_empty();
        // A run that fails never replaces an older record.
        let saved: Vec<_> =
            self.destinations.iter().map(|place| place.save(&self.record, verdict == Exit::Fine)).collect();
        let mut exit = verdict.min(print(&report::table(&self.record)));
        for outcome in saved {
            match outcome {
                Ok(path) => tell(format_args!("Saved {}", path.display())),
                Err(error) => exit = Usage(error.to_string()).report(),
            }
        }
        match (faults, figures) {
            (0, 0) => tell("error: nothing ran: every case was skipped"),
            (0, _) => {
                self.absent.iter().for_each(|line| tell(format_args!("error: the record is incomplete, since {line}")))
            }
            _ => tell(format_args!("error: wrong or failed: {faults} of {} results", self.record.results.len())),
        }
        exit
    }
}

pub(super) fn run(catalog: &[Benchmark], arguments: &RunArguments) -> Exit {
    let campaign = match Campaign::prepare(catalog, arguments) {
        Ok(campaign) => campaign,
        Err(usage) => return usage.report(),
    };
    // Only a terminal shows it. It has no ticker: it is drawn between jobs, never during one.
    let progress = ProgressBar::new(campaign.jobs.len() as u64);
    if let Ok(style) = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}") {
        progress.set_style(style);
    }
    let mut runner = Runner::new(catalog, &campaign.devices);
    let measure = |(done, job): (u64, &Job)| {
        progress.set_position(done);
        progress.set_message(job.to_string());
        progress.force_draw();
        runner.run(job)
    };
    let rows = (0..).zip(&campaign.jobs).map(measure).collect();
    progress.finish_and_clear();
    drop(runner);
    campaign.finish(rows)
}
