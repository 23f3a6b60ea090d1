//! What a reader has found, and how that becomes a record.

use std::collections::{HashMap, HashSet};

use super::{
    devices::{ModelName, name_models},
    text::Cause,
};
use crate::{
    record::{DeviceEntry, Host, Imported, Record, Row, Status, Tool},
    statistics::grouped,
};

const MOST_ROWS: usize = 100_000;

/// A record must have a start, and none of these tools prints one.
const UNKNOWN_START: &str = "1970-01-01T00:00:00Z";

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
    /// What the file says of each device. The model and the chip are still empty.
    pub devices: Vec<DeviceEntry>,
    pub devices_by_api: HashMap<String, usize>,
    /// For each device's id, a name for the list that it is in. Devices of one model in one list are twin cards.
    pub listings: HashMap<String, String>,
    pub rows: Vec<Row>,
    pub notes: Vec<String>,
}

pub(super) fn lacking(status: Status, reason: impl Into<String>) -> Row {
    Row { status, reason: Some(reason.into()), ..Row::default() }
}

impl Draft<'_> {
    /// Names a problem that is the tool's own. Under the catalog's name, it would be set beside a problem that it is not.
    pub fn foreign_name(&self, name: &str) -> String {
        if self.reserved.contains(&name) { format!("{}-{name}", self.tool.to_lowercase()) } else { name.into() }
    }

    pub fn add_device(&mut self, api: &str, listing: String, entry: DeviceEntry) -> String {
        let number = self.devices_by_api.entry(api.into()).and_modify(|number| *number += 1).or_default();
        let id = format!("{api}:{number}");
        self.listings.insert(id.clone(), listing);
        self.devices.push(DeviceEntry { id: id.clone(), ..entry });
        id
    }

    pub fn add(&mut self, row: Row) -> Result<(), Cause> {
        if self.rows.len() == MOST_ROWS {
            return Err(format!("the limit is {MOST_ROWS} rows"));
        }
        self.rows.push(Row { tier: "imported".into(), ..row });
        Ok(())
    }

    pub fn finish(self, file: &str, credit: Option<&str>, models: &[ModelName]) -> Result<Import, Cause> {
        let Self { tool, version, os, mut devices, listings, mut rows, mut notes, .. } = self;
        if rows.is_empty() {
            return Err(format!("it is from {tool}, but has no results"));
        }
        // A file may hold the same measurement again. Each is kept, as a variant of its own.
        let identity = |it: &Row| format!("{:?}", (&it.benchmark, &it.params, &it.device, &it.variant, &it.mode));
        for runs in grouped(&mut rows, |row| identity(row)) {
            for (number, row) in (1..).zip(runs).skip(1) {
                row.variant += &format!("#{number}");
            }
        }

        let used: HashSet<_> = rows.iter().map(|row| &row.device).collect();
        devices.retain(|device| used.contains(&device.id));
        notes.extend(name_models(&mut devices, file, models)?);
        // No tool prints an address, so the nth of a model is taken for the nth in another list.
        let twins = grouped(&mut devices, |device| (listings.get(&device.id), device.model.clone()));
        for (number, device) in twins.into_iter().flat_map(|twins| twins.into_iter().enumerate()) {
            device.chip = format!("{} #{number}", device.model);
            device.driver.take_if(|driver| driver.is_empty());
        }

        let mut record = Record {
            // This build measured nothing, so how it was compiled says nothing of the figures.
            tool: Tool { version: env!("CARGO_PKG_VERSION").into(), ..Tool::default() },
            host: Host { name: "unknown".into(), os, ..Host::default() },
            started: UNKNOWN_START.into(),
            complete: true,
            imported: Some(Imported { tool: tool.into(), version, file: file.into(), credit: credit.map(Into::into) }),
            results: rows,
            ..Record::begin(devices)
        };
        // The problems that other tools share with the catalog were all in the first release, which describes them.
        record.upgrade();
        Ok(Import { record, notes })
    }
}
