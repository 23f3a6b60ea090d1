//! `run --tune`: finds a variant's best constants on a device, and remembers them.

mod memory;
mod search;

use crossflop_backends::{Device, Result};
use memory::{Key, Memory};

use crate::{
    catalog::{Benchmark, Knob},
    measure::Job,
    record::{Concern, Row, Status, Tuning, Warning},
};

pub struct Tuner<'a> {
    catalog: &'a [Benchmark],
    devices: &'a [Device],
    memory: Memory,
}

/// Empty for a manifest's job, whose settings are axes.
pub fn knobs(catalog: &[Benchmark], job: &Job) -> &'static [Knob] {
    job.find(catalog).filter(|_| job.own.is_none()).map_or(&[], |(_, variant)| variant.knobs)
}

/// The job, and all that a search would try in its place.
pub fn candidates(catalog: &[Benchmark], job: &Job) -> Vec<Job> {
    let others =
        search::combinations(knobs(catalog, job)).into_iter().map(|constants| Job { constants, ..job.clone() });
    [job.clone()].into_iter().chain(others).collect()
}

impl<'a> Tuner<'a> {
    /// Fails if there is nowhere to remember anything.
    pub fn new(catalog: &'a [Benchmark], devices: &'a [Device]) -> Result<Self> {
        Ok(Self { catalog, devices, memory: Memory::open()? })
    }

    /// The job's row, with the best constants. It is measured anew: the winning time of a search is
    /// the luckiest of several, and would flatter.
    pub fn run(&self, job: &Job, mut measure: impl FnMut(&Job) -> Row) -> Row {
        let (knobs, device) = (knobs(self.catalog, job), self.devices.iter().find(|device| device.id == job.device));
        let Some(device) = device.filter(|_| !knobs.is_empty()) else { return measure(job) };
        let key = Key::new(job, device, knobs);
        let recalled = self.memory.recall(&key).filter(|found| search::is_candidate(&found.constants, knobs));
        let remembered = recalled.is_some();
        let Some(found) = recalled.or_else(|| search::search(job, knobs, &mut measure)) else { return measure(job) };

        let mut row = measure(&Job { constants: found.constants.clone(), ..job.clone() });
        let mut concerns = found.faults.clone();
        if row.status != Status::Ok {
            self.memory.forget(&key);
        } else if !remembered && let Err(error) = self.memory.keep(&key, &found) {
            concerns.push(format!("the search could not be remembered: {error}"));
        }
        row.warnings.extend(concerns.into_iter().map(|text| Warning { kind: Concern::Tuning.name().into(), text }));
        let tuning = Tuning { changed: found.constants, candidates: found.candidates, gain: found.gain, remembered };
        Row { tuning: Some(tuning), ..row }
    }
}
