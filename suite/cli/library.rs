//! The front end for another crate's `cargo bench`. All that is `pub` here is public API.

use std::{env, ffi::OsString, process::ExitCode};

use anyhow::Result;
use clap::Parser;

use super::{
    console::{fail, print},
    run,
    run_arguments::RunArguments,
};
use crate::engine::{Bench, Exit, RunSpec};

/// Measures the benchmarks in this process, prints a table, and saves a record.
#[derive(Parser)]
#[command(mut_arg("benchmarks", |it| it.value_name("FILTER").help("Only the benchmarks whose names contain this")))]
#[command(mut_arg("limit", |flag| flag.hide(true)))]
struct BenchArguments {
    #[command(flatten)]
    run: RunArguments,

    /// Print the benchmarks' names, and run nothing
    #[arg(long)]
    list: bool,

    /// `cargo bench` adds this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn measure(benches: impl IntoIterator<Item = Bench>, words: impl Iterator<Item = OsString>) -> Result<Exit> {
    let arguments = BenchArguments::try_parse_from(words)?;
    let mut spec = RunSpec { benchmarks: Vec::new(), ..arguments.run.spec() };
    benches.into_iter().try_for_each(|bench| spec.add(bench))?;
    let (filters, added) = (&arguments.run.benchmarks, &mut spec.added);
    added.retain(|benchmark| filters.is_empty() || filters.iter().any(|filter| benchmark.name.contains(filter)));
    // cargo gives a filter to every bench target, so one that matches nothing here is no error.
    if arguments.list || added.is_empty() && !filters.is_empty() {
        let names = added.iter().map(|benchmark| format!("{}: benchmark\n", benchmark.name));
        return Ok(print(&names.collect::<String>()));
    }
    run::run(&[], &arguments.run, &spec)
}

/// The `main` of a bench target that has `harness = false`. The command line takes the flags of
/// `crossflop run`, and the exit status is that command's.
///
/// It all runs in this process, so there is no watchdog, and a driver's crash ends the program.
pub fn bench(benches: impl IntoIterator<Item = Bench>) -> ExitCode {
    bench_with(benches, env::args_os().skip(1))
}

/// As [`bench()`], with these flags in place of the command line's.
pub fn bench_with(
    benches: impl IntoIterator<Item = Bench>,
    flags: impl IntoIterator<Item = impl Into<OsString>>,
) -> ExitCode {
    let words = [OsString::from("cargo bench --")].into_iter().chain(flags.into_iter().map(Into::into));
    measure(benches, words).unwrap_or_else(fail).into()
}
