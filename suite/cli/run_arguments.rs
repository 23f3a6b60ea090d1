//! The flags of `run`, and the spec that they make. The doc comments on flags are the text of `--help`.

use std::{path::PathBuf, time::Duration};

use clap::{ArgGroup, Args, Parser};

use crate::{
    compare::{Rules, fraction},
    engine::{Rule, RunSpec, SamplingSpec},
    record::{Mode, Tier},
    report::Format,
};

#[derive(Parser)]
pub struct RunArguments {
    /// Benchmarks and groups of the catalog, and manifests of your own kernels [default: the whole catalog]
    #[arg(value_name = "BENCHMARK | FILE.toml")]
    pub benchmarks: Vec<String>,

    /// A device (cuda:0), all of an API's (cuda), or `all`, emulators included [default: every real GPU, and cpu:0]
    #[arg(short, long = "device", value_name = "DEVICE")]
    pub devices: Vec<String>,

    /// An axis and its values: n=1000003, n=2^24, n=2^16..2^28:x4, type=f32,f64, checks=on
    #[arg(short, long = "axis", value_name = "AXIS=VALUES")]
    pub axes: Vec<String>,

    /// Run only this tier [default: all]
    #[arg(long = "tier", value_name = "TIER", ignore_case = true, value_delimiter = ',')]
    pub tiers: Vec<Tier>,

    /// Run only this variant, such as wgsl or ptx [default: all]
    #[arg(long = "variant", value_name = "VARIANT", value_delimiter = ',')]
    pub variants: Vec<String>,

    /// How executions are timed [default: cold]
    #[arg(long = "mode", value_name = "MODE", ignore_case = true, value_delimiter = ',')]
    pub modes: Vec<Mode>,

    /// Take fewer samples, of smaller cases, and leave energy out
    #[arg(long)]
    pub quick: bool,

    /// Make the catalog's inputs from this seed, as a record has it [default: a new one]
    #[arg(long, value_name = "NUMBER")]
    pub(super) seed: Option<u32>,

    /// Search for each variant's best constants on the device, or use those that an earlier search found
    #[arg(long, conflicts_with = "once")]
    pub tune: bool,

    /// Save the record as FILE.json, or under a new name in FOLDER/ [default: results/local/]. Or add a report, in the
    /// format that its ending names
    #[arg(short, long = "output", value_name = "PATH")]
    pub outputs: Vec<PathBuf>,

    /// Make the one file that -o names a report in this format, whatever its ending
    #[arg(long, value_name = "NAME", ignore_case = true, requires = "outputs")]
    pub(super) format: Option<Format>,

    /// Write every buffer of a manifest as .npy, under FOLDER/BENCHMARK/CASE/DEVICE-VARIANT/
    #[arg(long, value_name = "FOLDER", conflicts_with = "dry_run")]
    pub(super) save: Option<PathBuf>,

    /// Print the cases, and run nothing
    #[arg(long)]
    pub dry_run: bool,

    /// Execute each case once, in a named range for ncu, nsys or rocprof; time and save nothing
    #[arg(long, conflicts_with_all = ["outputs", "SamplingArguments"])]
    pub once: bool,

    #[command(flatten)]
    pub(super) watchdog: Watchdog,

    #[command(flatten)]
    pub(super) sampling: SamplingArguments,

    #[command(flatten)]
    pub(super) gate: GateArguments,
}

const MOST_SECONDS: f64 = 86_400.0;

fn seconds(text: &str) -> Result<Duration, String> {
    let seconds: Option<f64> = text.parse().ok().filter(|seconds| (0.0..=MOST_SECONDS).contains(seconds));
    seconds.map(f64::abs).map(Duration::from_secs_f64).ok_or(format!("give seconds, from 0 to {MOST_SECONDS}"))
}

fn some_seconds(text: &str) -> Result<Duration, String> {
    Some(seconds(text)?).filter(|time| !time.is_zero()).ok_or("give more than 0 seconds".into())
}

#[derive(Args)]
pub(super) struct Watchdog {
    /// Take a driver for hung if one call lasts this long [default: 120]
    #[arg(long = "watchdog", value_name = "SECONDS", value_parser = some_seconds)]
    pub limit: Option<Duration>,
}

#[derive(Args)]
#[command(next_help_heading = "Sampling")]
pub(super) struct SamplingArguments {
    /// When to stop sampling a case [default: noise]
    #[arg(long, value_name = "RULE", ignore_case = true)]
    stop: Option<Rule>,

    /// The least samples, even past the time-out [default: 5, or 3 with --quick]
    #[arg(long, value_name = "COUNT")]
    min_samples: Option<usize>,

    /// The least time to sample for [default: 0.05, or 0 with --quick]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    min_time: Option<Duration>,

    /// The spread that is good enough [default: 0.5, or 2 with --quick]
    #[arg(long, value_name = "PERCENT", value_parser = |text: &str| fraction(text, 0.001, 100.0))]
    max_noise: Option<f64>,

    /// Stop sampling after this long, whatever the rule says [default: 1, or 0.02 with --quick, after --min-time]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

#[derive(Args)]
#[command(next_help_heading = "Gate")]
#[command(group = ArgGroup::new("gate"), mut_group("Rules", |rules| rules.requires("gate")))]
pub(super) struct GateArguments {
    /// Take the sizes of this record, or folder of records, and exit 1 if a row is slower each time that it is measured
    #[arg(long, value_name = "PATH", group = "gate", conflicts_with = "once")]
    pub baseline: Option<PathBuf>,

    /// Sample each manifest in turns with its older self, and exit 1 if it is slower. OLD is a manifest or a git revision
    #[arg(long, value_name = "OLD", group = "gate", conflicts_with_all = ["once", "tune"])]
    pub against: Option<String>,

    #[command(flatten)]
    rules: Rules,

    /// Write the verdicts as FILE.md, FILE.xml (JUnit) or FILE.json
    #[arg(long, value_name = "FILE", requires = "gate")]
    pub verdicts: Vec<PathBuf>,
}

impl RunArguments {
    /// The spec has no outputs, since `-o` also names reports, which are not the engine's.
    pub fn spec(&self) -> RunSpec {
        let SamplingArguments { stop, min_samples, min_time, max_noise, timeout } = self.sampling;
        RunSpec {
            devices: self.devices.clone(),
            axes: self.axes.clone(),
            tiers: self.tiers.clone(),
            variants: self.variants.clone(),
            modes: self.modes.clone(),
            quick: self.quick,
            seed: self.seed,
            tune: self.tune,
            sampling: SamplingSpec { stop: stop.unwrap_or_default(), min_samples, min_time, max_noise, timeout },
            watchdog: self.watchdog.limit,
            save: self.save.clone(),
            baseline: self.gate.baseline.clone(),
            against: self.gate.against.clone(),
            rules: self.gate.rules.clone(),
            is_once: self.once,
            ..RunSpec::new(&self.benchmarks)
        }
    }
}
