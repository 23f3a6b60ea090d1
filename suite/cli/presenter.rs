//! Shows how a run ended, whether it finished or was interrupted: its table, its reports and where they were saved.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use anyhow::{Result, anyhow};

use super::{
    console::{Console, print, tell, tell_saves},
    report::{NAME_A_RECORD, ReportFile, names_a_report, with_formats},
    run_arguments::RunArguments,
};
use crate::{
    compare::Comparison,
    engine::{Exit, Outcome, Run, highlights},
    record::Status,
    report,
};

const DEFAULT_FOLDER: &str = "results/local/";

/// For each file, a line that says that it was saved, or the reason why it was not.
type Saves = Vec<Result<String>>;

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
    pub fn new(run: &Run, arguments: &RunArguments, console: &Console) -> Result<Self> {
        let (files, mut places): (Vec<_>, Vec<_>) =
            arguments.outputs.iter().cloned().partition(|it| names_a_report(it, arguments.format));
        let named_reports = with_formats(&files, arguments.format, NAME_A_RECORD)?;
        let hint = if places.is_empty() { ". Name another place for it with -o" } else { "" };
        places.extend(places.is_empty().then(|| DEFAULT_FOLDER.into()));
        // Records come first, since a report may be bound for a folder that they make.
        let probed = places.iter().try_for_each(|path| run.executor.recorder.lock().save_in(path));
        probed.map_err(|error| anyhow!("{error}{hint}"))?;
        let reports = ReportFile::probe_all(named_reports, &run.inputs(), &places)?;
        let presenter = Self { reports, console: console.clone(), writing: Arc::default() };
        #[cfg(unix)]
        if let Some(Err(error)) = run.interrupter().map(|it| presenter.clone().interrupt_on_a_signal(it)) {
            tell(format_args!("warning: Ctrl-C will end the run without its table: {error}"));
        }
        Ok(presenter)
    }

    fn write_reports(&self, Outcome { record, saved, .. }: &Outcome) -> Saves {
        let path = saved.iter().flatten().next().map_or(Path::new(""), PathBuf::as_path);
        // An older report would pass for this run's, so only a run with nothing to show, not even a fault, leaves it.
        let has_news = record.results.iter().any(|row| row.status != Status::Skipped);
        let write = |file: &ReportFile| match has_news || !file.output.named.exists() {
            true => file.write_one(path, record),
            false => Ok(format!("note: nothing was measured, so {} is as it was", file.output.named.display())),
        };
        let reports = self.reports.iter().filter(|_| !record.results.is_empty()).map(write);
        let records = saved.iter().map(|it| it.as_ref().map_err(|error| anyhow!("{error}")));
        records.map(|path| Ok(format!("Saved {}", path?.display()))).chain(reports).collect()
    }

    fn show(&self, Outcome { record, exit, error, .. }: Outcome, saves: Saves) -> Exit {
        self.console.clear();
        let printed =
            if record.results.is_empty() { Exit::Fine } else { print(&report::table(&record, &highlights())) };
        let told = tell_saves(saves);
        error.inspect(|error| tell(format_args!("error: {error}")));
        exit.min(printed).min(told)
    }

    pub fn finish(self, run: Run, verdicts: Option<&Comparison>) -> Exit {
        let writing = self.writing.lock();
        let outcome = run.finish(verdicts);
        let saves = self.write_reports(&outcome);
        drop(writing);
        self.show(outcome, saves)
    }

    /// On Ctrl-C, saves and shows the finished rows. The process then dies of the signal, as a shell or a scheduler expects.
    #[cfg(unix)]
    fn interrupt_on_a_signal(self, interrupt: impl FnOnce() -> Option<Outcome> + Send + 'static) -> Result<()> {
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
            let closed = interrupt().map(|outcome| (self.write_reports(&outcome), outcome));
            is_safe.store(true, Ordering::SeqCst);
            if let Some((saves, outcome)) = closed {
                let error = format!("the run was interrupted. Finished results: {}", outcome.record.results.len());
                self.show(Outcome { error: Some(error), ..outcome }, saves);
            }
            low_level::emulate_default_handler(signal).ok();
        });
        Ok(())
    }
}
