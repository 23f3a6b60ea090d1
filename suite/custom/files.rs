//! A manifest's text with the sources that it names, and errors that point into it.

use std::{
    collections::BTreeMap,
    fmt::Display,
    fs::File,
    io::Read,
    ops::Range,
    path::{Path, PathBuf},
};

use crossflop_backends::{Error, MOST_SOURCE_BYTES, Result, Source};
use serde::{Deserialize, Serialize};

const MOST_MANIFEST_BYTES: usize = 1 << 20;

/// It goes to a child whole, so that an edit during a run changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bundle {
    pub path: String,
    pub text: String,
    /// By the name that the manifest gives them.
    pub sources: BTreeMap<String, String>,
}

fn read_text(path: &Path, most_bytes: usize) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(most_bytes as u64 + 1).read_to_end(&mut bytes));
    let cause = match read {
        Ok(count) if count > most_bytes => format!("the limit for such a file is {} MiB", most_bytes >> 20),
        Ok(_) => match String::from_utf8(bytes) {
            Ok(text) => return Ok(text),
            Err(error) => format!("save it as UTF-8 ({error})"),
        },
        Err(error) => error.to_string(),
    };
    Err(format!("cannot read {}: {cause}", path.display()))
}

pub fn read_source(path: &Path) -> Result<Source> {
    Ok(Source::new(path.to_string_lossy(), read_text(path, MOST_SOURCE_BYTES).map_err(Error::Invalid)?))
}

pub fn has_extension(path: impl AsRef<Path>, extension: &str) -> bool {
    path.as_ref().extension().is_some_and(|found| found.eq_ignore_ascii_case(extension))
}

impl Bundle {
    /// It has no sources yet.
    pub fn new(path: &str, text: &str) -> Self {
        Self { path: path.into(), text: text.trim_start_matches('\u{feff}').into(), sources: BTreeMap::new() }
    }

    pub fn read(path: &str) -> Result<Self> {
        Ok(Self::new(path, &read_text(path.as_ref(), MOST_MANIFEST_BYTES).map_err(Error::Invalid)?))
    }

    pub(super) fn beside(&self, name: &str) -> PathBuf {
        Path::new(&self.path).with_file_name("").join(name)
    }

    /// Reads the file, unless it is here already. `at` is where the manifest names it.
    pub(super) fn source(&mut self, name: &str, at: Range<usize>) -> Result<Source> {
        let path = self.beside(name);
        if !self.sources.contains_key(name) {
            let text = read_text(&path, MOST_SOURCE_BYTES).map_err(|why| self.mistake(at, why))?;
            self.sources.insert(name.to_owned(), text);
        }
        Ok(Source::new(path.to_string_lossy(), &self.sources[name]))
    }

    pub(super) fn mistake(&self, at: Range<usize>, message: impl Display) -> Error {
        let before = &self.text[..self.text.floor_char_boundary(at.start)];
        let (line, column) = (before.split('\n').count(), before.chars().rev().take_while(|&c| c != '\n').count() + 1);
        Error::Invalid(format!("{}:{line}:{column}: {message}", self.path))
    }
}
