//! Records as tests: a suite for each device of each record, and a case for each row.

use std::{
    collections::HashMap,
    io::{self, Write},
    path::Path,
};

use super::{Case, Junit, Outcome, Suite};
use crate::{
    record::{Record, Status},
    report::entry::{Entry, credit, entries},
};

/// Keeps names apart, since a server drops a test that has the name of an earlier one.
#[derive(Default)]
struct Names(HashMap<String, usize>);

impl Names {
    fn unique(&mut self, name: String) -> String {
        let uses = self.0.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1);
        match *uses {
            1 => name,
            uses => self.unique(format!("{name} #{uses}")),
        }
    }
}

fn figures(entry: Entry) -> Vec<String> {
    let Some(row) = entry.measured() else { return Vec::new() };
    let lines = [
        row.throughput.map(|throughput| format!("throughput: {} {}", throughput.value, throughput.unit.symbol())),
        row.latency.map(|seconds| format!("latency: {seconds} s")),
        entry.time().and_then(|time| time.spread).map(|spread| format!("spread: {spread}")),
    ];
    lines.into_iter().flatten().collect()
}

fn case(entry: Entry, names: &mut Names) -> Case {
    let reason = || entry.row.reason.clone().unwrap_or_else(|| entry.row.status.name().into());
    let outcome = match entry.row.status {
        Status::Ok | Status::Unchecked => Outcome::Passed,
        Status::Skipped => Outcome::Skipped(reason()),
        Status::Wrong => Outcome::Failure(reason()),
        Status::Failed => Outcome::Error(reason()),
    };
    Case {
        name: names.unique(entry.row.name(entry.device.api())),
        outcome,
        seconds: entry.time().map(|time| time.median),
        output: figures(entry).into_iter().chain(entry.caveats()).collect::<Vec<_>>().join("\n"),
    }
}

/// Its finished rows may all be right, and must not pass for the whole.
fn unfinished() -> Case {
    let message = "the run is incomplete: it was cut short, or a named device was absent";
    Case { name: "complete".into(), outcome: Outcome::Error(message.into()), seconds: None, output: String::new() }
}

#[derive(Default)]
pub(in crate::report) struct Tests {
    junit: Junit,
    suites: Names,
}

impl Tests {
    pub fn add(&mut self, path: &Path, record: &Record) -> io::Result<()> {
        let file = ("file", crate::files::public(&path.to_string_lossy()).into_owned());
        let (owner, origin) = match &record.imported {
            Some(imported) => (format!("{}'s method", imported.tool), ("credit", credit(imported))),
            None => (record.host.name.clone(), ("started", record.started.clone())),
        };
        if !record.complete {
            let (name, properties) = (self.suites.unique(owner.clone()), vec![file.clone(), origin.clone()]);
            self.junit.add(&Suite { name, properties, cases: vec![unfinished()] })?;
        }
        for device in &record.devices {
            let mut names = Names::default();
            let rows = entries(record).filter(|entry| entry.device.id == device.id);
            let cases: Vec<_> = rows.map(|entry| case(entry, &mut names)).collect();
            if !cases.is_empty() {
                let name = self.suites.unique(format!("{owner} {} ({})", device.id, device.model));
                let facts = [file.clone(), origin.clone(), ("chip", device.chip.clone())];
                let properties = facts.into_iter().chain(device.driver.clone().map(|it| ("driver", it))).collect();
                self.junit.add(&Suite { name, properties, cases })?;
            }
        }
        Ok(())
    }

    pub fn write(self, out: impl Write) -> io::Result<()> {
        self.junit.write("crossflop", out)
    }
}
