//! Slow nodes, in made-up fleets with seeded noise.

use std::path::Path;

use crossflop::internal::{
    benchmark::scramble,
    record::{Clock, Record},
    report::export::digest::{Digest, DigestBuilder},
};
use serde_json::json;

use super::{digest, imported, record, row, with, without_figure};
use crate::random::{normal, uniform};

const STEADY: usize = 50;
const BY_HOST: usize = 20;

/// Rows that the device times have a deviation of 0.5%, and each card one of 0.5% more. The others lie anywhere
/// within 30% either way, and one in a thousand stalls. `ailment` scales the speed of a node's row.
fn fleet(seed: u64, nodes: usize, ailment: impl Fn(usize, usize) -> f64) -> Digest {
    let rows = (0..STEADY + BY_HOST).map(|at| row(&format!("k{at}"), "cuda:0", "portable", 100.0)).collect();
    let mut record: Record = serde_json::from_value(record("", &[("cuda:0", "Card")], rows)).unwrap();
    let mut builder = DigestBuilder::default();
    for node in 0..nodes {
        let seed = scramble(seed, node as u64);
        record.host.name = format!("n{node}");
        for (at, row) in record.results.iter_mut().enumerate() {
            let stall = if uniform(seed, 2000 + at as u64) < 0.001 { 0.5 } else { 1.0 };
            let (clock, noise) = match at < STEADY {
                true => (Clock::Device, 1.0 + 0.005 * (normal(seed, at as u64) + normal(seed, 500))),
                false => (Clock::Host, stall * (0.7 + 0.6 * uniform(seed, 3000 + at as u64))),
            };
            row.time.as_mut().unwrap().clock = Some(clock);
            row.throughput.as_mut().unwrap().value = 1e11 * noise * ailment(node, at);
        }
        builder.add(Path::new("r.json"), &record);
    }
    builder.finish()
}

fn hosts(digest: &Digest) -> Vec<&str> {
    digest.suspects.iter().map(|suspect| &*suspect.host).collect()
}

#[test]
fn no_node_of_a_sound_fleet_is_named() {
    for (nodes, seeds) in [(3, 100), (4, 50), (8, 25), (40, 5), (500, 1)] {
        for seed in 0..seeds {
            assert_eq!(hosts(&fleet(seed, nodes, |_, _| 1.0)), [""; 0], "{nodes} nodes, seed {seed}");
        }
    }
}

#[test]
#[allow(clippy::print_stdout)]
fn a_node_that_is_a_tenth_slower_in_one_row_is_named_with_that_row() {
    for (nodes, seeds, least) in [(3, 100, 81), (5, 100, 95), (10, 40, 40), (40, 10, 10)] {
        let digests =
            (0..seeds).map(|seed| fleet(seed, nodes, |node, row| if (node, row) == (1, 7) { 0.9 } else { 1.0 }));
        let caught: Vec<_> = digests.filter(|digest| !digest.suspects.is_empty()).collect();
        println!("{nodes} nodes: caught in {} of {seeds}", caught.len());
        assert!(caught.len() >= least);
        for digest in caught {
            assert_eq!(hosts(&digest), ["n1"]);
            let [slow] = digest.suspects[0].slow[..] else { panic!("{:?}", digest.suspects) };
            assert_eq!(digest.figures[slow.figure].case.benchmark, "k7");
            assert!((slow.share - 0.9).abs() < 0.03 && (slow.value / 9e10 - 1.0).abs() < 0.03, "{slow:?}");
        }
    }
}

#[test]
fn slow_nodes_do_not_hide_each_other_and_the_worst_comes_first() {
    let digest = fleet(1, 12, |node, _| [0.8, 0.5, 0.9].get(node).copied().unwrap_or(1.0));
    assert_eq!(hosts(&digest), ["n1", "n0", "n2"]);
    assert!((digest.relative_speeds[&1] - 0.5).abs() < 0.015);
}

#[test]
fn rows_that_the_host_times_name_a_node_only_if_two_agree() {
    let slowed = |rows: usize| {
        fleet(2, 30, move |node, row| if node == 4 && row >= STEADY + BY_HOST - rows { 0.15 } else { 1.0 })
    };
    assert_eq!((hosts(&slowed(1)), hosts(&slowed(2))), (vec![], vec!["n4"]));
}

#[test]
fn a_fast_node_or_one_of_two_is_not_slow() {
    assert!(fleet(3, 6, |node, _| if node == 0 { 1.3 } else { 1.0 }).suspects.is_empty());
    assert!(fleet(3, 2, |node, _| if node == 0 { 0.5 } else { 1.0 }).suspects.is_empty());
}

#[test]
fn the_chip_is_named_and_other_models_and_tools_are_no_yardstick() {
    let devices = [("cuda:0", "Big"), ("cuda:1", "Big"), ("cuda:2", "Big"), ("cuda:3", "Small")];
    let rows = devices.iter().zip([100.0, 70.0, 100.0, 10.0]).map(|((id, _), rate)| row("triad", id, "portable", rate));
    let digest = digest([record("a", &devices, rows.collect()), imported("Big", 500.0), imported("Big", 5.0)]);
    let chips: Vec<_> = digest.suspects.iter().map(|it| &digest.cards[it.card.unwrap()].chip).collect();
    assert_eq!(chips, ["slot 1"]);
}

#[test]
fn wrong_failed_skipping_and_incomplete_nodes_are_named_too() {
    let usual = || row("triad", "cuda:0", "portable", 100.0);
    let nowhere = || without_figure(row("mma", "cuda:0", "portable", 1.0), "skipped");
    let node = |host, row| record(host, &[("cuda:0", "Card")], vec![row, nowhere()]);
    let digest = digest([
        node("sound", usual()),
        node("skipped", without_figure(usual(), "skipped")),
        with(node("cut", usual()), json!({ "complete": false })),
        with(record("cardless", &[], vec![]), json!({ "complete": false })),
        node("wrong", without_figure(usual(), "wrong")),
        node("failed", without_figure(usual(), "failed")),
    ]);
    assert_eq!(hosts(&digest), ["wrong", "failed", "skipped", "cut", "cardless"]);
    let counts = digest.suspects.iter().map(|it| [&it.wrong, &it.failed, &it.skipped, &it.incomplete].map(Vec::len));
    assert_eq!(counts.collect::<Vec<_>>(), [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 1]]);
}
