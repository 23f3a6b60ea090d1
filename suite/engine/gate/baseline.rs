//! `run --baseline`: the rows of saved records that a run answers for, and the run's verdicts against them.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use crossflop_backends::Device;

use super::{PAUSES, Remeasurements};
use crate::{
    benchmark::Benchmark,
    compare::{Comparison, Observation, Pool, Rules, compare},
    engine::{
        Job, Level, UsageError,
        executor::Executor,
        schedule::{DeviceFilter, Selection},
    },
    record::{self, Record},
};

pub struct Baseline {
    pub pool: Pool,
    /// The real paths of its records.
    pub files: Vec<PathBuf>,
}

impl Baseline {
    /// Reads a record, or a folder of records.
    pub fn read(path: &Path) -> Result<Self, UsageError> {
        let files = record::files(&[path])?;
        let pool = Pool::of_baselines(path, &files, &[])?;
        if pool.records == 0 {
            let lacked = if files.is_empty() { "record" } else { "record but those of runs that failed their gate" };
            let path = path.display();
            return Err(UsageError(format!("--baseline: {path} has no {lacked}. A first run goes without it")));
        }
        Ok(Self { pool, files: files.iter().filter_map(|file| file.canonicalize().ok()).collect() })
    }

    /// Drops the rows that the run does not ask for. A row that it asks for and cannot make stays, and so is missed.
    pub fn restrict_to(&mut self, filters: &[DeviceFilter], devices: &[Device], selection: &Selection) {
        let records = |is_it: &dyn Fn(&Observation) -> bool| -> HashSet<_> {
            self.pool.observations.iter().filter(|it| is_it(it)).map(|it| it.device.record).collect()
        };
        // A folder may also have the baselines of runners with other GPUs.
        let ours = records(&|it| it.device.is_gpu && devices.iter().any(|device| device.model == it.device.chip.model));
        let foreign = records(&|it| it.device.is_gpu && !ours.is_empty() && !ours.contains(&it.device.record));
        self.pool.observations.retain(|it| {
            !foreign.contains(&it.device.record)
                && filters.iter().any(|&filter| is_of_device(it, filter, devices))
                && is_selected(it, selection)
        });
    }

    fn compare(&self, record: &Record, rules: &Rules) -> Comparison {
        let mut new = Pool::default();
        new.add("this run", record);
        compare(&self.pool, &new, rules)
    }

    /// Measures the rows that seem slower again, for as long as they do, and gives the verdicts.
    pub(in crate::engine) fn judge(&self, executor: &mut Executor, jobs: &[Job], rules: &Rules) -> Comparison {
        let mut measurements = Remeasurements::default();
        for pause in PAUSES {
            let record = executor.results.record();
            let indices = measurements.suspects(&self.compare(&record, rules), &record);
            if indices.is_empty() {
                break;
            }
            executor.listener.say(Level::Note, format_args!("measuring again what seems slower: {}", indices.len()));
            std::thread::sleep(pause);
            let again: Vec<_> = indices.iter().map(|&index| jobs[index].repeated()).collect();
            let mut indices = indices.into_iter();
            executor.measure(&again, |executor, job, row| {
                let Some(index) = indices.next() else { return };
                executor.replace(index, job, measurements.add(index, row));
            });
        }
        self.compare(&executor.results.record(), rules)
    }
}

fn is_of_device(row: &Observation, filter: DeviceFilter, devices: &[Device]) -> bool {
    let identity = &row.label.identity;
    let of_api = || devices.iter().filter(|device| device.id.api.name() == identity.api);
    match filter {
        DeviceFilter::All => true,
        DeviceFilter::Real => !row.device.is_emulated,
        DeviceFilter::Api(api) => api.name() == identity.api,
        DeviceFilter::One(id) => {
            let has_peer = identity.peer.is_none() || of_api().count() > 1;
            has_peer && of_api().any(|device| device.id == id && device.model == identity.model)
        }
    }
}

fn is_selected(row: &Observation, selection: &Selection) -> bool {
    let identity = &row.label.identity;
    let is_its = |it: &&Benchmark| it.name == identity.benchmark && it.definition.is_some() == identity.is_manifest;
    let benchmark = selection.benchmarks.iter().find(is_its);
    let runs_so = |benchmark: &Benchmark| {
        selection.modes(benchmark).iter().any(|mode| mode.name() == identity.mode)
            && identity.checks.is_none_or(|checks| selection.checks(benchmark).iter().any(|&it| checks == it.into()))
    };
    benchmark.map_or(selection.is_whole_catalog && !identity.is_manifest, runs_so)
        && selection.includes(benchmark, &row.label.tier, &identity.variant)
        && selection.axis_values.allow(&row.params)
}
