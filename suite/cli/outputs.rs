//! What `-o` and `--format` name: places for a record, and files for reports. Each is tried before any work.

use std::{
    io::Write,
    path::{Path, PathBuf},
};

use super::{RunArguments, Usage};
use crate::{
    catalog::{HEADLINES, extend_once},
    files::{Output, WriteError, is_folder},
    record::{Destination, Record, is_record, would_read},
    report::{Format, Report},
};

const DEFAULT_FOLDER: &str = "results/local/";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct ReportFile {
    pub format: Format,
    pub output: Output,
}

impl ReportFile {
    /// It must not replace one of the `inputs`, nor pass for a record in one of the `folders` of records.
    pub fn probe(path: &Path, format: Format, inputs: &[PathBuf], folders: &[PathBuf]) -> Result<Self, Usage> {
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

    /// Gives the lines that tell of it.
    pub fn write(&self, report: Report) -> Result<String, WriteError> {
        let (path, mut draft) = (self.output.path().display(), self.output.begin()?);
        let note = report.omission().map(|omission| format!("\nnote: in {path}, {omission}")).unwrap_or_default();
        report.write(&mut draft).and_then(|()| draft.flush()).map_err(|cause| self.output.error(cause))?;
        draft.commit().map(|()| format!("Saved {path}{note}"))
    }

    /// `path` is where the record is.
    pub fn write_one(&self, path: &Path, record: &Record) -> Result<String, WriteError> {
        let mut report = Report::new(self.format, HEADLINES).map_err(|cause| self.output.error(cause))?;
        report.add(path, record);
        self.write(report)
    }
}

/// With several files, the flag could not say which it means.
pub(super) fn check_format(format: Option<Format>, files: usize) -> Result<(), Usage> {
    let endings = Format::endings();
    match format {
        Some(_) if files != 1 => Err(Usage(format!(
            "--format is for one file, and -o names {files}. Without it, each file's ending gives its format: {endings}"
        ))),
        _ => Ok(()),
    }
}

/// Where a run's results go.
#[derive(Clone, Debug, Default)]
pub(super) struct Outputs {
    pub records: Vec<Destination>,
    pub reports: Vec<ReportFile>,
}

impl Outputs {
    /// A report cannot be turned back into its record, so that goes to the default folder unless it is given a place.
    pub fn of_run(arguments: &RunArguments, inputs: &[PathBuf]) -> Result<Self, Usage> {
        check_format(arguments.format, arguments.outputs.iter().filter(|path| !is_folder(path)).count())?;
        let (mut places, mut reports) = (Vec::new(), Vec::new());
        for path in &arguments.outputs {
            match arguments.format.or(Format::of(path)).filter(|_| !is_folder(path)) {
                Some(format) => reports.push((path, format)),
                None if Destination::is_named(path) => places.push(path.clone()),
                None => {
                    return Err(Usage(format!(
                        "cannot tell what to write in {}: name a record (.json), a folder (ending in /), or a report ({})",
                        path.display(),
                        Format::endings()
                    )));
                }
            }
        }
        let hint = if places.is_empty() { ". Name another place for it with -o" } else { "" };
        if places.is_empty() {
            places.push(DEFAULT_FOLDER.into());
        }
        let records = places.iter().map(|path| Destination::new(path).map_err(|error| Usage(format!("{error}{hint}"))));
        let reports = reports.into_iter().map(|(path, format)| ReportFile::probe(path, format, inputs, &places));
        // Records come first, since a report may be bound for a folder that they make.
        let mut outputs = Self::default();
        extend_once(&mut outputs.records, records.collect::<Result<Vec<_>, _>>()?);
        extend_once(&mut outputs.reports, reports.collect::<Result<Vec<_>, _>>()?);
        Ok(outputs)
    }
}
