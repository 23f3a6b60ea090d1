//! `compare`, and what it shares with `run`'s gate: the output of its verdicts.
//! The doc comments on flags are the text of `--help`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::Value;

use super::console::{fail, print, tell};
use crate::{
    compare::{self, Comparison, Expected, Pool, Rules},
    engine::Exit,
    files::{Output, read_text},
    record,
    report::verdicts::{self, Writer},
};

pub(super) const EXIT_STATUS: &str = "Exit status, the first that applies: 2 bad usage or input; 3 a row of NEW is wrong \
    or failed; 4 NEW is incomplete, lacks an expected card, has no row in common with BASE, or is too noisy \
    to show a twofold slowdown; 1 a row is slower, or had a figure or a check and has none; 0 fine.";

#[derive(Args)]
pub(super) struct CompareArguments {
    /// The baseline: a record, or a folder of records, which are pooled
    base: PathBuf,

    /// A record, or a folder of records. Each chip is judged on its own
    new: PathBuf,

    #[command(flatten)]
    rules: Rules,

    /// Compare two different models, by each tier's best throughput at each one's default sizes
    #[arg(long)]
    across_models: bool,

    /// Fail unless NEW has so many GPUs of each of these hosts, as in 'gpu[01-08]=4'
    #[arg(long, value_name = "HOSTS=GPUS")]
    expect: Vec<Expected>,

    /// Write the verdicts as FILE.md, FILE.xml (JUnit) or FILE.json
    #[arg(short, long = "output", value_name = "FILE")]
    outputs: Vec<PathBuf>,
}

pub(super) fn compare(arguments: &CompareArguments) -> Result<Exit> {
    let (base, new) = (record::files(&[&arguments.base])?, record::files(&[&arguments.new])?);
    let outputs = VerdictFiles::probe(&arguments.outputs, &[&arguments.base, &arguments.new])?;
    let mut base = Pool::of_baselines(&arguments.base, &base, &new)?;
    let mut new = Pool::read(&new, |_| true)?;
    let across_models = arguments.across_models;
    if across_models {
        compare::make_alike(&mut base, &mut new)?;
    }
    let rules = Rules { expected: arguments.expect.clone(), across_models, ..arguments.rules.clone() };
    let exit = outputs.announce(&compare::compare(&base, &new, &rules), "");
    for (_, path) in [(&base, &arguments.base), (&new, &arguments.new)].into_iter().filter(|it| it.0.records == 0) {
        tell(format_args!("note: {} has no record.", path.display()));
    }
    let [of_base, of_new] = [&base, &new].map(|pool| pool.models(true));
    if !across_models && !of_base.is_empty() && !of_new.is_empty() && of_base.is_disjoint(&of_new) {
        tell("note: the GPUs are of different models. --across-models compares those.");
    }
    Ok(exit)
}

/// The files for the verdicts, which have been seen to take them.
pub(super) struct VerdictFiles(Vec<(Writer, Output)>);

impl VerdictFiles {
    /// `places` are where the records are read from.
    pub fn probe(paths: &[PathBuf], places: &[&Path]) -> Result<Self> {
        let inputs = record::files(places)?;
        let probe = |path: &PathBuf| {
            let refuse = |why: &str| format!("cannot write the verdicts in {}: {why}", path.display());
            let write =
                verdicts::writer(path)?.with_context(|| refuse("name a file that ends in .md, .xml or .json"))?;
            let output = Output::probe(path, &inputs)?;
            let is_among_records = record::would_read(places, path);
            ensure!(!is_among_records, refuse("the next comparison would take it for a record of that folder"));
            let old = read_text(path, 256 << 20).ok().and_then(|text| serde_json::from_str::<Value>(&text).ok());
            let is_replaceable = old.is_none_or(|old| old.get("passed").and(old.get("chips")).is_some());
            ensure!(is_replaceable, refuse("that file holds other JSON, which would be lost"));
            Ok((write, output))
        };
        paths.iter().map(probe).collect::<Result<_>>().map(Self)
    }

    /// Prints the verdicts and writes them. `lead` comes before them on stdout.
    pub fn announce(&self, comparison: &Comparison, lead: &str) -> Exit {
        let writes = self.0.iter().map(|(write, output)| output.write(|file| write(comparison, file)));
        let written = writes.filter_map(Result::err).map(fail).fold(Exit::Fine, Exit::min);
        let exit = written.min(print(&format!("{lead}{}", verdicts::terminal(comparison))));
        comparison.gaps().for_each(|gap| tell(format_args!("error: {}", gap.replace(char::is_control, " "))));
        exit.min(Exit::of_verdicts(comparison))
    }
}
