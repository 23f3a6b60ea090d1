//! Compiles into the cache all that a run with the same spec would compile.

use std::{collections::BTreeMap, path::PathBuf};

use crossflop_backends::{Built, Device, Error, cache_folder};
use itertools::Itertools;

use super::targets::{self, Target};
use crate::{
    benchmark::Benchmark,
    engine::{
        Event, Exit, Level, Listener, RunSpec, UsageError,
        measure::ProgramRef,
        process,
        schedule::{BaselineCases, Selection, device_filters},
        sources, tune,
    },
};

/// What came of the programs for one architecture under one API.
pub struct BuildCounts {
    pub device: Device,
    pub made: usize,
    /// Those that were in the cache already.
    pub found: usize,
    pub skipped: usize,
    pub failed: usize,
}

/// Every program of the selection, whichever sizes a run comes to choose.
fn programs(
    target: &Target,
    selection: &Selection,
    spec: &RunSpec,
    listener: &dyn Listener,
) -> Result<Vec<ProgramRef>, UsageError> {
    let at_scale = |&scale| selection.jobs(&[(&target.devices[0], scale)], &BaselineCases::default());
    let mut jobs = target
        .scales
        .iter()
        .map(at_scale)
        .process_results(|all| all.flatten().unique_by(ToString::to_string).collect_vec())?;
    selection.validate(&mut jobs, listener)?;
    if spec.tune {
        jobs = jobs.iter().flat_map(|job| tune::candidates(&selection.benchmarks, job)).collect();
    }
    Ok(ProgramRef::all(&selection.benchmarks, &jobs, &target.devices))
}

/// Compiles the programs, and tells the listener of each that was not built.
fn compile(target: &Target, programs: &[ProgramRef], spec: &RunSpec, listener: &dyn Listener) -> (BuildCounts, Exit) {
    listener.notify(Event::Queued(programs.len()));
    let outcomes = process::compile(programs, process::watchdog(spec.watchdog), || listener.notify(Event::Finished));

    let mut counts = BuildCounts { device: target.devices[0].clone(), made: 0, found: 0, skipped: 0, failed: 0 };
    let (mut exit, mut variants_by_message) = (Exit::Fine, BTreeMap::<_, Vec<_>>::new());
    for (ProgramRef { job, .. }, outcome) in programs.iter().zip(outcomes) {
        let given_up = || format!("given up, since this compiler keeps failing on {}", target.arch());
        let (count, message) = match outcome {
            Some(Ok(None)) => continue,
            Some(Ok(Some(Built::Made))) => (&mut counts.made, None),
            Some(Ok(Some(Built::Found))) => (&mut counts.found, None),
            Some(Err(Error::Unsupported(why))) => (&mut counts.skipped, Some((Level::Note, why))),
            Some(Err(error)) => {
                exit = exit.min(if matches!(error, Error::Invalid(_)) { Exit::Usage } else { Exit::Fault });
                (&mut counts.failed, Some((Level::Error, error.to_string())))
            }
            None => (&mut counts.failed, Some((Level::Error, given_up()))),
        };
        *count += 1;
        if let Some(message) = message {
            variants_by_message.entry(message).or_default().push(format!("{} ({})", job.benchmark, job.variant));
        }
    }
    for ((level, why), variants) in variants_by_message {
        let more = if variants.len() > 1 { format!(" and {} more", variants.len() - 1) } else { String::new() };
        listener.say(level, format_args!("{}: {}{more}: {why}", target.name(), variants[0]));
    }
    (counts, exit)
}

/// Builds for the named architectures, or else for the devices at hand. Gives the counts for each target that had
/// something to build, the cache's folder, and the exit status.
pub fn build(
    catalog: &[Benchmark],
    spec: &RunSpec,
    archs: &[String],
    listener: &dyn Listener,
) -> Result<(Vec<BuildCounts>, PathBuf, Exit), UsageError> {
    let selection = Selection::new(sources::of_run(catalog, spec)?, spec)?;
    let (filters, watchdog) = (device_filters(&spec.devices)?, process::watchdog(spec.watchdog));
    filters.iter().filter_map(|filter| filter.api()).try_for_each(|api| targets::compiling(api).map(drop))?;
    let (targets, mut exit) = match archs {
        [] => targets::at_hand(&filters, watchdog, listener)?,
        _ => targets::named(archs, &filters, watchdog, listener)?,
    };
    let (cache, mut built) = (cache_folder()?, Vec::new());
    for target in &targets {
        let device = &target.devices[0];
        if device.compiler.is_none() {
            let is_named = filters.iter().any(|filter| filter.api() == Some(device.id.api));
            let (level, status) = if is_named { (Level::Error, Exit::Absent) } else { (Level::Note, Exit::Fine) };
            listener.say(level, format_args!("{}: {}", target.name(), device.notes.join(". ")));
            exit = exit.min(status);
            continue;
        }
        let programs = programs(target, &selection, spec, listener)?;
        let (counts, status) = compile(target, &programs, spec, listener);
        exit = exit.min(status);
        // PTX and Rust need no building, and that is no failure.
        if !programs.is_empty() && (counts.made + counts.found + counts.failed > 0 || counts.skipped == 0) {
            built.push(counts);
        }
    }
    if built.is_empty() {
        listener.say(Level::Error, "nothing was built. `crossflop list` shows each variant's tier and APIs.");
        exit = exit.min(Exit::Absent);
    }
    Ok((built, cache, exit))
}
