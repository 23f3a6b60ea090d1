//! Takes the place of `export` in a build without the Cargo feature `reports`, so that callers need no `cfg`.

use std::{io, path::Path};

use super::{Format, Unavailable};
use crate::{
    compare::Comparison,
    record::{Goals, Headline, Record},
};

/// A report, of which this build can make none.
pub enum Report {}

impl Report {
    pub fn new(_: Format, _: &[Headline]) -> Result<Self, Unavailable> {
        Err(Unavailable("writing a report"))
    }

    pub fn add(&mut self, _: &Path, _: &Record) {}

    pub fn omission(&self) -> Option<String> {
        None
    }

    pub fn write(self, _: impl io::Write) -> io::Result<()> {
        match self {}
    }
}

pub fn scorecard(_: &Record, _: &Goals) -> Result<Option<String>, Unavailable> {
    Err(Unavailable("the scorecard"))
}

pub fn verdicts_as_markdown(_: &Comparison, _: impl io::Write) -> io::Result<()> {
    Err(io::Error::other(Unavailable("Markdown")))
}

pub fn verdicts_as_junit(_: &Comparison, _: impl io::Write) -> io::Result<()> {
    Err(io::Error::other(Unavailable("JUnit")))
}
