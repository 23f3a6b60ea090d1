//! Samples each row of a run in turns with its older self, round after round, until its verdict is clear.

use indicatif::ProgressBar;

use super::Against;
use crate::{
    cli::{Underway, second_look, tell},
    compare::{Comparison, Paired, Pool, Rules, compare},
    isolate::Supervisor,
    measure::{Effort, Job, unmeasured},
    record::{Record, Row},
};

/// The cost of a sample of this many seconds: for each unit of work where both sides count the same kind, as a
/// comparison of throughputs has it.
fn cost(rows: &[Row; 2], side: usize, seconds: f64) -> f64 {
    let [old, new] = rows.each_ref().map(|row| row.throughput.map(|it| it.unit));
    let work = rows[side].throughput.zip(rows[side].time.as_ref()).map(|(rate, time)| rate.value * time.median);
    seconds / work.filter(|_| old == new).unwrap_or(1.0)
}

/// The old and the new row of the round with the middle change, and the change over all rounds. A round in which either
/// side has no figure ends it.
fn sample(supervisor: &mut Supervisor, jobs: [&Job; 2], threshold: f64, rows: usize) -> ([Row; 2], Option<Paired>) {
    // Other rows were measured just before, so a long warm-up would only take time from the samples.
    let jobs =
        jobs.map(|job| Job { effort: Effort::Quick, is_metered: false, is_profiled: false, ..second_look::again(job) });
    let mut rounds: Vec<(f64, [Row; 2])> = Vec::new();
    loop {
        // The two change places in each round, so that neither always has the same threads or the first buffers.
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

impl Against {
    /// The run has a row for each of its `jobs` already. One that goes wrong here takes that row's place.
    pub fn judge(
        &self,
        underway: &mut Underway,
        jobs: &[Job],
        rules: &Rules,
        progress: &ProgressBar,
    ) -> Option<Comparison> {
        let mut new = underway.record()?;
        let (mut old, mut changes) = (Record { results: Vec::new(), ..new.clone() }, Vec::new());
        let compared = self.rivals.iter().flatten().count();
        progress.inc_length(compared as u64);
        for (place, (job, rival)) in jobs.iter().zip(&self.rivals).enumerate() {
            let Some(rival) = rival else { continue };
            progress.set_message(format!("{job}, in turns with the old one"));
            progress.inc(1);
            let row = &mut new.results[place];
            let before = if row.time.is_some() {
                let ([before, after], paired) =
                    sample(&mut underway.supervisor, [rival, job], rules.threshold, compared);
                changes.extend(paired.map(|paired| (place, paired)));
                if after.status.is_fault() {
                    underway.replace(place, job, after.clone(), underway.supervisor.facts(job.device));
                }
                *row = after;
                before
            } else {
                underway.supervisor.run(&second_look::again(rival))
            };
            if let Some(why) = before.reason.as_ref().filter(|_| row.time.is_some()) {
                progress.suspend(|| tell(format_args!("note: the old {job} has no figure: {why}")));
            }
            old.results.push(Row { params: job.params.clone(), ..before });
        }
        old.results.extend(self.dropped.iter().map(|job| underway.supervisor.run(&second_look::again(job))));

        let [mut old_pool, mut new_pool] = <[Pool; 2]>::default();
        old_pool.add("the old manifest", &old);
        new_pool.add("this run", &new);
        changes.into_iter().for_each(|(place, paired)| new_pool.pair(place, paired));
        Some(compare(&old_pool, &new_pool, rules))
    }
}
