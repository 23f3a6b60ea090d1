//! What `run` and `cargo bench` share: all that comes before the jobs, and all that comes after.

use std::{cell::RefCell, rc::Rc, time::Duration};

use crossflop_backends::{Api, Device, Kind};
use indicatif::ProgressBar;

use super::{
    Exit, RunArguments, Usage,
    against::Against,
    axes,
    gate::Gate,
    jobs,
    jury::Jury,
    ledger::{Closing, Ledger},
    outputs::Outputs,
    own,
    precedents::Precedents,
    select,
    subject::{self, Subject},
    tell, transfer,
};
use crate::{
    catalog::{Axis, Benchmark, Scale},
    compare::Comparison,
    custom::Custom,
    isolate::{Facts, Supervisor},
    measure::Job,
    record::{Record, Row, Sampling, Status},
};

/// A run whose arguments are known to be good.
pub struct Campaign {
    pub jobs: Vec<Job>,
    /// All that were found, chosen or not.
    pub devices: Vec<Device>,
    /// The manifests that were named.
    pub(super) loaded: Vec<Rc<Custom>>,
    /// Whether it is to run in this process.
    pub(super) is_resident: bool,
    pub(super) gate: Option<Gate>,
    pub(super) against: Option<Against>,
    jury: RefCell<Jury>,
    absent: Vec<String>,
    outputs: Outputs,
    record: Record,
    watchdog: Duration,
}

impl Campaign {
    /// Finds every fault in the arguments before anything is measured.
    pub fn prepare(catalog: &[Benchmark], arguments: &RunArguments) -> Result<Self, Usage> {
        let subjects = subject::subjects(catalog, arguments)?;
        let chosen = axes::parse(subjects.iter().flat_map(|subject| &subject.axes), &arguments.axes)?;
        let manner = jobs::Manner::of(&subjects, arguments)?;
        subjects.iter().try_for_each(|subject| jobs::cases(subject, &chosen, None).map(drop))?;
        let wanted = select::Wanted::from_arguments(&arguments.devices)?;
        let mut gate = Gate::open(&arguments.gate, &arguments.outputs)?;
        let (watchdog, is_resident) = (arguments.watchdog.limit, !arguments.resident.is_empty());
        let devices = select::devices(&wanted, (!is_resident).then_some(watchdog))?;
        let scaled: Vec<_> = devices.chosen.iter().map(|device| (device, Scale::of(device, &devices.found))).collect();
        if let Some(gate) = &mut gate {
            gate.keep_to_devices(&wanted, &devices.chosen);
            gate.keep_to_cases(&subjects, &chosen, &manner);
        }
        let precedents = gate.as_ref().map(|gate| Precedents::of(&gate.baseline)).unwrap_or_default();
        let jobs = jobs::cross(&subjects, &chosen, &scaled, &manner, &precedents)?;
        let mut jobs = transfer::with_peers(jobs, &devices.chosen);
        let jury = own::complete(&mut jobs, &subjects, &chosen, arguments.save.as_deref())?;
        let jobs_of = |older: Subject| {
            let mut jobs = jobs::cross(std::slice::from_ref(&older), &chosen, &scaled, &manner, &precedents)?;
            own::complete(&mut jobs, &[older], &chosen, None).map(|_| jobs)
        };
        if is_resident && arguments.gate.against.is_some() {
            return Err(Usage("--against cannot find the older self of a Rust function: use --baseline".into()));
        }
        let against =
            arguments.gate.against.as_ref().map(|old| Against::prepare(old, &subjects, &jobs, jobs_of)).transpose()?;
        let measures = !arguments.dry_run && !arguments.once;
        let inputs: Vec<_> = subjects.iter().filter_map(Subject::custom).flat_map(|it| it.bundle.files()).collect();
        let outputs = if measures { Outputs::of_run(arguments, &inputs)? } else { Outputs::default() };

        for subject in &subjects {
            let unmet = |axis: &&Axis| chosen.contains_key(&axis.name) && jobs::values(axis, &chosen).is_empty();
            if let Some(axis) = subject.axes.iter().find(unmet) {
                tell(format_args!("note: {} is left out, since it takes no such {}", subject.name, axis.name));
            } else if scaled.iter().any(|&(_, scale)| jobs::cases(subject, &chosen, Some(scale)) == Ok(Vec::new())) {
                tell(format_args!(
                    "note: {} is left out, since that case has no default size: name an n",
                    subject.name
                ));
            }
            let own_offers = subject.offers.iter().filter(|offer| subject.custom().is_some() && manner.includes(offer));
            for offer in own_offers.filter(|offer| devices.chosen.iter().all(|it| !offer.apis.contains(&it.id.api))) {
                let apis = offer.apis.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
                tell(format_args!("note: {} ({}) is left out, since it runs only on {apis}", subject.name, offer.name));
            }
        }
        devices.absent.iter().for_each(|line| tell(format_args!("error: {line}")));
        devices.broken.iter().for_each(|line| tell(format_args!("warning: {line}")));
        if arguments.devices.is_empty() && !devices.chosen.iter().any(|device| device.kind.is_gpu()) {
            tell(match jobs.is_empty() && devices.found.iter().any(|device| device.kind == Kind::Emulated) {
                true => "note: no GPU was found. `-d all` adds the drivers that emulate one on the CPU.",
                false => "note: no GPU was found, so only the CPU is measured. `crossflop devices` says why.",
            });
        }
        // A gated run that is killed has not passed.
        let passed_gate = gate.as_ref().map(|_| false);
        let named = catalog.iter().filter(|it| jobs.iter().any(|job| job.benchmark == it.name));
        let record = Record {
            seed: Some(manner.seed),
            quick: Some(arguments.quick),
            passed_gate,
            benchmarks: named.map(Into::into).collect(),
            ..Record::begin(devices.chosen.iter().map(Into::into).collect())
        };
        if measures && record.tool.debug && jobs.iter().any(|job| job.device.api == Api::Cpu) {
            tell("warning: this is a debug build, so the CPU's figures are too low. Build with --release.");
        }
        let loaded = subjects.iter().filter_map(Subject::custom).cloned().collect();
        let (jury, absent, devices) = (jury.into(), devices.absent, devices.found);
        Ok(Self { jobs, devices, loaded, is_resident, gate, against, jury, absent, outputs, record, watchdog })
    }

    /// `sampling` is `None` where the caller decides when to stop.
    pub fn start(&self, sampling: Option<Sampling>, progress: ProgressBar) -> Underway<'_> {
        let ledger = Ledger::open(Record { sampling, ..self.record.clone() }, self.outputs.clone(), progress);
        // The signals of another crate's program are its own.
        if !self.is_resident {
            let scratch =
                self.jury.borrow().scratch().into_iter().chain(self.against.as_ref().and_then(Against::scratch));
            ledger.mind_signals(scratch.collect());
        }
        Underway {
            campaign: self,
            supervisor: Supervisor::new(&self.devices, self.watchdog),
            ledger,
            endings: Vec::new(),
        }
    }

    /// The exit status of a run whose rows ended so, and its last word if that is an error.
    fn verdict(&self, endings: &[Ending]) -> (Exit, Option<String>) {
        let statuses: Vec<_> = endings.iter().map(|ending| ending.status).collect();
        let faults = statuses.iter().filter(|status| status.is_fault()).count();
        if faults > 0 {
            let exit = if endings.iter().any(|ending| ending.is_invalid) { Exit::Usage } else { Exit::Fault };
            (exit, Some(format!("wrong or failed: {faults} of {} results", statuses.len())))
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
    pub(super) fn conclude(&self, endings: &[Ending], results: impl FnOnce(Exit) -> Exit) -> Exit {
        let (verdict, error) = self.verdict(endings);
        let exit = if endings.is_empty() { verdict } else { verdict.min(results(verdict)) };
        error.into_iter().for_each(|error| tell(format_args!("error: {error}")));
        exit
    }
}

/// What the exit status takes from a row.
pub(super) struct Ending {
    status: Status,
    is_invalid: bool,
}

impl From<&Row> for Ending {
    fn from(row: &Row) -> Self {
        Self { status: row.status, is_invalid: row.invalid }
    }
}

/// A run that is being measured. Each row is on disk as soon as it is kept.
pub struct Underway<'a> {
    pub supervisor: Supervisor<'a>,
    campaign: &'a Campaign,
    ledger: Ledger,
    endings: Vec<Ending>,
}

impl Underway<'_> {
    /// For a row from the supervisor.
    pub fn keep(&mut self, job: &Job, row: Row) {
        self.keep_with(job, row, self.supervisor.facts(job.device));
    }

    pub(super) fn keep_with(&mut self, job: &Job, row: Row, facts: Facts) {
        self.endings.push((&row).into());
        let rows = self.campaign.jury.borrow_mut().hear(job, self.endings.len() - 1, row);
        rows.iter().for_each(|(place, row)| self.endings[*place] = row.into());
        self.ledger.add(rows, &job.device.to_string(), facts);
    }

    /// In the place of an earlier row of the job.
    pub(super) fn replace(&mut self, place: usize, job: &Job, row: Row, facts: Facts) {
        self.endings[place] = (&row).into();
        self.ledger.add(vec![(place, row)], &job.device.to_string(), facts);
    }

    /// As it stands. `None` once a signal has closed it.
    pub(super) fn record(&self) -> Option<Record> {
        Some(Record { complete: self.campaign.absent.is_empty(), ..self.ledger.record()? })
    }

    /// Saves the record, and prints the table. A run that fails never replaces an older record.
    pub fn finish(self) -> Exit {
        self.finish_judged(None)
    }

    /// Likewise for a gate, whose verdicts are printed too. A run that is only slower never replaces its own baseline.
    pub(super) fn finish_judged(self, verdicts: Option<Comparison>) -> Exit {
        drop(self.supervisor);
        let (judged, is_complete) =
            (self.campaign.gate.as_ref().zip(verdicts.as_ref()), self.campaign.absent.is_empty());
        let gate = judged.map(|(gate, verdicts)| (verdicts, &gate.files[..]));
        let close = |exit| self.ledger.close(Closing { is_complete, may_replace: exit == Exit::Fine, gate });
        let exit = self.campaign.conclude(&self.endings, close);
        judged.map_or(exit, |(gate, verdicts)| exit.min(gate.outputs.announce(verdicts, "\n")))
    }
}
