//! `import`, on files in the other tools' forms. Their devices and figures are made up.

mod babelstream;
mod clpeak;
mod command;
mod nvbench;

use std::{collections::HashSet, fs, path::Path, sync::LazyLock};

use crossflop::internal::record;
use serde_json::Value;
use tempfile::tempdir;

use crate::{common::Outcome, crossflop};

static SCHEMA: LazyLock<jsonschema::Validator> = LazyLock::new(|| {
    let schema = serde_json::from_str(include_str!("../../../docs/record.schema.json")).unwrap();
    jsonschema::options().should_validate_formats(true).build(&schema).unwrap()
});

/// The record, once it is seen to pass the schema and the reader, and to have each row once.
#[track_caller]
fn sound(path: &Path) -> Value {
    let saved: Value = serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap();
    SCHEMA.validate(&saved).unwrap();
    let record = record::read(path).unwrap();
    let identity = |row: &Value| ["benchmark", "params", "device", "variant", "mode"].map(|key| row[key].to_string());
    assert_eq!(rows(&saved).map(identity).collect::<HashSet<_>>().len(), record.results.len());
    assert!(record.imported.is_some() && rows(&saved).all(|row| row["status"] != "ok" && row["tier"] == "imported"));
    saved
}

fn rows(record: &Value) -> impl Iterator<Item = &Value> {
    record["results"].as_array().unwrap().iter()
}

#[track_caller]
fn imported_with(text: &str, flags: &str) -> (Value, Outcome) {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("job.out"), text).unwrap();
    let outcome = crossflop(&folder, &format!("import job.out -o r.json {flags}")).exits(0);
    (sound(&folder.path().join("r.json")), outcome)
}

#[track_caller]
fn imported(text: &str) -> Value {
    imported_with(text, "").0
}

/// It exits 2 with the file's name and the cause, and leaves the old record as it was.
#[track_caller]
fn refused_with(text: impl AsRef<[u8]>, flags: &str, cause: &str) {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("job.out"), text).unwrap();
    fs::write(folder.path().join("r.json"), "old").unwrap();
    let Outcome { stderr, .. } = crossflop(&folder, &format!("import job.out -o r.json {flags}")).exits(2);
    assert!(stderr.contains("job.out") && stderr.contains(cause), "{stderr}");
    assert_eq!(fs::read_to_string(folder.path().join("r.json")).unwrap(), "old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[track_caller]
fn refused(text: &str, cause: &str) {
    refused_with(text, "", cause);
}

/// `text`, up to the end of the first `last` in it.
fn cut<'a>(text: &'a str, last: &str) -> &'a str {
    &text[..text.find(last).unwrap() + last.len()]
}

/// A line for each row: what it is, and its figure, or else its status and reason.
fn listed(record: &Value) -> Vec<String> {
    let plain = |value: &Value| value.as_str().map_or_else(|| value.to_string(), Into::into);
    let line = |row: &Value| {
        let params = row["params"].as_object().unwrap().iter().map(|(axis, value)| format!(" {axis}={}", plain(value)));
        let rate =
            row["throughput"]["value"].as_f64().map(|it| format!("{it:e} {}", plain(&row["throughput"]["unit"])));
        let time = row["time"]["median"].as_f64().map(|it| format!("{it:e} s"));
        let figure = rate.or(time).unwrap_or_else(|| format!("{}: {}", plain(&row["status"]), plain(&row["reason"])));
        let [device, benchmark, variant, mode] = ["device", "benchmark", "variant", "mode"].map(|key| plain(&row[key]));
        format!("{device} {benchmark}{} {variant} {mode} | {figure}", params.collect::<String>())
    };
    rows(record).map(line).collect()
}

/// One field of each device.
fn of_devices<'a>(record: &'a Value, field: &str) -> Vec<&'a str> {
    record["devices"].as_array().unwrap().iter().map(|device| device[field].as_str().unwrap()).collect()
}
