//! A comparison's verdicts: printed in a terminal, or saved in a file.

use std::{io, path::Path};

#[cfg(feature = "reports")]
use super::export;
#[cfg(not(feature = "reports"))]
use super::no_export as export;
pub use super::terminal::verdicts as terminal;
use super::{Unavailable, feature::require};
use crate::{compare::Comparison, files::has_extension};

/// The formats in which verdicts can be saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Markdown,
    Junit,
    Json,
}

impl Format {
    /// The format that a file's name asks for.
    pub fn of(path: &Path) -> Option<Self> {
        let formats = [("md", Self::Markdown), ("xml", Self::Junit), ("json", Self::Json)];
        formats.into_iter().find(|(extension, _)| has_extension(path, extension)).map(|(_, format)| format)
    }

    /// Fails if this build leaves the format out.
    pub fn require(self) -> Result<(), Unavailable> {
        if self == Self::Json { Ok(()) } else { require("writing verdicts as Markdown or JUnit") }
    }

    pub fn write(self, comparison: &Comparison, out: impl io::Write) -> io::Result<()> {
        match self {
            Self::Markdown => export::verdicts_as_markdown(comparison, out),
            Self::Junit => export::verdicts_as_junit(comparison, out),
            Self::Json => Ok(serde_json::to_writer_pretty(out, comparison)?),
        }
    }
}
