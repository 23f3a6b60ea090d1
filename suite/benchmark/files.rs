//! The user's files that define a benchmark, as they were when they were first read.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crossflop_backends::{Error, MOST_SOURCE_BYTES, Result, Source};
use serde::{Deserialize, Serialize};

use crate::files::read_text;

const MOST_TEXT_BYTES: usize = 1 << 20;

/// Jobs carry this to child processes, so an edit during a run changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// The file that the user named. It is UTF-8, as JSON needs.
    pub path: PathBuf,
    pub text: String,
    /// The text of each source, by the name that the file gives it.
    pub sources: BTreeMap<String, String>,
    /// A file from git has this path in the working tree, beside the files that git does not track.
    pub working_path: Option<String>,
}

impl Definition {
    pub fn new(path: &Path, text: &str) -> Self {
        let (path, text) = (path.display().to_string().into(), text.trim_start_matches('\u{feff}').into());
        Self { path, text, ..Self::default() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::new(path, &read_text(path, MOST_TEXT_BYTES).map_err(Error::Invalid)?))
    }

    /// Finds a file that the text names.
    pub fn resolve(&self, name: &str) -> PathBuf {
        let beside = |path: &Path| path.with_file_name("").join(name);
        let usual = beside(&self.path);
        self.working_path.as_ref().filter(|_| !usual.exists()).map_or(usual, |path| beside(path.as_ref()))
    }

    /// Reads a source, unless its text is here already.
    pub fn source(&mut self, name: &str) -> Result<Source, String> {
        let path = self.resolve(name);
        if !self.sources.contains_key(name) {
            self.sources.insert(name.to_owned(), read_text(&path, MOST_SOURCE_BYTES)?);
        }
        Ok(Source::new(path.to_string_lossy(), &self.sources[name]))
    }

    /// Every file of text that was read. No output may replace one.
    pub fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        self.sources.keys().map(|name| self.resolve(name)).chain([self.path.clone()])
    }
}
