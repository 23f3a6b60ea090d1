//! `build`: compiles into the cache all that a run with the same arguments would compile.

use std::collections::{BTreeMap, HashSet};

use crossflop_backends::{Built, Error, cache_folder};
use indicatif::ProgressBar;

use super::{
    Exit, RunArguments, Usage,
    axes::{self, Chosen},
    jobs::{self, Manner},
    own,
    precedents::Precedents,
    print,
    select::Wanted,
    subject::{self, Subject},
    targets::{self, Target},
    tell,
};
use crate::{
    catalog::Benchmark,
    isolate,
    measure::{Job, Order},
    report::plain_table,
    tune,
};

#[derive(Default)]
struct Tally {
    made: usize,
    found: usize,
    skipped: usize,
    failed: usize,
}

/// Each once, whichever sizes a run comes to choose.
fn jobs_for(target: &Target, subjects: &[Subject], chosen: &Chosen, manner: &Manner) -> Result<Vec<Job>, Usage> {
    let (mut jobs, mut seen) = (Vec::new(), HashSet::new());
    for &scale in &target.scales {
        let crossed = jobs::cross(subjects, chosen, &[(&target.devices[0], scale)], manner, &Precedents::default())?;
        jobs.extend(crossed.into_iter().filter(|job| seen.insert(job.to_string())));
    }
    Ok(jobs)
}

/// Builds, and tells of whatever was not built.
fn fill(target: &Target, orders: &[Order], arguments: &RunArguments) -> (Tally, Exit) {
    let progress = ProgressBar::new(orders.len() as u64);
    let outcomes = isolate::build(orders, arguments.watchdog.limit, || progress.inc(1));
    progress.finish_and_clear();

    let (mut tally, mut exit) = (Tally::default(), Exit::Fine);
    // By what there is to say: the variants of which it is said.
    let mut lines: BTreeMap<_, Vec<String>> = BTreeMap::new();
    for (Order { job, .. }, outcome) in orders.iter().zip(outcomes) {
        let (count, line) = match outcome {
            Some(Ok(None)) => continue,
            Some(Ok(Some(Built::Made))) => (&mut tally.made, None),
            Some(Ok(Some(Built::Found))) => (&mut tally.found, None),
            Some(Err(Error::Unsupported(why))) => (&mut tally.skipped, Some(("note", why))),
            Some(Err(error)) => {
                exit = exit.min(if matches!(error, Error::Invalid(_)) { Exit::Usage } else { Exit::Fault });
                (&mut tally.failed, Some(("error", error.to_string())))
            }
            None => (
                &mut tally.failed,
                Some(("error", format!("given up, since this compiler keeps failing on {}", target.arch()))),
            ),
        };
        *count += 1;
        line.into_iter()
            .for_each(|line| lines.entry(line).or_default().push(format!("{} ({})", job.benchmark, job.variant)));
    }
    for ((level, why), variants) in lines {
        let more = if variants.len() > 1 { format!(" and {} more", variants.len() - 1) } else { String::new() };
        tell(format_args!("{level}: {}: {}{more}: {why}", target.name(), variants[0]));
    }
    (tally, exit)
}

pub(super) fn build(catalog: &[Benchmark], arguments: &RunArguments, archs: &[String]) -> Result<Exit, Usage> {
    let RunArguments { dry_run, once, save, outputs, gate, .. } = arguments;
    if *dry_run || *once || save.is_some() || !outputs.is_empty() || gate.baseline.is_some() || gate.against.is_some() {
        let flags = "--against, --baseline, --dry-run, --once, --save and -o";
        return Err(Usage(format!("{flags} are flags of `run`. CROSSFLOP_CACHE names the folder to build in")));
    }
    let subjects = subject::subjects(catalog, arguments)?;
    let chosen = axes::parse(subjects.iter().flat_map(|subject| &subject.axes), &arguments.axes)?;
    let manner = Manner::of(&subjects, arguments)?;
    let wanted = Wanted::from_arguments(&arguments.devices)?;
    wanted.iter().filter_map(|it| it.api()).try_for_each(|api| targets::compiling(api).map(drop))?;
    let (targets, mut exit) = match archs {
        [] => targets::at_hand(&wanted, arguments.watchdog.limit)?,
        _ => targets::named(archs, &wanted, arguments.watchdog.limit)?,
    };
    let (cache, loaded) = (cache_folder()?, subjects.iter().filter_map(Subject::custom).cloned().collect::<Vec<_>>());

    let mut lines = Vec::new();
    for target in &targets {
        let device = &target.devices[0];
        let Some(compiler) = &device.compiler else {
            let is_named = wanted.iter().any(|it| it.api() == Some(device.id.api));
            tell(format_args!(
                "{}: {}: {}",
                if is_named { "error" } else { "note" },
                target.name(),
                device.notes.join(". ")
            ));
            exit = exit.min(if is_named { Exit::Absent } else { Exit::Fine });
            continue;
        };
        let mut jobs = jobs_for(target, &subjects, &chosen, &manner)?;
        own::complete(&mut jobs, &subjects, &chosen, None)?;
        if arguments.tune {
            jobs = jobs.iter().flat_map(|job| tune::candidates(catalog, job)).collect();
        }
        let orders = Order::all(catalog, &loaded, &jobs, &target.devices);
        let (tally, outcome) = fill(target, &orders, arguments);
        exit = exit.min(outcome);
        let Tally { made, found, skipped, failed } = tally;
        // PTX and Rust need no building, and that is no failure.
        if !orders.is_empty() && (made + found + failed > 0 || skipped == 0) {
            let names = [device.id.api.name(), target.arch(), compiler].map(Into::into);
            lines.push(names.into_iter().chain([made, found, skipped, failed].map(|it| it.to_string())).collect());
        }
    }
    if lines.is_empty() {
        tell("error: nothing was built. `crossflop list` shows each variant's tier and APIs.");
        return Ok(exit.min(Exit::Absent));
    }
    let header = ["api", "arch", "compiler", "built", "found", "skipped", "failed"].map(Into::into);
    Ok(exit.min(print(&format!("{}The cache is {}\n", plain_table(header.into(), lines, 3), cache.display()))))
}
