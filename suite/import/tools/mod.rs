//! Tells which tool wrote a file, and hands the file to that tool's reader.

mod babelstream;
mod clpeak;
mod nvbench;

use crate::import::{
    draft::Draft,
    text::{Cause, FOREIGN},
};

fn clpeaks_other_form(form: &str) -> Cause {
    format!("it is clpeak's {form}, which is not read: give clpeak's log or its XML")
}

fn read_json(text: &str, draft: &mut Draft) -> Result<(), Cause> {
    let has = |root: &serde_json::Value, keys: &[&str]| keys.iter().all(|key| root.get(key).is_some());
    match serde_json::from_str(text) {
        // A record has `devices` and `benchmarks` too, so it is told apart before nvbench's JSON.
        Ok(root) if has(&root, &["format", "results"]) => Err("it is a crossflop record already".into()),
        Ok(root) if has(&root, &["devices", "benchmarks"]) => nvbench::read(root, draft),
        Ok(root) if has(&root, &["clpeak_version"]) => Err(clpeaks_other_form("JSON")),
        Ok(_) => Err(FOREIGN.into()),
        Err(cut) if cut.is_eof() => Err(format!("it is cut short, at line {}", cut.line())),
        Err(error) => Err(format!("it is not valid JSON: {error}")),
    }
}

/// The content decides, since a job's output can have any name.
pub(super) fn read(text: &str, draft: &mut Draft) -> Result<(), Cause> {
    let text = text.trim_start_matches('\u{feff}');
    let start = text.trim_start();
    if start.is_empty() {
        return Err("it is empty".into());
    }
    if text.contains("<clpeak") {
        return clpeak::xml::read(start, draft);
    }
    if start.starts_with('{') || text.contains("\"benchmarks\"") {
        return read_json(text, draft);
    }
    // A log that was copied from a web page has no-break spaces.
    let text = &text.replace('\u{a0}', " ");
    match (babelstream::recognises(text), clpeak::log::recognises(text)) {
        (true, true) => Err("it has results of both BabelStream and clpeak: give each a file of its own".into()),
        (true, false) => babelstream::read(text, draft),
        (false, true) => clpeak::log::read(text, draft),
        (false, false) if start.starts_with("format_version,backend") => Err(clpeaks_other_form("CSV")),
        (false, false) => Err(FOREIGN.into()),
    }
}
