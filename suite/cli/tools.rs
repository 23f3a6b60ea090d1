//! The commands for people who write or deploy kernels: `translate`, `build` and `arch`.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Result, ensure};

use super::{
    console::{Console, print},
    run_arguments::RunArguments,
};
use crate::{
    benchmark::Benchmark,
    engine::{self, BuildCounts, Exit, Language},
    report::plain_table,
};

pub(super) fn translate(files: &[PathBuf], entries: &[String], axes: &[String], to: Language) -> Result<Exit> {
    ensure!(to != Language::SpirV || !io::stdout().is_terminal(), "SPIR-V is binary: send it to a file, with >");
    Ok(print(&engine::translate(files, entries, axes, to)?))
}

pub(super) fn arch(apis: &[String], watchdog: Option<Duration>) -> Result<Exit> {
    let (archs, exit) = engine::architectures(apis, watchdog, &Console::default())?;
    Ok(exit.min(print(&archs.into_iter().map(|arch| arch + "\n").collect::<String>())))
}

pub(super) fn build(catalog: &[Benchmark], arguments: &RunArguments, archs: &[String]) -> Result<Exit> {
    let (spec, console) = (arguments.spec(), Console::default());
    let writes = spec.save.is_some() || !arguments.outputs.is_empty();
    let runs = arguments.dry_run || arguments.once || spec.baseline.is_some() || spec.against.is_some();
    let flags = "--against, --baseline, --dry-run, --once, --save and -o";
    ensure!(!writes && !runs, "{flags} are flags of `run`. CROSSFLOP_CACHE names the folder to build in");
    let (built, cache, exit) = engine::build(catalog, &spec, archs, &console)?;
    console.clear();
    if built.is_empty() {
        return Ok(exit);
    }
    let line = |BuildCounts { device, made, found, skipped, failed }| {
        let names = [Some(device.id.api.to_string()), device.arch, device.compiler].map(Option::unwrap_or_default);
        names.into_iter().chain([made, found, skipped, failed].map(|count| count.to_string()))
    };
    let header = ["api", "arch", "compiler", "built", "found", "skipped", "failed"];
    let table = plain_table(header, built.into_iter().map(line), 3);
    Ok(exit.min(print(&format!("{table}The cache is {}\n", cache.display()))))
}
