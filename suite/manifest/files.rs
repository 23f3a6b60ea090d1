//! A manifest's text with the sources that it names, and errors that point into it.

use std::{
    collections::BTreeMap,
    fmt::Display,
    ops::Range,
    path::{Path, PathBuf},
};

use crossflop_backends::{Error, MOST_SOURCE_BYTES, Result, Source};
use serde::{Deserialize, Serialize};

use crate::files::read_text;

const MOST_MANIFEST_BYTES: usize = 1 << 20;

/// It goes to a child whole, so that an edit during a run changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bundle {
    pub path: String,
    pub text: String,
    /// By the name that the manifest gives them.
    pub sources: BTreeMap<String, String>,
    /// For a manifest from git: where it is in the working tree, beside the files that git does not track.
    pub working_path: Option<String>,
}

pub fn read_source(path: &Path) -> Result<Source> {
    Ok(Source::new(path.to_string_lossy(), read_text(path, MOST_SOURCE_BYTES).map_err(Error::Invalid)?))
}

impl Bundle {
    /// It has no sources yet.
    pub fn new(path: &str, text: &str) -> Self {
        Self {
            path: path.into(),
            text: text.trim_start_matches('\u{feff}').into(),
            sources: BTreeMap::new(),
            working_path: None,
        }
    }

    pub fn read(path: &str) -> Result<Self> {
        Ok(Self::new(path, &read_text(path.as_ref(), MOST_MANIFEST_BYTES).map_err(Error::Invalid)?))
    }

    pub(super) fn beside(&self, name: &str) -> PathBuf {
        let beside = |path: &String| Path::new(path).with_file_name("").join(name);
        let usual = beside(&self.path);
        self.working_path.as_ref().filter(|_| !usual.exists()).map_or(usual, beside)
    }

    /// The manifest's and its sources'.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.sources.keys().map(|name| self.beside(name)).chain([self.path.clone().into()])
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
