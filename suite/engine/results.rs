//! Collects a run's rows, and says how the run ended.

use std::path::PathBuf;

use super::{
    Event, Exit, Job, Level, Listener, UsageError,
    agreement::Agreement,
    process::DeviceFacts,
    recorder::{Closing, Recorder},
};
use crate::{
    compare::Comparison,
    record::{Record, Row, Status},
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
    pub(crate) verdicts: Option<Comparison>,
}

/// The exit status of a run with these rows, and the reason unless that is 0 or has been given already.
/// `absent` has a sentence for each named device that was not found.
pub(super) fn status(rows: &[Row], absent: &[String]) -> (Exit, Option<String>) {
    let faults = rows.iter().filter(|row| row.status.is_fault()).count();
    if faults > 0 {
        let exit = if rows.iter().any(|row| row.invalid) { Exit::Usage } else { Exit::Fault };
        (exit, Some(format!("wrong or failed: {faults} of {} results", rows.len())))
    } else if rows.is_empty() {
        let why = "nothing ran: no variant matches. `crossflop list` shows each one's tier and APIs.";
        (Exit::Absent, absent.is_empty().then(|| why.into()))
    } else if rows.iter().all(|row| row.status == Status::Skipped) {
        (Exit::Absent, Some("nothing ran: every case was skipped".into()))
    } else if !absent.is_empty() {
        (Exit::Absent, Some(format!("the run is incomplete, since {}", absent.join(" And "))))
    } else {
        (Exit::Fine, None)
    }
}

pub(super) struct Results<'a> {
    pub recorder: Recorder,
    pub agreement: Agreement,
    /// A sentence for each named device that was not found.
    pub absent: Vec<String>,
    pub listener: &'a dyn Listener,
}

impl Results<'_> {
    /// Adds the next row. Comparing its outputs may change earlier rows of its case.
    pub fn add(&mut self, job: &Job, row: Row, facts: DeviceFacts) {
        let rows = self.agreement.add(job, self.recorder.rows(), row);
        self.set(rows, job, facts);
    }

    /// Sets the rows at these indices. `facts` are those of the job's device.
    pub fn set(&mut self, rows: Vec<(usize, Row)>, job: &Job, facts: DeviceFacts) {
        if let Some(error) = self.recorder.set(&rows, job.device, facts) {
            self.listener.say(Level::Warning, format_args!("{error}. The run goes on."));
        }
        rows.iter().for_each(|(index, row)| self.listener.notify(Event::Row(*index, row)));
    }

    /// The record as it stands.
    pub fn record(&self) -> Record {
        Record { complete: self.absent.is_empty(), ..self.recorder.record() }
    }

    /// Saves the record. `baseline_files` are those that the verdicts were reached by.
    pub fn finish(self, verdicts: Option<Comparison>, baseline_files: &[PathBuf]) -> Outcome {
        let (exit, error) = status(&self.record().results, &self.absent);
        let gate = verdicts.as_ref().map(|verdicts| (verdicts, baseline_files));
        let closing = Closing { is_complete: self.absent.is_empty(), may_replace: exit == Exit::Fine, gate };
        let (record, saved) = self.recorder.close(closing);
        let unsaved = saved.iter().any(Result::is_err).then_some(Exit::Usage);
        let exit = unsaved.into_iter().chain(verdicts.as_ref().map(Exit::of_verdicts)).fold(exit, Exit::min);
        Outcome { record, exit, error, saved, verdicts }
    }
}
