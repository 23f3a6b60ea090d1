//! Makes a record from another tool's results. Each tool's reader fills a [`Draft`] with what the file prints.

mod babelstream;
mod clpeak;
mod devices;
mod draft;
mod nvbench;
mod text;

use std::path::Path;

pub use devices::Naming;
use draft::Draft;

use crate::{files::read_text, record::Record};

const MOST_BYTES: usize = 128 << 20;

const FOREIGN: &str = "it is not a result of BabelStream (text or CSV), clpeak (log or XML) or nvbench (JSON)";

/// Why a file cannot be imported, in words that follow its name.
type Cause = String;

/// It names the file and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ImportError(String);

/// What the user knows, and the file does not say.
pub struct Knowledge<'a> {
    pub credit: Option<&'a str>,
    pub models: &'a [Naming],
}

pub struct Import {
    pub record: Record,
    /// What was left out, and what the user could add.
    pub notes: Vec<String>,
}

fn read_json(text: &str) -> Result<Draft, Cause> {
    match serde_json::from_str::<serde_json::Value>(text) {
        Ok(root) if root.get("devices").is_some() && root.get("benchmarks").is_some() => nvbench::read(root),
        Ok(root) if root.get("clpeak_version").is_some() => Err(clpeak::other_form("JSON")),
        Ok(root) if root.get("format").is_some() && root.get("results").is_some() => {
            Err("it is a crossflop record already".into())
        }
        Ok(_) => Err(FOREIGN.into()),
        Err(cut) if cut.is_eof() => Err(format!("it is cut short, at line {}", cut.line())),
        Err(error) => Err(format!("it is not valid JSON: {error}")),
    }
}

/// By content, since a job's output can have any name.
fn read(text: &str) -> Result<Draft, Cause> {
    let text = text.trim_start_matches('\u{feff}');
    let start = text.trim_start();
    if start.is_empty() {
        return Err("it is empty".into());
    }
    if text.contains("<clpeak") {
        return clpeak::read_xml(start);
    }
    if start.starts_with('{') || text.contains("\"benchmarks\"") {
        return read_json(text);
    }
    // A log that was copied from a web page has no-break spaces.
    let text = &text.replace('\u{a0}', " ");
    match (babelstream::recognises(text), clpeak::recognises_log(text)) {
        (true, true) => Err("it has results of both BabelStream and clpeak: give each a file of its own".into()),
        (true, false) => babelstream::read(text),
        (false, true) => clpeak::read_log(text),
        (false, false) if start.starts_with("format_version,backend") => Err(clpeak::other_form("CSV")),
        (false, false) => Err(FOREIGN.into()),
    }
}

/// The `reserved` names are the catalog's. Each is kept for rows that measure that benchmark's problem.
pub fn import(path: &Path, known: &Knowledge, reserved: &[&str]) -> Result<Import, ImportError> {
    let text = read_text(path, MOST_BYTES).map_err(ImportError)?;
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    read(&text)
        .and_then(|draft| draft.finish(&file, known, reserved))
        .map_err(|cause| ImportError(format!("cannot import {}: {cause}", path.display())))
}
