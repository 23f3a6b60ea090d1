//! Keeps a run's record on disk from its first row on, and closes it however the run ends.

use std::{
    collections::HashSet,
    io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use indicatif::ProgressBar;

use super::{Exit, Usage, outputs::Outputs, print, tell};
use crate::{
    compare::Comparison,
    files::public_copy,
    isolate::Facts,
    record::{self, Destination, Record, Row, SaveError, Spare, Status, Text},
    report,
};

struct Book {
    record: Record,
    /// The record's, from its first row on.
    text: Option<Text>,
    outputs: Outputs,
    /// One for each of the places of the record.
    spares: Vec<Spare>,
    has_warned: bool,
}

/// How a run ended, for all that decides which files it replaces.
pub(super) struct Closing<'a> {
    pub is_complete: bool,
    pub may_replace: bool,
    /// The run's verdicts, and the files of the baseline that it was judged by.
    pub gate: Option<(&'a Comparison, &'a [PathBuf])>,
}

/// What is left to say of a record once it is saved.
struct Closed {
    record: Record,
    saves: Vec<Result<String, Usage>>,
}

/// With the rows of the baseline in `file` that the run was not asked for. One that it was asked for and missed is gone.
fn with_the_rest_of(file: &Path, record: &Record, verdicts: &Comparison) -> Option<Record> {
    let missed = verdicts
        .chips
        .iter()
        .flat_map(|chip| chip.rows.iter().filter(|row| row.place.is_none()).map(|row| (&chip.model, &*row.name)));
    let missed: HashSet<_> = missed.collect();
    let is_kept = |older: &Record, row: &Row| {
        older.device(&row.device).is_some_and(|it| !missed.contains(&(&it.model, &*row.name(&it.api().to_lowercase()))))
    };
    record.with_rest_of(&record::read(file).ok()?, is_kept)
}

impl Book {
    /// Gives what went wrong.
    fn save_drafts(&mut self, places: &[usize]) -> io::Result<Vec<SaveError>> {
        let mut text = self.text.take().map_or_else(|| Text::of(&self.record), Ok)?;
        places.iter().try_for_each(|&place| text.set_row(place, &self.record.results[place]))?;
        text.set_outline(&mut self.record)?;
        let (text, drafts) = (self.text.insert(text), self.outputs.records.iter_mut().zip(&mut self.spares));
        Ok(drafts.filter_map(|(place, spare)| place.save_draft(&self.record, text, spare).err()).collect())
    }

    fn close(mut self, Closing { is_complete, may_replace, gate }: Closing) -> Closed {
        self.record.complete = is_complete;
        self.record.passed_gate = self.record.passed_gate.map(|_| gate.is_some_and(|(verdicts, _)| verdicts.passed));
        self.record.derive_findings();
        if self.record.results.is_empty() {
            return Closed { saves: Vec::new(), record: self.record };
        }
        let save = |place: &mut Destination| {
            let baseline = gate.zip(place.file()).filter(|((_, files), file)| files.iter().any(|it| it == file));
            let saved = match baseline.map(|((verdicts, _), file)| (verdicts, file)) {
                None => place.save(&self.record, may_replace),
                Some((verdicts, file)) => match with_the_rest_of(file, &self.record, verdicts) {
                    Some(merged) if may_replace && verdicts.passed => place.save(&merged, true),
                    _ => place.save(&self.record, false),
                },
            };
            saved.map(|path| format!("Saved {}", path.display())).map_err(|error| match place.draft() {
                Some(draft) => Usage(format!("{error}. Its earlier rows are in {}", draft.display())),
                None => Usage(error.to_string()),
            })
        };
        let mut saves: Vec<_> = self.outputs.records.iter_mut().map(save).collect();
        // An older report would pass for this run's, so only a run with nothing to show, not even a fault, leaves it.
        let has_news = self.record.results.iter().any(|row| row.status != Status::Skipped);
        let saved = self.outputs.records.iter().find_map(Destination::draft).unwrap_or(Path::new(""));
        saves.extend(self.outputs.reports.iter().map(|file| match has_news || !file.output.exists() {
            true => Ok(file.write_one(saved, &self.record)?),
            false => Ok(format!("note: nothing was measured, so {} is as it was", file.output.path().display())),
        }));
        Closed { saves, record: self.record }
    }
}

impl Closed {
    fn announce(self) -> Exit {
        let printed = print(&report::table(&self.record));
        let said =
            self.saves.into_iter().map(|save| save.map(tell).map_or_else(|error| error.report(), |()| Exit::Fine));
        said.fold(printed, Exit::min)
    }
}

/// Shared with the thread that waits for a signal.
#[derive(Clone)]
pub(super) struct Ledger {
    /// `None` once it is closed.
    book: Arc<Mutex<Option<Book>>>,
    progress: ProgressBar,
}

impl Ledger {
    pub fn open(record: Record, outputs: Outputs, progress: ProgressBar) -> Self {
        let spares = outputs.records.iter().map(|_| Spare::default()).collect();
        let book = Book { record, text: None, outputs, spares, has_warned: false };
        Self { book: Arc::new(Mutex::new(Some(book))), progress }
    }

    /// From now on, Ctrl-C closes the record and removes the `scratch` folders.
    #[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has the signals"))]
    pub fn mind_signals(&self, scratch: Vec<PathBuf>) {
        #[cfg(unix)]
        if let Err(error) = self.close_on_a_signal(scratch) {
            tell(format_args!("warning: Ctrl-C will end the run without its table: {error}"));
        }
    }

    fn book(&self) -> MutexGuard<'_, Option<Book>> {
        self.book.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// As it stands. `None` once it is closed.
    pub fn record(&self) -> Option<Record> {
        self.book().as_ref().map(|book| book.record.clone())
    }

    /// Each row has its place: the next, or that of a row which it replaces. `facts` are of the device `id`.
    pub fn add(&self, rows: Vec<(usize, Row)>, id: &str, facts: Facts) {
        let mut book = self.book();
        let Some(book) = book.as_mut() else { return };
        if let Some(device) = book.record.devices.iter_mut().find(|device| device.id == id) {
            (device.timer, device.numa_node) = (facts.timer, facts.numa_node);
            device.software.merge(public_copy(facts.software.into()));
        }
        let mut places: Vec<_> = rows.iter().map(|(place, _)| *place).collect();
        places.sort_unstable();
        for (place, row) in rows {
            // The params are part of the row's identity, and stay as they are.
            let row = Row {
                reason: public_copy(row.reason),
                warnings: public_copy(row.warnings),
                profile: public_copy(row.profile),
                ..row
            };
            match book.record.results.get_mut(place) {
                Some(old) => *old = row,
                None => book.record.results.push(row),
            }
        }
        let error = book
            .save_drafts(&places)
            .map_or_else(|error| Some(error.to_string()), |errors| errors.first().map(ToString::to_string));
        if let Some(error) = error.filter(|_| !std::mem::replace(&mut book.has_warned, true)) {
            self.progress.suspend(|| tell(format_args!("warning: {error}. The run goes on.")));
        }
    }

    /// Saves the record and its reports, and prints the table. A record that may not replace an older file stays beside it.
    pub fn close(self, closing: Closing) -> Exit {
        self.progress.finish_and_clear();
        // The lock is held through the save, so that a signal waits for it, and not while printing.
        let closed = self.book().take().map(|book| book.close(closing));
        closed.map_or(Exit::Fine, Closed::announce)
    }

    /// The process then dies of the signal, as a shell or a scheduler expects.
    #[cfg(unix)]
    fn close_on_a_signal(&self, scratch: Vec<PathBuf>) -> io::Result<()> {
        use std::sync::atomic::{AtomicBool, Ordering};

        use signal_hook::{
            consts::{SIGINT, SIGTERM},
            flag, iterator, low_level,
        };

        // Printing can block. Once the record is safe, another signal ends the process at once.
        let is_safe = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, Arc::clone(&is_safe))?;
        }
        let (mut signals, ledger) = (iterator::Signals::new([SIGINT, SIGTERM])?, self.clone());
        std::thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            // Never released: the case that is cut short must not come in as a failure.
            let mut book = ledger.book();
            let closed =
                book.take().map(|book| book.close(Closing { is_complete: false, may_replace: false, gate: None }));
            crate::isolate::kill_children();
            scratch.iter().for_each(|folder| drop(std::fs::remove_dir_all(folder)));
            is_safe.store(true, Ordering::SeqCst);
            if let Some(closed) = closed {
                ledger.progress.finish_and_clear();
                let rows = closed.record.results.len();
                closed.announce();
                tell(format_args!("error: the run was interrupted. Finished results: {rows}"));
            }
            low_level::emulate_default_handler(signal).ok();
        });
        Ok(())
    }
}
