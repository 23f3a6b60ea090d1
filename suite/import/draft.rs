//! What a reader has found, and how that becomes a record.

use std::collections::HashMap;

use super::{
    devices::{self, FileDevice, ModelName},
    text::Cause,
};
use crate::record::{Host, Imported, Params, Record, Row, Source, Status, Throughput, Time, Tool, Value, Work};

const MOST_ROWS: usize = 100_000;

/// A record must have a start, and none of these tools prints one.
const UNKNOWN_START: &str = "1970-01-01T00:00:00Z";

/// What the user knows, and the file does not say.
pub struct Annotations<'a> {
    pub credit: Option<&'a str>,
    pub models: &'a [ModelName],
}

pub struct Import {
    pub record: Record,
    /// What was left out, and what the user could add.
    pub notes: Vec<String>,
}

pub(super) enum Problem {
    /// The problem is the same as that of the catalog's benchmark of this name.
    Ours(&'static str),
    /// The problem is the tool's own, and has this name there.
    Theirs(String),
}

pub(super) enum Outcome {
    /// A rate, with the work of one execution if the file tells it exactly.
    Rate(Throughput, Option<Work>, Source),
    /// The time of one execution, and its rate if the tool gives one.
    Timed(Box<Time>, Option<Throughput>, Source),
    Latency(f64, Source),
    Skipped(String),
    Failed(String),
    Wrong(String),
}

/// One result of the file, which becomes a row.
pub(super) struct Entry {
    /// The index of its device among the draft's devices.
    pub device: usize,
    pub problem: Problem,
    pub params: Params,
    pub variant: String,
    pub mode: &'static str,
    pub outcome: Outcome,
}

#[derive(Default)]
pub(super) struct Draft {
    pub tool: &'static str,
    pub version: Option<String>,
    pub os: Option<String>,
    pub devices: Vec<FileDevice>,
    pub notes: Vec<String>,
    entries: Vec<Entry>,
}

pub(super) fn params<const N: usize>(values: [(&str, Value); N]) -> Params {
    values.into_iter().map(|(axis, value)| (axis.to_owned(), value)).collect()
}

impl Entry {
    fn into_row(self, device: &str, tool: &str, reserved: &[&str]) -> Row {
        let benchmark = match self.problem {
            Problem::Ours(name) => name.into(),
            // Under the catalog's name, it would be set beside a problem that it is not.
            Problem::Theirs(name) if reserved.contains(&&*name) => format!("{}-{name}", tool.to_lowercase()),
            Problem::Theirs(name) => name,
        };
        let (params, variant, mode) = (self.params, self.variant, self.mode.into());
        let row =
            Row { benchmark, params, device: device.into(), tier: "imported".into(), variant, mode, ..Row::default() };
        match self.outcome {
            Outcome::Rate(rate, work, source) => {
                let work = work.iter().map(|work| (work.name().into(), work.amount())).collect();
                Row { throughput: Some(rate), work, source: Some(source), ..row }
            }
            Outcome::Timed(time, throughput, source) => {
                Row { time: Some(*time), throughput, source: Some(source), ..row }
            }
            Outcome::Latency(median, source) => Row {
                time: Some(Time { median, ..Time::default() }),
                latency: Some(median),
                source: Some(source),
                ..row
            },
            Outcome::Skipped(why) => Row { status: Status::Skipped, reason: Some(why), ..row },
            Outcome::Failed(why) => Row { status: Status::Failed, reason: Some(why), ..row },
            Outcome::Wrong(why) => Row { status: Status::Wrong, reason: Some(why), ..row },
        }
    }
}

/// A file may hold the same measurement again. Each is kept, as a variant of its own.
fn number_repeats(rows: &mut [Row]) {
    let mut counts = HashMap::new();
    for row in rows {
        let identity = [&row.benchmark, &format!("{:?}", row.params), &row.device, &row.variant, &row.mode];
        let count = counts.entry(identity.map(String::clone)).or_insert(0);
        *count += 1;
        if *count > 1 {
            row.variant = format!("{}#{count}", row.variant);
        }
    }
}

impl Draft {
    pub fn new(tool: &'static str) -> Self {
        Self { tool, ..Self::default() }
    }

    pub fn add(&mut self, entry: Entry) -> Result<(), Cause> {
        if self.entries.len() == MOST_ROWS {
            return Err(format!("the limit is {MOST_ROWS} rows"));
        }
        self.entries.push(entry);
        Ok(())
    }

    /// Returns the device's index.
    pub fn add_device(&mut self, device: FileDevice) -> usize {
        self.devices.push(device);
        self.devices.len() - 1
    }

    pub fn finish(mut self, file: &str, given: &Annotations, reserved: &[&str]) -> Result<Import, Cause> {
        if self.entries.is_empty() {
            return Err(format!("it is from {}, but has no results", self.tool));
        }
        let mut is_used = vec![false; self.devices.len()];
        self.entries.iter().for_each(|entry| is_used[entry.device] = true);
        let ids = devices::ids(&self.devices);
        let mut results: Vec<_> = (self.entries.into_iter())
            .map(|entry| (&ids[entry.device], entry))
            .map(|(id, entry)| entry.into_row(id, self.tool, reserved))
            .collect();
        number_repeats(&mut results);

        let used = ids.into_iter().zip(self.devices).zip(is_used).filter_map(|(it, is_used)| is_used.then_some(it));
        let mut record = Record {
            // This build measured nothing, so how it was compiled says nothing of the figures.
            tool: Tool { version: env!("CARGO_PKG_VERSION").into(), commit: None, compiler: None, debug: false },
            host: Host { name: "unknown".into(), os: self.os, kernel: None, arch: None },
            started: UNKNOWN_START.into(),
            complete: true,
            imported: Some(Imported {
                tool: self.tool.into(),
                version: self.version,
                file: file.into(),
                credit: given.credit.map(Into::into),
            }),
            devices: devices::describe(used.collect(), file, given.models, &mut self.notes)?,
            results,
            ..Record::begin(Vec::new())
        };
        // The problems that other tools share with the catalog were all in the first release, which describes them.
        record.upgrade();
        Ok(Import { record, notes: self.notes })
    }
}
