//! Saves a record atomically: a reader finds the old file or the new one, and never a part.

use std::{
    fs,
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf, is_separator},
};

use tempfile::NamedTempFile;

use super::Record;

#[derive(Debug, thiserror::Error)]
#[error("cannot save the record in {}: {cause}", path.display())]
pub struct SaveError {
    path: PathBuf,
    cause: io::Error,
}

/// A place that has been seen to take a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    File(PathBuf),
    Folder(PathBuf),
}

fn parent(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// A hidden file in `folder`, with the permissions that any new file would get.
fn temporary(folder: &Path) -> io::Result<NamedTempFile> {
    let create = |path: &Path| fs::File::create_new(path);
    tempfile::Builder::new().prefix(".crossflop-").suffix(".tmp").make_in(folder, create)
}

/// Names the file `STEM.json`, or else `STEM-2.json` and so on. It never replaces a file.
fn persist_as_new(mut file: NamedTempFile, folder: &Path, stem: &str) -> io::Result<PathBuf> {
    let mut path = folder.join(format!("{stem}.json"));
    let mut tries = 1;
    loop {
        match file.persist_noclobber(&path) {
            Ok(_) => return Ok(path),
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => file = taken.file,
            Err(other) => return Err(other.error),
        }
        tries += 1;
        path = folder.join(format!("{stem}-{tries}.json"));
    }
}

/// The start and the host, in characters that every file system takes.
fn stamp(record: &Record) -> String {
    let host = record.host.name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
    format!("{}-{}", record.started.replace([':', '-'], ""), host.collect::<String>())
}

impl Destination {
    fn probe(path: &Path) -> io::Result<Self> {
        if path.is_dir() || path.to_string_lossy().ends_with(is_separator) {
            fs::create_dir_all(path)?;
            return temporary(path).map(|_| Self::Folder(path.into()));
        }
        if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            return Err(io::Error::other("name a file that ends in .json, or a folder that ends in /"));
        }
        // Replace what a link points to, and not the link.
        let file = if path.is_symlink() { fs::canonicalize(path)? } else { path.into() };
        match fs::metadata(&file) {
            Ok(old) if !old.is_file() => return Err(io::Error::other("it is not a plain file")),
            Ok(old) if old.permissions().readonly() => return Err(io::Error::other("the file is read-only")),
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ if !parent(&file).exists() => return Err(io::Error::other("its folder does not exist")),
            _ => {}
        }
        temporary(parent(&file)).map(|_| Self::File(file))
    }

    /// Fails now if saving would fail later. It makes a folder that is named as one.
    pub fn new(path: &Path) -> Result<Self, SaveError> {
        Self::probe(path).map_err(|cause| SaveError { path: path.into(), cause })
    }

    fn write(&self, record: &Record, may_replace: bool) -> io::Result<PathBuf> {
        let folder = match self {
            Self::File(path) => parent(path),
            Self::Folder(folder) => folder,
        };
        let mut file = temporary(folder)?;
        file.write_all((serde_json::to_string_pretty(record)? + "\n").as_bytes())?;
        file.as_file().sync_all()?;
        match self {
            Self::File(path) if may_replace || !path.exists() => Ok(file.persist(path).map(|_| path.clone())?),
            Self::File(path) => {
                let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                persist_as_new(file, folder, &format!("{stem}-{}", stamp(record)))
            }
            Self::Folder(_) => persist_as_new(file, folder, &stamp(record)),
        }
    }

    /// Returns the file's path. Unless `may_replace`, the record goes beside an older one.
    pub fn save(&self, record: &Record, may_replace: bool) -> Result<PathBuf, SaveError> {
        let (Self::File(path) | Self::Folder(path)) = self;
        self.write(record, may_replace).map_err(|cause| SaveError { path: path.clone(), cause })
    }
}
