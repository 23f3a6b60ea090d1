//! `run --against`: pairs each job with the same job of an older manifest, and compares the two.

use std::{
    ffi::{OsStr, OsString},
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use crossflop_backends::scratch_folder;
use itertools::Itertools;
use tempfile::TempDir;

use crate::{
    compare::{Comparison, Paired, Pool, Rules, compare},
    engine::{Event, Job, Level, Listener, executor::Executor, measure::unmeasured, schedule::Selection, sources},
    files::parent,
    record::{Record, Row},
    statistics::median,
};

pub struct Against {
    /// For each new job, the old one. That has the new one's name, and keeps its own params.
    old_jobs: Vec<Option<Job>>,
    /// The old jobs that no new one stands for.
    dropped: Vec<Job>,
    /// The folder with the files of a git revision, if one was named.
    pub scratch: Option<TempDir>,
}

fn git(folder: &Path, index: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder).args(arguments).env("GIT_INDEX_FILE", index);
    let output = command.output().map_err(|error| anyhow!("cannot run git: {error}"))?;
    let [printed, log] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "{}", log.trim_end().lines().next().unwrap_or("git failed"));
    Ok(printed.trim_end().into())
}

/// Where a revision's copy of a file would be. Each repository's old files are put in `scratch` once, and its index and
/// working tree stay as they are.
fn check_out(revision: &str, file: &Path, scratch: &Path) -> Result<PathBuf> {
    let index = scratch.join("index");
    let ask = |words: &[&str]| git(parent(file), &index, words);
    let top = ask(&["rev-parse", "--show-toplevel"])?;
    let below = ask(&["rev-parse", "--show-prefix"])?;
    let tree = scratch.join(BuildHasherDefault::<DefaultHasher>::new().hash_one(&top).to_string());
    if !tree.exists() {
        let commit = ask(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])?;
        let prefix = OsString::from_iter(["--prefix=".as_ref(), tree.as_os_str(), "/".as_ref()]);
        git(top.as_ref(), &index, &["read-tree", &commit])?;
        git(top.as_ref(), &index, &["checkout-index".into(), "--all".into(), prefix])?;
    }
    Ok(tree.join(below).join(file.file_name().unwrap_or_default()))
}

/// Whether two jobs solve one problem in one place. Their settings, such as a workgroup's size, may differ.
fn is_same_problem(old: &Job, new: &Job) -> bool {
    let is_setting = |axis: &String| old.settings.contains(axis) || new.settings.contains(axis);
    let place = |job: &Job| (job.device, job.mode, job.checks);
    let [old_problem, new_problem] = [old, new].map(|job| job.params.iter().filter(|(axis, _)| !is_setting(axis)));
    (&old.benchmark, &old.variant, place(old)) == (&new.benchmark, &new.variant, place(new))
        && old_problem.eq(new_problem)
}

/// The old job with the same settings, or else the only one with others, as when a workgroup's size was changed.
fn counterpart(new: &Job, old_jobs: &[Job]) -> Option<Job> {
    let alike = old_jobs.iter().filter(|old| is_same_problem(old, new));
    alike.clone().find(|old| old.params == new.params).or(alike.exactly_one().ok()).cloned()
}

impl Against {
    /// `old` is a manifest or a git revision. `jobs_of` crosses a selection with the run's devices.
    pub fn prepare(
        old: &str,
        selection: &Selection,
        jobs: &[Job],
        jobs_of: impl Fn(&Selection) -> Result<Vec<Job>>,
        listener: &dyn Listener,
    ) -> Result<Self> {
        let files = selection.benchmarks.iter().map(|it| Some((&it.name, &it.definition.as_ref()?.path)));
        let files: Option<Vec<_>> = files.collect();
        let files = files.context("--against takes only manifests. Gate the catalog with --baseline")?;
        let scratch = (!sources::is_file(old)).then(scratch_folder).transpose()?;
        if let (None, count @ 2..) = (&scratch, files.len()) {
            bail!("--against: {old} can be the older self of one manifest, and {count} are named");
        }
        let jobs_of_older = |benchmark| -> Result<Vec<Job>> {
            let mut older = selection.clone();
            older.benchmarks = vec![benchmark];
            let mut jobs = jobs_of(&older)?;
            older.validate(&mut jobs, listener).map(|_| jobs)
        };
        let mut olds = Vec::new();
        for (name, path) in files {
            let found = match &scratch {
                None => jobs_of_older(sources::load(Path::new(old))?)?,
                Some(scratch) => {
                    let copy = check_out(old, path, scratch.path()).map_err(|why| {
                        let what = format!("no git revision that {} could be taken from", path.display());
                        anyhow!("--against: `{old}` is no manifest, and {what} ({why})")
                    })?;
                    let load = || jobs_of_older(sources::load_copy(&copy, path)?);
                    let loaded = if copy.exists() { load() } else { Err(anyhow!("it has no such file")) };
                    // A change that adds a manifest, or mends one that does not load, has nothing to be slower than.
                    loaded.unwrap_or_else(|why| {
                        let note = format!("{} has nothing to be held against in {old}: {why}", path.display());
                        listener.say(Level::Note, note);
                        Vec::new()
                    })
                }
            };
            olds.extend(found.into_iter().map(|job| Job { benchmark: name.clone(), ..job }));
        }
        let old_jobs: Vec<_> = jobs.iter().map(|job| counterpart(job, &olds)).collect();
        olds.retain(|old| !old_jobs.iter().flatten().any(|paired| paired == old));
        Ok(Self { old_jobs, dropped: olds, scratch })
    }

    /// The record already has a row for each of the `jobs`. A job that goes wrong here replaces its row.
    pub fn judge(&self, executor: &mut Executor, jobs: &[Job], rules: &Rules) -> Comparison {
        let mut new = executor.record();
        let listener = executor.listener;
        let mut old = Record { results: Vec::new(), ..new.clone() };
        let mut changes = Vec::new();
        let compared = self.old_jobs.iter().flatten().count();
        listener.notify(Event::Queued(compared));
        for (index, (job, old_job)) in jobs.iter().zip(&self.old_jobs).enumerate() {
            let Some(old_job) = old_job else { continue };
            listener.notify(Event::Started(&format!("{job}, in turns with the old one")));
            let row = &mut new.results[index];
            let before = if row.time.is_some() {
                let ([before, after], change) = in_turns(executor, [old_job, job], rules, compared);
                changes.push((index, change));
                if after.status.is_fault() {
                    executor.set(job, &[(index, after.clone())]);
                }
                *row = after;
                before
            } else {
                executor.supervisor.run(old_job)
            };
            if let Some(why) = before.reason.as_ref().filter(|_| row.time.is_some()) {
                listener.say(Level::Note, format_args!("the old {job} has no figure: {why}"));
            }
            old.results.push(Row { params: job.params.clone(), ..before });
            listener.notify(Event::Finished);
        }
        old.results.extend(self.dropped.iter().map(|job| executor.supervisor.run(job)));

        let mut new_pool = Pool::of_run(&new);
        changes.into_iter().for_each(|(index, change)| new_pool.observations[index].paired = change);
        compare(&Pool::of_run(&old), &new_pool, rules)
    }
}

/// The logarithm of the new cost over the old, in the median pair of samples. A cost is the seconds for each unit of
/// work if both sides count the same kind of work, and otherwise the seconds.
fn change_in(rows: &[Row; 2], pairs: &[[f64; 2]]) -> f64 {
    let [old_unit, new_unit] = rows.each_ref().map(|row| row.throughput.map(|it| it.unit));
    let work = |row: &Row| Some(row.throughput?.value * row.time.as_ref()?.median);
    let [old_work, new_work] = rows.each_ref().map(|row| work(row).filter(|_| old_unit == new_unit).unwrap_or(1.0));
    median(pairs.iter().map(|[old, new]| ((new / new_work) / (old / old_work)).ln())).unwrap_or(0.0)
}

/// Samples an old job and its new one in turns, round after round, until the verdict is clear. Gives the rows of the
/// round with the middle change, and the change over all rounds. A round in which either side has no figure ends it.
fn in_turns(executor: &mut Executor, jobs: [&Job; 2], rules: &Rules, rows: usize) -> ([Row; 2], Option<Paired>) {
    // Other rows were measured just before, so a long warm-up would only take time from the samples.
    let jobs = jobs.map(Job::brief);
    let mut rounds: Vec<(f64, [Row; 2])> = Vec::new();
    loop {
        // The two jobs change places in each round, so that neither always has the same threads or the first buffers.
        let swap = rounds.len() % 2;
        let mut round = match executor.supervisor.alternate([jobs[swap].clone(), jobs[1 - swap].clone()]) {
            Ok(round) => round,
            // Either could have crashed the process. If it was the old one, the new one is not to blame.
            Err(error) => {
                let old = executor.supervisor.run(&jobs[0]);
                let new = match old.time {
                    Some(_) => unmeasured(&jobs[1], Some(error.into())),
                    None => executor.supervisor.run(&jobs[1]),
                };
                return ([old, new], None);
            }
        };
        round.rows.rotate_left(swap);
        if round.rows.iter().any(|row| row.time.is_none()) {
            return (round.rows, None);
        }
        round.pairs.iter_mut().for_each(|pair| pair.rotate_left(swap));
        rounds.push((change_in(&round.rows, &round.pairs), round.rows));
        let paired = Paired::of(rounds.iter().map(|(change, _)| *change));
        if paired.is_settled(rules.threshold, rows) {
            rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
            return (rounds.swap_remove(rounds.len() / 2).1, Some(paired));
        }
    }
}
