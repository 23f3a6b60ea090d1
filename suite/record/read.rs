//! Reads records: one file, or all that lie under some folders.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use serde::Deserialize;

use super::{FORMAT, Record, Row, Status};
use crate::files::{has_extension, read_text};

const MOST_BYTES: usize = 256 << 20;

/// It names the file and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ReadError(String);

/// All that any format, however new, is sure to have.
#[derive(Deserialize)]
struct Header {
    format: u64,
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> ReadError {
    ReadError(format!("cannot read {}: {cause}", path.display()))
}

fn other_format(format: u64) -> String {
    format!("it has format {format}, and this crossflop reads format {FORMAT}: a newer crossflop may read it")
}

/// Why a text is no record.
fn diagnosis(text: &str, error: &serde_json::Error) -> String {
    match serde_json::from_str::<Header>(text) {
        Ok(Header { format }) if format != u64::from(FORMAT) => other_format(format),
        Ok(_) => format!("the record is damaged: {error}"),
        Err(_) if text.trim().is_empty() => "it is empty".into(),
        Err(cut) if cut.is_eof() => format!("it is cut short, at line {}", cut.line()),
        Err(other) => format!("it is not a crossflop record ({other}). `crossflop import` reads other tools' results"),
    }
}

/// What the format forbids, and a reader could take for a figure.
fn flaw(record: &Record, row: &Row) -> Option<String> {
    let times = row.time.iter().flat_map(|time| time.samples.iter().chain([&time.median]).copied());
    let mut figures = times.chain(row.throughput.map(|it| it.value)).chain(row.latency);
    if record.device(&row.device).is_none() {
        Some(format!("its device `{}` is not among the record's", row.device))
    } else if figures.any(|figure| figure <= 0.0) {
        Some("it has a time or a throughput that is not above zero".into())
    } else if row.throughput.is_some() && !matches!(row.status, Status::Ok | Status::Unchecked) {
        Some("it has a throughput, though it was skipped, is wrong or failed".into())
    } else {
        None
    }
}

fn parse(text: &str) -> Result<Record, String> {
    let text = text.trim_start_matches('\u{feff}');
    let record: Record = serde_json::from_str(text).map_err(|error| diagnosis(text, &error))?;
    if record.format != FORMAT {
        return Err(other_format(record.format.into()));
    }
    match record.results.iter().enumerate().find_map(|(at, row)| Some((at + 1, row, flaw(&record, row)?))) {
        Some((number, row, why)) => Err(format!("the record is damaged at result {number} ({}): {why}", row.benchmark)),
        None => Ok(record),
    }
}

/// Each row of what this gives has its device in the record, and no figure but positive ones.
pub fn read(path: &Path) -> Result<Record, ReadError> {
    parse(&read_text(path, MOST_BYTES).map_err(ReadError)?).map_err(|cause| unreadable(path, cause))
}

fn gather(path: &Path, seen: &mut HashSet<PathBuf>, found: &mut Vec<PathBuf>) -> Result<(), ReadError> {
    // A pipe, as from the shell's `<(…)`, has no real path.
    if !seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
        return Ok(());
    }
    if !path.is_dir() {
        found.push(path.into());
        return Ok(());
    }
    let listed = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut inside: Vec<_> = listed.map_err(|cause| unreadable(path, cause))?;
    inside.sort();
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    let wanted = inside.iter().filter(|path| !is_hidden(path) && (path.is_dir() || has_extension(path, "json")));
    wanted.into_iter().try_for_each(|path| gather(path, seen, found))
}

/// The files that are named, and each `.json` at any depth of the folders that are, hidden ones aside. None comes twice.
pub fn files(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, ReadError> {
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    paths.iter().try_for_each(|path| gather(path.as_ref(), &mut seen, &mut found))?;
    Ok(found)
}

/// Gives each record to `take`, in order. Only a few are in memory at a time, and those are parsed in parallel.
pub fn read_each(files: &[PathBuf], mut take: impl FnMut(&Path, Record)) -> Result<(), ReadError> {
    for batch in files.chunks(2 * rayon::current_num_threads().min(8)) {
        let records: Vec<_> = batch.par_iter().map(|path| read(path)).collect();
        batch.iter().zip(records).try_for_each(|(path, record)| record.map(|record| take(path, record)))?;
    }
    Ok(())
}
