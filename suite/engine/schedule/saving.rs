//! `--save`: the folder in which each job writes its tensors.

use std::{fs, path::Path};

use crate::{
    benchmark::{Benchmark, Validation},
    engine::{Job, UsageError},
};

/// A name that every file system takes.
fn folder_name(text: &str) -> String {
    text.replace(|c: char| !c.is_alphanumeric() && !"=,.+-^".contains(c), "_")
}

/// Gives `FOLDER/BENCHMARK/CASE/DEVICE-VARIANT` to each job whose benchmark can save its tensors.
pub fn save_tensors(
    jobs: &mut [Job],
    validations: &[(&Benchmark, Validation)],
    folder: &Path,
) -> Result<(), UsageError> {
    let saving: Vec<_> = validations.iter().filter(|it| it.1.can_save).map(|(benchmark, _)| &benchmark.name).collect();
    if saving.is_empty() {
        return Err(UsageError("--save writes the buffers of a manifest, and none was named".into()));
    }
    for job in jobs.iter_mut().filter(|job| saving.contains(&&job.benchmark)) {
        let maker = format!("{}{}-{}", job.device.api, job.device.index, job.variant);
        let names = [&job.benchmark, &job.case_name(), &maker].map(|name| folder_name(name));
        job.save_folder = Some(names.iter().fold(folder.into(), |path: std::path::PathBuf, name| path.join(name)));
    }
    let probe = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    probe.map(drop).map_err(|error| UsageError(format!("--save: cannot write in {}: {error}", folder.display())))
}
