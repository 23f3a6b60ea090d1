//! `scorecard` takes each ratio from the right rows, and never flatters.

use std::fs;

use serde_json::{Value, json};
use tempfile::tempdir;

use crate::{common::Outcome, crossflop};

const H100: &str = "NVIDIA H100 80GB HBM3";

/// `what` is the benchmark, the device and the tier.
fn row(what: &str, n: u64, gigabytes_a_second: f64) -> Value {
    let [benchmark, device, tier] = what.split(' ').collect::<Vec<_>>()[..] else { panic!("{what}") };
    json!({ "benchmark": benchmark, "params": { "n": n, "type": "f32" }, "device": device, "tier": tier,
        "variant": tier, "mode": "cold", "status": "ok",
        "time": { "median": 1.0 / gigabytes_a_second, "clock": "device" },
        "throughput": { "value": gigabytes_a_second * 1e9, "unit": "B/s" } })
}

fn with(mut row: Value, key: &str, value: Value) -> Value {
    row[key] = value;
    row
}

fn record(model: &str, rows: &[Value]) -> Value {
    let device = |id: &str, chip: &str| json!({ "id": id, "name": model, "model": model, "chip": chip });
    let devices = [device("vulkan:0", "first"), device("cuda:0", "first"), device("cuda:1", "second")];
    json!({ "format": 1, "tool": { "version": "0" }, "host": { "name": "h" },
        "started": "2026-01-01T00:00:00Z", "complete": true, "devices": devices, "results": rows })
}

fn scored_together(records: &[Value]) -> Outcome {
    let folder = tempdir().unwrap();
    let name = |(at, record): (usize, &Value)| {
        fs::write(folder.path().join(format!("{at}.json")), record.to_string()).unwrap();
        format!(" {at}.json")
    };
    let names: String = records.iter().enumerate().map(name).collect();
    crossflop(&folder, &format!("scorecard{names}"))
}

fn scored(model: &str, rows: &[Value]) -> Outcome {
    scored_together(&[record(model, rows)])
}

/// A tuned row with this speed, and a library's with 1000 GB/s.
fn pair(benchmark: &str, n: u64, tuned: f64) -> [Value; 2] {
    [("tuned", tuned), ("library", 1000.0)].map(|(tier, speed)| row(&format!("{benchmark} cuda:0 {tier}"), n, speed))
}

fn as_layer(row: Value, params: &Value, is_default: bool) -> Value {
    let defaults: Vec<_> = params.as_object().unwrap().keys().filter(|axis| is_default && *axis != "type").collect();
    with(with(with(row, "kind", json!("layer")), "params", params.clone()), "defaults", json!(defaults))
}

#[track_caller]
fn assert_has(text: &str, lines: &[&str]) {
    lines.iter().for_each(|line| assert!(text.contains(line), "{line} is not in:\n{text}"));
}

/// Of each line of a benchmark: the reference, and the two ratios.
fn cells(text: &str, benchmark: &str) -> Vec<[String; 3]> {
    let lines = text.lines().filter(|line| line.contains(&format!("`{benchmark}`")));
    lines.map(|line| [3, 4, 6].map(|at| line.split('|').nth(at).unwrap().trim().to_owned())).collect()
}

#[test]
fn a_tiers_fastest_row_is_held_against_the_fastest_library_of_its_chip_and_case() {
    let rows = [
        row("copy vulkan:0 library", 999, 800.0),
        row("copy cuda:0 library", 999, 2000.0),
        row("copy cuda:0 tuned", 999, 1999.9),
        row("copy cuda:0 portable", 999, 1900.0),
        row("copy vulkan:0 portable", 999, 1980.0),
        // None of these counts.
        row("copy cuda:0 tuned", 9, 9000.0),
        with(row("copy cuda:0 tuned", 999, 9000.0), "mode", json!("warm")),
        with(with(row("copy cuda:0 tuned", 999, 9000.0), "status", json!("unchecked")), "variant", json!("other")),
        with(row("gemv cuda:0 tuned", 5, 1900.0), "warnings", json!([{ "kind": "shared", "text": "" }])),
        row("copy cuda:1 tuned", 999, 9000.0),
    ];
    let text = scored(H100, &rows).exits(0).stdout;
    assert_eq!(cells(&text, "copy"), [["library, 2000 GB/s", "**0.999**", "0.990"], ["–", "–", "–"]], "{text}");
    assert_eq!(cells(&text, "gemv"), [["library's copy, 2000 GB/s", "0.950 !", "–"]]);
}

#[test]
fn a_published_figure_is_a_reference_for_its_own_model_alone() {
    let triad = |model| cells(&scored(model, &[row("triad cuda:0 tuned", 9, 3316.5)]).exits(0).stdout, "triad");
    assert_eq!(triad(H100), [["BabelStream, 3015 GB/s", "1.100", "–"]]);
    assert_eq!(triad("NVIDIA H200"), [["–", "–", "–"]]);
}

#[test]
fn a_sweep_counts_once_in_the_cost_of_translation_and_a_row_that_the_host_times_not_at_all() {
    let by_the_host = |row: Value, median: f64| with(row, "time", json!({ "median": median, "clock": "host" }));
    let mut rows = vec![
        row("copy vulkan:0 portable", 1, 400.0),
        row("copy cuda:0 portable", 1, 100.0),
        by_the_host(row("launch vulkan:0 portable", 1, 1.0), 9.0),
        by_the_host(row("launch cuda:0 portable", 1, 9.0), 1.0),
    ];
    rows.extend((1..9).flat_map(|n| ["vulkan:0", "cuda:0"].map(|id| row(&format!("cache {id} portable"), n, 5.0))));
    let text = scored(H100, &rows).exits(0).stdout;
    assert!(text.contains("under CUDA has **0.500** of its speed under Vulkan, over 2 benchmarks"), "{text}");
}

#[test]
fn a_name_stays_text_and_nothing_to_score_is_no_success() {
    assert!(!scored("<b>|", &[row("copy cuda:0 tuned", 9, 1.0)]).exits(0).stdout.contains("<b>"));
    assert!(scored(H100, &[row("cache cuda:0 portable", 9, 1.0)]).exits(4).stdout.is_empty());
    assert!(crossflop(tempdir().unwrap(), "scorecard absent.json").exits(2).stderr.contains("absent.json"));
}

#[test]
fn sweeps_in_several_records_share_a_mean_and_each_ratio_is_of_one_run() {
    let first = [pair("scan", 1 << 16, 500.0), pair("scan", 1 << 17, 9000.0), pair("scan", 1 << 15, 10.0)].concat();
    let mut second = [pair("scan", 1 << 17, 4000.0), pair("scan", 1 << 18, 4000.0)].concat();
    // The library's row of this size is in another record.
    second.push(row("scan cuda:0 tuned", 1 << 19, 1.0));
    let third = [row("scan cuda:0 library", 1 << 19, 1000.0)];
    let text = scored_together(&[record(H100, &first), record(H100, &second), record(H100, &third)]).exits(0).stdout;
    // The cube root of 0.5 × 4 × 4 is 2. The goal starts at n=2^16, and a size that ran twice has its lower ratio.
    assert_has(
        &text,
        &[
            "| `scan` from n=2^16 | library | **3 of 4** | 2.000 | 1.00 | **0.500** | 0.90 | f32 n=2^16 |",
            "| scan f32 n=32768 | library, 1000 GB/s | tuned, 10.00 GB/s | 0.010 | – | – |",
            "| scan f32 n=2^17 | library, 1000 GB/s | tuned, 4000 GB/s | 4.000 | 0.90 | – |",
            "| scan f32 n=2^19 | library, 1000 GB/s | – | – | 0.90 | – |",
        ],
    );
    assert_eq!(text.matches(H100).count(), 1);
}

#[test]
fn a_layers_default_shapes_have_a_goal_of_their_own_and_a_wrong_one_shows() {
    let shape = |m: u64, tuned: f64, is_default| {
        let params = json!({ "m": m, "n": 8, "k": 8, "type": "bf16" });
        pair("linear", 8, tuned).map(|row| as_layer(row, &params, is_default))
    };
    let mut rows =
        [shape(1, 900.0, true), shape(2, 1600.0, true), shape(3, 899.9, false), shape(4, 1.0, false)].concat();
    rows[6] = with(with(rows[6].clone(), "status", json!("wrong")), "throughput", Value::Null);
    assert_has(
        &scored(H100, &rows).exits(0).stdout,
        &[
            "default shapes | library | 2 | 1.200 | 1.02 | **0.900** | 0.92 | bf16 n=8 k=8 m=1 |",
            "other shapes | library | **1 of 2** | **0.899** | 0.95 | 0.899 | 0.80 | bf16 n=8 k=8 m=3 |",
            "| linear bf16 n=8 k=8 m=4 | library, 1000 GB/s | WRONG | – | 0.80 | – |",
        ],
    );
    let quick = with(record(H100, &rows), "quick", json!(true));
    assert!(!scored_together(&[quick]).exits(0).stdout.contains("default shapes"));
}

#[test]
fn int4_is_held_to_the_bandwidth_of_its_weights_and_on_one_model_alone() {
    // 2^20 weights and their scales have 2^19 + 2^14 = 540,672 bytes.
    let tuned = with(row("linear cuda:0 tuned", 1, 9.0), "time", json!({ "median": 540_672.0 / 2070e9 }));
    let rows = [as_layer(tuned, &json!({ "m": 16, "n": 1024, "k": 1024, "type": "int4" }), true)];
    assert_has(
        &scored(H100, &rows).exits(0).stdout,
        &[
            "m=16 | 2300 GB/s | 1 | **0.900** | 1.00 | **0.900** | 1.00 |",
            "| target, 2300 GB/s | tuned, 2070 GB/s | **0.900** |",
        ],
    );
    assert!(!scored("NVIDIA H200", &rows).exits(0).stdout.contains("2300"));
}

#[test]
fn no_size_is_left_out_for_lack_of_room() {
    let rows: Vec<_> = (1..=1000).flat_map(|n| pair("scan", n, 1000.0)).collect();
    assert_eq!(scored(H100, &rows).exits(0).stdout.matches("| scan f32 n=").count(), 1000);
}

#[test]
fn the_manual_shows_the_scorecards_of_the_records() {
    let parts = [
        ("results/h100.json", "**NVIDIA", "The tuned tier, over"),
        ("results/h100-ml.json results/sizes", "| work |", "Each size"),
    ];
    for (records, start, end) in parts {
        let text = crossflop(env!("CARGO_MANIFEST_DIR"), &format!("scorecard {records}")).exits(0).stdout;
        let part = &text[text.find(start).unwrap()..text.find(end).unwrap()];
        assert!(include_str!("../../docs/results.md").contains(part), "docs/results.md should have:\n{part}");
    }
}
