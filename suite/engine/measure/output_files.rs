//! Writes a job's tensors to files: for comparison with other jobs' outputs, and for `--save`.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use crossflop_backends::{Error, Result};

use crate::benchmark::{Outputs, Problem, Role};

/// The file in a job's agreement folder that holds the `index`th of its compared outputs.
pub fn agreement_file(folder: &Path, index: usize) -> PathBuf {
    folder.join(index.to_string())
}

fn write(folder: &Path, path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let written = fs::create_dir_all(folder).and_then(|()| write(path));
    written.map_err(|error| Error::Invalid(format!("cannot write {}: {error}", path.display())))
}

pub(super) fn write_compared(problem: &dyn Problem, outputs: &mut dyn Outputs, folder: &Path) -> Result<()> {
    problem.compared().iter().enumerate().try_for_each(|(index, compared)| {
        let bytes = outputs.whole(&compared.tensor.name)?;
        write(folder, &agreement_file(folder, index), |path| fs::write(path, bytes))
    })
}

/// Writes `NAME.npy` for every tensor, and `NAME.before.npy` for each input that the kernel overwrites.
pub(super) fn save(problem: &dyn Problem, outputs: &mut dyn Outputs, folder: &Path) -> Result<()> {
    for (index, tensor) in problem.tensors().iter().enumerate() {
        let save = |ending: &str, bytes: Vec<u8>| {
            write(folder, &folder.join(format!("{}.{ending}", tensor.name)), |path| problem.save(index, &bytes, path))
        };
        save("npy", outputs.whole(&tensor.name)?)?;
        if matches!(tensor.role, Role::Updated(_)) {
            save("before.npy", outputs.initial(&tensor.name)?)?;
        }
    }
    Ok(())
}
