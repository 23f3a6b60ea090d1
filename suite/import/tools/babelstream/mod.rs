//! Reads BabelStream's text and CSV. This file finds the runs among whatever else a job printed.

mod run;
mod table;

use std::collections::HashMap;

use itertools::Itertools;

use self::{run::Run, table::Table};
use crate::{
    import::{
        draft::Draft,
        text::{Cause, Line, after, each_line, lines, slug},
    },
    record::{DeviceEntry, Row},
};

fn is_failure(line: &str) -> bool {
    let line = slug(line, " ");
    line.contains("validation failed on") || line.contains("failed validation of")
}

/// The version under a banner. The word BabelStream alone may be a title or a command, and is then no banner.
fn version(line: Line<'_>) -> Option<&str> {
    after(line.before, "BabelStream").and(after(line.text, "Version:"))
}

pub(super) fn recognises(text: &str) -> bool {
    lines(text).any(|line| version(line).is_some() || Table::headed_by(line.text).is_some())
}

#[derive(Default)]
struct Scan {
    finished: Vec<Run>,
    run: Run,
    /// The run's latest header.
    table: Option<Table>,
    /// A failure that is in no run's place for one, as where stderr was appended. It may be any run's.
    stray_failure: Option<String>,
    /// Whether the file has the times of Init and Read.
    has_phases: bool,
}

impl Scan {
    fn begin(&mut self, line: Line) {
        let run = std::mem::take(&mut self.run);
        if run.version.is_some() || self.table.is_some() {
            self.finished.push(run);
        } else {
            self.stray_failure = self.stray_failure.take().or(run.failure);
        }
        (self.run.line, self.table) = (line.number, None);
    }

    /// CSV has no banner, so whatever begins a run ends one that has its results.
    fn continue_or_begin(&mut self, line: Line) {
        if !self.run.kernels.is_empty() {
            self.begin(line);
        }
    }

    fn take(&mut self, line: Line) -> Result<(), Cause> {
        if let Some(version) = version(line) {
            self.begin(line);
            self.run.version = Some(version.into());
        } else if let Some(table) = Table::headed_by(line.text) {
            self.continue_or_begin(line);
            self.run.line = line.number;
            self.table = Some(table?);
        } else if is_failure(line.text) {
            self.continue_or_begin(line);
            self.run.failure.get_or_insert_with(|| table::unpadded(line.text));
        } else if let Some(kernel) = self.table.as_mut().map_or(Ok(None), |table| table.row(line, self.run.shape))? {
            self.run.kernels.push(kernel);
        } else if ["Init:", "Init,"].into_iter().any(|phase| after(line.text, phase).is_some()) {
            self.has_phases = true;
        } else {
            let text = table::unpadded(line.text);
            if run::device(&text).is_some() || after(&text, "CUDA Driver:").is_some() {
                self.continue_or_begin(line);
                // A run names its device before it can fail.
                self.stray_failure = self.stray_failure.take().or(self.run.failure.take());
            }
            // What a job prints after the results is not BabelStream's.
            if self.run.kernels.is_empty() {
                self.run.read_heading(&text)?;
            }
        }
        Ok(())
    }
}

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<(), Cause> {
    let mut scan = Scan::default();
    each_line(text, |line| scan.take(line))?;
    scan.begin(Line::default());

    draft.tool = "BabelStream";
    let versions = scan.finished.iter().filter_map(|run| run.version.as_deref()).sorted().dedup().join(", ");
    draft.version = (!versions.is_empty()).then_some(versions);
    if scan.has_phases {
        draft.notes.push("Init and Read are left out: they time no kernel, and version 5.0 swaps the two".into());
    }
    let mut ids = HashMap::new();
    for mut run in scan.finished {
        run.failure = run.failure.or(scan.stray_failure.clone());
        let (api, name, driver) = (run.api(), run.device.clone(), run.driver.clone());
        let id = ids.entry((api.clone(), name.clone(), driver.clone(), run.number.clone())).or_insert_with(|| {
            draft.add_device(&api, format!("{api} {driver:?}"), DeviceEntry { name, driver, ..DeviceEntry::default() })
        });
        run.rows()?.into_iter().try_for_each(|row| draft.add(Row { device: id.clone(), ..row }))?;
    }
    Ok(())
}
