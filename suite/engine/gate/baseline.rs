//! `run --baseline`: the rows of saved records that a run answers for, and the run's verdicts against them.

use std::{
    collections::{BTreeMap, HashSet},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Result, ensure};
use crossflop_backends::Device;

use crate::{
    benchmark::Benchmark,
    compare::{Comparison, Observation, Pool, Rules, Verdict, compare},
    engine::{
        Job, Level,
        executor::Executor,
        schedule::{DeviceFilter, Selection},
    },
    files::UsageError,
    record::{self, Destination, Record, Row},
    statistics::sorted_by_score,
};

/// The pause before each further measurement of the slower rows, in which a neighbour's burst of work may end.
pub const PAUSES: [Duration; 4] =
    [Duration::ZERO, Duration::from_millis(250), Duration::from_millis(500), Duration::from_secs(1)];

pub struct Baseline {
    pub pool: Pool,
    /// The real paths of its records.
    files: Vec<PathBuf>,
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let files = record::files(&[path])?;
        let pool = Pool::of_baselines(path, &files, &[])?;
        let lacked = if files.is_empty() { "record" } else { "record but those of runs that failed their gate" };
        ensure!(pool.records > 0, "--baseline: {} has no {lacked}. A first run goes without it", path.display());
        Ok(Self { pool, files: files.iter().filter_map(|file| file.canonicalize().ok()).collect() })
    }

    /// Drops the rows that the run does not ask for. A row that it asks for and cannot make stays, and so is missed.
    pub fn restrict_to(&mut self, devices: &[Device], selection: &Selection) {
        let records = |is_it: &dyn Fn(&Observation) -> bool| -> HashSet<_> {
            self.pool.observations.iter().filter(|it| is_it(it)).map(|it| it.device.record).collect()
        };
        // A folder may also have the baselines of runners with other GPUs.
        let ours = records(&|it| it.device.is_gpu && devices.iter().any(|device| device.model == it.device.chip.model));
        let foreign = records(&|it| it.device.is_gpu && !ours.is_empty() && !ours.contains(&it.device.record));
        self.pool.observations.retain(|it| {
            !foreign.contains(&it.device.record)
                && selection.filters.iter().any(|&filter| is_of_device(it, filter, devices))
                && is_selected(it, selection)
        });
    }

    pub fn judge(&self, executor: &mut Executor, jobs: &[Job], rules: &Rules) -> Comparison {
        let mut measurements = Remeasurements::default();
        let mut pauses = PAUSES.into_iter();
        loop {
            let record = executor.record();
            let verdicts = compare(&self.pool, &Pool::of_run(&record), rules);
            let indices = measurements.suspects(&verdicts, &record);
            let Some(pause) = pauses.next().filter(|_| !indices.is_empty() && !executor.is_interrupted()) else {
                return verdicts;
            };
            executor.listener.say(Level::Note, format_args!("measuring again what seems slower: {}", indices.len()));
            std::thread::sleep(pause);
            let again: Vec<_> = indices.iter().map(|&index| jobs[index].repeated()).collect();
            let mut indices = indices.into_iter();
            executor.measure(&again, |executor, job, row| {
                let Some(index) = indices.next() else { return };
                executor.set(job, &[(index, measurements.add(index, row))]);
            });
        }
    }

    /// Saves the record of a run that has no fault. A run that is only slower never replaces its own baseline.
    pub fn save(&self, to: &mut Destination, record: &Record, verdicts: &Comparison) -> Result<PathBuf, UsageError> {
        let Some(file) = self.files.iter().find(|file| to.file() == Some(file)) else { return to.save(record, true) };
        match with_the_rest_of(file, record, verdicts).filter(|_| verdicts.passed) {
            Some(merged) => to.save(&merged, true),
            None => to.save(record, false),
        }
    }
}

/// The record with those rows of the baseline in `file` that the run was not asked for. A row that it missed is gone.
fn with_the_rest_of(file: &Path, record: &Record, verdicts: &Comparison) -> Option<Record> {
    let rows = verdicts.chips.iter().flat_map(|chip| chip.rows.iter().map(move |row| (chip, row)));
    let missed: HashSet<_> =
        rows.filter(|it| it.1.place.is_none()).map(|(chip, row)| (&chip.model, &*row.name)).collect();
    let is_kept = |older: &Record, row: &Row| {
        older.device(&row.device).is_some_and(|it| !missed.contains(&(&it.model, &*row.name(&it.api().to_lowercase()))))
    };
    record.with_rest_of(&record::read(file).ok()?, is_kept)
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
    let benchmark = selection.benchmarks.iter().find(|it| it.id() == identity.benchmark);
    let runs_so = |benchmark: &Benchmark| {
        selection.modes(benchmark).iter().any(|mode| mode.name() == identity.mode)
            && identity.checks.is_none_or(|checks| selection.checks(benchmark).iter().any(|&it| checks == it.into()))
    };
    benchmark.map_or(selection.is_whole_catalog() && !identity.benchmark.has_file, runs_so)
        && selection.includes(benchmark, &row.label.tier, &identity.variant)
        && selection.axis_values.allow(&row.params)
}

/// Each measurement of the rows that were measured again, by their places in the record.
#[derive(Default)]
pub struct Remeasurements(BTreeMap<usize, Vec<Row>>);

impl Remeasurements {
    /// The rows that fail for being slower, and those that need a third measurement to have a middle one.
    pub fn suspects(&mut self, comparison: &Comparison, record: &Record) -> Vec<usize> {
        let slower = comparison.rows().filter(|row| row.fails && row.verdict == Verdict::Slower);
        let slower: HashSet<_> = slower.filter_map(|row| row.place).collect();
        for &place in &slower {
            self.0.entry(place).or_insert_with(|| vec![record.results[place].clone()]);
        }
        let is_open = |rows: &[Row]| rows.len() == 2 && rows.iter().all(|row| row.time.is_some());
        self.0.iter().filter(|(place, rows)| slower.contains(place) || is_open(rows)).map(|(place, _)| *place).collect()
    }

    /// Adds a suspect's measurement. The record gets a fault, or else the middle one, since the fastest would flatter.
    pub fn add(&mut self, place: usize, row: Row) -> Row {
        let rows = self.0.entry(place).or_default();
        rows.push(row.clone());
        let Some(medians) = rows.iter().map(|it| Some(it.time.as_ref()?.median)).collect::<Option<Vec<_>>>() else {
            return row;
        };
        let order = sorted_by_score(0..rows.len(), |&at| medians[at]);
        let mut middle = Row { agreeing: rows[0].agreeing, ..rows[order[order.len() / 2]].clone() };
        middle.time.iter_mut().for_each(|time| time.measurements.clone_from(&medians));
        middle
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{DeviceEntry, Status, Time};

    fn record(median: f64) -> Record {
        let time = Some(Time { median, ..Time::default() });
        let results = vec![Row { device: "cuda:0".into(), status: Status::Ok, time, ..Row::default() }];
        let devices = vec![DeviceEntry { id: "cuda:0".into(), ..DeviceEntry::default() }];
        Record { complete: true, devices, results, ..Record::default() }
    }

    /// Against a baseline of 1 s: how many of these times are taken, the one that is kept, and its verdict.
    fn outcome(times: [f64; 5]) -> (usize, f64, Verdict) {
        let judge = |new: &Record| compare(&Pool::of_run(&record(1.0)), &Pool::of_run(new), &Rules::default());
        let (mut look, mut new, mut taken) = (Remeasurements::default(), record(times[0]), 1);
        while taken <= PAUSES.len() && look.suspects(&judge(&new), &new) == [0] {
            new.results[0] = look.add(0, record(times[taken]).results.remove(0));
            taken += 1;
        }
        (taken, new.results[0].time.as_ref().unwrap().median, judge(&new).chips[0].rows[0].verdict)
    }

    #[test]
    fn a_row_fails_only_if_it_is_slower_every_time_and_the_middle_time_is_kept() {
        assert_eq!(outcome([1.01, 2.0, 2.0, 2.0, 2.0]), (1, 1.01, Verdict::Same));
        assert_eq!(outcome([2.0, 0.9, 1.01, 2.0, 2.0]), (3, 1.01, Verdict::Same));
        assert_eq!(outcome([2.0, 2.1, 2.2, 2.3, 1.0]), (5, 2.1, Verdict::Noisy));
        assert_eq!(outcome([1.5, 1.4, 1.3, 1.2, 1.1]), (5, 1.3, Verdict::Slower));
    }
}
