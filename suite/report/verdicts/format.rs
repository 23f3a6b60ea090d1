//! The formats in which verdicts can be saved.

use std::{
    io::{self, Write},
    path::Path,
};

use crate::{
    compare::Comparison,
    files::has_extension,
    report::feature::{Unavailable, require},
};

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

    pub fn write(self, comparison: &Comparison, mut out: impl Write) -> io::Result<()> {
        match self {
            Self::Markdown => out.write_all(super::markdown::markdown(comparison).as_bytes()),
            Self::Junit => super::junit::junit(comparison, out),
            Self::Json => Ok(serde_json::to_writer_pretty(out, comparison)?),
        }
    }
}
