//! Finds and reads records, and says what is wrong with a file that is no record.

use std::{
    collections::HashSet,
    fs::DirEntry,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use rayon::prelude::*;
use serde::{Deserialize, de::IgnoredAny};

use super::{Record, Row, SIZE_AXIS, run::FORMAT};
use crate::files::{UsageError, has_ending, has_extension, parent, read_text};

const MOST_BYTES: usize = 256 << 20;

const LARGE_BYTES: u64 = 8 << 20;

/// What every format has, however new it is.
#[derive(Deserialize)]
#[serde(expecting = "an object with a `format`")]
struct Header {
    format: u64,
    tool: Option<IgnoredAny>,
    results: Option<IgnoredAny>,
}

fn other_format(format: u64) -> String {
    let advice = if format > FORMAT.into() { ": a newer crossflop may read it" } else { "" };
    format!("it has format {format}, and this crossflop reads format {FORMAT}{advice}")
}

fn why_no_record(text: &str, error: &serde_json::Error) -> String {
    match serde_json::from_str::<Header>(text) {
        // serde would take a list for the fields in their order.
        Ok(_) if text.trim_start().starts_with('[') => "it is not a crossflop record, but a list".into(),
        Ok(Header { format, .. }) if format != u64::from(FORMAT) => other_format(format),
        Ok(_) => format!("the record is damaged: {error}"),
        Err(_) if text.trim().is_empty() => "it is empty".into(),
        Err(cut) if cut.is_eof() => format!("it is cut short, at line {}", cut.line()),
        Err(slip) if slip.is_syntax() && text.trim_start().starts_with('{') => format!("it is not valid JSON: {slip}"),
        Err(other) => format!("it is not a crossflop record ({other}). `crossflop import` reads other tools' results"),
    }
}

/// Finds what the format forbids in a row, and a reader could take for a figure.
fn flaw(devices: &HashSet<&String>, row: &Row) -> Option<String> {
    let times = row.time.iter().flat_map(|time| time.samples.iter().chain([&time.median]).copied());
    let mut figures = times.chain(row.throughput.map(|it| it.value)).chain(row.latency);
    if !devices.contains(&row.device) {
        Some(format!("its device {:?} is not among the record's", row.device))
    } else if figures.any(|figure| figure <= 0.0) {
        Some("it has a time or a throughput that is not above zero".into())
    } else if row.throughput.is_some() && !row.status.is_measured() {
        Some("it has a throughput, though it was skipped, is wrong or failed".into())
    } else {
        None
    }
}

fn parse(text: &str) -> Result<Record, String> {
    let text = text.trim_start_matches('\u{feff}');
    let mut record: Record = serde_json::from_str(text).map_err(|error| why_no_record(text, &error))?;
    if record.format != FORMAT {
        return Err(other_format(record.format.into()));
    }
    for size in record.results.iter_mut().filter_map(|row| row.params.get_mut(SIZE_AXIS)) {
        *size = size.normalised();
    }
    let mut devices = HashSet::new();
    if let Some(second) = record.devices.iter().find(|device| !devices.insert(&device.id)) {
        return Err(format!("the record is damaged: two of its devices have the id {:?}", second.id));
    }
    for (number, row) in (1..).zip(&record.results) {
        if let Some(why) = flaw(&devices, row) {
            return Err(format!("the record is damaged at result {number} ({:?}): {why}", row.benchmark));
        }
    }
    record.upgrade();
    record.derive_findings();
    Ok(record)
}

/// Reads a record, brings an older one up to date, and derives its findings. Each row's device is then in the record,
/// and every figure is above zero.
pub fn read(path: &Path) -> Result<Record, UsageError> {
    parse(&read_text(path, MOST_BYTES).map_err(UsageError)?).map_err(|cause| UsageError::cannot("read", path, cause))
}

/// Whether a file is a record of any format, even one that this version cannot read.
pub fn is_record(path: &Path) -> bool {
    let text = read_text(path, MOST_BYTES).unwrap_or_default();
    let text = text.trim_start_matches('\u{feff}').trim_start();
    text.starts_with('{') && serde_json::from_str(text).is_ok_and(|it: Header| it.tool.and(it.results).is_some())
}

/// Gives each record to `take`, in order. Only a few are in memory at a time, and those are parsed in parallel.
pub fn read_each(files: &[PathBuf], mut take: impl FnMut(&Path, Record)) -> Result<(), UsageError> {
    let is_large = |path: &PathBuf| path.metadata().is_ok_and(|file| file.len() > LARGE_BYTES);
    let batches = files.chunks(16).flat_map(|batch| batch.chunks(if batch.iter().any(is_large) { 1 } else { 16 }));
    for batch in batches {
        let records: Vec<_> = batch.par_iter().map(|path| read(path)).collect();
        batch.iter().zip(records).try_for_each(|(path, record)| record.map(|record| take(path, record)))?;
    }
    Ok(())
}

/// The endings of the reports that are JSON. Only under these names can they lie among records.
pub const REPORT_ENDINGS: [&str; 3] = [".bencher.json", ".bigger.json", ".smaller.json"];

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_named_as_a_record(path: &Path) -> bool {
    has_extension(path, "json") && !is_hidden(path) && !REPORT_ENDINGS.iter().any(|ending| has_ending(path, ending))
}

/// Lists the files that are named, and each `.json` at any depth of the folders that are, hidden ones and reports aside.
/// No file comes twice.
pub fn files(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, UsageError> {
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    let mut pending = paths.iter().rev().map(|path| path.as_ref().to_owned()).collect_vec();
    while let Some(path) = pending.pop() {
        let unreadable = |cause| UsageError::cannot("read", &path, cause);
        // A pipe, as from the shell's `<(…)`, has no real path.
        if !seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
            continue;
        }
        if path.metadata().map_err(unreadable)?.is_dir() {
            let entries: Vec<_> = path.read_dir().and_then(Iterator::collect).map_err(unreadable)?;
            let inside = entries.iter().map(DirEntry::path).sorted().rev();
            pending.extend(inside.filter(|path| is_named_as_a_record(path) || !is_hidden(path) && path.is_dir()));
        } else {
            found.push(path);
        }
    }
    Ok(found)
}

/// Whether [`files`] would find `file` in one of the folders among `paths`, once it is written.
pub fn would_read(paths: &[impl AsRef<Path>], file: &Path) -> bool {
    let Ok(place) = parent(file).canonicalize() else { return false };
    let holds = |folder: PathBuf| place.strip_prefix(folder).is_ok_and(|below| !below.ancestors().any(is_hidden));
    is_named_as_a_record(file) && paths.iter().any(|path| path.as_ref().canonicalize().is_ok_and(holds))
}
