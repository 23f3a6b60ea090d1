//! The commands and their flags. The doc comments here are the text of `--help`.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use super::{
    compare::{self, CompareArguments},
    import::ImportArguments,
    report::ReportArguments,
    run_arguments::{RunArguments, Watchdog},
    tools::TranslateArguments,
};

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
        mut_arg("limit", |flag| flag.help("Take a compiler for hung if one kernel takes this long [default: 120]")),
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
