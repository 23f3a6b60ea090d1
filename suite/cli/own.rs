//! Readies the jobs of users' own kernels: finds their mistakes, and says where their buffers go.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use super::{Usage, axes::Chosen, jobs, jury::Jury, subject::Subject, tell};
use crate::{
    catalog::Value,
    measure::{Job, Own},
};

/// A name that every file system takes.
fn folder_name(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric() && !"=,.+-^".contains(c), "_")
}

/// `FOLDER/BENCHMARK/CASE/DEVICE-VARIANT`.
fn save_folder(folder: &Path, job: &Job) -> PathBuf {
    let by = format!("{}{}-{}", job.device.api, job.device.index, job.variant);
    let names = [&job.benchmark, &job.case_name(), &by].map(|name| folder_name(name));
    names.iter().filter(|name| !name.is_empty()).fold(folder.into(), |path, name| path.join(name))
}

/// Gives the jury for the outputs that have nothing else to be held against.
pub(super) fn complete(
    jobs: &mut [Job],
    subjects: &[Subject],
    chosen: &Chosen,
    save: Option<&Path>,
) -> Result<Jury, Usage> {
    if save.is_some() && subjects.iter().all(|subject| subject.custom().is_none()) {
        return Err(Usage("--save writes the buffers of a manifest, and none was named".into()));
    }
    let mut jury = Jury::default();
    for (subject, custom) in subjects.iter().filter_map(|subject| Some((subject, subject.custom()?))) {
        // A baseline may have brought cases of its own.
        let mut cases = jobs::cases(subject, chosen, None)?;
        let mut seen: HashSet<_> = cases.iter().map(|params| Value::list(params, ",")).collect();
        let posed = jobs.iter().filter(|job| job.benchmark == subject.name).map(|job| &job.params);
        cases.extend(posed.filter(|params| seen.insert(Value::list(*params, ","))).cloned());
        let survey = custom.survey(&cases)?;
        for axis in &survey.idle {
            tell(format_args!("warning: {}: nothing uses the axis {axis}", custom.bundle.path));
        }
        for job in jobs.iter_mut().filter(|job| job.benchmark == subject.name) {
            let (bundle, settings, has_expectation) =
                (Arc::clone(&custom.bundle), survey.settings.clone(), survey.has_expectation);
            job.own = Some(Own { bundle, settings, has_expectation, witness: None, save: None });
            // A case's name depends on whose it is.
            let save = save.map(|folder| save_folder(folder, job));
            job.own = job.own.take().map(|own| Own { save, ..own });
        }
        if survey.is_compared {
            jury.summon(custom, jobs)?;
        }
    }
    if let Some(folder) = save {
        let probe = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        probe.map_err(|error| Usage(format!("--save: cannot write in {}: {error}", folder.display())))?;
    }
    Ok(jury)
}
