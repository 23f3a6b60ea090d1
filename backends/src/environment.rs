//! What the environment decides: the variables that pick toolchains, and the folders that files are kept in.

use std::{env, ffi::OsString, fs, path::PathBuf};

use etcetera::BaseStrategy;
use tempfile::TempDir;

use crate::{Error, Result};

/// An environment variable's value. An empty one counts as unset.
pub(crate) fn variable(name: &str) -> Option<OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// A variable that should pick a toolchain, and does not. Nothing is used in its place.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{variable} is `{}`, which {why}", .value.display())]
pub(crate) struct Misconfigured {
    pub variable: &'static str,
    pub value: OsString,
    pub why: String,
}

impl From<Misconfigured> for Error {
    fn from(mistake: Misconfigured) -> Self {
        Self::Invalid(mistake.to_string())
    }
}

/// `$CROSSFLOP_CACHE`, or else `crossflop` in the user's cache folder. The folder is made if it is missing.
pub fn cache_folder() -> Result<PathBuf> {
    let named = variable("CROSSFLOP_CACHE").map(PathBuf::from);
    let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("crossflop"));
    let lack = |why: String| Error::Unsupported(format!("{why}: name a cache folder in CROSSFLOP_CACHE"));
    let folder = named.or_else(usual).ok_or_else(|| lack("there is no home folder".into()))?;
    fs::create_dir_all(&folder).map_err(|error| lack(format!("cannot make {}: {error}", folder.display())))?;
    Ok(folder)
}

/// A new folder in the system's temporary one, which is removed when it is dropped.
pub fn scratch_folder() -> Result<TempDir> {
    TempDir::with_prefix("crossflop-").map_err(|error| {
        let (folder, variable) = (env::temp_dir(), if cfg!(windows) { "TMP" } else { "TMPDIR" });
        Error::Unsupported(format!(
            "cannot write in the temporary folder {} ({}): name another in {variable}",
            folder.display(),
            error.kind()
        ))
    })
}

/// A file with these contents in a new [`scratch_folder`], which has to be kept for as long as the file is needed.
pub(crate) fn scratch_file(name: &str, contents: impl AsRef<[u8]>) -> Result<(TempDir, PathBuf)> {
    let folder = scratch_folder()?;
    let file = folder.path().join(name);
    fs::write(&file, contents)
        .map_err(|error| Error::Unsupported(format!("cannot write a temporary file: {error}")))?;
    Ok((folder, file))
}
