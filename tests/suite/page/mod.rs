//! The digest of many records, and the page that is made from it.

#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod figures;
mod fleet;
#[cfg(unix)]
mod layers;
mod pooling;
#[cfg(unix)]
mod results;
mod using;

use std::path::Path;

use crossflop::internal::{
    catalog::highlights,
    record::Record,
    report::export::{
        digest::{Digest, DigestBuilder},
        html,
    },
};
use serde_json::{Value, json};

/// A record with only the fields that every record has. `devices` are ids and models, and the id's number names the chip.
fn record(host: &str, devices: &[(&str, &str)], rows: Vec<Value>) -> Value {
    let device = |&(id, model): &(&str, &str)| json!({ "id": id, "name": model, "model": model, "chip": format!("slot {}", id.split_once(':').unwrap().1) });
    json!({
        "format": 1, "tool": { "version": "0.1.0" }, "host": { "name": host }, "started": "2026-12-25T19:00:00Z",
        "complete": true, "devices": devices.iter().map(device).collect::<Vec<_>>(), "results": rows,
    })
}

/// A row with only the fields that every row has. `rate` is in GB/s, or in GFLOP/s for `fma` and `gemm`.
fn row(benchmark: &str, device: &str, tier: &str, rate: f64) -> Value {
    let unit = if ["fma", "gemm"].contains(&benchmark) { "FLOP/s" } else { "B/s" };
    let seconds = 1.0 / rate;
    json!({
        "benchmark": benchmark, "params": { "n": 1 << 20, "type": "f32" }, "device": device, "tier": tier,
        "variant": if tier == "portable" { "wgsl" } else { tier }, "mode": "cold", "status": "ok",
        "time": { "median": seconds, "samples": [seconds * 0.998, seconds, seconds * 1.002] },
        "throughput": { "value": rate * 1e9, "unit": unit },
    })
}

/// Objects are merged, and a null removes its field.
fn with(mut base: Value, changes: Value) -> Value {
    for (name, change) in changes.as_object().unwrap().clone() {
        match (&base[&name], change) {
            (_, Value::Null) => drop(base.as_object_mut().unwrap().remove(&name)),
            (Value::Object(_), change @ Value::Object(_)) => base[&name] = with(base[&name].take(), change),
            (_, change) => base[&name] = change,
        }
    }
    base
}

fn without_figure(row: Value, status: &str) -> Value {
    with(row, json!({ "status": status, "reason": format!("why it was {status}"), "throughput": null }))
}

fn quick(record: Value) -> Value {
    let sampling = json!({ "rule": "noise", "min_samples": 3, "min_time": 0.0, "max_noise": 0.02, "timeout": 0.02 });
    with(record, json!({ "sampling": sampling }))
}

fn imported(model: &str, rate: f64) -> Value {
    let changes = json!({ "status": "unchecked", "mode": "best", "time": null, "source": { "statistic": "best" } });
    let record = record("unknown", &[("hip:0", model)], vec![with(row("triad", "hip:0", "imported", rate), changes)]);
    with(record, json!({ "imported": { "tool": "BabelStream", "file": "b.out", "credit": "A made-up lab" } }))
}

fn digest(records: impl IntoIterator<Item = Value>) -> Digest {
    let mut builder = DigestBuilder::new(highlights());
    for (at, record) in records.into_iter().enumerate() {
        let mut record: Record = serde_json::from_value(record).unwrap();
        record.upgrade();
        builder.add(Path::new(&format!("runs/{at}.json")), &record);
    }
    builder.finish()
}

#[test]
fn a_run_with_no_rows_gives_a_page_that_says_so() {
    let page = html(&digest([with(record("h", &[], vec![]), json!({ "complete": false }))]));
    assert!(page.contains("<b>No results</b>") && page.contains("1 node to look at"));
}

#[test]
fn a_page_stays_under_10_mb_and_says_what_it_left_out() {
    let long = "<".repeat(150);
    let of_model = |model: u64| {
        let size = |n: u64| {
            with(row("triad", "cuda:0", "portable", 100.0), json!({ "params": { "n": n + 1 }, "variant": long }))
        };
        record("h", &[("cuda:0", &format!("{long}{model}"))], (0..60).map(size).collect())
    };
    let page = html(&digest((0..120).map(of_model)));
    let shown = page.matches("<tr id=\"f").count();
    assert!((5_000_000..10_000_000).contains(&page.len()), "{}", page.len());
    assert!(page.contains(&format!("<b>{} of 7200</b> figures are left out", 7200 - shown)));
}
