//! Which rows `run --baseline` measures again, and which of their measurements the record keeps.

use std::{
    collections::{BTreeMap, HashSet},
    time::Duration,
};

use crate::{
    compare::{Comparison, Verdict},
    record::{Record, Row},
};

/// The pause before each further measurement of the rows that seem slower, in which a neighbour's burst of work may
/// end.
pub const PAUSES: [Duration; 4] =
    [Duration::ZERO, Duration::from_millis(250), Duration::from_millis(500), Duration::from_secs(1)];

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

    /// Adds a measurement, and gives the row for the record: a fault, or else the middle one, since the fastest would
    /// flatter.
    pub fn add(&mut self, place: usize, row: Row) -> Row {
        let rows = self.0.entry(place).or_default();
        let agreeing = rows.first().and_then(|first| first.agreeing);
        rows.push(row.clone());
        let Some(medians) = rows.iter().map(|it| Some(it.time.as_ref()?.median)).collect::<Option<Vec<_>>>() else {
            return row;
        };
        let mut order: Vec<_> = (0..rows.len()).collect();
        order.sort_by(|&a, &b| medians[a].total_cmp(&medians[b]));
        let mut middle = Row { agreeing, ..rows[order[order.len() / 2]].clone() };
        middle.time.iter_mut().for_each(|time| time.measurements.clone_from(&medians));
        middle
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::compare::{Pool, Rules, compare};

    fn record(seconds: f64) -> Record {
        let row = json!({ "benchmark": "b", "params": {}, "device": "cuda:0", "tier": "tuned", "variant": "v",
            "mode": "cold", "status": "ok", "time": { "median": seconds } });
        let record = json!({ "format": 1, "tool": { "version": "0" }, "host": { "name": "h" }, "started": "",
            "complete": true, "devices": [{ "id": "cuda:0", "name": "c", "model": "c", "chip": "c" }], "results": [row] });
        serde_json::from_value(record).unwrap()
    }

    /// Against a baseline of 1 s: how many of these times are taken, the one that is kept, and its verdict.
    fn outcome(times: [f64; 5]) -> (usize, f64, Verdict) {
        let pool = |record: &Record| {
            let mut pool = Pool::default();
            pool.add("", record);
            pool
        };
        let rules = Rules { threshold: 0.05, is_strict: false, allowed: Vec::new(), expected: Vec::new() };
        let judge = |new: &Record| compare(&pool(&record(1.0)), &pool(new), &rules);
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
