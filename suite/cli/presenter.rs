//! Shows how a run ended, whether it finished or was interrupted: its table, its reports and where they were saved.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use super::{
    console::{Console, print, tell, tell_saves},
    report::{ReportFile, check_format},
    run_arguments::RunArguments,
};
use crate::{
    compare::Comparison,
    engine::{Exit, Outcome, Run, UsageError},
    files::is_folder,
    record::{Destination, Record, Status},
    report::{self, Format},
};

const DEFAULT_FOLDER: &str = "results/local/";

/// For each file, a line that says that it was saved, or the reason why it was not.
type Saves = Vec<Result<String, UsageError>>;

#[derive(Clone)]
pub struct Presenter {
    reports: Vec<ReportFile>,
    console: Console,
    /// Held while files are written, so that a signal waits for that.
    writing: Arc<Mutex<()>>,
}

impl Presenter {
    /// Sorts what `-o` names into places for the record and files for reports, and tries each. A report cannot be
    /// turned back into its record, so the record goes to the default folder unless it is given a place.
    pub fn new(run: &Run, arguments: &RunArguments, console: &Console) -> Result<Self, UsageError> {
        check_format(arguments.format, arguments.outputs.iter().filter(|path| !is_folder(path)).count())?;
        let (mut places, mut named_reports) = (Vec::new(), Vec::new());
        for path in &arguments.outputs {
            match arguments.format.or(Format::of(path)).filter(|_| !is_folder(path)) {
                Some(format) => named_reports.push((path, format)),
                None if Destination::is_named(path) => places.push(path.clone()),
                None => {
                    let (path, endings) = (path.display(), Format::endings());
                    return Err(UsageError(format!(
                        "cannot tell what to write in {path}: name a record (.json), a folder (ending in /), or a report ({endings})"
                    )));
                }
            }
        }
        let hint = if places.is_empty() { ". Name another place for it with -o" } else { "" };
        places.extend(places.is_empty().then(|| DEFAULT_FOLDER.into()));
        // Records come first, since a report may be bound for a folder that they make.
        places.iter().try_for_each(|path| run.save_in(path)).map_err(|error| UsageError(format!("{error}{hint}")))?;
        let reports = ReportFile::probe_all(named_reports, &run.inputs(), &places)?;
        let presenter = Self { reports, console: console.clone(), writing: Arc::default() };
        #[cfg(unix)]
        if let Some(Err(error)) = run.interrupter().map(|run| presenter.clone().interrupt_on_a_signal(run)) {
            tell(format_args!("warning: Ctrl-C will end the run without its table: {error}"));
        }
        Ok(presenter)
    }

    /// Writes the reports of a record, and adds them to what is known of the record's own files.
    fn write_reports(&self, record: &Record, saved: Vec<Result<PathBuf, UsageError>>) -> Saves {
        let path = saved.iter().flatten().next().map_or(Path::new(""), PathBuf::as_path);
        // An older report would pass for this run's, so only a run with nothing to show, not even a fault, leaves it.
        let has_news = record.results.iter().any(|row| row.status != Status::Skipped);
        let write = |file: &ReportFile| match has_news || !file.output.exists() {
            true => Ok(file.write_one(path, record)?),
            false => Ok(format!("note: nothing was measured, so {} is as it was", file.output.path().display())),
        };
        let reports: Saves = self.reports.iter().filter(|_| !record.results.is_empty()).map(write).collect();
        saved.into_iter().map(|path| Ok(format!("Saved {}", path?.display()))).chain(reports).collect()
    }

    fn show(&self, record: &Record, saves: Saves) -> Exit {
        self.console.clear();
        let printed = if record.results.is_empty() { Exit::Fine } else { print(&report::table(record)) };
        printed.min(tell_saves(saves))
    }

    /// Ends the run, and gives its exit status and the gate's verdicts.
    pub fn finish(self, run: Run) -> (Exit, Option<Comparison>) {
        let writing = self.writing.lock();
        let Outcome { record, exit, error, saved, verdicts } = run.finish();
        let saves = self.write_reports(&record, saved);
        drop(writing);
        let shown = self.show(&record, saves);
        error.inspect(|error| tell(format_args!("error: {error}")));
        (exit.min(shown), verdicts)
    }

    /// On Ctrl-C, saves and shows the finished rows. The process then dies of the signal, as a shell or a scheduler expects.
    #[cfg(unix)]
    fn interrupt_on_a_signal(self, run: crate::engine::Interrupter) -> std::io::Result<()> {
        use std::sync::atomic::{AtomicBool, Ordering};

        use signal_hook::{
            consts::{SIGINT, SIGTERM},
            flag, iterator, low_level,
        };

        // Printing can block. Once the files are safe, another signal ends the process at once.
        let is_safe = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_default(signal, Arc::clone(&is_safe))?;
        }
        let mut signals = iterator::Signals::new([SIGINT, SIGTERM])?;
        std::thread::spawn(move || {
            let Some(signal) = signals.forever().next() else { return };
            let _writing = self.writing.lock();
            let closed = run.interrupt().map(|(record, saved)| (self.write_reports(&record, saved), record));
            is_safe.store(true, Ordering::SeqCst);
            if let Some((saves, record)) = closed {
                self.show(&record, saves);
                tell(format_args!("error: the run was interrupted. Finished results: {}", record.results.len()));
            }
            low_level::emulate_default_handler(signal).ok();
        });
        Ok(())
    }
}
