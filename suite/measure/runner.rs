//! Maps a job to a row. Whatever goes wrong ends up in the row, and the next job still runs.

use std::time::Instant;

use crossflop_backends::{Device, Error, catch_panic};

use super::{Job, Trial, clock, sampling, session::Session};
use crate::{
    catalog::{Benchmark, Scale, Stop, Variant, Work},
    record::{Row, Status, Throughput, Time, Unit},
};

pub struct Runner<'a> {
    catalog: &'a [Benchmark],
    /// All that were found, since a default depends on every view of a chip.
    devices: &'a [Device],
    /// The device of the last job. One is open at a time.
    idle: Option<Session>,
}

fn time(trial: &Trial) -> Option<Time> {
    let clock = clock::choose(&trial.samples);
    let kept = trial.samples.iter().filter_map(|timing| clock::read(clock, timing));
    let samples: Vec<_> = kept.map(|time| time.as_secs_f64()).collect();
    let (median, spread) = sampling::median_and_spread(&samples)?;
    let dropped = Some(trial.samples.len() - samples.len()).filter(|&dropped| dropped > 0);
    Some(Time { median, spread: Some(spread), clock: Some(clock), dropped, samples })
}

fn throughput(work: Work, seconds: f64) -> Throughput {
    let (amount, unit) = match work {
        Work::Bytes(bytes) => (bytes, Unit::Bytes),
        Work::Flops(flops) => (flops, Unit::Flops),
    };
    Throughput { value: amount / seconds, unit }
}

impl<'a> Runner<'a> {
    pub fn new(catalog: &'a [Benchmark], devices: &'a [Device]) -> Self {
        Self { catalog, devices, idle: None }
    }

    fn find(&self, job: &Job) -> Option<(&'a Benchmark, &'a Variant)> {
        let benchmark = self.catalog.iter().find(|benchmark| benchmark.name == job.benchmark)?;
        Some((benchmark, benchmark.variants.iter().find(|variant| variant.name == job.variant)?))
    }

    /// What one execution of the job does, if its case can be posed. Touches no device.
    pub fn work(&self, job: &Job) -> Option<Work> {
        Some(self.find(job)?.0.problem(&job.params).ok()?.1.work())
    }

    fn session(&mut self, job: &Job) -> Result<Session, Error> {
        if let Some(session) = self.idle.take().filter(|session| session.device.id == job.device) {
            return Ok(session);
        }
        let device = self.devices.iter().find(|device| device.id == job.device);
        let device = device.ok_or_else(|| Error::Failed(format!("there is no {}", job.device)))?;
        Session::open(device, Scale::of(device, self.devices))
    }

    /// Sets the job up, checks its answer and warms it up.
    pub fn begin(&mut self, job: &Job) -> Trial {
        let mut trial = Trial::new(job);
        trial.attempt(|trial| {
            let (benchmark, variant) =
                self.find(job).ok_or_else(|| Error::Failed(format!("the catalog has no {job}")))?;
            trial.set_up(benchmark, variant, || self.session(job))
        });
        trial
    }

    /// Takes the last sample, checks it, and frees the case's memory.
    pub fn end(&mut self, mut trial: Trial) -> Row {
        trial.conclude();
        let time = trial
            .attempt(|trial| time(trial).ok_or_else(|| Error::Failed("it is too short for any clock".into()).into()));
        let work = trial.rig.as_ref().map(|rig| rig.problem.work());
        if let Some(rig) = trial.rig {
            let lost = matches!(trial.stop, Some(Stop::Device(Error::Lost(_))));
            self.idle = catch_panic(|| Some(rig.dismantle()).filter(|_| !lost)).ok().flatten();
        }

        let (job, variant) = (&trial.job, self.find(&trial.job).map(|(_, variant)| variant));
        Row {
            benchmark: job.benchmark.clone(),
            params: job.params.clone(),
            defaults: job.defaults.clone(),
            device: job.device.to_string(),
            tier: variant.map_or("unknown", |variant| variant.tier.name()).into(),
            variant: job.variant.clone(),
            mode: job.mode.name().into(),
            checks: job.checks,
            constants: trial.constants,
            revision: variant.and_then(Variant::revision),
            status: match trial.stop {
                None => Status::Ok,
                Some(Stop::Wrong(_)) => Status::Wrong,
                Some(Stop::Device(Error::Unsupported(_))) => Status::Skipped,
                Some(Stop::Device(_)) => Status::Failed,
            },
            reason: trial.stop.map(|stop| stop.to_string()),
            throughput: work.zip(time.as_ref()).map(|(work, time)| throughput(work, time.median)),
            time,
        }
    }

    pub fn run(&mut self, job: &Job) -> Row {
        let mut trial = self.begin(job);
        let begun = Instant::now();
        while !job.effort.is_nearly_done(trial.samples.len(), begun.elapsed()) && trial.sample().is_some() {}
        self.end(trial)
    }
}
