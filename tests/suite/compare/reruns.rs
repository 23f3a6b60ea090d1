//! How often reruns of one binary on an H100 raise an alarm, and how often a slowdown does. `--nocapture` prints
//! the figures of `docs/results.md`.

use std::{f64::consts::FRAC_1_SQRT_2, process::Command, sync::LazyLock};

use crossflop::internal::{
    benchmark::scramble,
    compare::{Comparison, Pool, Rules, Verdict, compare},
    engine::{PAUSES, Remeasurements},
    record::Value,
    record::{Clock, Record, Row, files},
    statistics::Sorted,
};

use crate::{
    common::{read_record, sample},
    random::normal,
};

/// The runs of the catalog; those of a user's kernel; and those of that kernel with a tenth more rounds.
static RUNS: LazyLock<[Vec<Record>; 3]> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/results/h100-reruns.tar.xz");
    assert!(Command::new("tar").args(["xf", archive]).current_dir(&folder).status().unwrap().success());
    let records = |name| files(&[folder.path().join(name)]).unwrap().iter().map(read_record).collect();
    ["catalog", "usual", "longer"].map(records)
});

fn pool<'a>(records: impl IntoIterator<Item = &'a Record>) -> Pool {
    let mut pool = Pool::default();
    records.into_iter().for_each(|record| pool.add("", record));
    pool
}

fn judge(base: &Pool, new: &Pool) -> Comparison {
    compare(base, new, &Rules { threshold: 0.05, ..Rules::default() })
}

fn is_kernel(row: &Row) -> bool {
    row.benchmark != "transfer" && row.time.as_ref().is_some_and(|time| time.clock == Some(Clock::Device))
}

fn lengthen(row: &mut Row, factor: f64) {
    let time = row.time.as_mut().unwrap();
    time.samples.iter_mut().chain([&mut time.median]).chain(&mut row.latency).for_each(|seconds| *seconds *= factor);
    row.throughput.iter_mut().for_each(|throughput| throughput.value /= factor);
}

/// What `run --baseline` concludes from the first of these runs, if it takes the others' rows when it measures again.
fn gate<'a>(base: &Pool, mut runs: impl Iterator<Item = &'a Record>) -> Comparison {
    let (mut look, mut record) = (Remeasurements::default(), runs.next().unwrap().clone());
    let mut verdicts = judge(base, &pool([&record]));
    for again in runs.take(PAUSES.len()) {
        let suspects = look.suspects(&verdicts, &record);
        if suspects.is_empty() {
            break;
        }
        for place in suspects {
            record.results[place] = look.add(place, again.results[place].clone());
        }
        verdicts = judge(base, &pool([&record]));
    }
    verdicts
}

#[derive(Default)]
struct Tally {
    comparisons: u32,
    alarms: u32,
    kernels: u32,
    caught: u32,
}

impl Tally {
    fn rerun(&mut self, verdicts: &Comparison) {
        self.comparisons += 1;
        self.alarms += u32::from(!verdicts.passed);
    }

    /// All the kernels of `record` are slowed at once, since no row's verdict depends on another's new time.
    fn slowdown(&mut self, verdicts: &Comparison, record: &Record) {
        for row in verdicts.rows().filter(|row| is_kernel(&record.results[row.place.unwrap()])) {
            self.kernels += 1;
            self.caught += u32::from(row.verdict == Verdict::Slower);
        }
    }
}

/// Judges each run by each window of so many others: as `compare` does, and as `run --baseline` does. The figures in the
/// docs are from every window, which takes `CROSSFLOP_TEST_EXHAUSTIVE=1`.
fn tallies(runs: &[Record], baselines: usize) -> [Tally; 2] {
    let mut slowed = runs.to_vec();
    slowed.iter_mut().flat_map(|run| &mut run.results).filter(|row| is_kernel(row)).for_each(|row| lengthen(row, 1.1));
    let [mut saved, mut gated] = <[Tally; 2]>::default();
    for first in (0..runs.len()).step_by(if sample::is_exhaustive() { 1 } else { runs.len() / 8 }) {
        let mut order = (0..runs.len()).map(|offset| (first + offset) % runs.len());
        let base = pool(order.by_ref().take(baselines).map(|at| &runs[at]));
        let others: Vec<_> = order.take(20).collect();
        let from = |nth| others.iter().cycle().skip(nth);
        for (nth, &new) in others.iter().enumerate() {
            saved.rerun(&judge(&base, &pool([&runs[new]])));
            gated.rerun(&gate(&base, from(nth).map(|&at| &runs[at])));
        }
        saved.slowdown(&judge(&base, &pool([&slowed[others[0]]])), &slowed[others[0]]);
        gated.slowdown(&gate(&base, from(0).map(|&at| &slowed[at])), &slowed[others[0]]);
    }
    [saved, gated]
}

#[allow(clippy::print_stdout)]
fn assert_is_reliable(title: &str, runs: &[Record]) {
    for baselines in [1, 5] {
        let [saved, gated] = tallies(runs, baselines);
        for (command, tally) in [("compare", &saved), ("run --baseline", &gated)] {
            let Tally { comparisons, alarms, kernels, caught } = *tally;
            let percent = 100.0 * f64::from(caught) / f64::from(kernels);
            println!("{title}, {baselines}, {command}: {alarms} alarms in {comparisons}, {percent:.1}% caught");
            assert!(percent >= 95.0 && alarms * 100 < comparisons);
        }
    }
}

#[test]
fn real_reruns_pass_the_gate_and_a_tenth_more_time_does_not() {
    assert!(RUNS[0].len() >= 20);
    assert_is_reliable("real", &RUNS[0]);
}

/// Each row has the samples of any real run. Half of the variance between its runs is then drawn anew from a normal
/// law, unless that run is far out: a second speed, or a stray, stays as it is.
#[test]
fn it_is_the_same_with_simulated_runs_of_300_rows() {
    let mut real = RUNS[0].clone();
    real.iter_mut().for_each(|run| run.results.retain(|row| row.time.is_some()));
    let cost = |row: &Row| row.time.as_ref().unwrap().median.ln();
    let law = |at: usize| {
        let costs = Sorted::new(real.iter().map(|run| cost(&run.results[at]))).unwrap();
        (costs.median(), (costs.quantile(0.75) - costs.quantile(0.25)) / 1.349)
    };
    let laws: Vec<_> = (0..real[0].results.len()).map(law).collect();
    let simulated = |seed: u64| {
        let row = |nth: u64| {
            let at = nth as usize % laws.len();
            let mut row = real[scramble(seed, 1000 + nth) as usize % real.len()].results[at].clone();
            row.params.insert("nth".into(), Value::Integer(nth as _));
            let (offset, deviation) = (cost(&row) - laws[at].0, laws[at].1);
            let has_two_speeds = is_kernel(&row) && deviation > 0.02;
            if offset.abs() < 4.0 * deviation && !has_two_speeds {
                lengthen(&mut row, ((offset + deviation * normal(seed, nth)) * FRAC_1_SQRT_2 - offset).exp());
            }
            row
        };
        Record { results: (0..300).map(row).collect(), ..real[0].clone() }
    };
    assert_is_reliable("simulated", &(0..50).map(simulated).collect::<Vec<_>>());
}

#[test]
fn a_kernel_that_really_does_a_tenth_more_is_caught_among_the_catalogs_rows() {
    let [catalog, usual, longer] = &*RUNS;
    for (first, base) in usual.iter().enumerate() {
        let base = pool([&catalog[first], base]);
        for (second, new) in longer.iter().enumerate() {
            let verdicts = judge(&base, &pool([&catalog[usual.len() + second], new]));
            assert!(verdicts.rows().any(|row| row.name.starts_with("spin/") && row.verdict == Verdict::Slower));
        }
    }
}
