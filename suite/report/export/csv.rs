//! CSV: a line for each row of each record, with its figures in full.

use std::{
    borrow::Cow,
    io::{self, Seek, Write},
    path::Path,
};

use itertools::Itertools;
use tempfile::SpooledTempFile;

use super::entry::{Entry, entries};
use crate::{
    files::public,
    record::{Energy, Record, SIZE_AXIS, TYPE_AXIS, Value},
};

/// Lines beyond this size wait in a temporary file.
const BYTES_IN_MEMORY: usize = 16 << 20;

/// Excel spills a cell of over 32,767 characters into others, where its parts could pass for formulas.
const LONGEST_CELL: usize = 32_000;

enum Cell<'a> {
    Empty,
    Text(Cow<'a, str>),
    Number(f64),
    Count(u64),
}

fn text<'a>(text: impl Into<Cow<'a, str>>) -> Cell<'a> {
    Cell::Text(text.into())
}

fn maybe<'a>(value: Option<impl Into<Cow<'a, str>>>) -> Cell<'a> {
    value.map_or(Cell::Empty, text)
}

fn number<'a>(value: Option<f64>) -> Cell<'a> {
    value.map_or(Cell::Empty, Cell::Number)
}

fn param<'a>(entry: Entry<'a>, axis: &str) -> Cell<'a> {
    match entry.row.params.get(axis) {
        Some(&Value::Integer(count)) => Cell::Count(count),
        Some(&Value::Number(value)) => Cell::Number(value),
        other => maybe(other.map(Value::plain)),
    }
}

fn energy(entry: Entry) -> Option<Energy> {
    entry.measured()?.telemetry?.energy
}

type Column = (&'static str, fn(Entry) -> Cell);

/// The columns after `file`. Scripts may read columns by position, so a new one goes at the end.
const COLUMNS: &[Column] = &[
    ("host", |it| maybe(it.host())),
    ("started", |it| maybe(it.host().map(|_| it.row.started.as_ref().unwrap_or(&it.record.started)))),
    ("complete", |it| text(if it.record.complete { "true" } else { "false" })),
    ("source", |it| text(it.record.imported.as_ref().map_or("crossflop", |imported| &imported.tool))),
    ("credit", |it| maybe(it.credit())),
    ("device", |it| text(&it.device.id)),
    ("api", |it| text(it.device.api())),
    ("name", |it| text(&it.device.name)),
    ("model", |it| text(&it.device.model)),
    ("chip", |it| text(&it.device.chip)),
    ("driver", |it| maybe(it.device.driver.as_ref())),
    ("benchmark", |it| text(&it.row.benchmark)),
    ("params", |it| text(it.row.case())),
    ("n", |it| param(it, SIZE_AXIS)),
    ("type", |it| param(it, TYPE_AXIS)),
    ("tier", |it| text(&it.row.tier)),
    ("variant", |it| text(&it.row.variant)),
    ("mode", |it| text(&it.row.mode)),
    ("checks", |it| maybe(it.row.checks.map(<&str>::from))),
    ("peer", |it| maybe(it.row.peer.as_ref())),
    ("status", |it| text(it.row.status.name())),
    ("throughput", |it| number(it.measured().and_then(|row| Some(row.throughput?.value)))),
    ("unit", |it| maybe(it.measured().and_then(|row| Some(row.throughput?.unit.symbol())))),
    ("latency", |it| number(it.measured().and_then(|row| row.latency))),
    ("time", |it| number(it.time().map(|time| time.median))),
    ("time_low", |it| number(it.time().and_then(|time| Some(time.interval?.low)))),
    ("time_high", |it| number(it.time().and_then(|time| Some(time.interval?.high)))),
    ("spread", |it| number(it.time().and_then(|time| time.spread))),
    ("samples", |it| number(it.time().map(|time| time.samples.len() as f64).filter(|&count| count > 0.0))),
    ("statistic", |it| maybe(it.statistic())),
    ("clock", |it| maybe(it.time().and_then(|time| time.clock).map(<&str>::from))),
    ("ceiling", |it| number(it.measured().and_then(|row| Some(row.ceiling?.value)))),
    ("watts", |it| number(energy(it).map(|energy| energy.watts))),
    ("work_per_joule", |it| number(energy(it).and_then(|energy| energy.work_per_joule))),
    ("revision", |it| maybe(it.row.revision.as_ref())),
    ("commit", |it| maybe(it.host().and(it.record.tool.commit.as_ref()))),
    ("warnings", |it| text(it.warnings().join("\n"))),
    ("reason", |it| maybe(it.row.reason.as_ref())),
    ("manifest", |it| maybe(it.row.manifest.as_ref())),
    ("error", |it| number(it.measured().and_then(|row| Some(row.accuracy?.error)))),
    ("allowed_error", |it| number(it.measured().and_then(|row| Some(row.accuracy?.allowed)))),
];

/// Keeps a spreadsheet from running a text as a formula: it takes a cell that starts with an apostrophe for text.
fn inert(text: &str) -> Cow<'_, str> {
    let text = &text[..text.floor_char_boundary(LONGEST_CELL)];
    let is_formula = text.starts_with(['\t', '\r', '\n']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    let is_unprintable = |c: char| c.is_control() && !matches!(c, '\t' | '\r' | '\n');
    if is_formula || text.contains(is_unprintable) {
        format!("{}{}", if is_formula { "'" } else { "" }, text.replace(is_unprintable, "\u{fffd}")).into()
    } else {
        text.into()
    }
}

fn write_text(line: &mut Vec<u8>, text: &str, rules: &csv_core::Writer) {
    let text = public(text);
    let text = inert(&text);
    if rules.should_quote(text.as_bytes()) {
        line.extend(format!("\"{}\"", text.replace('"', "\"\"")).bytes());
    } else {
        line.extend(text.bytes());
    }
}

pub(super) struct Csv(SpooledTempFile);

impl Csv {
    pub fn new() -> Self {
        Self(SpooledTempFile::new(BYTES_IN_MEMORY))
    }

    pub fn add(&mut self, path: &Path, record: &Record) -> io::Result<()> {
        let (rules, mut lines) = (csv_core::Writer::new(), Vec::new());
        for entry in entries(record) {
            write_text(&mut lines, &path.to_string_lossy(), &rules);
            for (_, cell) in COLUMNS {
                lines.push(b',');
                match cell(entry) {
                    Cell::Empty => {}
                    Cell::Text(text) => write_text(&mut lines, &text, &rules),
                    Cell::Number(value) => write!(lines, "{value}")?,
                    Cell::Count(count) => write!(lines, "{count}")?,
                }
            }
            lines.push(b'\n');
        }
        self.0.write_all(&lines)
    }

    pub fn write(mut self, mut out: impl Write) -> io::Result<()> {
        writeln!(out, "file,{}", COLUMNS.iter().map(|(name, _)| name).join(","))?;
        self.0.rewind()?;
        io::copy(&mut self.0, &mut out).map(drop)
    }
}
