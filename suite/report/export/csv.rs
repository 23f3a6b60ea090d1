//! CSV: a line for each row of each record, with its figures in full.

use std::{
    io::{self, Seek, Write},
    path::Path,
};

use csv::IntoInnerError;
use itertools::{Itertools, chain};
use serde_json::{Value, json};
use tempfile::SpooledTempFile;

use super::entry::{Entry, entries};
use crate::{
    files::public,
    record::{Energy, Record, SIZE_AXIS, TYPE_AXIS},
    report::Report,
};

/// Lines beyond this size wait in a temporary file.
const BYTES_IN_MEMORY: usize = 16 << 20;

/// Excel spills a cell of over 32,767 characters into others, where its parts could pass for formulas.
const LONGEST_CELL: usize = 32_000;

fn energy(entry: Entry) -> Option<Energy> {
    entry.measured()?.telemetry?.energy
}

/// A column's heading, and its cell for a row. A null is an empty cell.
type Column = (&'static str, fn(Entry) -> Value);

/// The columns after `file`. Scripts may read columns by position, so a new one goes at the end.
const COLUMNS: &[Column] = &[
    ("host", |it| json!(it.host())),
    ("started", |it| json!(it.host().map(|_| it.row.started.as_ref().unwrap_or(&it.record.started)))),
    ("complete", |it| json!(it.record.complete)),
    ("source", |it| json!(it.record.imported.as_ref().map_or("crossflop", |imported| &imported.tool))),
    ("credit", |it| json!(it.credit())),
    ("device", |it| json!(it.device.id)),
    ("api", |it| json!(it.device.api())),
    ("name", |it| json!(it.device.name)),
    ("model", |it| json!(it.device.model)),
    ("chip", |it| json!(it.device.chip)),
    ("driver", |it| json!(it.device.driver)),
    ("benchmark", |it| json!(it.row.benchmark)),
    ("params", |it| json!(it.row.case())),
    ("n", |it| json!(it.row.params.get(SIZE_AXIS))),
    ("type", |it| json!(it.row.params.get(TYPE_AXIS))),
    ("tier", |it| json!(it.row.tier)),
    ("variant", |it| json!(it.row.variant)),
    ("mode", |it| json!(it.row.mode)),
    ("checks", |it| json!(it.row.checks)),
    ("peer", |it| json!(it.row.peer)),
    ("status", |it| json!(it.row.status)),
    ("throughput", |it| json!(it.measured().and_then(|row| Some(row.throughput?.value)))),
    ("unit", |it| json!(it.measured().and_then(|row| Some(row.throughput?.unit)))),
    ("latency", |it| json!(it.measured().and_then(|row| row.latency))),
    ("time", |it| json!(it.time().map(|time| time.median))),
    ("time_low", |it| json!(it.time().and_then(|time| Some(time.interval?.low)))),
    ("time_high", |it| json!(it.time().and_then(|time| Some(time.interval?.high)))),
    ("spread", |it| json!(it.time().and_then(|time| time.spread))),
    ("samples", |it| json!(it.time().map(|time| time.samples.len()).filter(|&count| count > 0))),
    ("statistic", |it| json!(it.statistic())),
    ("clock", |it| json!(it.time().and_then(|time| time.clock))),
    ("ceiling", |it| json!(it.measured().and_then(|row| Some(row.ceiling?.value)))),
    ("watts", |it| json!(energy(it).map(|energy| energy.watts))),
    ("work_per_joule", |it| json!(energy(it).and_then(|energy| energy.work_per_joule))),
    ("revision", |it| json!(it.row.revision)),
    ("commit", |it| json!(it.host().and(it.record.tool.commit.as_ref()))),
    ("warnings", |it| json!(it.warnings().join("\n"))),
    ("reason", |it| json!(it.row.reason)),
    ("manifest", |it| json!(it.row.manifest)),
    ("error", |it| json!(it.measured().and_then(|row| Some(row.accuracy?.error)))),
    ("allowed_error", |it| json!(it.measured().and_then(|row| Some(row.accuracy?.allowed)))),
];

/// Keeps a spreadsheet from running a text as a formula: it takes a cell that starts with an apostrophe for text.
fn inert(text: &str) -> String {
    let text = &text[..text.floor_char_boundary(LONGEST_CELL)];
    let is_formula = text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let is_unprintable = |c: char| c.is_control() && !matches!(c, '\t' | '\r' | '\n');
    let text = text.replace(is_unprintable, "\u{fffd}");
    if is_formula { format!("'{text}") } else { text }
}

fn cell_text(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => inert(&public(&text)),
        // JSON would spell a small number with an exponent, and a whole one with a point.
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}

/// The lines so far. An error in storing them is kept until the report is written.
pub struct Csv(csv::Result<csv::Writer<SpooledTempFile>>);

impl Csv {
    pub(super) fn new() -> Self {
        Self(Ok(csv::Writer::from_writer(SpooledTempFile::new(BYTES_IN_MEMORY))))
    }
}

impl Report for Csv {
    fn add(&mut self, path: &Path, record: &Record) {
        let Ok(lines) = &mut self.0 else { return };
        let cells = |entry| chain!([json!(path.to_string_lossy())], COLUMNS.iter().map(move |(_, cell)| cell(entry)));
        if let Err(error) = entries(record).try_for_each(|entry| lines.write_record(cells(entry).map(cell_text))) {
            self.0 = Err(error);
        }
    }

    fn write(self: Box<Self>, out: &mut dyn Write) -> io::Result<()> {
        let mut lines = self.0?.into_inner().map_err(IntoInnerError::into_error)?;
        writeln!(out, "file,{}", COLUMNS.iter().map(|(name, _)| name).join(","))?;
        lines.rewind()?;
        io::copy(&mut lines, out).map(drop)
    }
}
