//! `import`: a record from another tool's results.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::console::{print, tell};
use crate::{
    benchmark::Benchmark,
    engine::Exit,
    import::{Import, ModelName, import},
    record::{Destination, Record, Status},
};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 2 bad usage or input; 0 fine, also where the file has wrong or failed rows.")]
pub(super) struct ImportArguments {
    /// BabelStream's text or CSV, clpeak's log or XML, or nvbench's JSON, of up to 128 MiB
    #[arg(value_name = "FILE")]
    file: PathBuf,

    /// Save the record as this file, or under a new name in FOLDER/
    #[arg(short, long, value_name = "RECORD.json")]
    output: PathBuf,

    /// Who measured or published the figures, for reports to show beside them
    #[arg(long, value_name = "TEXT")]
    credit: Option<String>,

    /// Name the model, where the file has no name or a poor one. With DEVICE=, as in opencl:0=NAME, only that device's
    #[arg(long = "model", value_name = "[DEVICE=]NAME")]
    models: Vec<ModelName>,
}

fn summary(record: &Record) -> String {
    let rows = record.results.iter().counts_by(|row| (&row.device, row.status.name()));
    let lines = record.devices.iter().map(|device| {
        let statuses = [Status::Unchecked, Status::Skipped, Status::Wrong, Status::Failed].map(Status::name);
        let counts = statuses.into_iter().filter_map(|it| Some(format!("{} {it}", rows.get(&(&device.id, it))?)));
        format!("{}  {}: {}\n", device.id, device.model.replace(char::is_control, " "), counts.format(", "))
    });
    lines.collect()
}

pub(super) fn save(catalog: &[Benchmark], arguments: &ImportArguments) -> Result<Exit> {
    let ImportArguments { file, output, credit, models } = arguments;
    let is_input = file.canonicalize().is_ok_and(|file| output.canonicalize().is_ok_and(|output| output == file));
    ensure!(!is_input, "the record would replace {}: name another file with -o", file.display());
    let credit = credit.as_deref().map(str::trim).filter(|credit| !credit.is_empty());
    let reserved: Vec<_> = catalog.iter().map(|benchmark| &*benchmark.name).collect();
    let Import { record, notes } = import(file, credit, models, &reserved)?;
    let saved = Destination::new(output)?.save(&record, true)?;

    let exit = print(&summary(&record));
    notes.iter().for_each(|note| tell(format_args!("note: {note}")));
    if record.results.iter().any(|row| row.status == Status::Wrong) {
        tell("warning: a run failed its own validation, so its rows are wrong and have no figures");
    }
    tell(format_args!("Saved {}", saved.display()));
    Ok(exit)
}
