//! Which rows become one figure.

use crossflop::internal::record::Status;
use serde_json::{Value, json};

use super::{digest, imported, quick, record, row, with, without_figure};

fn on(host: &str, device: &str, rate: f64) -> Value {
    record(host, &[(device, "Card")], vec![row("triad", device, "portable", rate)])
}

#[test]
fn rows_pool_across_hosts_and_indices_and_each_card_counts_once() {
    let often = (0..5).map(|_| on("a", "cuda:0", 100.0));
    let digest = digest(often.chain([on("a", "cuda:3", 110.0), on("b", "cuda:0", 130.0)]));
    let [figure] = &digest.figures[..] else { panic!("{:?}", digest.figures) };
    assert_eq!((figure.value, figure.range, figure.tally.rows(Status::Ok)), (Some(110e9), Some([100e9, 130e9]), 7));
    assert!((figure.spread.unwrap() - 0.002).abs() < 1e-6);
    assert_eq!((digest.cards.len(), &*digest.sources[6].name), (3, "6.json"));
}

#[test]
fn rows_that_are_not_alike_never_pool() {
    let usual = || row("triad", "cuda:0", "portable", 100.0);
    let changes = [
        json!({ "params": { "n": 5 } }),
        json!({ "params": { "type": "f64" } }),
        json!({ "variant": "other" }),
        json!({ "mode": "warm" }),
        json!({ "checks": "on" }),
        json!({ "peer": "cuda:1" }),
        json!({ "manifest": "triad.toml" }),
        json!({ "throughput": { "unit": "FLOP/s" } }),
    ];
    let rows = changes.map(|change| record("a", &[("cuda:0", "Card")], vec![with(usual(), change)]));
    let runs = [
        on("a", "cuda:0", 100.0),
        on("a", "vulkan:0", 100.0),
        record("a", &[("cuda:0", "Another")], vec![usual()]),
        quick(on("a", "cuda:0", 100.0)),
        with(on("a", "cuda:0", 100.0), json!({ "tool": { "debug": true } })),
        imported("Card", 100.0),
        imported("Card", 100.0),
    ];
    assert_eq!(digest(rows.into_iter().chain(runs)).figures.len(), 15);
}

#[test]
fn a_wrong_row_gives_no_figure_and_marks_its_pool() {
    let wrong =
        record("b", &[("cuda:0", "Card")], vec![without_figure(row("triad", "cuda:0", "portable", 900.0), "wrong")]);
    assert_eq!(digest([wrong.clone()]).figures[0].value, None);
    let figure = digest([wrong, on("a", "cuda:0", 100.0)]).figures.remove(0);
    assert_eq!((figure.range, figure.tally.status(), figure.source), (Some([100e9; 2]), Status::Wrong, 1));
    assert_eq!(figure.reasons[0].text, "why it was wrong");
}

#[test]
fn many_samples_are_thinned_with_their_ends_kept() {
    let samples: Vec<_> = (1..=5000).rev().map(f64::from).collect();
    let long =
        with(row("triad", "cuda:0", "portable", 1.0), json!({ "time": { "median": 2500.5, "samples": samples } }));
    let kept = digest([record("a", &[("cuda:0", "Card")], vec![long])]).figures.remove(0).samples;
    assert_eq!((kept.len(), kept[0], kept[99]), (100, 1.0, 5000.0));
    assert!((kept[33] - 1667.0).abs() <= 1.0);
}
