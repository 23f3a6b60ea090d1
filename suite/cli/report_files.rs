//! The files that reports are written to. Each is tried before any work.

use std::path::{Path, PathBuf};

use crate::{
    engine::{HEADLINES, UsageError},
    files::{FileError, Output},
    record::{Record, is_record, would_read},
    report::{Format, Report},
};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct ReportFile {
    pub format: Format,
    pub output: Output,
}

impl ReportFile {
    /// The file must not replace one of the `inputs`, nor pass for a record in one of the `folders` of records.
    fn probe(path: &Path, format: Format, inputs: &[PathBuf], folders: &[PathBuf]) -> Result<Self, UsageError> {
        format.require()?;
        let output = Output::probe(path, inputs)?;
        if is_record(path) {
            return Err(output.error("it is a record, which a report cannot be turned back into").into());
        }
        if would_read(folders, path) {
            let advice = format!("Put it elsewhere, or end its name in {}", format.ending());
            return Err(output.error(format_args!("in that folder it would be taken for a record. {advice}")).into());
        }
        Ok(Self { format, output })
    }

    /// Probes each file, and keeps one of any that is named twice.
    pub fn probe_all(
        named: Vec<(&PathBuf, Format)>,
        inputs: &[PathBuf],
        folders: &[PathBuf],
    ) -> Result<Vec<Self>, UsageError> {
        let mut files = Vec::new();
        for (path, format) in named {
            let file = Self::probe(path, format, inputs, folders)?;
            files.extend((!files.contains(&file)).then_some(file));
        }
        Ok(files)
    }

    /// Writes the report, and gives the lines that tell the user so.
    pub fn write(&self, report: Report) -> Result<String, FileError> {
        let path = self.output.path().display();
        let note = report.omission().map(|omission| format!("\nnote: in {path}, {omission}")).unwrap_or_default();
        self.output.write(|file| report.write(file)).map(|()| format!("Saved {path}{note}"))
    }

    /// Writes the report of one record, which was saved at `path`.
    pub fn write_one(&self, path: &Path, record: &Record) -> Result<String, FileError> {
        let mut report = Report::new(self.format, HEADLINES).map_err(|cause| self.output.error(cause))?;
        report.add(path, record);
        self.write(report)
    }
}

/// With several files, the flag could not say which it means.
pub(super) fn check_format(format: Option<Format>, files: usize) -> Result<(), UsageError> {
    let endings = Format::endings();
    match format {
        Some(_) if files != 1 => Err(UsageError(format!(
            "--format is for one file, and -o names {files}. Without it, each file's ending gives its format: {endings}"
        ))),
        _ => Ok(()),
    }
}
