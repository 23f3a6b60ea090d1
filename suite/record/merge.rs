//! Keeps a baseline's other rows when a narrower run takes its place.

use super::{Record, Row};

impl Record {
    /// A copy of this record, with those of the older record's rows that it lacks and that `is_kept` accepts.
    ///
    /// The result is `None` if the rows cannot share a record, since one id stands for another model in each.
    pub fn with_rest_of(&self, older: &Self, is_kept: impl Fn(&Self, &Row) -> bool) -> Option<Self> {
        let key = |row: &Row| (row.device.clone(), row.manifest.is_some(), row.name(""));
        let measured: std::collections::HashSet<_> = self.results.iter().map(key).collect();
        let mut merged = self.clone();
        for row in older.results.iter().filter(|row| !measured.contains(&key(row)) && is_kept(older, row)) {
            for device in [&row.device].into_iter().chain(&row.peer).filter_map(|id| older.device(id)) {
                match merged.device(&device.id) {
                    Some(known) if known.model != device.model => return None,
                    Some(_) => {}
                    None => merged.devices.push(device.clone()),
                }
            }
            if merged.benchmark(&row.benchmark).is_none() {
                merged.benchmarks.extend(older.benchmark(&row.benchmark).cloned());
            }
            merged.results.push(Row { started: row.started.clone().or(Some(older.started.clone())), ..row.clone() });
        }
        merged.derive_findings();
        Some(merged)
    }
}
