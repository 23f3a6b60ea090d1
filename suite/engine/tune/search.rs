//! Tries every combination of a variant's constants, each with its answer checked.

use serde::{Deserialize, Serialize};

use crate::{
    benchmark::Tunable,
    engine::{Constants, Criteria, Effort, Job},
    record::{Row, Status, Time, Value},
};

/// A candidate has to be this much faster than the shipped constants to replace them.
const LEAST_GAIN: f64 = 1.005;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Found {
    /// The winner's constants that differ from the shipped ones.
    pub constants: Constants,
    /// How many candidates gave the right answer, counting the shipped constants as one.
    pub candidates: usize,
    /// The shipped constants' time over the winner's. `None` if they gave no time.
    pub gain: Option<f64>,
    /// A line for each candidate that was wrong or failed.
    pub faults: Vec<String>,
}

pub(super) fn combinations(tunables: &[Tunable]) -> Vec<Constants> {
    tunables.iter().fold(vec![Constants::new()], |all, &(name, values)| {
        let with = |known: &Constants, value| known.clone().into_iter().chain([(name.into(), value)]).collect();
        all.iter().flat_map(|known| values.iter().map(move |&value| with(known, value))).collect()
    })
}

pub(super) fn is_candidate(constants: &Constants, tunables: &[Tunable]) -> bool {
    constants
        .iter()
        .all(|(name, value)| tunables.iter().any(|(tunable, values)| tunable == name && values.contains(value)))
}

fn time(row: &Row) -> Option<&Time> {
    row.time.as_ref().filter(|_| row.status == Status::Ok)
}

/// Whether the difference is more than the samples' own uncertainty.
fn beats(new: &Time, old: &Time) -> bool {
    let are_apart = new.interval.zip(old.interval).is_none_or(|(new, old)| new.high < old.low);
    are_apart && old.median >= LEAST_GAIN * new.median
}

/// Gives `None` if nothing gave a time, or if the shipped constants are at fault, which tuning must not hide.
pub(super) fn search(job: &Job, tunables: &[Tunable], measure: &mut impl FnMut(&Job) -> Row) -> Option<Found> {
    let criteria = Criteria { least_samples: 9, ..Effort::Quick.into() };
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
        let values: Vec<_> = constants.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let (status, reason) = (row.status.label(), row.reason.as_deref()?);
        row.status.is_fault().then(|| format!("the candidate {} was left out as {status}: {reason}", values.join(" ")))
    };
    let timed: Vec<_> = tried.iter().filter_map(|(row, constants)| Some((time(row)?, constants))).collect();
    let fastest = timed.iter().copied().min_by(|a, b| a.0.median.total_cmp(&b.0.median));
    let mut found = Found {
        constants: Constants::new(),
        candidates: timed.len() + usize::from(time(&shipped).is_some()),
        gain: time(&shipped).map(|_| 1.0),
        faults: tried.iter().filter_map(fault).collect(),
    };
    match (time(&shipped), fastest) {
        (None, _) => found.constants = fastest?.1.clone(),
        // One slow spell or one lucky candidate would pass for a gain, so both are timed again.
        (Some(old), Some((new, constants))) if beats(new, old) => {
            let [old, new] = [measure(&brief), measure(&Job { constants: constants.clone(), ..brief })];
            if let Some((old, new)) = time(&old).zip(time(&new)).filter(|(old, new)| beats(new, old)) {
                (found.constants, found.gain) = (constants.clone(), Some(old.median / new.median));
            }
        }
        _ => {}
    }
    Some(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// The candidate always takes 1 s, and the shipped constants take these times in turn.
    fn searched(shipped: [f64; 2]) -> Found {
        let job = json!({ "benchmark": "b", "params": {}, "defaults": [], "device": "cpu:0", "variant": "v", "tier": "tuned",
            "mode": "cold", "effort": "quick", "criteria": Criteria::from(Effort::Quick), "is_profiled": false, "is_metered": false,
            "settings": [], "seed": 0, "peers": [], "usual_checks": "off", "constants": {} });
        let mut shipped = shipped.into_iter();
        let mut measure = |job: &Job| {
            let median = if job.constants.is_empty() { shipped.next().unwrap() } else { 1.0 };
            let row = json!({ "benchmark": "b", "params": {}, "device": "cpu:0", "tier": "tuned", "variant": "v", "mode": "cold",
                "status": "ok", "constants": { "WG": 64 }, "time": { "median": median } });
            serde_json::from_value(row).unwrap()
        };
        search(&serde_json::from_value(job).unwrap(), &[("WG", &[64, 128])], &mut measure).unwrap()
    }

    #[test]
    fn a_gain_counts_only_if_it_shows_again() {
        let (passing, lasting) = (searched([1.25, 1.0]), searched([1.25, 1.125]));
        assert_eq!((passing.constants.get("WG"), passing.gain), (None, Some(1.0)));
        assert_eq!((lasting.constants.get("WG"), lasting.gain), (Some(&128), Some(1.125)));
    }
}
