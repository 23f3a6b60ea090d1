//! Keeps a run's record on disk from its first row on, and closes it however the run ends.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use indicatif::ProgressBar;

use super::{Exit, Usage, outputs::Outputs, print, tell};
use crate::{
    isolate::Facts,
    record::{Destination, Record, Row},
    report,
};

/// Each save writes the whole record. Past this many rows it is saved only as it grows by a hundredth.
const SAVED_EACH_ROW: usize = 1000;

struct Book {
    record: Record,
    outputs: Outputs,
    /// The rows that there were at the last save.
    saved: usize,
    has_warned: bool,
}

/// What is left to say of a record once it is saved.
struct Closed {
    record: Record,
    saves: Vec<Result<String, Usage>>,
}

impl Book {
    fn close(mut self, may_replace: bool) -> Closed {
        self.record.findings = report::findings(&self.record);
        if self.record.results.is_empty() {
            return Closed { saves: Vec::new(), record: self.record };
        }
        let save = |place: &mut Destination| match place.save(&self.record, may_replace) {
            Ok(path) => Ok(format!("Saved {}", path.display())),
            Err(error) => Err(Usage(match place.draft() {
                Some(draft) => format!("{error}. Its earlier rows are in {}", draft.display()),
                None => error.to_string(),
            })),
        };
        let mut saves: Vec<_> = self.outputs.records.iter_mut().map(save).collect();
        // A report is replaced however the run ended, since an older one would pass for this run's.
        let saved = self.outputs.records.iter().find_map(Destination::draft).unwrap_or(Path::new(""));
        saves.extend(self.outputs.reports.iter().map(|file| Ok(file.write_one(saved, &self.record)?)));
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
        let book = Book { record, outputs, saved: 0, has_warned: false };
        Self { book: Arc::new(Mutex::new(Some(book))), progress }
    }

    /// From now on, Ctrl-C closes the record and removes the folder `scratch`.
    #[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has the signals"))]
    pub fn mind_signals(&self, scratch: Option<PathBuf>) {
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
        let Some(Book { record, outputs, saved, has_warned }) = book.as_mut() else { return };
        if let Some(device) = record.devices.iter_mut().find(|device| device.id == id) {
            (device.timer, device.numa_node) = (facts.timer, facts.numa_node);
            device.software.merge(facts.software);
        }
        for (place, row) in rows {
            match record.results.get_mut(place) {
                Some(old) => *old = row,
                None => record.results.push(row),
            }
        }
        let rows = record.results.len();
        if rows <= SAVED_EACH_ROW || rows >= *saved + *saved / 100 {
            *saved = rows;
            for error in outputs.records.iter_mut().filter_map(|place| place.save(record, false).err()) {
                if !std::mem::replace(has_warned, true) {
                    self.progress.suspend(|| tell(format_args!("warning: {error}. The run goes on.")));
                }
            }
        }
    }

    /// Saves the record and its reports, and prints the table. Unless `may_replace`, the record stays beside an older file.
    pub fn close(self, complete: bool, may_replace: bool) -> Exit {
        self.progress.finish_and_clear();
        // The lock is held through the save, so that a signal waits for it, and not while printing.
        let closed = self.book().take().map(|mut book| {
            book.record.complete = complete;
            book.close(may_replace)
        });
        closed.map_or(Exit::Fine, Closed::announce)
    }

    /// The process then dies of the signal, as a shell or a scheduler expects.
    #[cfg(unix)]
    fn close_on_a_signal(&self, scratch: Option<PathBuf>) -> std::io::Result<()> {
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
            let closed = book.take().map(|book| book.close(false));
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
