//! Where pip has put NVIDIA's libraries, as it does when it installs torch.

use std::{
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

/// The `nvidia` folders among the packages of the Python that is on `PATH`. Only Python knows where those are, since it
/// may be a wrapper, or belong to a virtual environment.
pub(super) fn nvidia_folders() -> &'static [PathBuf] {
    static FOLDERS: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let mut python = Command::new(if cfg!(windows) { "python" } else { "python3" });
        let asked = python.args(["-X", "utf8", "-c", r"import sys; print(*sys.path, sep='\n')"]).output();
        let listing = String::from_utf8_lossy(&asked.map(|it| it.stdout).unwrap_or_default()).into_owned();
        // Python lists the working folder too, as a relative path, and no library is loaded from there.
        let folders = listing.lines().map(Path::new).filter(|folder| folder.is_absolute());
        folders.map(|folder| folder.join("nvidia")).filter(|folder| folder.is_dir()).collect()
    });
    &FOLDERS
}
