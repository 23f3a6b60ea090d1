//! Finds the fastest of the kernels that a library offers for a routine, by timing them. No device is called here.

use std::{thread, time::Duration};

use crate::Result;

/// No round starts once the candidates have run for this long in all.
const PATIENCE: Duration = Duration::from_millis(200);

/// After each round, a candidate stays in if its median is within this ratio of the best.
const MARGINS: [f64; 7] = [1.3, 1.15, 1.08, 1.05, 1.03, 1.02, 1.0];

/// The index of the fastest of `count` candidates, or of the first among equals. `time` executes one of them once.
///
/// The candidates take turns, so that a clock which drifts favours none, and those that are clearly slower drop out.
/// The GPU rests for as long as it works. At its power limit it would rank them otherwise, and the row would start there.
pub(super) fn fastest(count: usize, mut time: impl FnMut(usize) -> Result<Duration>) -> Result<usize> {
    let median = |times: &[Duration]| times[(times.len() - 1) / 2];
    let mut field: Vec<_> = (0..count).map(|index| (index, Vec::new())).collect();
    let (mut spent, mut leader) = (Duration::ZERO, 0);
    for margin in MARGINS {
        for (index, times) in &mut field {
            let taken = time(*index)?;
            thread::sleep(taken);
            spent += taken;
            times.push(taken);
            times.sort();
        }
        let best;
        (best, leader) = field.iter().map(|(index, times)| (median(times), *index)).min().unwrap_or_default();
        field.retain(|(_, times)| median(times) <= best.mul_f64(margin));
        if field.len() <= 1 || spent > PATIENCE {
            break;
        }
    }
    Ok(leader)
}

#[test]
fn the_best_median_wins_over_one_lucky_time_and_a_slow_candidate_is_timed_once() {
    let microseconds = [[103; 7], [500; 7], [110, 100, 100, 100, 100, 100, 100], [98, 104, 104, 104, 104, 104, 104]];
    let mut runs = [0; 4];
    let time = |index: usize| {
        runs[index] += 1;
        Ok(Duration::from_micros(microseconds[index][runs[index] - 1]))
    };
    assert_eq!(fastest(4, time), Ok(2));
    assert_eq!(runs[1], 1);
}
