//! `compare`, and the flags that it shares with `run`'s gate. The doc comments on flags are the text of `--help`.

use std::path::PathBuf;

use clap::Args;

use super::{tell, verdict_files::VerdictFiles};
use crate::{
    compare::{self, Expected, Pattern, Pool, Rules},
    engine::{Exit, UsageError},
    record,
};

pub(super) const EXIT_STATUS: &str = "Exit status, the first that applies: 2 bad usage or input; 3 a row of NEW is wrong \
    or failed; 4 NEW is incomplete, lacks an expected card, has no row in common with BASE, or is too noisy \
    to show a twofold slowdown; 1 a row is slower, or had a figure or a check and has none; 0 fine.";

fn threshold(text: &str) -> Result<f64, String> {
    let percent = text.trim().trim_end_matches('%').parse().ok().filter(|percent| (0.0..=1e6).contains(percent));
    percent.map(|percent: f64| percent.abs() / 100.0).ok_or("give a percentage of 0 or more, such as 2.5".into())
}

#[derive(Args)]
pub(super) struct RuleArguments {
    /// How much longer a row may take [default: 5]
    #[arg(long, value_name = "PERCENT", value_parser = threshold)]
    threshold: Option<f64>,

    /// Also fail on a row that is too noisy to tell
    #[arg(long)]
    strict: bool,

    /// Accept slower and missing rows whose names begin so, as in gemm/cuda or '*/vulkan'
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<Pattern>,
}

impl RuleArguments {
    pub fn rules(&self) -> Rules {
        let (usual, allowed) = (Rules::default(), self.allow.clone());
        Rules { threshold: self.threshold.unwrap_or(usual.threshold), is_strict: self.strict, allowed, ..usual }
    }
}

#[derive(Args)]
pub(super) struct CompareArguments {
    /// The baseline: a record, or a folder of records, which are pooled
    base: PathBuf,

    /// A record, or a folder of records. Each chip is judged on its own
    new: PathBuf,

    #[command(flatten)]
    rules: RuleArguments,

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

pub(super) fn compare(arguments: &CompareArguments) -> Result<Exit, UsageError> {
    let (base, new) = (record::files(&[&arguments.base])?, record::files(&[&arguments.new])?);
    let outputs =
        VerdictFiles::probe(&arguments.outputs, &[&arguments.base, &arguments.new], &[&base[..], &new].concat())?;
    let (base, new) = (Pool::of_baselines(&arguments.base, &base, &new)?, Pool::read(&new)?);
    let rules = Rules { expected: arguments.expect.clone(), ..arguments.rules.rules() };
    let comparison = match arguments.across_models {
        true => compare::compare_models(&base, &new, &rules).map_err(UsageError)?,
        false => compare::compare(&base, &new, &rules),
    };
    let exit = outputs.announce(&comparison, "");
    for (_, path) in [(&base, &arguments.base), (&new, &arguments.new)].into_iter().filter(|it| it.0.records == 0) {
        tell(format_args!("note: {} has no record.", path.display()));
    }
    let [of_base, of_new] = [&base, &new].map(|pool| pool.models(true));
    if !arguments.across_models && !of_base.is_empty() && !of_new.is_empty() && of_base.is_disjoint(&of_new) {
        tell("note: the GPUs are of different models. --across-models compares those.");
    }
    Ok(exit)
}
