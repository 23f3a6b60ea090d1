//! Finds the records that some paths name: files, and all that lie under folders.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use super::read::{ReadError, unreadable};
use crate::files::{has_ending, has_extension, parent};

/// The endings of the reports that are JSON. Only under these names can they lie among records.
pub const REPORT_ENDINGS: [&str; 3] = [".bencher.json", ".bigger.json", ".smaller.json"];

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn is_named_as_a_record(path: &Path) -> bool {
    has_extension(path, "json") && !is_hidden(path) && !REPORT_ENDINGS.iter().any(|ending| has_ending(path, ending))
}

fn gather(path: &Path, seen: &mut HashSet<PathBuf>, found: &mut Vec<PathBuf>) -> Result<(), ReadError> {
    let is_folder = fs::metadata(path).map_err(|cause| unreadable(path, cause))?.is_dir();
    // A pipe, as from the shell's `<(…)`, has no real path.
    if !seen.insert(path.canonicalize().unwrap_or_else(|_| path.into())) {
        return Ok(());
    }
    if !is_folder {
        found.push(path.into());
        return Ok(());
    }
    let listed = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut inside: Vec<_> = listed.map_err(|cause| unreadable(path, cause))?;
    inside.sort();
    let mut wanted = inside.iter().filter(|path| is_named_as_a_record(path) || !is_hidden(path) && path.is_dir());
    wanted.try_for_each(|path| gather(path, seen, found))
}

/// Lists the files that are named, and each `.json` at any depth of the folders that are, hidden ones and reports aside.
/// No file comes twice.
pub fn files(paths: &[impl AsRef<Path>]) -> Result<Vec<PathBuf>, ReadError> {
    let (mut seen, mut found) = (HashSet::new(), Vec::new());
    paths.iter().try_for_each(|path| gather(path.as_ref(), &mut seen, &mut found))?;
    Ok(found)
}

/// Whether [`files`] would find `file` in one of the folders among `paths`, once it is written.
pub fn would_read(paths: &[impl AsRef<Path>], file: &Path) -> bool {
    let Ok(place) = parent(file).canonicalize() else { return false };
    let holds = |folder: PathBuf| place.strip_prefix(folder).is_ok_and(|below| !below.ancestors().any(is_hidden));
    is_named_as_a_record(file) && paths.iter().any(|path| path.as_ref().canonicalize().is_ok_and(holds))
}
