use serde_json::{Value, json};

use super::{imported, listed, of_devices, refused};

fn state(device: Value, summaries: &[(&str, &str)]) -> Value {
    let summary = |(tag, value): &(&str, &str)| json!({ "tag": tag, "hint": "any", "data": [{ "name": "value", "type": "float64", "value": value }] });
    let summaries: Vec<_> = summaries.iter().map(summary).collect();
    json!({ "device": device, "axis_values": null, "summaries": summaries, "is_skipped": false })
}

fn file(name: &str, states: &[Value]) -> Value {
    let device = |id| json!({ "id": id, "name": "Card", "sm_version": 860, "global_memory_bus_bandwidth": 500 });
    json!({ "meta": { "version": { "json": { "major": 1, "minor": 7 }, "nvbench": { "string": "0.9.0" } } },
        "devices": [device(0), device(2), device(3)],
        "benchmarks": [{ "name": name, "states": states }, { "name": "idle", "states": null }] })
}

pub fn sample() -> String {
    let mut timed = state(
        json!(2),
        &[
            ("nv/cold/time/gpu/mean", "0.002"),
            ("nv/cold/time/gpu/stdev/relative", "inf"),
            ("nv/cold/bw/item_rate", "50"),
            ("nv/cold/bw/global/bytes_per_second", "400"),
            ("nv/batch/time/gpu/mean", "0.001"),
            ("my/own", "7"),
        ],
    );
    let axis = |name, ty, value| json!({ "name": name, "type": ty, "value": value });
    timed["axis_values"] = json!([
        axis("Big", "int64", "9007199254740993"),
        axis("Down", "int64", "-3"),
        axis("Part", "float64", "0.5"),
        axis("T", "string", "64")
    ]);
    let skipped = |why| json!({ "device": 3, "summaries": null, "is_skipped": true, "skip_reason": why });
    serde_json::to_string_pretty(&file("mine", &[timed, skipped("Too small"), skipped("Unexpected error: oops")]))
        .unwrap()
}

#[test]
fn a_state_gives_a_row_for_each_way_it_was_timed() {
    let record = imported(&sample());
    assert_eq!(
        listed(&record),
        [
            "cuda:2 mine Big=9007199254740993 Down=-3.0 Part=0.5 T=64 nvbench cold | 4e2 B/s",
            "cuda:2 mine Big=9007199254740993 Down=-3.0 Part=0.5 T=64 nvbench batch | 1e-3 s",
            "cuda:3 mine nvbench cold | skipped: Too small",
            "cuda:3 mine nvbench#2 cold | failed: Unexpected error: oops",
        ]
    );
    let cold = &record["results"][0];
    assert_eq!((&cold["params"]["T"], &cold["time"]["median"]), (&json!("64"), &json!(0.002)));
    let figures = json!({ "nv/cold/time/gpu/mean": 0.002, "nv/cold/bw/item_rate": 50.0,
        "nv/cold/bw/global/bytes_per_second": 400.0, "my/own": 7.0 });
    assert_eq!(cold["source"], json!({ "statistic": "mean", "figures": figures }));
    assert_eq!([of_devices(&record, "chip"), of_devices(&record, "arch")], [["Card #0", "Card #1"], ["sm_86"; 2]]);
    assert_eq!(record["imported"]["version"], "0.9.0");
}

#[test]
fn newer_summaries_give_a_median_and_the_cpu_its_own_device() {
    let robust =
        [("nv/cold/time/gpu/mean", "3"), ("nv/cold/time/gpu/median", "2"), ("nv/cold/time/gpu/iqr/relative", "0.25")];
    let states = [
        state(json!(0), &robust),
        state(Value::Null, &[("nv/cpu_only/time/cpu/mean", "4"), ("nv/cpu_only/bw/item_rate", "9")]),
        state(json!(2), &[("nv/cold/sample_size", "0")]),
        state(json!(3), &[]),
    ];
    let record = imported(&file("gemm", &states).to_string());
    assert_eq!(
        listed(&record),
        [
            "cuda:0 nvbench-gemm nvbench cold | 2e0 s",
            "cpu:0 nvbench-gemm nvbench warm | 9e0 item/s",
            "cuda:2 nvbench-gemm nvbench cold | failed: nvbench gives no time above zero",
            "cuda:3 nvbench-gemm nvbench cold | skipped: nvbench did not time it",
        ]
    );
    let first = &record["results"][0];
    assert_eq!((&first["source"]["statistic"], &first["time"]["spread"]), (&json!("median"), &json!(0.25)));
}

#[test]
fn cut_damaged_older_and_newer_files_are_refused() {
    let text = sample();
    refused(&text[..text.len() / 2], "cut short");
    refused(&text.replace(r#""major": 1"#, r#""major": 2"#), "nvbench's format 2");
    refused(r#"{ "devices": [], "benchmarks": [{ "name": "a", "states": {} }] }"#, "before format 1");
    refused(&text.replace(r#""0.002""#, r#""0,002""#), "state 1 of `mine`: `0,002` is not a number");
    refused(&text.replace(r#""device": 2"#, r#""device": 9"#), "there is no device 9");
    refused(&text.replace(r#""tag""#, r#""label""#), "missing field `tag`");
    refused(&file("none", &[]).to_string(), "has no results");
}
