//! The command `report`: records in, and a file for each format out.

use std::path::{Path, PathBuf};

use super::{
    console::{fail, print, tell},
    report_files::{ReportFile, check_format},
};
use crate::{
    engine::{Exit, HEADLINES, UsageError},
    record::{self, Record},
    report::{Format, Report},
};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 2 bad usage or input; 4 no record has a result; 0 the report is written, even if \
    it shows wrong or failed results."
)]
pub(super) struct ReportArguments {
    /// Records, and folders of them at any depth
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,

    /// Write this file, in the format that its ending names
    #[arg(short, long = "output", value_name = "FILE", required_unless_present = "format")]
    outputs: Vec<PathBuf>,

    /// The format of the one file that -o names, whatever its ending. With no -o, print it
    #[arg(long, value_name = "NAME", ignore_case = true)]
    format: Option<Format>,
}

#[derive(Default)]
struct Count {
    rows: usize,
    faults: usize,
    incomplete: usize,
}

impl Count {
    fn add(&mut self, record: &Record) {
        self.rows += record.results.len();
        self.faults += record.results.iter().filter(|row| row.status.is_fault()).count();
        self.incomplete += usize::from(!record.complete);
    }

    /// Warns of what not every format can show.
    fn warn(&self, records: usize) {
        if self.faults > 0 {
            tell(format_args!("warning: wrong or failed: {} of {} results", self.faults, self.rows));
        }
        if self.incomplete > 0 {
            tell(format_args!("warning: incomplete: {} of {records} records", self.incomplete));
        }
    }
}

fn report_files(arguments: &ReportArguments, inputs: &[PathBuf]) -> Result<Vec<ReportFile>, UsageError> {
    if arguments.format.is_some() && arguments.outputs.iter().all(|path| path == Path::new("-")) {
        return Ok(Vec::new());
    }
    check_format(arguments.format, arguments.outputs.len())?;
    let with_format = |path| match arguments.format.or(Format::of(Path::new(path))) {
        Some(format) => Ok((path, format)),
        None => {
            let (path, endings) = (Path::new(path).display(), Format::endings());
            Err(UsageError(format!(
                "cannot tell the format of {path}: give --format, or end its name in one of {endings}"
            )))
        }
    };
    ReportFile::probe_all(
        arguments.outputs.iter().map(with_format).collect::<Result<_, _>>()?,
        inputs,
        &arguments.paths,
    )
}

pub(super) fn write(arguments: &ReportArguments) -> Result<Exit, UsageError> {
    let inputs = record::files(&arguments.paths)?;
    let files = report_files(arguments, &inputs)?;
    let printed = arguments.format.filter(|_| files.is_empty());
    let formats = files.iter().map(|file| file.format).chain(printed);

    let mut reports = formats.map(|format| Report::new(format, HEADLINES)).collect::<Result<Vec<_>, _>>()?;
    let mut count = Count::default();
    record::read_each(&inputs, |path, record| {
        reports.iter_mut().for_each(|report| report.add(path, &record));
        count.add(&record);
    })?;
    if count.rows == 0 {
        let paths = arguments.paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        let lacked = if inputs.is_empty() { "record (a file that ends in .json)" } else { "result" };
        tell(format_args!("error: nothing to report: there is no {lacked} in {paths}"));
        return Ok(Exit::Absent);
    }
    count.warn(inputs.len());

    let mut reports = reports.into_iter();
    let saves = files.iter().zip(&mut reports).map(|(file, report)| file.write(report).map(tell));
    let exit = saves.map(|save| save.map_or_else(fail, |()| Exit::Fine)).min();
    let Some(report) = reports.next() else { return Ok(exit.unwrap_or(Exit::Fine)) };
    report.omission().into_iter().for_each(|omission| tell(format_args!("note: {omission}")));
    let mut text = Vec::new();
    report.write(&mut text).map_err(|cause| UsageError(format!("cannot make the report: {cause}")))?;
    Ok(print(&text))
}
