//! A file that a command is to write. It is tried before any work, and replaced whole or not at all.

use std::{
    fmt::Display,
    fs,
    io::{self, BufWriter, ErrorKind, Write},
    path::{Path, PathBuf},
};

use super::{is_folder, parent, temporary};

/// The message names the file and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct WriteError(String);

fn unwritable(path: &Path, cause: impl Display) -> WriteError {
    WriteError(format!("cannot write {}: {cause}", path.display()))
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
#[derive(Clone, Debug)]
pub struct Output {
    named: PathBuf,
    real: PathBuf,
}

impl PartialEq for Output {
    fn eq(&self, other: &Self) -> bool {
        self.real == other.real
    }
}

impl Output {
    /// Fails now if writing would fail later, or would replace one of the `inputs`. The file is left as it is.
    pub fn probe(path: &Path, inputs: &[PathBuf]) -> Result<Self, WriteError> {
        let real = replaceable(path).map_err(|cause| unwritable(path, cause))?;
        if real.exists() && inputs.iter().any(|input| input.canonicalize().is_ok_and(|input| input == real)) {
            return Err(unwritable(path, "it is one of the inputs"));
        }
        Ok(Self { named: path.into(), real })
    }

    /// The path as the user spelled it.
    pub fn path(&self) -> &Path {
        &self.named
    }

    pub fn exists(&self) -> bool {
        self.real.exists()
    }

    pub fn error(&self, cause: impl Display) -> WriteError {
        unwritable(&self.named, cause)
    }

    /// Replaces the file with what `write` writes. If that fails, the old file stays, and nothing else is left behind.
    pub fn write(&self, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), WriteError> {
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
