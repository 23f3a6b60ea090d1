//! What a reader has found, and how that becomes a record.

use std::collections::HashMap;

use super::{
    devices::{self, FileDevice, ModelName},
    text::Cause,
};
use crate::{
    record::{DeviceEntry, Host, Imported, Record, Row, Status, Tool},
    statistics::grouped,
};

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

#[derive(Default)]
pub(super) struct Draft<'a> {
    /// The names of the catalog's benchmarks.
    pub reserved: &'a [&'a str],
    pub tool: &'static str,
    pub version: Option<String>,
    pub os: Option<String>,
    pub devices: Vec<FileDevice>,
    pub devices_by_api: HashMap<String, usize>,
    pub rows: Vec<Row>,
    pub notes: Vec<String>,
}

/// The start of a row that has no figure.
pub(super) fn lacking(status: Status, reason: impl Into<String>) -> Row {
    Row { status, reason: Some(reason.into()), ..Row::default() }
}

/// A file may hold the same measurement again. Each is kept, as a variant of its own.
fn number_repeats(rows: &mut [Row]) {
    let identity =
        |row: &&mut Row| format!("{:?}", (&row.benchmark, &row.params, &row.device, &row.variant, &row.mode));
    for (row, number) in grouped(rows, identity).into_iter().flat_map(|runs| runs.into_iter().zip(1..).skip(1)) {
        row.variant += &format!("#{number}");
    }
}

impl Draft<'_> {
    /// Names a problem that is the tool's own. Under the catalog's name, it would be set beside a problem that it is not.
    pub fn foreign_name(&self, name: &str) -> String {
        if self.reserved.contains(&name) { format!("{}-{name}", self.tool.to_lowercase()) } else { name.into() }
    }

    /// Gives the device the next id under its API, and returns its index.
    pub fn add_device(&mut self, api: &str, listing: String, entry: DeviceEntry) -> usize {
        let number = self.devices_by_api.entry(api.into()).and_modify(|number| *number += 1).or_default();
        let entry = DeviceEntry { id: format!("{api}:{number}"), ..entry };
        self.devices.push(FileDevice { entry, listing, has_rows: false });
        self.devices.len() - 1
    }

    /// Adds a row of the device with this index.
    pub fn add(&mut self, device: usize, row: Row) -> Result<(), Cause> {
        if self.rows.len() == MOST_ROWS {
            return Err(format!("the limit is {MOST_ROWS} rows"));
        }
        self.devices[device].has_rows = true;
        self.rows.push(Row { device: self.devices[device].entry.id.clone(), tier: "imported".into(), ..row });
        Ok(())
    }

    pub fn finish(self, file: &str, given: &Annotations) -> Result<Import, Cause> {
        let Self { tool, version, os, devices, mut rows, mut notes, .. } = self;
        if rows.is_empty() {
            return Err(format!("it is from {tool}, but has no results"));
        }
        number_repeats(&mut rows);
        let credit = given.credit.map(Into::into);
        let mut record = Record {
            // This build measured nothing, so how it was compiled says nothing of the figures.
            tool: Tool { version: env!("CARGO_PKG_VERSION").into(), ..Tool::default() },
            host: Host { name: "unknown".into(), os, ..Host::default() },
            started: UNKNOWN_START.into(),
            complete: true,
            imported: Some(Imported { tool: tool.into(), version, file: file.into(), credit }),
            results: rows,
            ..Record::begin(devices::describe(devices, file, given.models, &mut notes)?)
        };
        // The problems that other tools share with the catalog were all in the first release, which describes them.
        record.upgrade();
        Ok(Import { record, notes })
    }
}
