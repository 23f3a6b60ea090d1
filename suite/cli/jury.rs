//! Compares the outputs of one case across devices and variants, where none are expected.
//!
//! Rows that agree make a camp. No backend is the reference: with more than one camp, the rows of
//! each are `wrong` unless it outweighs every other. One source on several devices is one opinion, so devices count
//! only between camps that have the same sources.

use std::{
    collections::{BTreeSet, HashMap},
    fs, io,
    path::{Path, PathBuf},
    rc::Rc,
};

use crossflop_backends::scratch_folder;
use tempfile::TempDir;

use super::Usage;
use crate::{
    catalog::Accuracy,
    custom::{Custom, Difference, Posed},
    measure::Job,
    record::{Checks, Row, Status},
};

struct Camp {
    /// Has the outputs of its first row.
    witness: PathBuf,
    /// As they were measured, each with its place in the record.
    rows: Vec<(usize, Row)>,
    /// For each earlier camp, a buffer in which this one differs from it.
    differences: Vec<(String, Difference)>,
}

struct Hearing {
    custom: Rc<Custom>,
    /// The jobs that are still to come.
    awaited: usize,
    camps: Vec<Camp>,
}

#[derive(Default)]
pub(super) struct Jury {
    /// Outputs can be too large for a pipe, or to keep in memory.
    scratch: Option<TempDir>,
    /// By benchmark and params.
    hearings: HashMap<String, Hearing>,
}

fn case(job: &Job) -> String {
    format!("{:?}", (&job.benchmark, &job.params))
}

fn compare(posed: &Posed, witness: &Path, other: &Path) -> io::Result<Result<Accuracy, (String, Difference)>> {
    let mut worst = Accuracy::EXACT;
    for (&at, buffer) in posed.compared.iter().map(|at| (at, &posed.buffers[*at])) {
        let [found, expected] = [witness, other].map(|folder| fs::read(folder.join(at.to_string())));
        let (found, expected) = (found?, expected?);
        if [found.len(), expected.len()] != [buffer.shape.bytes as usize; 2] {
            return Err(io::Error::other("a file changed its length during the run"));
        }
        match buffer.shape.compare(&found, &expected, buffer.tolerance) {
            Ok(accuracy) => worst = worst.worse(accuracy),
            Err(difference) => return Ok(Err((buffer.name.clone(), difference))),
        }
    }
    Ok(Ok(worst))
}

fn disqualified(row: &Row, status: Status, reason: String) -> Row {
    Row {
        status,
        reason: Some(reason),
        time: None,
        throughput: None,
        ceiling: None,
        accuracy: None,
        warnings: Vec::new(),
        ..row.clone()
    }
}

impl Camp {
    fn distinct<'a>(&'a self, of: impl Fn(&'a Row) -> Option<&'a str>) -> BTreeSet<Option<&'a str>> {
        self.rows.iter().map(|(_, row)| of(row)).collect()
    }

    fn outweighs(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|camp| camp.distinct(|row| row.revision.as_deref()));
        if own != others {
            return own.len() > others.len();
        }
        // Each API has a compiler of its own, which its devices share.
        let reach = |camp: &Self| {
            (camp.distinct(|row| row.device.split(':').next()).len(), camp.distinct(|row| Some(&row.device)).len())
        };
        reach(self) > reach(other)
    }
}

impl Hearing {
    fn seat(&mut self, job: &Job, witness: &Path, mut seated: (usize, Row)) -> io::Result<()> {
        let (posed, mut differences) =
            (self.custom.pose(&job.params, &job.variant).map_err(io::Error::other)?, Vec::new());
        for camp in &mut self.camps {
            match compare(&posed, witness, &camp.witness)? {
                Ok(accuracy) => {
                    for (_, row) in [&mut seated, &mut camp.rows[0]] {
                        row.accuracy = Some(row.accuracy.map_or(accuracy, |known| known.worse(accuracy)));
                    }
                    camp.rows.push(seated);
                    return Ok(());
                }
                Err(difference) => differences.push(difference),
            }
        }
        self.camps.push(Camp { witness: witness.into(), rows: vec![seated], differences });
        Ok(())
    }

    /// Why a camp's rows are wrong, if they are.
    fn charge(&self, at: usize) -> Option<String> {
        let others =
            self.camps.iter().enumerate().rev().filter(|(other, camp)| *other != at && !self.camps[at].outweighs(camp));
        let (rival, camp) = others.max_by_key(|(_, camp)| camp.rows.len())?;
        let (buffer, it) = &self.camps[at.max(rival)].differences[at.min(rival)];
        let (here, there) = if at > rival { (&it.found, &it.expected) } else { (&it.expected, &it.found) };
        let Row { device, variant, checks, .. } = &camp.rows[0].1;
        let checks = if *checks == Some(Checks::Off) { ", checks=off" } else { "" };
        Some(format!(
            "backends disagree: {buffer}{} is {here} here, and {there} on {device} ({variant}{checks}); {}. \
                 If that is no fault, give {buffer} a `tolerance`, or `check = false`",
            it.place, it.extent
        ))
    }

    fn verdicts(&self) -> Vec<(usize, Row)> {
        let of_camp = |(at, camp): (usize, &Camp)| {
            let (charge, agreeing) = (self.charge(at), Some(camp.rows.len() - 1));
            let judged =
                |row: &Row| charge.clone().map_or_else(|| row.clone(), |why| disqualified(row, Status::Wrong, why));
            camp.rows.iter().map(|(place, row)| (*place, Row { agreeing, ..judged(row) })).collect::<Vec<_>>()
        };
        self.camps.iter().enumerate().flat_map(of_camp).collect()
    }
}

impl Jury {
    /// Has each job of the manifest leave its outputs, unless it is alone in its case.
    pub fn summon(&mut self, custom: &Rc<Custom>, jobs: &mut [Job]) -> Result<(), Usage> {
        let scratch = self.scratch.take().map_or_else(scratch_folder, Ok)?;
        let folder = self.scratch.insert(scratch).path();
        for job in jobs.iter().filter(|job| job.benchmark == custom.name) {
            let new = || Hearing { custom: Rc::clone(custom), awaited: 0, camps: Vec::new() };
            self.hearings.entry(case(job)).or_insert_with(new).awaited += 1;
        }
        self.hearings.retain(|_, hearing| hearing.awaited > 1);
        for (index, job) in jobs.iter_mut().enumerate().filter(|(_, job)| self.hearings.contains_key(&case(job))) {
            job.own.iter_mut().for_each(|own| own.witness = Some(folder.join(index.to_string())));
        }
        Ok(())
    }

    pub fn scratch(&self) -> Option<PathBuf> {
        self.scratch.as_ref().map(|folder| folder.path().into())
    }

    /// Takes the row for this place in the record. Gives it back, with the earlier rows of its case, as they now stand.
    pub fn hear(&mut self, job: &Job, place: usize, row: Row) -> Vec<(usize, Row)> {
        let witness = job.own.as_ref().and_then(|own| own.witness.as_deref());
        let Some((witness, hearing)) = witness.zip(self.hearings.get_mut(&case(job))) else {
            return vec![(place, row)];
        };
        let rows = match row.time.is_some().then(|| hearing.seat(job, witness, (place, row.clone()))) {
            Some(Ok(())) => hearing.verdicts(),
            Some(Err(error)) => {
                vec![(place, disqualified(&row, Status::Failed, format!("cannot compare its outputs: {error}")))]
            }
            None => vec![(place, row)],
        };
        hearing.awaited -= 1;
        if hearing.camps.iter().all(|camp| camp.witness != witness) {
            fs::remove_dir_all(witness).ok();
        }
        if hearing.awaited == 0 {
            hearing.camps.drain(..).for_each(|camp| drop(fs::remove_dir_all(camp.witness)));
        }
        rows
    }
}
