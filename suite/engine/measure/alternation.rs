//! Samples two jobs in turns on one device, so that whatever disturbs the machine falls on both.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::Runner;
use crate::{engine::Job, record::Row};

/// A round lasts at least this long, and has at least this many pairs of samples.
const LEAST_TIME: Duration = Duration::from_millis(200);
const LEAST_PAIRS: usize = 4;
const MOST_PAIRS: usize = 200;

/// The samples that were taken while both jobs were set up once.
#[derive(Debug, Serialize, Deserialize)]
pub struct Round {
    pub rows: [Row; 2],
    /// The seconds of two samples that were taken one after the other.
    pub pairs: Vec<[f64; 2]>,
}

/// Takes one round. Each job has a runner of its own, since an open device holds one timed plan.
pub fn alternate(runners: [&mut Runner; 2], jobs: &[Job; 2]) -> Round {
    let [first, second] = runners;
    let mut measurements = [first.begin(&jobs[0]), second.begin(&jobs[1])];
    let (begun, mut pairs) = (Instant::now(), Vec::new());
    while pairs.len() < LEAST_PAIRS || pairs.len() % 2 == 1 || begun.elapsed() < LEAST_TIME && pairs.len() < MOST_PAIRS
    {
        let mut seconds = [None; 2];
        // Each goes first in every other pair, so that a steady drift favours neither.
        for side in [pairs.len() % 2, 1 - pairs.len() % 2] {
            seconds[side] = measurements[side].sample().map(|time| time.as_secs_f64().max(f64::MIN_POSITIVE));
        }
        let [Some(one), Some(other)] = seconds else { break };
        pairs.push([one, other]);
    }
    let [one, other] = measurements;
    Round { rows: [first.end(one), second.end(other)], pairs }
}
