//! `compare` and `run --baseline`.

pub mod against;
mod baseline;
mod fleets;
mod holes;
mod matching;
mod noise;
mod outputs;
mod reruns;

use serde_json::{Value, json};

use crate::formats::{Workspace, record, row};

/// With `triad` at this share of 3 TB/s, beside a `copy` that never changes.
fn card(host: &str, speed: f64) -> Value {
    record(host, "Card", &[row("triad", "cuda:0", 3e12 * speed), row("copy", "cuda:0", 2e12)])
}

fn workspace(base: &[Value], new: &[Value]) -> Workspace {
    let workspace = Workspace::of(base);
    std::fs::create_dir(workspace.path("new")).unwrap();
    new.iter().enumerate().for_each(|(at, record)| workspace.put(&format!("new/{at}.json"), record.to_string()));
    workspace
}

/// The JSON of the verdicts, once the exit status has been seen to be `code`.
#[track_caller]
fn judged(base: &[Value], new: &[Value], flags: &str, code: i32) -> Value {
    let workspace = workspace(base, new);
    workspace.run(&format!("compare in new -o v.json {flags}")).exits(code);
    let verdicts: Value = serde_json::from_str(&workspace.text("v.json")).unwrap();
    assert_eq!(verdicts["passed"], json!(code == 0));
    verdicts
}

/// The first whose name begins so.
#[track_caller]
fn named<'a>(verdicts: &'a Value, name: &str) -> &'a Value {
    let mut rows = verdicts["chips"].as_array().unwrap().iter().flat_map(|chip| chip["rows"].as_array().unwrap());
    rows.find(|row| row["name"].as_str().unwrap().starts_with(name)).unwrap_or_else(|| panic!("{name}: {verdicts:#}"))
}

#[track_caller]
fn verdict(base: &[Value], new: Value, flags: &str, code: i32) -> Value {
    named(&judged(base, &[new], flags, code), "triad")["verdict"].clone()
}

fn edited(mut record: Value, edit: impl FnOnce(&mut Value)) -> Value {
    edit(&mut record);
    record
}
