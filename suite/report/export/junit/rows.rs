//! Records as tests: a suite for each device of each record, and a case for each row.

use std::{collections::HashMap, io, path::Path};

use itertools::{Itertools, chain};

use super::writer::{Case, Junit, Outcome};
use crate::{
    files::public,
    record::{Record, Status},
    report::{
        export::entry::{Entry, entries},
        words::credit,
    },
};

/// Numbers repeated names, since a server drops a test that has the name of an earlier one.
#[derive(Default)]
struct Names(HashMap<String, usize>);

impl Names {
    fn unique(&mut self, name: String) -> String {
        match *self.0.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1) {
            1 => name,
            uses => self.unique(format!("{name} #{uses}")),
        }
    }
}

fn case(entry: Entry, names: &mut Names) -> Case {
    let (row, measured) = (entry.row, entry.measured());
    let figures = chain!(
        measured.and_then(|row| row.throughput).map(|it| format!("throughput: {} {}", it.value, it.unit.symbol())),
        measured.and_then(|row| row.latency).map(|seconds| format!("latency: {seconds} s")),
        entry.time().and_then(|time| time.spread).map(|spread| format!("spread: {spread}")),
    );
    Case {
        name: names.unique(row.name(entry.device.api())),
        outcome: match row.status {
            Status::Ok | Status::Unchecked => Outcome::Passed,
            Status::Skipped => Outcome::Skipped,
            Status::Wrong => Outcome::Failure,
            Status::Failed => Outcome::Error,
        },
        message: row.reason.as_deref().unwrap_or(row.status.name()).into(),
        seconds: entry.time().map(|time| time.median),
        output: figures.chain(entry.caveats()).join("\n"),
    }
}

#[derive(Default)]
pub struct RowTests {
    junit: Junit,
    suites: Names,
}

impl RowTests {
    pub fn add(&mut self, path: &Path, record: &Record) -> io::Result<()> {
        let (owner, origin) = match &record.imported {
            Some(imported) => (format!("{}'s method", imported.tool), ("credit", credit(imported))),
            None => (record.host.name.clone(), ("started", record.started.clone())),
        };
        let of_record = [("file", public(&path.to_string_lossy()).into_owned()), origin];
        // The finished rows of such a run may all be right, and must not pass for the whole.
        if !record.complete {
            let case = Case::error("complete", "the run is incomplete: it was cut short, or a named device was absent");
            self.junit.add_suite(&self.suites.unique(owner.clone()), &of_record, &[case])?;
        }
        for device in &record.devices {
            let mut names = Names::default();
            let rows = entries(record).filter(|entry| entry.device.id == device.id);
            let cases = rows.map(|entry| case(entry, &mut names)).collect_vec();
            if !cases.is_empty() {
                let name = self.suites.unique(format!("{owner} {} ({})", device.id, device.model));
                let driver = device.driver.clone().map(|driver| ("driver", driver));
                let properties = chain!(of_record.clone(), [("chip", device.chip.clone())], driver).collect_vec();
                self.junit.add_suite(&name, &properties, &cases)?;
            }
        }
        Ok(())
    }

    pub fn write(self, out: impl io::Write) -> io::Result<()> {
        self.junit.write("crossflop", out)
    }
}
