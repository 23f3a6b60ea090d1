//! Reads users' text files, and writes ours. An output is tried before any work, and replaced whole or not at all.

mod private;

use std::{
    fmt::Display,
    fs::{self, File},
    io::{self, BufWriter, ErrorKind, Read, Write},
    path::{Path, PathBuf, is_separator},
};

pub use private::{public, public_copy};
use tempfile::NamedTempFile;

/// What is wrong with a request or with its files, in words for its author. The command exits with status 2.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct UsageError(pub(crate) String);

impl UsageError {
    pub(crate) fn cannot(action: &str, path: &Path, cause: impl Display) -> Self {
        Self(format!("cannot {action} {}: {cause}", path.display()))
    }
}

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
    Err(UsageError::cannot("read", path, cause).0)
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
    temporary_with(folder, |path| File::create_new(path))
}

/// Has `make` make a file under a new hidden name in `folder`.
pub fn temporary_with(folder: &Path, make: impl FnMut(&Path) -> io::Result<File>) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().prefix(".crossflop-").suffix(".tmp").make_in(folder, make)
}

/// Checks that a file can be written or replaced, and gives its real path. A link's is that of its target.
pub fn replaceable(path: &Path) -> io::Result<PathBuf> {
    let name =
        path.file_name().filter(|_| !is_folder(path)).ok_or_else(|| io::Error::other("name a file, not a folder"))?;
    let file = match fs::metadata(path) {
        Ok(old) if !old.is_file() => return Err(io::Error::other("it is not a plain file")),
        Ok(old) if old.permissions().readonly() => return Err(io::Error::other("the file is read-only")),
        Ok(_) => path.canonicalize()?,
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        Err(_) if path.is_symlink() => return Err(io::Error::other("it is a link to nothing")),
        Err(_) if !parent(path).exists() => return Err(io::Error::other("its folder does not exist")),
        Err(_) => parent(path).canonicalize()?.join(name),
    };
    temporary(parent(&file)).map(|_| file)
}

/// A file that was found to be writable. Two outputs are equal if they are one file, however it was spelled.
#[derive(Clone, Debug, derive_more::PartialEq)]
pub struct Output {
    /// The path as the user spelled it.
    #[partial_eq(skip)]
    pub named: PathBuf,
    real: PathBuf,
}

impl Output {
    /// Fails now if writing would fail later, or would replace one of the `inputs`. The file is left as it is.
    pub fn probe(path: &Path, inputs: &[PathBuf]) -> Result<Self, UsageError> {
        let real = replaceable(path).map_err(|cause| UsageError::cannot("write", path, cause))?;
        if real.exists() && inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == real)) {
            return Err(UsageError::cannot("write", path, "it is one of the inputs"));
        }
        Ok(Self { named: path.into(), real })
    }

    pub fn error(&self, cause: impl Display) -> UsageError {
        UsageError::cannot("write", &self.named, cause)
    }

    /// Replaces the file with what `write` writes. If that fails, the old file stays, and nothing else is left behind.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), UsageError> {
        let replace = || {
            let mut draft = BufWriter::with_capacity(1 << 16, temporary(parent(&self.real))?);
            write(&mut draft)?;
            let file = draft.into_inner()?;
            file.as_file().sync_all()?;
            file.persist(&self.real)?;
            io::Result::Ok(())
        };
        replace().map_err(|cause| self.error(cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_old_file_stays_unless_the_new_one_is_written_whole() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("r.md");
        fs::write(&path, "older").unwrap();
        let output = Output::probe(&path, &[]).unwrap();
        output.write(|file| file.write_all(&[b'x'; 1 << 17]).and(Err(ErrorKind::StorageFull.into()))).unwrap_err();
        assert_eq!(fs::read_to_string(&path).unwrap(), "older");
        output.write(|file| file.write_all(b"newer")).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "newer");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_file_is_known_under_another_spelling() {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("sub")).unwrap();
        let [plain, roundabout] = ["r.md", "sub/../r.md"].map(|name| folder.path().join(name));
        assert_eq!(Output::probe(&plain, &[]).unwrap(), Output::probe(&roundabout, &[]).unwrap());
        fs::write(&plain, "").unwrap();
        assert!(Output::probe(&plain, &[roundabout]).unwrap_err().to_string().ends_with("one of the inputs"));
    }
}
