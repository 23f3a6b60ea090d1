//! `run --against`: finds the older self of each manifest, and the old job that each new one is held against.

mod checkout;
mod rounds;

use std::{path::PathBuf, rc::Rc};

use checkout::Checkout;

use super::{Usage, subject::Subject, tell};
use crate::{
    custom::{Bundle, Custom, Hooks},
    files::has_extension,
    measure::Job,
};

pub(super) struct Against {
    /// For each new job, the old one. It has the new one's name, and keeps its own params.
    rivals: Vec<Option<Job>>,
    /// The old jobs that no new one stands for.
    dropped: Vec<Job>,
    checkout: Option<Checkout>,
}

/// Whether two jobs solve one problem in one place. Their settings, such as a workgroup's size, may differ.
fn is_same_problem(old: &Job, new: &Job) -> bool {
    let is_setting = |axis: &String| [old, new].iter().flat_map(|job| &job.own).any(|own| own.settings.contains(axis));
    let place = |job: &Job| (job.device, job.mode, job.checks);
    let [old_problem, new_problem] = [old, new].map(|job| job.params.iter().filter(|(axis, _)| !is_setting(axis)));
    (&old.benchmark, &old.variant, place(old)) == (&new.benchmark, &new.variant, place(new))
        && old_problem.eq(new_problem)
}

impl Against {
    /// `jobs_of` gives the jobs that the run's flags make of a manifest.
    pub fn prepare(
        old: &str,
        subjects: &[Subject],
        jobs: &[Job],
        jobs_of: impl Fn(Subject) -> Result<Vec<Job>, Usage>,
    ) -> Result<Self, Usage> {
        let manifests: Option<Vec<_>> = subjects.iter().map(Subject::custom).collect();
        let manifests =
            manifests.ok_or(Usage("--against takes only manifests. Gate the catalog with --baseline".into()))?;
        let mut checkout = (!has_extension(old, "toml")).then(|| Checkout::new(old)).transpose()?;
        if checkout.is_none() && manifests.len() > 1 {
            return Err(Usage(format!(
                "--against: {old} can be the older self of one manifest, and {} are named",
                manifests.len()
            )));
        }
        let mut olds = Vec::new();
        for new in manifests {
            let path = &new.bundle.path;
            let load = |bundle| jobs_of(Rc::new(Custom::load(bundle, Hooks::default())?).into());
            let found = match checkout.as_mut().map(|checkout| checkout.manifest(path)).transpose()? {
                None => load(Bundle::read(old)?)?,
                // A change that adds a manifest, or mends one that no longer loads, has nothing to be slower than.
                Some(bundle) => bundle.map_or(Err(Usage("it has no such file".into())), load).unwrap_or_else(|why| {
                    tell(format_args!("note: {path} has nothing to be held against in {old}: {why}"));
                    Vec::new()
                }),
            };
            olds.extend(found.into_iter().map(|job| Job { benchmark: new.name.clone(), ..job }));
        }
        // The same settings come first. Of other settings there has to be only one, as when a workgroup's size was changed.
        let rival = |new: &Job| {
            let alike: Vec<_> = olds.iter().filter(|old| is_same_problem(old, new)).collect();
            alike
                .iter()
                .find(|old| old.params == new.params)
                .or(alike.first().filter(|_| alike.len() == 1))
                .copied()
                .cloned()
        };
        let rivals: Vec<_> = jobs.iter().map(rival).collect();
        olds.retain(|old| !rivals.iter().flatten().any(|rival| rival == old));
        Ok(Self { rivals, dropped: olds, checkout })
    }

    pub fn scratch(&self) -> Option<PathBuf> {
        self.checkout.as_ref().map(|checkout| checkout.folder().into())
    }
}
