//! Samples each row of a run in turns with its older self, round after round, until its verdict is clear.

use crate::{
    compare::Paired,
    engine::{Job, measure::unmeasured, process::Supervisor},
    record::Row,
};

/// A sample's seconds for each unit of work if both sides count the same kind of work, and otherwise its seconds.
fn cost(rows: &[Row; 2], side: usize, seconds: f64) -> f64 {
    let [old, new] = rows.each_ref().map(|row| row.throughput.map(|it| it.unit));
    let work = rows[side].throughput.zip(rows[side].time.as_ref()).map(|(rate, time)| rate.value * time.median);
    seconds / work.filter(|_| old == new).unwrap_or(1.0)
}

/// The old and the new row of the round with the middle change, and the change over all rounds. A round in which either
/// side has no figure ends it.
pub(super) fn sample(
    supervisor: &mut Supervisor,
    jobs: [&Job; 2],
    threshold: f64,
    rows: usize,
) -> ([Row; 2], Option<Paired>) {
    // Other rows were measured just before, so a long warm-up would only take time from the samples.
    let jobs = jobs.map(Job::brief);
    let mut rounds: Vec<(f64, [Row; 2])> = Vec::new();
    loop {
        // The two jobs change places in each round, so that neither always has the same threads or the first buffers.
        let swap = rounds.len() % 2;
        let mut round = match supervisor.alternate([jobs[swap].clone(), jobs[1 - swap].clone()]) {
            Ok(round) => round,
            // Either could have crashed the process. If it was the old one, the new one is not to blame.
            Err(error) => {
                let old = supervisor.run(&jobs[0]);
                let new = if old.time.is_some() {
                    unmeasured(&jobs[1], Some(error.into()))
                } else {
                    supervisor.run(&jobs[1])
                };
                return ([old, new], None);
            }
        };
        round.rows.rotate_left(swap);
        if round.rows.iter().any(|row| row.time.is_none()) {
            return (round.rows, None);
        }
        let costs = round.pairs.iter().map(|pair| [0, 1].map(|side| cost(&round.rows, side, pair[side ^ swap])));
        rounds.push((Paired::change_in(costs), round.rows));
        let paired = Paired::of(&rounds.iter().map(|(change, _)| *change).collect::<Vec<_>>());
        if paired.is_settled(threshold, rows) {
            rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
            return (rounds.swap_remove(rounds.len() / 2).1, Some(paired));
        }
    }
}
