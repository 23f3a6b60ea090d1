//! Compares the outputs of one case across devices and variants, where there is no reference.
//!
//! Rows whose outputs match form a group. No backend is the reference: if there are several groups, the rows of each
//! are `wrong` unless it outweighs every other. One source on several devices counts once, so devices decide only
//! between groups that have the same sources.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use crossflop_backends::scratch_folder;
use tempfile::TempDir;

use super::{Job, schedule::Validations, sources};
use crate::{
    benchmark::{Benchmark, Difference, Tensor},
    record::{Accuracy, Checks, Row, Status},
};

struct MatchingOutputs {
    /// The folder with the outputs of the group's first row.
    folder: PathBuf,
    /// The rows as they were measured, each with its index in the record.
    rows: Vec<(usize, Row)>,
    /// For each earlier group, a tensor in which this one differs from it.
    differences: Vec<(String, Difference)>,
}

#[derive(Default)]
struct ComparedCase {
    jobs_to_come: usize,
    groups: Vec<MatchingOutputs>,
}

pub struct Agreement {
    /// Outputs go through files, since they can be too large for a pipe or for memory.
    pub scratch: Option<TempDir>,
    cases: HashMap<String, ComparedCase>,
}

fn case_key(job: &Job) -> String {
    format!("{:?}", (&job.benchmark, &job.params))
}

/// The worst error between the outputs in two folders, or the first tensor in which they differ.
fn compare(tensors: &[Tensor], folders: [&Path; 2]) -> Result<Result<Accuracy, (String, Difference)>> {
    let mut worst = Accuracy::EXACT;
    for (at, (tensor, compare)) in tensors.iter().filter_map(|it| Some((it, it.compare.as_ref()?))).enumerate() {
        let [found, expected] = folders.map(|folder| fs::read(folder.join(at.to_string())));
        let (found, expected) = (found?, expected?);
        let bytes = tensor.bytes() as usize;
        ensure!(found.len() == bytes && expected.len() == bytes, "a file changed its length during the run");
        match compare(&found, &expected) {
            Ok(accuracy) => worst = worst.worse(accuracy),
            Err(difference) => return Ok(Err((tensor.name.clone(), difference))),
        }
    }
    Ok(Ok(worst))
}

fn without_figures(row: &Row, status: Status, reason: String) -> Row {
    let (time, throughput, ceiling, accuracy, warnings) = Default::default();
    Row { status, reason: Some(reason), time, throughput, ceiling, accuracy, warnings, ..row.clone() }
}

impl MatchingOutputs {
    fn distinct<'a>(&'a self, of: impl Fn(&'a Row) -> Option<&'a str>) -> BTreeSet<Option<&'a str>> {
        self.rows.iter().map(|(_, row)| of(row)).collect()
    }

    fn outweighs(&self, other: &Self) -> bool {
        let [sources, other_sources] = [self, other].map(|group| group.distinct(|row| row.revision.as_deref()));
        if sources != other_sources {
            return sources.len() > other_sources.len();
        }
        // APIs count before devices, since each API has one compiler that its devices share.
        let reach = |group: &Self| {
            (group.distinct(|row| row.device.split(':').next()).len(), group.distinct(|row| Some(&row.device)).len())
        };
        reach(self) > reach(other)
    }
}

impl ComparedCase {
    fn add(&mut self, benchmarks: &[Benchmark], job: &Job, folder: &Path, mut entry: (usize, Row)) -> Result<()> {
        let problem = sources::problem(benchmarks, job)?;
        let mut differences = Vec::new();
        for group in &mut self.groups {
            match compare(&problem.tensors, [folder, &group.folder])? {
                Ok(accuracy) => {
                    for (_, row) in [&mut entry, &mut group.rows[0]] {
                        row.accuracy = Some(row.accuracy.map_or(accuracy, |known| known.worse(accuracy)));
                    }
                    group.rows.push(entry);
                    return Ok(());
                }
                Err(difference) => differences.push(difference),
            }
        }
        self.groups.push(MatchingOutputs { folder: folder.into(), rows: vec![entry], differences });
        Ok(())
    }

    fn disagreement(&self, at: usize) -> Option<String> {
        let others = self.groups.iter().enumerate().rev().filter(|(other, _)| *other != at);
        let rivals = others.filter(|(_, group)| !self.groups[at].outweighs(group));
        let (rival, group) = rivals.max_by_key(|(_, group)| group.rows.len())?;
        let (tensor, Difference { place, found, expected, extent }) =
            &self.groups[at.max(rival)].differences[at.min(rival)];
        let (here, there) = if at > rival { (found, expected) } else { (expected, found) };
        let Row { device, variant, checks, .. } = &group.rows[0].1;
        let checks = if *checks == Some(Checks::Off) { ", checks=off" } else { "" };
        Some(format!(
            "backends disagree: {tensor}{place} is {here} here, and {there} on {device} ({variant}{checks}); {extent}. \
             If that is no fault, give {tensor} a `tolerance`, or `check = false`"
        ))
    }

    fn rows(&self) -> Vec<(usize, Row)> {
        let of_group = |(at, group): (usize, &MatchingOutputs)| {
            let why = self.disagreement(at);
            let agreeing = Some(group.rows.len() - 1);
            let judged =
                |row: &Row| why.clone().map_or_else(|| row.clone(), |why| without_figures(row, Status::Wrong, why));
            group.rows.iter().map(|(index, row)| (*index, Row { agreeing, ..judged(row) })).collect::<Vec<_>>()
        };
        self.groups.iter().enumerate().flat_map(of_group).collect()
    }
}

impl Agreement {
    /// Gives a folder for its outputs to each job that needs agreement, unless it is alone in its case.
    pub fn prepare(validations: &Validations, jobs: &mut [Job]) -> Result<Self> {
        let mut cases = HashMap::<_, ComparedCase>::new();
        for job in jobs.iter().filter(|job| validations[&job.benchmark].needs_agreement) {
            cases.entry(case_key(job)).or_default().jobs_to_come += 1;
        }
        let scratch = (!cases.is_empty()).then(scratch_folder).transpose()?;
        cases.retain(|_, case| case.jobs_to_come > 1);
        for (index, job) in jobs.iter_mut().enumerate().filter(|(_, job)| cases.contains_key(&case_key(job))) {
            job.agreement_folder = scratch.as_ref().map(|scratch| scratch.path().join(index.to_string()));
        }
        Ok(Self { scratch, cases })
    }

    /// Takes the row for an index of the record. Gives it back with the earlier rows of its case, as they now stand.
    pub fn add(&mut self, benchmarks: &[Benchmark], job: &Job, index: usize, row: Row) -> Vec<(usize, Row)> {
        let Some((folder, case)) = job.agreement_folder.as_deref().zip(self.cases.get_mut(&case_key(job))) else {
            return vec![(index, row)];
        };
        let uncompared = |error| without_figures(&row, Status::Failed, format!("cannot compare its outputs: {error}"));
        let rows = match row.time.is_some().then(|| case.add(benchmarks, job, folder, (index, row.clone()))) {
            Some(Ok(())) => case.rows(),
            Some(Err(error)) => vec![(index, uncompared(error))],
            None => vec![(index, row)],
        };
        case.jobs_to_come -= 1;
        if case.groups.iter().all(|group| group.folder != folder) {
            fs::remove_dir_all(folder).ok();
        }
        if case.jobs_to_come == 0 {
            case.groups.drain(..).for_each(|group| drop(fs::remove_dir_all(group.folder)));
        }
        rows
    }
}
