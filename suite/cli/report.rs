//! The commands that make reports of records, `report` and `scorecard`, and the files that reports are written to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::ValueEnum;
use itertools::Itertools;

use super::console::{print, tell, tell_saves};
use crate::{
    engine::{Exit, GOALS, highlights},
    files::{Output, has_extension, is_folder},
    record::{self, Destination, Record, is_record, would_read},
    report::{self, Format, Report},
};

/// A file that a report is to be written to. Each is tried before any work.
#[derive(Clone, PartialEq)]
pub(super) struct ReportFile {
    format: Format,
    pub output: Output,
}

impl ReportFile {
    /// Keeps one of any file that is named twice. None may replace one of the `inputs`, nor pass for a record in one of
    /// the `folders` of records.
    pub fn probe_all(named: Vec<(&PathBuf, Format)>, inputs: &[PathBuf], folders: &[PathBuf]) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        for (path, format) in named {
            report::start(format, highlights())?;
            let output = Output::probe(path, inputs)?;
            ensure!(!is_record(path), output.error("it is a record, which a report cannot be turned back into"));
            let advice = format!("Put it elsewhere, or end its name in {}", format.ending());
            let refusal = output.error(format_args!("in that folder it would be taken for a record. {advice}"));
            ensure!(!would_read(folders, path), refusal);
            let file = Self { format, output };
            files.extend((!files.contains(&file)).then_some(file));
        }
        Ok(files)
    }

    /// Writes the report, and gives the lines that tell the user so.
    fn write(&self, report: Box<dyn Report>) -> Result<String> {
        let path = self.output.named.display();
        let note = report.omission().map(|omission| format!("\nnote: in {path}, {omission}")).unwrap_or_default();
        self.output.write(|file| report.write(file))?;
        Ok(format!("Saved {path}{note}"))
    }

    pub fn write_one(&self, path: &Path, record: &Record) -> Result<String> {
        let mut report = report::start(self.format, highlights())?;
        report.add(path, record);
        self.write(report)
    }
}

/// Each file with its format, which is the one `given` by `--format`, or else that of its ending. `other_way` is what
/// else the user can do about a file that has neither.
pub(super) fn with_formats<'a>(
    files: &'a [PathBuf],
    given: Option<Format>,
    other_way: &str,
) -> Result<Vec<(&'a PathBuf, Format)>> {
    let (count, endings) = (files.len(), Format::value_variants().iter().map(|format| format.ending()).join(", "));
    let by_endings = format!("Without it, each file's ending gives its format: {endings}");
    ensure!(given.is_none() || count == 1, "--format is for one file, and -o names {count}. {by_endings}");
    let advice = format!("{other_way}, or end its name in one of {endings}");
    let unknown = |path: &Path| format!("cannot tell the format of {}: {advice}", path.display());
    files.iter().map(|path| Ok((path, given.or(Format::of(path)).with_context(|| unknown(path))?))).collect()
}

/// Whether `-o` takes a path for a report's, and not for the record's.
pub(super) fn names_a_report(path: &Path, format: Option<Format>) -> bool {
    !is_folder(path) && (format.or(Format::of(path)).is_some() || !has_extension(path, "json"))
}

pub(super) const NAME_A_RECORD: &str = "name a record (.json) or a folder (ending in /)";

/// Saves a record, or a report of it, as `run -o` would, and gives the file. `name` is what a report calls the record.
pub fn save(record: &Record, name: &Path, path: &Path) -> Result<PathBuf> {
    if !names_a_report(path, None) {
        return Ok(Destination::new(path)?.save(record, true)?);
    }
    let files = ReportFile::probe_all(with_formats(&[path.into()], None, NAME_A_RECORD)?, &[], &[])?;
    files.iter().try_for_each(|file| file.write_one(name, record).map(drop)).map(|()| path.into())
}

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

fn count_faults(record: &Record) -> usize {
    record.results.iter().filter(|row| row.status.is_fault()).count()
}

pub(super) fn write(ReportArguments { paths, outputs, format }: &ReportArguments) -> Result<Exit> {
    let inputs = record::files(paths)?;
    let printed = format.filter(|_| outputs.iter().all(|path| path == Path::new("-")));
    let named = if printed.is_some() { Vec::new() } else { with_formats(outputs, *format, "give --format")? };
    let files = ReportFile::probe_all(named, &inputs, paths)?;
    let formats = files.iter().map(|file| file.format).chain(printed);

    let mut reports: Vec<_> = formats.map(|format| report::start(format, highlights())).try_collect()?;
    let (mut rows, mut faults, mut incomplete) = (0, 0, 0);
    record::read_each(&inputs, |path, record| {
        reports.iter_mut().for_each(|report| report.add(path, &record));
        rows += record.results.len();
        faults += count_faults(&record);
        incomplete += usize::from(!record.complete);
    })?;
    if rows == 0 {
        let paths = paths.iter().map(|path| path.display()).join(", ");
        let lacked = if inputs.is_empty() { "record (a file that ends in .json)" } else { "result" };
        tell(format_args!("error: nothing to report: there is no {lacked} in {paths}"));
        return Ok(Exit::Absent);
    }
    // Not every format can show these.
    if faults > 0 {
        tell(format_args!("warning: wrong or failed: {faults} of {rows} results"));
    }
    if incomplete > 0 {
        tell(format_args!("warning: incomplete: {incomplete} of {} records", inputs.len()));
    }

    let mut reports = reports.into_iter();
    let exit = tell_saves(files.iter().zip(&mut reports).map(|(file, report)| file.write(report)));
    let Some(report) = reports.next() else { return Ok(exit) };
    report.omission().inspect(|omission| tell(format_args!("note: {omission}")));
    let mut text = Vec::new();
    report.write(&mut text).map_err(|cause| anyhow!("cannot make the report: {cause}"))?;
    Ok(print(&text))
}

pub(super) fn scorecard(paths: &[PathBuf]) -> Result<Exit> {
    let (inputs, mut records) = (record::files(paths)?, Vec::new());
    record::read_each(&inputs, |path, record| {
        let faults = count_faults(&record);
        let doubts = [
            (faults > 0).then(|| format!("wrong or failed: {faults} of {} results", record.results.len())),
            (!record.complete).then(|| "the record is incomplete".into()),
            record.tool.debug.then(|| "it is from a debug build, whose CPU figures are too low".into()),
        ];
        let name = if inputs.len() > 1 { format!("{}: ", path.display()) } else { String::new() };
        doubts.into_iter().flatten().for_each(|doubt| tell(format_args!("warning: {name}{doubt}")));
        records.push(record);
    })?;
    let Some(text) = report::scorecard(&records, &GOALS)? else {
        let paths = paths.iter().map(|path| path.display()).join(", ");
        tell(format_args!("error: there is no checked, cold result of a benchmark that has a goal in {paths}"));
        return Ok(Exit::Absent);
    };
    Ok(print(&text))
}
