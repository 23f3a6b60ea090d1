//! Reads users' text files, and writes ours.

mod output;
mod private;

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, is_separator},
};

pub use output::{Output, WriteError, replaceable};
pub use private::{public, public_copy};
use tempfile::NamedTempFile;

/// Reads a file of UTF-8 within a limit. The error names the file and the cause.
pub fn read_text(path: &Path, most_bytes: usize) -> Result<String, String> {
    let read = |file: File| {
        let (length, mut bytes) = (file.metadata()?.len(), Vec::new());
        // A pipe has no length, so the limit is held to while reading too.
        if length <= most_bytes as u64 {
            bytes.reserve(length as usize);
            file.take(most_bytes as u64 + 1).read_to_end(&mut bytes)?;
        }
        Ok((length.max(bytes.len() as u64) <= most_bytes as u64).then_some(bytes))
    };
    let cause = match File::open(path).and_then(read).map(|bytes| bytes.map(String::from_utf8)) {
        Ok(Some(Ok(text))) => return Ok(text),
        Ok(Some(Err(error))) if error.utf8_error().error_len().is_none() => "it is cut short".into(),
        Ok(Some(Err(error))) => format!("save it as UTF-8 ({error})"),
        Ok(None) => format!("the limit for such a file is {} MiB", most_bytes >> 20),
        Err(error) => error.to_string(),
    };
    Err(format!("cannot read {}: {cause}", path.display()))
}

pub fn has_extension(path: impl AsRef<Path>, extension: &str) -> bool {
    path.as_ref().extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

/// Whether a path has an ending such as `.bencher.json`, in any letter case.
pub fn has_ending(path: &Path, ending: &str) -> bool {
    path.to_string_lossy().to_ascii_lowercase().ends_with(ending)
}

/// Whether a path is a folder, or ends in a separator as the name of one does.
pub fn is_folder(path: &Path) -> bool {
    path.is_dir() || path.to_string_lossy().ends_with(is_separator)
}

/// The folder that holds a file, which is `.` for a bare name.
pub fn parent(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Makes a hidden file in `folder`, with the permissions that any new file would get.
pub fn temporary(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".crossflop-").suffix(".tmp").make_in(folder, |path| File::create_new(path))
}
