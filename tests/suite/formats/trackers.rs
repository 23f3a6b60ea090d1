//! The JSON of Bencher and of github-action-benchmark.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{HOSTILE, Workspace, h100, imported, record, row, rows, triad, troubled};

const TRIAD: &str = "Card: triad/cuda/wgsl/n=2^28,type=f32";

fn parsed(records: &[Value], format: &str) -> Value {
    serde_json::from_str(&Workspace::of(records).report(format)).unwrap()
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|benchmark| benchmark["name"].as_str().unwrap()).collect()
}

fn sorted(values: impl Iterator<Item = Option<f64>>) -> Vec<f64> {
    let mut values: Vec<_> = values.flatten().collect();
    values.sort_by(f64::total_cmp);
    values
}

#[test]
fn each_figure_of_a_real_record_is_there_under_a_name_of_its_own() {
    let record = [h100()];
    let rates = sorted(rows(&record[0]).iter().map(|row| row["throughput"]["value"].as_f64()));
    let times = sorted(rows(&record[0]).iter().map(|row| row["latency"].as_f64().or(row["time"]["median"].as_f64())));
    let are_the_times = |found: Vec<f64>| {
        found.len() == times.len() && found.iter().zip(&times).all(|(ns, s)| (ns / s / 1e9 - 1.0).abs() < 1e-15)
    };
    let [bigger, smaller, bencher] = ["github-bigger", "github-smaller", "bencher"].map(|it| parsed(&record, it));
    let values = |list: &Value| sorted(list.as_array().unwrap().iter().map(|it| it["value"].as_f64()));
    assert!(values(&bigger) == rates && are_the_times(values(&smaller)) && rates.len() < times.len());
    assert_eq!(names(&smaller).into_iter().collect::<HashSet<_>>().len(), times.len());

    let metrics = || bencher.as_object().unwrap().values().flat_map(|measures| measures.as_object().unwrap());
    let under =
        |is_time| sorted(metrics().filter(|(it, _)| (*it == "latency") == is_time).map(|(_, it)| it["value"].as_f64()));
    assert!(under(false) == rates && are_the_times(under(true)));
    assert!(
        metrics()
            .all(|(_, it)| ["lower_value", "value", "upper_value"].map(|key| it[key].as_f64().unwrap()).is_sorted())
    );
}

#[test]
fn a_row_has_its_interval_in_each_unit() {
    let mut record = triad();
    record["results"][0]["time"]["interval"] = json!({ "low": 0.0005, "high": 0.004, "confidence": 0.95 });
    let record = [record];
    let measures = json!({
        "bytes-per-second": { "value": 3e12, "lower_value": 7.5e11, "upper_value": 6e12 },
        "latency": { "value": 1e6, "lower_value": 5e5, "upper_value": 4e6 },
    });
    assert_eq!(parsed(&record, "bencher"), json!({ TRIAD: measures }));
    let listed = |unit, value, range| json!([{ "name": TRIAD, "unit": unit, "value": value, "range": range }]);
    assert_eq!(parsed(&record, "github-bigger"), listed("B/s", 3e12, "± 3000000000000"));
    assert_eq!(parsed(&record, "github-smaller"), listed("ns", 1e6, "± 3000000"));
}

#[test]
fn cards_of_one_model_share_a_series_whatever_their_host_and_index() {
    let records = [
        record("a", "Card", &[row("triad", "cuda:0", 3e12), row("triad", "cuda:1", 1e12)]),
        record("b", "Card", &[row("triad", "cuda:5", 2e12)]),
        record("c", "Card", &[row("triad", "cuda:0", 1.5e12)]),
    ];
    let measures = json!({
        "bytes-per-second": { "value": 1.5e12, "lower_value": 1e12, "upper_value": 3e12 },
        "latency": { "value": 2e6, "lower_value": 1e6, "upper_value": 3e6 },
    });
    assert_eq!(parsed(&records, "bencher"), json!({ TRIAD: measures }));
}

#[test]
fn rows_that_measure_different_things_never_share_a_name() {
    let with = |key: &str, value: Value| {
        let mut row = row("triad", "cuda:0", 3e12);
        row[key] = value;
        row
    };
    let [long, twin] = ["1", "2"].map(|end| "x".repeat(2000) + end);
    let rows = [
        with("checks", json!("off")),
        with("checks", json!("on")),
        with("mode", json!("warm")),
        with("peer", json!("cuda:1")),
        with("device", json!("cuda:1")),
        with("throughput", json!({ "value": 1, "unit": "FLOP/s" })),
    ];
    let odd = [&HOSTILE[..], &["a`b", "a_b", &long, &twin]].concat().into_iter().map(|it| with("variant", json!(it)));
    let mut ours = record("node", "Card", &rows.into_iter().chain(odd).collect::<Vec<_>>());
    // A second driver of one chip.
    ours["devices"][1]["chip"] = ours["devices"][0]["chip"].clone();
    let list = parsed(&[ours, imported(), record("node", "Other", &[row("triad", "cuda:0", 1e12)])], "github-bigger");
    let names: HashSet<_> = names(&list).into_iter().collect();
    assert_eq!(names.len(), 6 + HOSTILE.len() + 4 + 2, "{names:?}");
    assert!(names.iter().all(|name| name.len() <= 1024 && !name.contains(['`', '|', '\n', '<', '#'])), "{names:?}");
    assert!(names.contains(&*format!("{TRIAD} (BabelStream's method, from A Lab)")));
}

#[test]
fn only_right_or_unchecked_answers_are_charted_and_a_time_is_never_bigger_is_better() {
    let mut record = troubled();
    record["results"][0].as_object_mut().unwrap().remove("throughput");
    let workspace = Workspace::of(&[record]);
    let outcome = workspace.run("report in -o r.bigger.json -o r.smaller.json").exits(0);
    assert!(outcome.stderr.contains("in r.bigger.json, rows with no throughput are left out (1)"), "{outcome:?}");
    let [bigger, smaller] =
        ["r.bigger.json", "r.smaller.json"].map(|it| serde_json::from_str(&workspace.text(it)).unwrap());
    let mine = "Card: mine/cuda/wgsl/n=2^28,type=f32";
    assert_eq!([names(&bigger), names(&smaller)], [vec![mine], vec![mine, TRIAD]]);
    assert!(bigger[0]["extra"].as_str().unwrap().contains("unchecked"));
}
