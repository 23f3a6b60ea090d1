//! The commands for people who write or deploy kernels: `init`, `translate`, `build` and `arch`.

use std::{
    io::{self, IsTerminal},
    path::{Path, PathBuf},
    time::Duration,
};

use super::{
    console::{Console, print, tell},
    run_arguments::RunArguments,
};
use crate::{
    benchmark::Benchmark,
    engine::{self, BuildCounts, Exit, Language, UsageError},
    report::plain_table,
};

pub(super) fn translate(
    files: &[PathBuf],
    entries: &[String],
    axes: &[String],
    to: Language,
) -> Result<Exit, UsageError> {
    if to == Language::SpirV && io::stdout().is_terminal() {
        return Err(UsageError("SPIR-V is binary: send it to a file, with >".into()));
    }
    Ok(print(&engine::translate(files, entries, axes, to)?))
}

pub(super) fn init(shader: &Path) -> Result<Exit, UsageError> {
    let (working, exit) = engine::init(shader, &Console::default())?;
    if let Some(path) = working {
        let advice = "Its sizes and values are guesses: read it, and then give it to `crossflop run`.";
        tell(format_args!("Wrote {}, and saw the kernel work with it. {advice}", path.display()));
    }
    Ok(exit)
}

pub(super) fn arch(apis: &[String], watchdog: Option<Duration>) -> Result<Exit, UsageError> {
    let (archs, exit) = engine::architectures(apis, watchdog, &Console::default())?;
    Ok(exit.min(print(&archs.into_iter().map(|arch| arch + "\n").collect::<String>())))
}

pub(super) fn build(catalog: &[Benchmark], arguments: &RunArguments, archs: &[String]) -> Result<Exit, UsageError> {
    let (spec, console) = (arguments.spec(), Console::default());
    let writes = spec.save.is_some() || !arguments.outputs.is_empty();
    if arguments.dry_run || arguments.once || writes || spec.baseline.is_some() || spec.against.is_some() {
        let flags = "--against, --baseline, --dry-run, --once, --save and -o";
        return Err(UsageError(format!("{flags} are flags of `run`. CROSSFLOP_CACHE names the folder to build in")));
    }
    let (built, cache, exit) = engine::build(catalog, &spec, archs, &console)?;
    console.clear();
    if built.is_empty() {
        return Ok(exit);
    }
    let line = |BuildCounts { device, made, found, skipped, failed }| {
        let names = [Some(device.id.api.to_string()), device.arch, device.compiler].map(Option::unwrap_or_default);
        names.into_iter().chain([made, found, skipped, failed].map(|count| count.to_string())).collect()
    };
    let header = ["api", "arch", "compiler", "built", "found", "skipped", "failed"].map(Into::into);
    let table = plain_table(header.into(), built.into_iter().map(line).collect(), 3);
    Ok(exit.min(print(&format!("{table}The cache is {}\n", cache.display()))))
}
