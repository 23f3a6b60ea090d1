//! What reports say of made-up rows of the group `ml`: their curves, their place in other views, and the time a token.

use std::fs;

use crossflop::internal::{
    catalog::{benchmarks, highlights},
    report::{self, export::html},
};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{digest, figures::showing, quick, record, row, with, without_figure};

/// A row in bf16 at a default shape. It does 10^9 FLOP on 10^9 bytes, so 1000 µs give 1 TFLOP/s.
fn layer(benchmark: &str, shape: Value, tier: &str, microseconds: f64) -> Value {
    let (params, seconds) = (with(json!({ "type": "bf16" }), shape), microseconds * 1e-6);
    let unit = if ["linear", "attention"].contains(&benchmark) { "FLOP/s" } else { "B/s" };
    json!({
        "benchmark": benchmark, "kind": "layer", "defaults": params.as_object().unwrap().keys().collect_vec(),
        "params": params, "device": "cuda:0", "tier": tier, "variant": tier, "mode": "cold", "status": "ok",
        "work": { "flops": 1e9, "bytes": 1e9 }, "time": { "median": seconds, "samples": [seconds] },
        "throughput": { "value": 1e9 / seconds, "unit": unit },
    })
}

fn linear([m, n, k]: [u64; 3], tier: &str, microseconds: f64) -> Value {
    layer("linear", json!({ "m": m, "n": n, "k": k }), tier, microseconds)
}

fn norm(n: u64, tier: &str, microseconds: f64) -> Value {
    layer("rmsnorm", json!({ "n": n, "length": 4096 }), tier, microseconds)
}

fn run_of(rows: Vec<Value>) -> Value {
    let sizes = json!({ "linear": ["m", "k"], "attention": ["batch", "heads"],
        "decode": ["batch", "heads", "kv_heads"], "rmsnorm": [] });
    let entry = |(name, axes)| json!({ "name": name, "group": "ml", "summary": "", "size_axes": axes });
    let listed = sizes.as_object().unwrap().iter().map(entry).collect_vec();
    with(record("h", &[("cuda:0", "Big")], rows), json!({ "benchmarks": listed }))
}

/// The four `linear` of a block have 3/14, 1/7, 1 and 1/2 of the work of the widest: 13/7 of it in all.
fn rows_of_a_model() -> Vec<Value> {
    let decode = json!({ "batch": 1, "heads": 32, "kv_heads": 8, "n": 32768, "width": 128 });
    let attention = json!({ "batch": 1, "heads": 16, "n": 16384, "width": 128, "causal": true });
    vec![
        linear([1, 28672, 4096], "tuned", 70.0),
        linear([1, 28672, 4096], "library", 140.0),
        layer("decode", decode.clone(), "tuned", 80.0),
        layer("decode", decode.clone(), "library", 40.0),
        norm(1, "tuned", 2.0),
        norm(1, "library", 4.0),
        linear([8192, 28672, 4096], "library", 2800.0),
        layer("attention", attention.clone(), "library", 2000.0),
        norm(16384, "library", 100.0),
        // None of these is taken, though each would be quicker.
        with(linear([1, 4096, 4096], "tuned", 1.0), json!({ "mode": "warm" })),
        without_figure(linear([1, 6144, 4096], "tuned", 1.0), "wrong"),
        linear([2, 4096, 14336], "tuned", 1.0),
        with(linear([1, 4096, 14336], "tuned", 1.0), json!({ "params": { "type": "f16" } })),
        layer("attention", with(attention, json!({ "heads": 32, "n": 8192, "causal": false })), "library", 1.0),
        layer("decode", with(decode, json!({ "kv_heads": 1, "n": 8192 })), "tuned", 1.0),
    ]
}

/// The words of each line of the terminal's table that names the network.
fn sums(rows: Vec<Value>) -> Vec<String> {
    let table = report::table(&serde_json::from_value(run_of(rows)).unwrap(), &highlights());
    assert_eq!(table.contains("Llama"), table.contains("a sum of kernels that were timed apart"));
    table.lines().filter_map(|line| Some(line.strip_prefix("Llama 3 8B")?.split_whitespace().join(" "))).collect()
}

#[test]
fn the_time_a_token_is_the_sum_of_the_nearest_rows_in_every_format() {
    // Prefill: 32 × (2800 × 13/7 + 2000 / 2 + 2 × 100 / 2) / 8192 = 24.61 µs.
    // Decoding: tuned 32 × (130 + 80/4 + 2 × 2), library 32 × (260 + 40/4 + 2 × 4), and best 32 × (130 + 40/4 + 2 × 2).
    let lines = [
        "prefill of 8192 tokens bf16 ≈24.61 µs ≈24.61 µs 5 of 6",
        "decoding after 8192 tokens bf16 ≈4.928 ms ≈8.896 ms ≈4.608 ms 4 of 6",
    ];
    assert_eq!(sums(rows_of_a_model()), lines);

    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("r.json"), run_of(rows_of_a_model()).to_string()).unwrap();
    let text = crate::crossflop(&folder, "report r.json --format markdown").exits(0).stdout;
    assert!(text.contains("| bf16 |  | ≈4.928 ms | ≈8.896 ms | ≈4.608 ms | 4 of 6 |"), "{text}");
    assert!(text.contains("a sum of kernels that were timed apart"));

    let Some(mut browser) = showing([run_of(rows_of_a_model())]) else { return };
    assert_eq!(browser.texts(".sums tbody tr"), lines.map(|line| format!("Llama 3 8B {line}")));
    let best = browser.texts("#tokens details:last-child td:last-child");
    let terms = [
        "128.0 µs measured cuda · tuned",
        "480.0 µs scaled ÷4.67 from m=1 n=28672 k=4096",
        "320.0 µs scaled ÷4 from n=32768 batch=1 heads=32 kv_heads=8 cuda · library",
        "320.0 µs scaled ÷7 from m=1 n=28672 k=4096",
        "2.240 ms measured",
        "1.120 ms scaled ÷2 from m=1 n=28672 k=4096",
        "≈4.608 ms",
    ];
    assert!(best.iter().zip_eq(terms).all(|(cell, start)| cell.starts_with(start)), "{best:#?}");
}

#[test]
fn a_sum_of_measured_terms_has_no_mark_of_scaling_and_a_warning_shows() {
    let decode = json!({ "batch": 1, "heads": 32, "kv_heads": 8, "n": 8192, "width": 128 });
    let mut rows = rows_of_a_model()[..6].to_vec();
    rows.extend([[1, 6144, 4096], [1, 4096, 4096], [1, 4096, 14336]].map(|shape| linear(shape, "tuned", 50.0)));
    rows.push(with(layer("decode", decode, "tuned", 26.0), json!({ "warnings": [{ "kind": "shared", "text": "" }] })));
    // 32 × (3 × 50 + 70 + 26 + 2 × 2). The library's scaled attention is quicker, and does not displace the measured one.
    assert_eq!(sums(rows), ["decoding after 8192 tokens bf16 8.000 ms ! ≈8.896 ms 8.000 ms ! 0 of 6"]);
}

#[test]
fn there_is_no_sum_if_a_term_has_no_row_near_it() {
    let without = |benchmark: &str| rows_of_a_model().into_iter().filter(|row| row["benchmark"] != benchmark).collect();
    assert_eq!(sums(without("rmsnorm")), [""; 0]);
    let far = [linear([512, 4096, 4096], "tuned", 1.0), linear([1, 1024, 1024], "tuned", 1.0)];
    assert_eq!(sums([without("linear"), far.into()].concat()), [""; 0]);
    let runs = [run_of(without("linear")), quick(run_of(without("rmsnorm")))];
    assert!(!html(&digest(runs)).contains("id=\"tokens\""), "a quick run's rows are not added to a full run's");
}

#[test]
fn each_term_is_a_whole_case_of_a_benchmark_of_the_catalog() {
    let (catalog, passes) = (benchmarks(), highlights().passes);
    assert_eq!(passes.len(), 8);
    for term in passes.iter().flat_map(|pass| &pass.terms) {
        let axes = &catalog.iter().find(|it| it.name == term.benchmark).unwrap().axes;
        let is_given = |name: &str| term.shape.iter().find(|(axis, _)| *axis == name).map(|(_, value)| value);
        assert!(axes.iter().all(|axis| is_given(&axis.name).is_some_and(|value| axis.admits(value))), "{term:?}");
        assert_eq!(axes.len(), term.shape.len());
    }
}

/// The tuned tier has 4 TFLOP/s at the largest shape, and is faster at the others.
fn rows_of_linear() -> Vec<Value> {
    let shapes = [[1, 64, 8], [4, 64, 8], [16, 64, 8], [2, 16, 8], [8, 32, 4096], [4, 8, 8]];
    let of_shape = |shape: [u64; 3]| {
        let tuned = if shape[2] == 4096 { 250.0 } else { 200.0 };
        let tiers = [("portable", 1000.0), ("tuned", tuned), ("library", 300.0)];
        tiers.map(|(tier, time)| with(linear(shape, tier, time), json!({ "ceiling": { "value": 1e13, "percent": 0 } })))
    };
    shapes.into_iter().flat_map(of_shape).collect()
}

#[test]
fn a_curve_joins_only_shapes_that_differ_in_their_tokens() {
    let Some(mut browser) = showing([run_of(rows_of_linear())]) else { return };
    let captions = ["linear bf16 n=64 k=8", "linear bf16 shapes whose other sizes differ"];
    assert_eq!(browser.texts("#layers figcaption"), captions);
    let count =
        "seen('#layers .plot').map((it) => ['circle', '.curve', '.roof'].map((of) => it.querySelectorAll(of).length))";
    assert_eq!(browser.run(count), json!([[9, 3, 1], [9, 0, 3]]));
    assert_eq!(browser.run("$('#layers .axes text:last-child').textContent"), "m");
    // The tuned tier has 5 TFLOP/s: half the ceiling, and 1.5 times the library.
    assert_eq!(browser.texts("#layers tbody tr:first-child td:nth-last-child(-n + 2)"), ["150%", "50%"]);
    assert_eq!(browser.texts("#sweeps"), [""; 0]);
}

#[test]
fn other_views_keep_every_shape_or_take_the_largest() {
    let peak = |ty: &str| {
        let rate = json!({ "value": 2e13, "unit": "FLOP/s" });
        with(row("mma", "cuda:0", "tuned", 1.0), json!({ "params": { "type": ty }, "throughput": rate }))
    };
    let roofs = vec![row("copy", "cuda:0", "tuned", 8000.0), peak("f16"), peak("bf16")];
    let Some(mut browser) = showing([run_of([rows_of_linear(), roofs].concat())]) else { return };
    assert_eq!(browser.texts("#tiers td.ratio")[..6], ["20%", "20%", "20%", "20%", "25%", "20%"]);
    assert_eq!(browser.texts(".verdicts b")[1], "25% of the best speed");
    assert_eq!(browser.texts("#portability td.heat > b"), ["25%", "10%"]);
    // At 1 FLOP/B the roof is the memory's 8 TFLOP/s.
    let placed = browser.texts("#roofline .row");
    assert!(placed[0].starts_with("linear bf16 1 FLOP/B 50% 4000 GFLOP/s · m=8 n=32 k=4096"), "{placed:?}");
}

#[test]
fn a_sweep_of_a_layers_width_names_the_sizes_that_it_holds_fixed() {
    let rows = [1, 16].into_iter().flat_map(|m| [8, 16, 32].map(|n| linear([m, n, 8], "tuned", 100.0)));
    let Some(mut browser) = showing([run_of(rows.collect())]) else { return };
    assert_eq!(browser.texts("#sweeps figcaption b"), ["linear bf16 · m=1 k=8", "linear bf16 · m=16 k=8"]);
}
