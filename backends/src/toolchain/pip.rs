//! Where pip has put NVIDIA's libraries, as it does when it installs torch.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::OnceLock,
};

static NVIDIA_FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();

fn among<'a>(packages: impl Iterator<Item = &'a Path>) -> Vec<PathBuf> {
    // Python lists the working folder too, as a relative path, and no library is loaded from there.
    let folders = packages.filter(|folder| folder.is_absolute());
    folders.map(|folder| folder.join("nvidia")).filter(|folder| folder.is_dir()).collect()
}

/// Gives the `sys.path` of the Python that this code runs in, so that the one on `PATH` is not asked for its own.
pub fn set_python_packages(folders: &[PathBuf]) {
    NVIDIA_FOLDERS.get_or_init(|| among(folders.iter().map(PathBuf::as_path)));
}

/// The `nvidia` folders among Python's packages. Only Python knows where those are, since it may be a wrapper, or belong
/// to a virtual environment.
pub(super) fn nvidia_folders() -> &'static [PathBuf] {
    NVIDIA_FOLDERS.get_or_init(|| {
        let mut python = Command::new(if cfg!(windows) { "python" } else { "python3" });
        let asked = python.args(["-X", "utf8", "-c", r"import sys; print(*sys.path, sep='\n')"]).output();
        among(String::from_utf8_lossy(&asked.map(|it| it.stdout).unwrap_or_default()).lines().map(Path::new))
    })
}
