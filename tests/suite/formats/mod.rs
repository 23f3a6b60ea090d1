//! `report` and `run -o`. Each format is parsed back, and held against the JSON that it was made from.

mod command;
mod headlines;
mod lists;
mod reading;
mod summary;
mod trackers;

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use tempfile::{TempDir, tempdir};

use crate::{common::Outcome, crossflop};

const ENDINGS: [&str; 7] = ["html", "md", "csv", "xml", "bencher.json", "bigger.json", "smaller.json"];

/// Texts that mean something to a browser, a spreadsheet, a table or a parser.
pub const HOSTILE: [&str; 8] =
    ["<script>", "=1+1", "a|b", "\"a\",b", "one\ntwo", "@octocat", "[a](http://a.test)", "]]>&amp;`*a*`"];

/// With only the Contract's fields. It moves 3 GB.
pub fn row(benchmark: &str, device: &str, rate: f64) -> Value {
    json!({ "benchmark": benchmark, "params": { "n": 1 << 28, "type": "f32" }, "device": device, "tier": "portable",
        "variant": "wgsl", "mode": "cold", "status": "ok", "time": { "median": 3e9 / rate, "samples": [3e9 / rate] },
        "throughput": { "value": rate, "unit": "B/s" } })
}

/// It keeps a time, of 7.777 ms, which no report may show.
pub fn without_figure(benchmark: &str, status: &str, reason: &str) -> Value {
    let mut row = row(benchmark, "cuda:0", 1.0);
    row.as_object_mut().unwrap().remove("throughput");
    (row["status"], row["reason"], row["time"]) = (json!(status), json!(reason), json!({ "median": 0.007_777 }));
    row
}

/// Each device that the rows name is a chip of its own.
pub fn record(host: &str, model: &str, rows: &[Value]) -> Value {
    let ids: std::collections::BTreeSet<_> = rows.iter().map(|row| row["device"].as_str().unwrap()).collect();
    let devices: Vec<_> = ids.iter().map(|id| json!({ "id": id, "name": model, "model": model, "chip": id })).collect();
    json!({ "format": 1, "tool": { "version": "0.1.0" }, "host": { "name": host }, "started": "2026-01-02T03:04:05Z",
        "complete": true, "devices": devices, "results": rows })
}

fn triad() -> Value {
    record("node", "Card", &[row("triad", "cuda:0", 3e12)])
}

/// One row of each status, in a run that was cut short.
fn troubled() -> Value {
    let mut unchecked = row("mine", "cuda:0", 2e12);
    unchecked["status"] = json!("unchecked");
    let rows = [
        row("triad", "cuda:0", 3e12),
        unchecked,
        without_figure("mma", "skipped", "no matrix units"),
        without_figure("dot", "wrong", "the sum is 0"),
        without_figure("scan", "failed", "the device was lost"),
    ];
    let mut record = record("node", "Card", &rows);
    record["complete"] = json!(false);
    record
}

pub fn imported() -> Value {
    let mut record = record("unknown", "Card", &[row("triad", "cuda:0", 1e12)]);
    record["imported"] = json!({ "tool": "BabelStream", "file": "a.txt", "credit": "A Lab" });
    record["results"][0]["status"] = json!("unchecked");
    record["results"][0]["source"] = json!({ "statistic": "best" });
    record
}

fn h100() -> Value {
    serde_json::from_str(&fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/results/h100.json")).unwrap())
        .unwrap()
}

fn rows(record: &Value) -> &[Value] {
    record["results"].as_array().unwrap()
}

/// A working folder, with records in `in/`.
pub struct Workspace(TempDir);

impl Workspace {
    pub fn of(records: &[Value]) -> Self {
        let workspace = Self(tempdir().unwrap());
        fs::create_dir(workspace.path("in")).unwrap();
        records
            .iter()
            .enumerate()
            .for_each(|(at, record)| workspace.put(&format!("in/{at:04}.json"), record.to_string()));
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn put(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        crossflop(&self.0, arguments)
    }

    #[track_caller]
    fn report(&self, format: &str) -> String {
        self.run(&format!("report in --format {format}")).exits(0).stdout
    }

    #[track_caller]
    pub fn refuses(&self, arguments: &str, words: &[&str]) {
        let outcome = self.run(arguments).exits(2);
        assert!(outcome.stdout.is_empty() && words.iter().all(|word| outcome.stderr.contains(word)), "{outcome:?}");
    }
}
