//! A manifest's text, with that of the sources that it names.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crossflop_backends::{Error, MOST_SOURCE_BYTES, Result, Source};
use serde::{Deserialize, Serialize};

use super::mistake::Mistake;
use crate::files::read_text;

const MOST_MANIFEST_BYTES: usize = 1 << 20;

/// A child process gets all of this, so that an edit during a run changes nothing.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ManifestFiles {
    pub path: String,
    pub text: String,
    /// The text of each source, by the name that the manifest gives it.
    pub sources: BTreeMap<String, String>,
    /// A manifest from git has this path in the working tree, beside the files that git does not track.
    pub working_path: Option<String>,
}

impl ManifestFiles {
    pub fn new(path: &str, text: &str) -> Self {
        Self { path: path.into(), text: text.trim_start_matches('\u{feff}').into(), ..Self::default() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::new(&path.to_string_lossy(), &read_text(path, MOST_MANIFEST_BYTES).map_err(Error::Invalid)?))
    }

    /// Finds a file that the manifest names.
    pub fn resolve(&self, name: &str) -> PathBuf {
        let beside = |path: &String| Path::new(path).with_file_name("").join(name);
        let usual = beside(&self.path);
        self.working_path.as_ref().filter(|_| !usual.exists()).map_or(usual, beside)
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        self.sources.keys().map(|name| self.resolve(name)).chain([self.path.clone().into()]).collect()
    }

    /// Reads a source, unless its text is here already.
    pub fn source(&mut self, name: &str) -> Result<Source, String> {
        let path = self.resolve(name);
        if !self.sources.contains_key(name) {
            self.sources.insert(name.to_owned(), read_text(&path, MOST_SOURCE_BYTES)?);
        }
        Ok(Source::new(path.to_string_lossy(), &self.sources[name]))
    }

    /// Names a mistake's file, line and column.
    pub fn locate(&self, mistake: Mistake) -> Error {
        let (span, message) = match mistake {
            Mistake::At(span, message) => (span, message),
            Mistake::Elsewhere(error) => return error,
        };
        let before = &self.text[..self.text.floor_char_boundary(span.start)];
        let (line, column) = (before.split('\n').count(), before.chars().rev().take_while(|&c| c != '\n').count() + 1);
        Error::Invalid(format!("{}:{line}:{column}: {message}", self.path))
    }
}
