//! Measures a job with its best constants, which are recalled or else searched for.

use crossflop_backends::{Device, Result};

use super::{
    cache::{Key, TuningCache},
    search,
};
use crate::{
    benchmark::{Benchmark, Tunable},
    engine::{Job, Level, Listener, sources},
    record::{Concern, Row, Status, Tuning, Warning},
};

pub struct Tuner {
    benchmarks: Vec<Benchmark>,
    devices: Vec<Device>,
    cache: TuningCache,
}

fn tunables(benchmarks: &[Benchmark], job: &Job) -> &'static [Tunable] {
    sources::of_job(benchmarks, job).and_then(|it| Ok(it.variant(&job.variant)?.tunables)).unwrap_or_default()
}

/// The job, and all that a search would try in its place.
pub fn candidates(benchmarks: &[Benchmark], job: &Job) -> Vec<Job> {
    let others = search::combinations(tunables(benchmarks, job)).into_iter();
    [job.clone()].into_iter().chain(others.map(|constants| Job { constants, ..job.clone() })).collect()
}

impl Tuner {
    /// Fails if there is nowhere to remember anything.
    pub fn new(benchmarks: &[Benchmark], devices: &[Device], jobs: &[Job], listener: &dyn Listener) -> Result<Self> {
        if jobs.iter().all(|job| tunables(benchmarks, job).is_empty()) {
            let note = "none of these variants has constants to tune. A manifest's are swept as axes, with -a.";
            listener.say(Level::Note, note);
        }
        Ok(Self { benchmarks: benchmarks.into(), devices: devices.into(), cache: TuningCache::open()? })
    }

    /// The job's row, with the best constants. It is measured anew, since the winning time of a search is the
    /// luckiest of several and would flatter.
    pub fn run(&self, job: &Job, mut measure: impl FnMut(&Job) -> Row) -> Row {
        let (tunables, device) = (tunables(&self.benchmarks, job), self.devices.iter().find(|it| it.id == job.device));
        let Some(device) = device.filter(|_| !tunables.is_empty()) else { return measure(job) };
        let key = Key::new(job, device, tunables);
        let recalled = self.cache.recall(&key).filter(|found| search::is_candidate(&found.constants, tunables));
        let remembered = recalled.is_some();
        let Some(found) = recalled.or_else(|| search::search(job, tunables, &mut measure)) else { return measure(job) };

        let mut row = measure(&Job { constants: found.constants.clone(), ..job.clone() });
        let mut concerns = found.faults.clone();
        if row.status != Status::Ok {
            self.cache.forget(&key);
        } else if !remembered && let Err(error) = self.cache.keep(&key, &found) {
            concerns.push(format!("the search could not be remembered: {error}"));
        }
        row.warnings.extend(concerns.into_iter().map(|text| Warning { kind: Concern::Tuning.name().into(), text }));
        let tuning = Tuning { changed: found.constants, candidates: found.candidates, gain: found.gain, remembered };
        Row { tuning: Some(tuning), ..row }
    }
}
