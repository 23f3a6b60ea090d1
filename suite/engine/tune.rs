//! `run --tune`: searches for a variant's best constants on a device, and remembers them.

use std::{fs, path::PathBuf};

use anyhow::{Result, anyhow};
use crossflop_backends::{Device, cache_folder};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use tempfile::NamedTempFile;

use super::{Constants, Criteria, Job, Level, Listener, process::Supervisor, sources};
use crate::{
    benchmark::{Benchmark, Tunable},
    record::{Concern, Row, Status, Time, Tuning, Value, Warning, revision},
};

/// A candidate has to be this much faster than the shipped constants to replace them.
const LEAST_GAIN: f64 = 1.005;

#[derive(Serialize, Deserialize)]
struct Found {
    tuning: Tuning,
    /// A line for each candidate that was wrong or failed.
    faults: Vec<String>,
}

fn combinations(tunables: &[Tunable]) -> impl Iterator<Item = Constants> {
    let choices = tunables.iter().map(|&(name, values)| values.iter().map(move |&value| (name.to_owned(), value)));
    choices.multi_cartesian_product().map(Constants::from_iter)
}

fn tunables(benchmarks: &[Benchmark], job: &Job) -> &'static [Tunable] {
    sources::of_job(benchmarks, job).and_then(|it| Ok(it.variant(&job.variant)?.tunables)).unwrap_or_default()
}

/// The job, and all that a search would try in its place.
pub fn candidates(benchmarks: &[Benchmark], job: &Job) -> Vec<Job> {
    let others = combinations(tunables(benchmarks, job)).map(|constants| Job { constants, ..job.clone() });
    [job.clone()].into_iter().chain(others).collect()
}

fn time(row: &Row) -> Option<&Time> {
    row.time.as_ref().filter(|_| row.status == Status::Ok)
}

/// Whether the difference is more than the samples' own uncertainty.
fn beats(new: &Time, old: &Time) -> bool {
    let are_apart = new.interval.zip(old.interval).is_none_or(|(new, old)| new.high < old.low);
    are_apart && old.median >= LEAST_GAIN * new.median
}

/// Tries every combination of the constants, each with its answer checked. Gives `None` if nothing gave a time, or if
/// the shipped constants are at fault, which tuning must not hide.
fn search(job: &Job, tunables: &[Tunable], measure: &mut impl FnMut(&Job) -> Row) -> Option<Found> {
    let criteria = Criteria { least_samples: 9, ..Criteria::QUICK };
    let brief = Job { criteria, ..job.brief() };
    let shipped = Some(measure(&brief)).filter(|row| !row.status.is_fault())?;
    let mut tried = Vec::new();
    for mut constants in combinations(tunables) {
        constants.retain(|name, value| shipped.constants.get(name) != Some(&Value::Integer(*value)));
        if !constants.is_empty() {
            tried.push((measure(&Job { constants: constants.clone(), ..brief.clone() }), constants));
        }
    }
    let fault = |(row, constants): &(Row, Constants)| {
        let values = constants.iter().map(|(name, value)| format!("{name}={value}")).join(" ");
        let (status, reason) = (row.status.label(), row.reason.as_deref()?);
        row.status.is_fault().then(|| format!("the candidate {values} was left out as {status}: {reason}"))
    };
    let timed: Vec<_> = tried.iter().filter_map(|(row, constants)| Some((time(row)?, constants))).collect();
    let fastest = timed.iter().copied().min_by(|a, b| a.0.median.total_cmp(&b.0.median));
    let candidates = timed.len() + usize::from(time(&shipped).is_some());
    let mut changed = Constants::new();
    let mut gain = time(&shipped).map(|_| 1.0);
    match (time(&shipped), fastest) {
        (None, _) => changed = fastest?.1.clone(),
        // One slow spell or one lucky candidate would pass for a gain, so both are timed again.
        (Some(old), Some((new, constants))) if beats(new, old) => {
            let [old, new] = [measure(&brief), measure(&Job { constants: constants.clone(), ..brief })];
            if let Some((old, new)) = time(&old).zip(time(&new)).filter(|(old, new)| beats(new, old)) {
                (changed, gain) = (constants.clone(), Some(old.median / new.median));
            }
        }
        _ => {}
    }
    let faults = tried.iter().filter_map(fault).collect();
    Some(Found { tuning: Tuning { changed, candidates, gain, remembered: false }, faults })
}

/// All that a search's outcome depends on. Cards of one model share a key.
fn key(job: &Job, device: &Device, tunables: &[Tunable]) -> Json {
    let Job { benchmark, params, variant, revision, mode, checks, .. } = job;
    let Device { model, driver, compiler, id, .. } = device;
    json!({
        "model": model, "api": id.api, "driver": driver, "compiler": compiler,
        "benchmark": benchmark, "params": params, "variant": variant, "revision": revision,
        "mode": mode, "checks": checks, "candidates": tunables,
    })
}

/// Has the folder that keeps what searches have found, with a file for each so that several runs can share them.
pub struct Tuner(PathBuf);

impl Tuner {
    /// Fails if there is nowhere to remember anything.
    pub fn new(benchmarks: &[Benchmark], jobs: &[Job], listener: &dyn Listener) -> Result<Self> {
        if jobs.iter().all(|job| tunables(benchmarks, job).is_empty()) {
            let note = "none of these variants has constants to tune. A manifest's are swept as axes, with -a.";
            listener.say(Level::Note, note);
        }
        let folder = cache_folder()?.join("tuned");
        let probe = fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder));
        probe.map_err(|error| anyhow!("cannot write in {}: {error}. Set CROSSFLOP_CACHE", folder.display()))?;
        Ok(Self(folder))
    }

    fn file(&self, key: &Json) -> PathBuf {
        self.0.join(revision([key.to_string().as_str()].into_iter()).unwrap_or_default() + ".json")
    }

    /// An entry that is damaged, or whose constants no search would try, counts as missing.
    fn recall(&self, key: &Json, tunables: &[Tunable]) -> Option<Found> {
        let entry: Json = serde_json::from_slice(&fs::read(self.file(key)).ok()?).ok()?;
        let found = Found::deserialize(&entry["found"]).ok().filter(|_| entry["key"] == *key)?;
        let is_tried = |(name, value)| tunables.iter().any(|(it, values)| it == name && values.contains(value));
        found.tuning.changed.iter().all(is_tried).then_some(found)
    }

    fn keep(&self, key: &Json, found: &Found) -> Result<()> {
        let mut file = NamedTempFile::new_in(&self.0)?;
        serde_json::to_writer_pretty(&mut file, &json!({ "key": key, "found": found }))?;
        Ok(file.persist(self.file(key)).map(drop)?)
    }

    /// The job's row, with the best constants. It is measured anew, since the winning time of a search is the
    /// luckiest of several and would flatter.
    pub fn run(&self, job: &Job, supervisor: &mut Supervisor) -> Row {
        let tunables = tunables(&supervisor.benchmarks, job);
        let device = supervisor.devices.iter().find(|it| it.id == job.device).filter(|_| !tunables.is_empty());
        let Some(key) = device.map(|device| key(job, device, tunables)) else { return supervisor.run(job) };
        let recalled = self.recall(&key, tunables);
        let mut measure = |job: &Job| supervisor.run(job);
        let remembered = recalled.is_some();
        let Some(found) = recalled.or_else(|| search(job, tunables, &mut measure)) else { return measure(job) };

        let mut row = measure(&Job { constants: found.tuning.changed.clone(), ..job.clone() });
        let mut concerns = found.faults.clone();
        if row.status != Status::Ok {
            fs::remove_file(self.file(&key)).ok();
        } else if !remembered && let Err(error) = self.keep(&key, &found) {
            concerns.push(format!("the search could not be remembered: {error}"));
        }
        row.warnings.extend(concerns.into_iter().map(|text| Warning { kind: Concern::Tuning.as_ref().into(), text }));
        Row { tuning: Some(Tuning { remembered, ..found.tuning }), ..row }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The candidate always takes 1 s, and the shipped constants take these times in turn.
    fn searched(shipped: [f64; 2]) -> Tuning {
        let job = json!({ "benchmark": "b", "params": {}, "defaults": [], "device": "cpu:0", "variant": "v", "tier": "tuned",
            "mode": "cold", "has_short_warm_up": true, "criteria": Criteria::QUICK, "is_profiled": false, "is_metered": false,
            "settings": [], "seed": 0, "peers": [], "usual_checks": "off", "constants": {} });
        let mut shipped = shipped.into_iter();
        let mut measure = |job: &Job| {
            let median = if job.constants.is_empty() { shipped.next().unwrap() } else { 1.0 };
            let time = Some(Time { median, ..Time::default() });
            Row { status: Status::Ok, constants: [("WG".into(), Value::Integer(64))].into(), time, ..Row::default() }
        };
        search(&serde_json::from_value(job).unwrap(), &[("WG", &[64, 128])], &mut measure).unwrap().tuning
    }

    #[test]
    fn a_gain_counts_only_if_it_shows_again() {
        let (passing, lasting) = (searched([1.25, 1.0]), searched([1.25, 1.125]));
        assert_eq!((passing.changed.get("WG"), passing.gain), (None, Some(1.0)));
        assert_eq!((lasting.changed.get("WG"), lasting.gain), (Some(&128), Some(1.125)));
    }
}
