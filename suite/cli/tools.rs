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
    engine::{self, BuildCounts, Exit, Language, TranslateSpec},
    report::plain_table,
};

#[derive(clap::Args)]
pub(super) struct TranslateArguments {
    /// The shader. Several files are joined in order
    #[arg(value_name = "FILE.wgsl", required = true)]
    files: Vec<PathBuf>,
    /// The language
    #[arg(long, value_name = "LANGUAGE", ignore_case = true)]
    to: Language,
    /// Only this entry point [default: every @compute one]
    #[arg(long = "entry", value_name = "NAME")]
    entries: Vec<String>,
    /// A value for an override, const or alias: WG=256, T=f16. checks=off leaves out WGSL's runtime checks
    #[arg(short, long = "axis", value_name = "NAME=VALUE")]
    axes: Vec<String>,
    /// With cuda or opencl, give the code that a run uses on this NVIDIA GPU, such as sm_90 [default: code for any GPU]
    #[arg(long, value_name = "ARCH")]
    arch: Option<String>,
    /// Leave out a pass: for that GPU registers, async-copy, layout, wgmma or pipeline, and with c strips
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    without: Vec<String>,
    /// Print which of those passes apply, and the line that stops each other, and not the code [default GPU: sm_90]
    #[arg(long)]
    explain: bool,
}

pub(super) fn translate(arguments: TranslateArguments) -> Result<Exit> {
    let TranslateArguments { files, to, entries, axes, arch, without, explain } = arguments;
    let request = TranslateSpec { files, to, entries, axes, arch, without };
    if explain {
        return Ok(print(request.explain()?.as_bytes()));
    }
    ensure!(to != Language::SpirV || !io::stdout().is_terminal(), "SPIR-V is binary: send it to a file, with >");
    Ok(print(&request.code()?))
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
