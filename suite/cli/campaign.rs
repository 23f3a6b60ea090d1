//! What `run` and `cargo bench` share: all that comes before the jobs, and all that comes after.

use std::{path::PathBuf, time::Duration};

use crossflop_backends::{Device, Kind};
use indicatif::ProgressBar;

use super::{Exit, RunArguments, Usage, axes, jobs, ledger::Ledger, select, tell};
use crate::{
    catalog::{Axis, Benchmark, Scale},
    isolate::Supervisor,
    measure::Job,
    record::{Destination, Record, Row, Sampling, Status},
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
    watchdog: Duration,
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
        let manner = jobs::Manner::of(&benchmarks, arguments)?;
        let wanted = select::Wanted::from_arguments(&arguments.devices)?;
        let measures = !arguments.dry_run && !arguments.once;
        let destinations = if measures { destinations(&arguments.outputs)? } else { Vec::new() };
        let watchdog = arguments.watchdog.limit;
        let devices = select::devices(&wanted, watchdog);
        let scaled: Vec<_> = devices.chosen.iter().map(|device| (device, Scale::of(device, &devices.found))).collect();
        let jobs = jobs::cross(&benchmarks, &chosen, &scaled, &manner)?;

        for benchmark in benchmarks {
            let unmet = |axis: &&Axis| chosen.values.contains_key(axis.name) && jobs::values(axis, &chosen).is_empty();
            if let Some(axis) = benchmark.axes.iter().find(unmet) {
                tell(format_args!("note: {} is left out, since it takes no such {}", benchmark.name, axis.name));
            }
        }
        devices.absent.iter().for_each(|line| tell(format_args!("error: {line}")));
        devices.broken.iter().for_each(|line| tell(format_args!("warning: {line}")));
        if arguments.devices.is_empty() && !devices.chosen.iter().any(|device| device.kind.is_gpu()) {
            tell("note: no GPU was found, so only the CPU is measured. `crossflop devices` says why.");
        }
        let record = Record::begin(&devices.chosen);
        if measures && record.tool.debug && devices.chosen.iter().any(|device| device.kind == Kind::Cpu) {
            tell("warning: this is a debug build, so the CPU's figures are too low. Build with --release.");
        }
        Ok(Self { jobs, devices: devices.found, absent: devices.absent, destinations, record, watchdog })
    }

    /// `sampling` is `None` where the caller decides when to stop.
    pub fn start<'a>(
        &'a self,
        catalog: &'a [Benchmark],
        sampling: Option<Sampling>,
        progress: ProgressBar,
    ) -> Underway<'a> {
        Underway {
            campaign: self,
            supervisor: Supervisor::new(catalog, &self.devices, self.watchdog),
            ledger: Ledger::open(Record { sampling, ..self.record.clone() }, self.destinations.clone(), progress),
            statuses: Vec::new(),
        }
    }

    /// The exit status of a run whose rows ended so, and its last word if that is an error.
    fn verdict(&self, statuses: &[Status]) -> (Exit, Option<String>) {
        let faults = statuses.iter().filter(|status| status.is_fault()).count();
        if faults > 0 {
            (Exit::Fault, Some(format!("wrong or failed: {faults} of {} results", statuses.len())))
        } else if statuses.is_empty() {
            let why = "nothing ran: no variant matches. `crossflop list` shows each one's tier and APIs.";
            (Exit::Absent, self.absent.is_empty().then(|| why.into()))
        } else if statuses.iter().all(|&status| status == Status::Skipped) {
            (Exit::Absent, Some("nothing ran: every case was skipped".into()))
        } else if !self.absent.is_empty() {
            (Exit::Absent, Some(format!("the run is incomplete, since {}", self.absent.join(" And "))))
        } else {
            (Exit::Fine, None)
        }
    }

    /// Lets `results` print, and ends with the verdict.
    pub(super) fn conclude(&self, statuses: &[Status], results: impl FnOnce(Exit) -> Exit) -> Exit {
        let (verdict, error) = self.verdict(statuses);
        let exit = if statuses.is_empty() { verdict } else { verdict.min(results(verdict)) };
        error.into_iter().for_each(|error| tell(format_args!("error: {error}")));
        exit
    }
}

/// A run that is being measured. Each row is on disk as soon as it is kept.
pub struct Underway<'a> {
    pub supervisor: Supervisor<'a>,
    campaign: &'a Campaign,
    ledger: Ledger,
    statuses: Vec<Status>,
}

impl Underway<'_> {
    pub fn keep(&mut self, job: &Job, row: Row) {
        self.statuses.push(row.status);
        self.ledger.add(row, self.supervisor.facts(job.device));
    }

    /// Saves the record and prints the table. A run that fails never replaces an older record.
    pub fn finish(self) -> Exit {
        drop(self.supervisor);
        let complete = self.campaign.absent.is_empty();
        self.campaign.conclude(&self.statuses, |verdict| self.ledger.close(complete, verdict == Exit::Fine))
    }
}
