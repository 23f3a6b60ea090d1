//! Maps a job to a row by way of a child. A child that crashes, hangs or loses its device costs
//! one row, and the next job gets a new one.

use std::{collections::HashMap, time::Duration};

use crossflop_backends::{Device, DeviceId, Error, Software};
use serde::{Deserialize, Serialize};

use super::{
    ahead,
    process::{Fate, Process},
    protocol::{Reply, Request},
};
use crate::{
    measure::{Assignment, Job, Round, unmeasured},
    record::{Row, Timer},
};

/// More jobs than the whole catalog has on a device. Those of a long sweep would add no program.
const MOST_AHEAD: usize = 500;

/// What a child learnt in opening its device, and what the device's children have used.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Facts {
    pub timer: Option<Timer>,
    pub numa_node: Option<u32>,
    pub software: Software,
}

impl From<Fate> for Error {
    fn from(fate: Fate) -> Self {
        Self::Lost(fate.to_string())
    }
}

pub struct Supervisor<'a> {
    /// All that were found, since a default depends on every view of a chip.
    devices: &'a [Device],
    patience: Duration,
    /// One at a time, so that no other device's work disturbs a sample.
    child: Option<(DeviceId, Process)>,
    facts: HashMap<DeviceId, Facts>,
    /// Devices that hung while being opened. To try again would cost the watchdog's time for each row.
    unopenable: HashMap<DeviceId, Error>,
    /// What ended the job that was begun.
    setback: Option<Error>,
}

impl<'a> Supervisor<'a> {
    pub fn new(devices: &'a [Device], patience: Duration) -> Self {
        Self { devices, patience, child: None, facts: HashMap::new(), unopenable: HashMap::new(), setback: None }
    }

    pub fn facts(&self, device: DeviceId) -> Facts {
        self.facts.get(&device).cloned().unwrap_or_default()
    }

    fn open(&mut self, device: DeviceId) -> Result<Process, Error> {
        if let Some(error) = self.unopenable.get(&device) {
            return Err(error.clone());
        }
        let assignment = Assignment { timer: self.facts(device).timer, ..Assignment::of(device, self.devices)? };
        let mut process = Process::start(self.patience)?;
        match process.ask(&Request::Open(Box::new(assignment))) {
            Ok(Reply::Opened(facts)) => {
                let (Facts { timer, numa_node, software }, known) = (facts?, self.facts.entry(device).or_default());
                (known.timer, known.numa_node) = (timer, numa_node);
                known.software.merge(software);
                Ok(process)
            }
            Ok(_) => Err(process.confused().into()),
            Err(fate) => {
                let error = Error::Lost(format!("while opening the device, {fate}"));
                self.unopenable.extend(matches!(fate, Fate::Hung(_)).then(|| (device, error.clone())));
                Err(error)
            }
        }
    }

    /// `None` once the job has had a setback, or if `read` does not take the reply.
    fn ask<T>(&mut self, device: DeviceId, request: &Request, read: impl FnOnce(Reply) -> Option<T>) -> Option<T> {
        if self.setback.is_some() {
            return None;
        }
        let process = self.child.take().filter(|(open, _)| *open == device).map(|(_, process)| process);
        let answered = process.map_or_else(|| self.open(device), Ok).and_then(|mut process| {
            let reply = process.ask(request)?;
            let is_lost = matches!(reply, Reply::Ended { is_lost: true, .. });
            if let Reply::Ended { software, .. } = &reply {
                self.facts.entry(device).or_default().software.merge(software.clone());
            }
            let answer = read(reply).ok_or_else(|| process.confused())?;
            if is_lost {
                process.kill()
            } else {
                self.child = Some((device, process))
            }
            Ok(answer)
        });
        answered.map_err(|error| self.setback = Some(error)).ok()
    }

    fn row(&mut self, job: &Job, request: &Request) -> Row {
        let row =
            self.ask(job.device, request, |reply| if let Reply::Ended { row, .. } = reply { Some(*row) } else { None });
        row.unwrap_or_else(|| unmeasured(job, self.setback.take().map(Into::into)))
    }

    /// For jobs of one device. Whatever goes wrong here will do so again in the job that is to blame.
    pub fn precompile(&mut self, jobs: &[Job]) {
        // An emulator's compiler is slow, and has no cores to spare. A profiled job has a process of its own.
        let is_gpu = |job: &Job| self.devices.iter().any(|device| device.id == job.device && device.kind.is_gpu());
        let is_worth_it =
            |job: &&Job| (is_gpu(job) || job.device.api.runs_c()) && !job.is_profiled && job.own.is_none();
        let jobs: Vec<_> = jobs.iter().filter(is_worth_it).take(MOST_AHEAD).cloned().collect();
        if let [Job { device, .. }, _, ..] = jobs[..] {
            if let Ok(assignment) = Assignment::of(device, self.devices) {
                self.child = None;
                ahead::fill_the_drivers_cache(&assignment, &jobs, self.patience);
            }
            self.ask(device, &Request::CompileAhead(jobs), |reply| matches!(reply, Reply::Compiled).then_some(()));
            self.setback = None;
        }
    }

    pub fn run(&mut self, job: &Job) -> Row {
        let row = self.row(job, &Request::Run(job.clone()));
        // A profiler stays attached to its process, and would be there while the next job is timed.
        self.child.take_if(|_| job.is_profiled);
        row
    }

    /// Samples two jobs of one device in turns. After a fault in either, the next round gets a new child.
    pub fn alternate(&mut self, jobs: [Job; 2]) -> Result<Round, Error> {
        let device = jobs[0].device;
        let assignment = Assignment { timer: self.facts(device).timer, ..Assignment::of(device, self.devices)? };
        let request = Request::Alternate(Box::new(assignment), Box::new(jobs));
        let round =
            self.ask(device, &request, |reply| if let Reply::Alternated(round) = reply { Some(round) } else { None });
        let round =
            round.unwrap_or_else(|| Err(self.setback.take().unwrap_or(Error::Lost("there was no answer".into()))))?;
        self.child.take_if(|_| round.rows.iter().any(|row| row.status.is_fault()));
        Ok(*round)
    }

    /// Ends the child, so that the next job has a new one.
    pub fn close(&mut self) {
        self.child = None;
    }

    /// With [`Self::sample`] and [`Self::end`], for a caller that has its own stopping rule.
    pub fn begin(&mut self, job: &Job) {
        self.ask(job.device, &Request::Begin(job.clone()), |reply| matches!(reply, Reply::Begun).then_some(()));
    }

    /// The time of so many executions. `None` if the job will have no figure.
    pub fn sample(&mut self, job: &Job, count: u64) -> Option<Duration> {
        self.ask(
            job.device,
            &Request::Sample(count),
            |reply| if let Reply::Sampled(time) = reply { Some(time) } else { None },
        )?
    }

    pub fn end(&mut self, job: &Job) -> Row {
        self.row(job, &Request::End)
    }
}
