//! Where files are kept: in the cache from one run to the next, or in a temporary folder.

use std::{env, fs, path::PathBuf};

use etcetera::BaseStrategy;
use tempfile::TempDir;

use crate::{Error, Result, toolchain::variable};

/// `$CROSSFLOP_CACHE`, or else `crossflop` in the user's cache folder. It is made if it is missing.
pub fn cache_folder() -> Result<PathBuf> {
    let named = variable("CROSSFLOP_CACHE").map(PathBuf::from);
    let usual = || Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("crossflop"));
    let lack = |why: String| Error::Unsupported(format!("{why}: name a cache folder in CROSSFLOP_CACHE"));
    let folder = named.or_else(usual).ok_or_else(|| lack("there is no home folder".into()))?;
    fs::create_dir_all(&folder).map_err(|error| lack(format!("cannot make {}: {error}", folder.display())))?;
    Ok(folder)
}

/// A new folder in the system's temporary one. It is removed when it is dropped.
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
