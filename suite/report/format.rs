//! The formats in which records can be reported, and what the writer of each one does.

use std::{io, path::Path};

use clap::ValueEnum;

use crate::{
    files::has_ending,
    record::{REPORT_ENDINGS, Record},
};

#[derive(Debug, thiserror::Error)]
#[error("{0} needs the Cargo feature `reports`, and this crossflop was built without it")]
pub struct Unavailable(pub(super) &'static str);

/// A report that is being made. It takes in one record at a time, and keeps none of them.
pub trait Report {
    /// `path` is only a name for the record.
    fn add(&mut self, path: &Path, record: &Record);

    /// Says what the report lacks that a reader would expect in it.
    fn omission(&self) -> Option<String> {
        None
    }

    fn write(self: Box<Self>, out: &mut dyn io::Write) -> io::Result<()>;
}

// The doc comments on the formats are the text of `--help`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// One page with charts, which needs nothing else (.html)
    Html,
    /// A summary for a pull request or a job (.md)
    #[value(alias = "md")]
    Markdown,
    /// Every row of every record (.csv)
    Csv,
    /// A test for each row (.xml)
    #[value(alias = "xml")]
    Junit,
    /// Bencher Metric Format (.bencher.json)
    Bencher,
    /// Throughputs, for github-action-benchmark's customBiggerIsBetter (.bigger.json)
    GithubBigger,
    /// Times, for github-action-benchmark's customSmallerIsBetter (.smaller.json)
    GithubSmaller,
}

impl Format {
    pub fn ending(self) -> &'static str {
        let [bencher, bigger, smaller] = REPORT_ENDINGS;
        match self {
            Self::Html => ".html",
            Self::Markdown => ".md",
            Self::Csv => ".csv",
            Self::Junit => ".xml",
            Self::Bencher => bencher,
            Self::GithubBigger => bigger,
            Self::GithubSmaller => smaller,
        }
    }

    pub fn of(path: &Path) -> Option<Self> {
        Self::value_variants().iter().copied().find(|format| has_ending(path, format.ending()))
    }
}
