//! Keeps a run's record on disk from its first row on, and closes it however the run ends.

use std::{
    collections::HashSet,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use crossflop_backends::DeviceId;
use itertools::Itertools;

use super::{
    UsageError,
    process::{DeviceFacts, kill_children, lock},
};
use crate::{
    compare::Comparison,
    files::{FileError, public_copy},
    record::{self, Destination, Record, Row, Text},
};

/// A closed record, and for each of its destinations the file that was written or why none was.
pub type Closed = (Record, Vec<Result<PathBuf, UsageError>>);

/// How a run ended, which decides what its record may replace.
#[derive(Default)]
pub(super) struct Closing<'a> {
    pub is_complete: bool,
    pub may_replace: bool,
    /// The run's verdicts, and the files of the baseline that it was judged by.
    pub gate: Option<(&'a Comparison, &'a [PathBuf])>,
}

/// The record with those rows of the baseline in `file` that the run was not asked for. A row that it missed is gone.
fn with_the_rest_of(file: &Path, record: &Record, verdicts: &Comparison) -> Option<Record> {
    let rows = verdicts.chips.iter().flat_map(|chip| chip.rows.iter().map(move |row| (chip, row)));
    let missed: HashSet<_> =
        rows.filter(|it| it.1.place.is_none()).map(|(chip, row)| (&chip.model, &*row.name)).collect();
    let is_kept = |older: &Record, row: &Row| {
        older.device(&row.device).is_some_and(|it| !missed.contains(&(&it.model, &*row.name(&it.api().to_lowercase()))))
    };
    record.with_rest_of(&record::read(file).ok()?, is_kept)
}

/// A run that is only slower never replaces its own baseline.
fn save(destination: &mut Destination, record: &Record, closing: &Closing) -> Result<PathBuf, UsageError> {
    let baseline = closing.gate.zip(destination.file()).filter(|((_, files), file)| files.iter().any(|it| it == file));
    let saved = match baseline {
        None => destination.save(record, closing.may_replace),
        Some(((verdicts, _), file)) => match with_the_rest_of(file, record, verdicts) {
            Some(merged) if closing.may_replace && verdicts.passed => destination.save(&merged, true),
            _ => destination.save(record, false),
        },
    };
    saved.map_err(|error| match destination.draft() {
        Some(draft) => UsageError(format!("{error}. Its earlier rows are in {}", draft.display())),
        None => error.into(),
    })
}

/// The record of a run that is under way.
pub(super) struct Recorder {
    pub record: Record,
    /// The record as JSON, from its first row on.
    text: Option<Text>,
    destinations: Vec<Destination>,
    has_failed_to_save: bool,
    is_closed: bool,
}

impl Recorder {
    pub fn new(record: Record) -> Self {
        Self { record, text: None, destinations: Vec::new(), has_failed_to_save: false, is_closed: false }
    }

    /// Adds a place to save the record in. It fails now if saving would fail later.
    pub fn save_in(&mut self, path: &Path) -> Result<(), FileError> {
        let destination = Destination::new(path)?;
        if self.destinations.iter().all(|known| known.path != destination.path) {
            self.destinations.push(destination);
        }
        Ok(())
    }

    /// Saves a draft in every destination after these rows have changed, and gives the first error.
    fn save_drafts(&mut self, mut indices: impl Iterator<Item = usize>) -> io::Result<Option<FileError>> {
        let mut text = self.text.take().map_or_else(|| Text::of(&self.record), Ok)?;
        indices.try_for_each(|index| text.set_row(index, &self.record.results[index]))?;
        text.set_outline(&mut self.record)?;
        let text = self.text.insert(text);
        let saves = self.destinations.iter_mut().map(|to| to.save_draft(&self.record, text).err());
        Ok(saves.fold(None, Option::or))
    }

    /// Sets and saves rows. Each index is the next one, or that of a row to replace. Gives the run's first failure to save.
    pub fn set(&mut self, rows: &[(usize, Row)], device: DeviceId, facts: DeviceFacts) -> Option<String> {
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
        let indices = rows.iter().map(|(index, _)| *index).sorted();
        let error = self.save_drafts(indices).map_or_else(|it| Some(it.to_string()), |it| Some(it?.to_string()));
        error.filter(|_| !std::mem::replace(&mut self.has_failed_to_save, true))
    }

    /// Saves the record for the last time. One that may not replace an older file stays beside it.
    pub fn close(&mut self, closing: &Closing) -> Closed {
        self.is_closed = true;
        let passed_gate = self.record.passed_gate.map(|_| closing.gate.is_some_and(|(verdicts, _)| verdicts.passed));
        let mut record = Record { complete: closing.is_complete, passed_gate, ..self.record.clone() };
        record.derive_findings();
        let destinations = self.destinations.drain(..).filter(|_| !record.results.is_empty());
        let saved = destinations.map(|mut destination| save(&mut destination, &record, closing)).collect();
        (record, saved)
    }
}

/// Ends a run from another thread, for a program that is about to exit.
pub struct Interrupter {
    pub(super) recorder: Arc<Mutex<Recorder>>,
    /// The run's temporary folders.
    pub(super) scratch: Vec<PathBuf>,
}

impl Interrupter {
    /// Saves the finished rows as an incomplete record, unless the run is over, and cleans up. The run's own thread
    /// then waits for ever, so that the job which was cut short is not recorded as a failure.
    pub fn interrupt(self) -> Option<Closed> {
        let mut recorder = lock(&self.recorder);
        let closed = (!recorder.is_closed).then(|| recorder.close(&Closing::default()));
        std::mem::forget(recorder);
        kill_children();
        self.scratch.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
        closed
    }
}
