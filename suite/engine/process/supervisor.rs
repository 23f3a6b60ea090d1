//! Maps a job to a row by way of a worker. A child that crashes, hangs or loses its device costs one row, and the next
//! job gets a new child.

use std::{
    collections::HashMap,
    rc::Rc,
    sync::{
        Barrier,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use crossflop_backends::{Device, DeviceId, Error, Result};
use serde::de::DeserializeOwned;

use super::{
    connection::{ChildError, Connection},
    pool,
    protocol::{DeviceFacts, Ended, Request},
};
use crate::{
    benchmark::Benchmark,
    engine::{
        Interrupt, Job,
        measure::{DeviceConfig, Round, unmeasured},
    },
    record::Row,
};

/// More jobs than the whole catalog has on a device. Those of a long sweep would add no program.
const MOST_PRECOMPILED: usize = 500;

pub struct Supervisor {
    pub benchmarks: Rc<[Benchmark]>,
    /// All the devices that were found, since a default depends on every view of a chip.
    pub devices: Vec<Device>,
    /// With none, the worker runs in this process.
    pub watchdog: Option<Duration>,
    /// The devices whose worker runs in this process even so, since they have to call the caller's functions.
    pub in_process: Vec<DeviceId>,
    pub interrupt: Interrupt,
    worker: Option<(DeviceId, Connection)>,
    facts: HashMap<DeviceId, DeviceFacts>,
    /// Devices that hung while being opened. To try again would cost the watchdog's time for each row.
    unopenable: HashMap<DeviceId, Error>,
    /// What cut short the job that was begun.
    failure: Option<Error>,
}

impl Supervisor {
    pub fn new(benchmarks: &[Benchmark], devices: &[Device], watchdog: Option<Duration>) -> Self {
        let (in_process, interrupt, worker, facts, unopenable, failure) = Default::default();
        Self {
            benchmarks: benchmarks.into(),
            devices: devices.into(),
            watchdog,
            in_process,
            interrupt,
            worker,
            facts,
            unopenable,
            failure,
        }
    }

    pub fn facts(&self, device: DeviceId) -> DeviceFacts {
        self.facts.get(&device).cloned().unwrap_or_default()
    }

    fn config(&self, device: DeviceId) -> Result<DeviceConfig> {
        Ok(DeviceConfig { timer: self.facts(device).timer, ..DeviceConfig::of(device, &self.devices)? })
    }

    fn open(&mut self, device: DeviceId, is_timing: bool) -> Result<Connection> {
        if let Some(error) = self.unopenable.get(&device) {
            return Err(error.clone());
        }
        let request = Request::Open(self.config(device)?, is_timing);
        let watchdog = self.watchdog.filter(|_| !self.in_process.contains(&device));
        let mut worker = Connection::start(watchdog, Rc::clone(&self.benchmarks))?.ended_by(&self.interrupt);
        let DeviceFacts { timer, numa_node, software } = worker.ask::<Result<_>>(&request).map_err(|cause| {
            let error = Error::Lost(format!("while opening the device, {cause}"));
            self.unopenable.extend(matches!(cause, ChildError::Hung(_)).then(|| (device, error.clone())));
            error
        })??;
        let known = self.facts.entry(device).or_default();
        (known.timer, known.numa_node) = (timer, numa_node);
        known.software.merge(software);
        Ok(worker)
    }

    fn ask<T: DeserializeOwned>(&mut self, device: DeviceId, request: &Request) -> Result<T> {
        let mut worker = match self.worker.take().filter(|(open, _)| *open == device) {
            Some((_, worker)) => worker,
            None => self.open(device, !matches!(request, Request::Launch(_)))?,
        };
        let answer = worker.ask(request)?;
        self.worker = Some((device, worker));
        Ok(answer)
    }

    /// Asks about the job that was begun, unless that has been cut short.
    fn ask_of_job<T: DeserializeOwned>(&mut self, job: &Job, request: &Request) -> Option<T> {
        if self.failure.is_some() {
            return None;
        }
        self.ask(job.device, request).map_err(|error| self.failure = Some(error)).ok()
    }

    fn row(&mut self, job: &Job, request: &Request) -> Row {
        let Some(Ended { row, is_lost, software }) = self.ask_of_job(job, request) else {
            return unmeasured(job, self.failure.take().map(Into::into));
        };
        self.facts.entry(job.device).or_default().software.merge(software);
        // A profiler stays attached to its process, and would be there while the next job is timed.
        self.worker.take_if(|(_, worker)| is_lost && worker.kill() || job.is_profiled);
        row
    }

    /// Compiles for jobs of one device on all cores. Whatever goes wrong here will do so again in the job to blame.
    pub fn precompile(&mut self, jobs: &[Job]) {
        // An emulator's compiler is slow, and has no cores to spare. A profiled job has a process of its own.
        let is_gpu = |job: &Job| self.devices.iter().any(|device| device.id == job.device && device.kind.is_gpu());
        let is_worth_it = |job: &&Job| (is_gpu(job) || job.device.api.runs_c()) && !job.is_profiled;
        let jobs: Vec<_> = jobs.iter().filter(is_worth_it).take(MOST_PRECOMPILED).cloned().collect();
        let [Job { device, .. }, _, ..] = jobs[..] else { return };
        self.close();
        if let Some((config, watchdog)) = self.config(device).ok().zip(self.watchdog) {
            pool::fill_the_drivers_cache(&config, &jobs, watchdog);
        }
        self.ask::<()>(device, &Request::Precompile(jobs)).ok();
    }

    pub fn run(&mut self, job: &Job) -> Row {
        self.row(job, &Request::Run(job.clone()))
    }

    pub fn launch(&mut self, job: &Job) -> Row {
        self.row(job, &Request::Launch(job.clone()))
    }

    /// Samples two jobs of one device in turns. After a fault in either, the next round gets a new child.
    pub fn alternate(&mut self, jobs: [Job; 2]) -> Result<Round> {
        let round: Round = self.ask::<Result<_>>(jobs[0].device, &Request::Alternate(jobs))??;
        self.worker.take_if(|_| self.watchdog.is_some() && round.rows.iter().any(|row| row.status.is_fault()));
        Ok(round)
    }

    pub fn close(&mut self) {
        self.worker = None;
    }

    /// Sets a job up for a caller that decides when to sample it, and then calls [`Self::end`].
    pub fn begin(&mut self, job: &Job) {
        self.ask_of_job::<()>(job, &Request::Begin(job.clone()));
    }

    /// The time of so many executions. `None` if the job will have no figure.
    pub fn sample(&mut self, job: &Job, count: u64) -> Option<Duration> {
        self.ask_of_job(job, &Request::Sample(count))?
    }

    pub fn end(&mut self, job: &Job) -> Row {
        self.row(job, &Request::End(job.clone()))
    }
}

/// Runs jobs on several devices at once, each in a child of its own, and gives their rows in order.
///
/// Sampling starts when every job is set up and warm, and no job stops until all have met their stopping rules. So
/// each device is measured under the load of all the others. A job that fails does not hold the others up.
pub fn run_together(jobs: &[Job], devices: &[Device], watchdog: Duration) -> Vec<Row> {
    let (start, unfinished) = (Barrier::new(jobs.len()), AtomicUsize::new(jobs.len()));
    pool::side_by_side(jobs, |job| {
        let mut supervisor = Supervisor::new(&[], devices, Some(watchdog));
        supervisor.begin(job);
        start.wait();
        supervisor.ask_of_job::<()>(job, &Request::SampleEnough);
        unfinished.fetch_sub(1, SeqCst);
        while unfinished.load(SeqCst) > 0 && supervisor.sample(job, 1).is_some() {}
        supervisor.end(job)
    })
}
