//! The exit status of a command, and how it follows from rows and verdicts.

use std::process::ExitCode;

use crate::{
    compare::Comparison,
    record::{Record, Row, Status},
};

/// The exit status of a command. Where several apply, the one that comes first here is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    /// Status 2: bad usage or input.
    Usage,
    /// Status 3: a wrong answer, or a device fault.
    Fault,
    /// Status 4: a named device is absent, nothing ran, or a gate could not judge.
    Absent,
    /// Status 1: a row is slower, or had a figure and has none.
    Regression,
    /// Status 0.
    Fine,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit.status())
    }
}

impl Exit {
    /// The number that the command exits with.
    pub fn status(self) -> u8 {
        match self {
            Self::Usage => 2,
            Self::Fault => 3,
            Self::Absent => 4,
            Self::Regression => 1,
            Self::Fine => 0,
        }
    }

    /// The status of the run that made a record, as far as the record tells.
    pub fn of_record(record: &Record) -> Self {
        let whole = if record.complete { Self::Fine } else { Self::Absent };
        let gate = if record.passed_gate == Some(false) { Self::Regression } else { Self::Fine };
        Self::of_rows(&record.results, &[]).0.min(whole).min(gate)
    }

    /// The exit status of a run with these rows, and the reason unless that is 0 or has been given already.
    /// `absent` has a sentence for each named device that was not found.
    pub(super) fn of_rows(rows: &[Row], absent: &[String]) -> (Self, Option<String>) {
        let faults = rows.iter().filter(|row| row.status.is_fault()).count();
        if faults > 0 {
            let exit = if rows.iter().any(|row| row.invalid) { Self::Usage } else { Self::Fault };
            (exit, Some(format!("wrong or failed: {faults} of {} results", rows.len())))
        } else if rows.is_empty() {
            let why = "nothing ran: no variant matches. `crossflop list` shows each one's tier and APIs.";
            (Self::Absent, absent.is_empty().then(|| why.into()))
        } else if rows.iter().all(|row| row.status == Status::Skipped) {
            (Self::Absent, Some("nothing ran: every case was skipped".into()))
        } else if !absent.is_empty() {
            (Self::Absent, Some(format!("the run is incomplete, since {}", absent.join(" And "))))
        } else {
            (Self::Fine, None)
        }
    }

    #[doc(hidden)]
    pub fn of_verdicts(comparison: &Comparison) -> Self {
        match comparison {
            _ if comparison.counts.keys().any(|verdict| verdict.is_fault()) => Self::Fault,
            _ if comparison.gaps().next().is_some() => Self::Absent,
            Comparison { passed: false, .. } => Self::Regression,
            _ => Self::Fine,
        }
    }
}
