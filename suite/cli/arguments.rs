//! The commands and their flags. The doc comments here are the text of `--help`.

use std::{path::PathBuf, rc::Rc};

use clap::{Parser, Subcommand};

use super::{
    compare::{self, CompareArguments},
    gate::GateArguments,
    import::ImportArguments,
    report::ReportArguments,
    sampling::{SamplingArguments, Watchdog},
    translate::TranslateArguments,
};
use crate::{catalog::Tier, custom::Custom, record::Mode, report::Format};

const EXIT_STATUS: &str = "Exit status, the first that applies: 2 bad usage or input; 3 a wrong answer or a device fault; \
    4 a named device is absent, nothing ran or matched, or a gate was too noisy; 1 a regression; 0 fine.";

/// Benchmarks compute kernels on every GPU API and the CPU, and checks every answer.
#[derive(Parser)]
#[command(name = "crossflop", version, after_help = EXIT_STATUS)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// List the devices, and say why an API has none
    Devices {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        watchdog: Watchdog,
    },
    /// List the benchmarks, with their axes and variants
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Measure benchmarks, print a table and save a record
    #[command(after_help = EXIT_STATUS)]
    Run(Box<RunArguments>),
    /// Measure benchmarks on CUDA, then profile them through CUPTI and say what limits each
    #[command(
        after_help = EXIT_STATUS,
        mut_arg("devices", |flag| flag.help("A CUDA device, such as cuda:0 [default: all of them]")),
        mut_arg("modes", |flag| flag.hide(true)),
        mut_arg("once", |flag| flag.hide(true)),
    )]
    Profile(Box<RunArguments>),
    /// Measure copies between the host and devices over a sweep of sizes, and print the topology
    #[command(
        after_help = EXIT_STATUS,
        mut_arg("devices", |flag| flag.help("A device (cuda:0), all of an API's (cuda), or `all` [default: every real GPU]")),
        mut_arg("axes", |flag| flag.help("An axis and its values: n=2^28 (bytes), n=1..2^30:x2, route=upload,peer")),
        mut_args(|flag| match flag.get_id().as_str() {
            "benchmarks" | "tiers" | "variants" | "save" | "tune" => flag.hide(true),
            _ => flag,
        }),
    )]
    Transfer(Box<RunArguments>),
    /// Judge records against baselines, and exit 1 if anything is slower
    #[command(after_help = compare::EXIT_STATUS)]
    Compare(CompareArguments),
    /// Make a page, a summary, CSV, JUnit or a tracker's JSON from records
    Report(ReportArguments),
    /// Print how near a record's kernels come to the vendors' libraries, beside the project's goals
    #[command(
        after_help = "Exit status: 2 bad usage or input; 4 no result has a goal; 0 it is printed, even if a goal is missed."
    )]
    Scorecard {
        /// The record of one run
        record: PathBuf,
    },
    /// Compile all that `run` would, into a cache that can be copied to a machine with no compiler
    #[command(
        after_help = "The cache is $CROSSFLOP_CACHE, or else crossflop/ in your cache folder. Exit status, the first that \
            applies: 2 bad usage or input; 3 a compiler failed; 4 a named device or compiler is absent, or nothing was built; 0 fine.",
        mut_arg("devices", |flag| flag.help("An API (cuda, hip, openmp, openacc, cpu), or one of its devices [default: all]")),
        mut_arg("tiers", |flag| flag.help("Build only this tier [default: all]")),
        mut_arg("variants", |flag| flag.help("Build only this variant [default: all]")),
        mut_arg("quick", |flag| flag.help("Build for `run --quick`")),
        mut_arg("tune", |flag| flag.help("Also build all that `run --tune` tries")),
        mut_arg("limit", |flag| flag.help("Take a compiler for hung if one kernel takes this long")),
        mut_args(|flag| match flag.get_id().as_str() {
            "benchmarks" | "devices" | "axes" | "tiers" | "variants" | "quick" | "tune" | "limit" | "archs" => flag,
            _ => flag.hide(true),
        }),
    )]
    Build {
        /// An architecture, as `arch` prints it. No GPU or driver is then needed [default: those of the devices here]
        #[arg(long = "arch", value_name = "ARCH", value_delimiter = ',')]
        archs: Vec<String>,
        #[command(flatten)]
        arguments: Box<RunArguments>,
    },
    /// Print each GPU's architecture, such as sm_90 or gfx942, or nothing if there is no GPU
    #[command(
        after_help = "Exit status: 2 bad usage, or a wrong toolchain; 3 a driver failed; 0 fine, also with no GPU."
    )]
    Arch {
        /// Ask only this API: cuda, hip, openmp, openacc, or cpu for its instruction set [default: cuda and hip]
        #[arg(short = 'd', long = "device", value_name = "API")]
        apis: Vec<String>,
        #[command(flatten)]
        watchdog: Watchdog,
    },
    /// Make a record from the results of BabelStream, clpeak or nvbench
    Import(ImportArguments),
    /// Write a manifest beside a WGSL shader, from its bindings, for `run` to take
    Init {
        #[arg(value_name = "FILE.wgsl")]
        shader: PathBuf,
    },
    /// Print a WGSL shader in another language
    Translate(TranslateArguments),
}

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

    #[arg(skip)]
    pub(super) is_profiled: bool,

    /// The benchmarks of another crate's program. Their Rust functions keep them in this process.
    #[arg(skip)]
    pub(super) resident: Vec<Rc<Custom>>,

    #[command(flatten)]
    pub(super) watchdog: Watchdog,

    #[command(flatten)]
    pub(super) sampling: SamplingArguments,

    #[command(flatten)]
    pub(super) gate: GateArguments,
}

impl clap::ValueEnum for Tier {
    fn value_variants<'a>() -> &'a [Self] {
        strum::VariantArray::VARIANTS
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(clap::builder::PossibleValue::new(self.name()).help(match self {
            Self::Portable => "WGSL, on every API",
            Self::Tuned => "Written for one kind of processor",
            Self::Library => "Someone else's code",
        }))
    }
}

impl clap::ValueEnum for Mode {
    fn value_variants<'a>() -> &'a [Self] {
        strum::VariantArray::VARIANTS
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        Some(clap::builder::PossibleValue::new(self.name()).help(match self {
            Self::Cold => "One execution at a time, after the caches are flushed",
            Self::Warm => "One execution at a time, with no flush",
            Self::Batch => "Executions back to back, with warm caches",
        }))
    }
}
