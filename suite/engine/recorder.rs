//! Keeps a run's record on disk from its first row on, and closes it however the run ends.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use crossflop_backends::DeviceId;
use parking_lot::Mutex;

use super::{
    Exit,
    process::{DeviceFacts, kill_children},
};
use crate::{
    files::{UsageError, public_copy},
    record::{Destination, Record, Row},
};

/// All that a run has to tell.
#[derive(Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// Every row, whether it is right, wrong, failed or skipped.
    pub record: Record,
    /// The status with which the command would exit.
    pub exit: Exit,
    /// Why the run itself failed, if it did. A gate's verdict is in the record's `passed_gate`.
    pub error: Option<String>,
    /// For each place in [`RunSpec::outputs`](crate::RunSpec::outputs), the file that was written or why none was.
    pub saved: Vec<Result<PathBuf, UsageError>>,
}

#[derive(Default)]
pub struct Recorder {
    pub record: Record,
    destinations: Vec<Destination>,
    has_failed_to_save: bool,
    is_closed: bool,
}

impl Recorder {
    /// Adds a place to save the record in. It fails now if saving would fail later.
    pub fn save_in(&mut self, path: &Path) -> Result<()> {
        let destination = Destination::new(path)?;
        if self.destinations.iter().all(|known| known.path != destination.path) {
            self.destinations.push(destination);
        }
        Ok(())
    }

    /// Sets and saves rows. Each index is the next one, or that of a row to replace. Gives the run's first failure to save.
    pub fn set(&mut self, rows: &[(usize, Row)], device: DeviceId, facts: DeviceFacts) -> Option<UsageError> {
        if let Some(entry) = self.record.devices.iter_mut().find(|entry| entry.id == device.to_string()) {
            (entry.timer, entry.numa_node) = (facts.timer, facts.numa_node);
            entry.software.merge(public_copy(facts.software));
        }
        for (index, row) in rows.iter().cloned() {
            // The params are part of the row's identity, so a home folder in one of them stays.
            let (reason, warnings) = (public_copy(row.reason), public_copy(row.warnings));
            let row = Row { reason, warnings, profile: public_copy(row.profile), ..row };
            match self.record.results.get_mut(index) {
                Some(old) => *old = row,
                None => self.record.results.push(row),
            }
        }
        let first_changed = rows.iter().map(|(index, _)| *index).min().unwrap_or(self.record.results.len());
        let saves = self.destinations.iter_mut().map(|to| to.save_draft(&mut self.record, first_changed).err());
        saves.fold(None, Option::or).filter(|_| !std::mem::replace(&mut self.has_failed_to_save, true))
    }

    /// Has `save` put the record in each destination for the last time.
    pub fn close(&mut self, save: impl Fn(&mut Destination, &Record) -> Result<PathBuf, UsageError>) -> Outcome {
        self.is_closed = true;
        let mut record = self.record.clone();
        record.derive_findings();
        let finish = |mut destination: Destination| {
            save(&mut destination, &record).map_err(|error| match destination.draft() {
                Some(draft) => UsageError(format!("{error}. Its earlier rows are in {}", draft.display())),
                None => error,
            })
        };
        let saved: Vec<_> = self.destinations.drain(..).filter(|_| !record.results.is_empty()).map(finish).collect();
        let exit = if saved.iter().any(Result::is_err) { Exit::Usage } else { Exit::Fine };
        Outcome { record, exit, error: None, saved }
    }
}

/// Ends a run from another thread, for a program that is about to exit. Saves the finished rows as an incomplete record,
/// unless the run is over, and removes its `scratch` folders. The run's own thread then waits for ever, so that the job
/// which was cut short is not recorded as a failure.
pub(super) fn interrupt(recorder: &Mutex<Recorder>, scratch: &[PathBuf]) -> Option<Outcome> {
    let mut recorder = recorder.lock();
    let closed = (!recorder.is_closed).then(|| recorder.close(|to, record| to.save(record, false)));
    std::mem::forget(recorder);
    kill_children();
    scratch.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
    closed
}
