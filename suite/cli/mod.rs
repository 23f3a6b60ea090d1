//! The command line: parses arguments into calls of the engine, and prints. Nothing else prints.
//! The doc comments on commands and flags are the text of `--help`.

mod compare;
mod console;
mod import;
mod library;
mod list;
mod presenter;
mod report;
mod run;
mod run_arguments;
mod tools;

use std::{env, ffi::OsString, path::PathBuf};

use anyhow::Result;
use clap::Parser;
pub use console::{Console, fail, tell};
pub use library::{bench, bench_with};
pub use presenter::Presenter;
pub use report::save;
pub use run_arguments::RunArguments;
use run_arguments::Watchdog;

use crate::{
    benchmark::Benchmark,
    engine::{self, Exit},
};

const EXIT_STATUS: &str = "Exit status, the first that applies: 2 bad usage or input; 3 a wrong answer or a device fault; \
    4 a named device is absent, nothing ran or matched, or a gate was too noisy; 1 a regression; 0 fine.";

/// Benchmarks compute kernels on every GPU API and the CPU, and checks every answer.
#[derive(Parser)]
#[command(name = "crossflop", version, after_help = EXIT_STATUS)]
enum Command {
    /// List the devices, and say why an API has none
    Devices {
        /// Print JSON
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        watchdog: Watchdog,
    },
    /// List the benchmarks, with their inputs, outputs, axes and variants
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
    Compare(compare::CompareArguments),
    /// Make a page, a summary, CSV, JUnit or a tracker's JSON from records
    Report(report::ReportArguments),
    /// Print how near records' kernels come to the vendors' libraries, beside the project's goals
    #[command(
        after_help = "Exit status: 2 bad usage or input; 4 no result has a goal; 0 it is printed, even if a goal is missed."
    )]
    Scorecard {
        /// Records, and folders of them at any depth
        #[arg(value_name = "PATH", required = true)]
        paths: Vec<PathBuf>,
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
    Import(import::ImportArguments),
    /// Write a manifest beside a WGSL shader, from its bindings, for `run` to take
    Init {
        #[arg(value_name = "FILE.wgsl")]
        shader: PathBuf,
    },
    /// Print a WGSL shader in another language
    Translate(tools::TranslateArguments),
}

/// The `crossflop` command.
pub fn main() -> Exit {
    main_with(&engine::catalog())
}

/// The command over another catalog, in which a test may have planted a fault.
pub fn main_with(catalog: &[Benchmark]) -> Exit {
    if engine::process::serve_if_child(catalog) { Exit::Fine } else { command(catalog, env::args_os()) }
}

/// The command with this command line, whose first word is the program's name.
pub fn command(catalog: &[Benchmark], words: impl IntoIterator<Item = OsString>) -> Exit {
    execute(catalog, words).unwrap_or_else(fail)
}

fn execute(catalog: &[Benchmark], words: impl IntoIterator<Item = OsString>) -> Result<Exit> {
    match Command::try_parse_from(words)? {
        Command::Devices { json, watchdog } => list::devices(json, watchdog.limit),
        Command::List { json } => Ok(list::benchmarks(catalog, json)),
        Command::Run(arguments) => run::run(catalog, &arguments, &arguments.spec()),
        Command::Profile(arguments) => run::profile(catalog, &arguments),
        Command::Transfer(arguments) => run::transfer(catalog, &arguments),
        Command::Build { arguments, archs } => tools::build(catalog, &arguments, &archs),
        Command::Arch { apis, watchdog } => tools::arch(&apis, watchdog.limit),
        Command::Import(arguments) => import::save(catalog, &arguments),
        Command::Compare(arguments) => compare::compare(&arguments),
        Command::Report(arguments) => report::write(&arguments),
        Command::Scorecard { paths } => report::scorecard(&paths),
        Command::Init { shader } => engine::init(&shader, &Console::default()),
        Command::Translate(arguments) => tools::translate(arguments),
    }
}
