//! The formats that are saved in files, which the Cargo feature `reports` adds.

mod csv;
pub mod digest;
mod entry;
mod html;
mod junit;
mod markdown;
mod scorecard;
mod trackers;

use std::{io, path::Path};

use digest::{Digest, DigestBuilder};
pub use html::html;
pub(super) use junit::verdicts as verdicts_as_junit;
pub(super) use markdown::verdicts as verdicts_as_markdown;
pub use scorecard::scorecard;

use super::{Format, Unavailable};
use crate::record::{Headline, Record};

/// A report in any format, which takes in one record at a time and keeps none of them.
pub enum Report {
    /// The format pools the records, and the function turns their digest into text.
    Summary(Box<DigestBuilder>, fn(&Digest) -> String),
    Csv(Box<csv::Csv>),
    Junit(junit::Junit),
    Trend(trackers::Trend),
}

impl Report {
    /// `headlines` are the figures that a summary shows first.
    pub fn new(format: Format, headlines: &'static [Headline]) -> Result<Self, Unavailable> {
        Ok(match format {
            Format::Html => Self::Summary(DigestBuilder::new(headlines).into(), html),
            Format::Markdown => Self::Summary(DigestBuilder::new(headlines).into(), markdown::summary),
            Format::Csv => Self::Csv(csv::Csv::new().into()),
            Format::Junit => Self::Junit(junit::Junit::default()),
            Format::Bencher | Format::GithubBigger | Format::GithubSmaller => Self::Trend(trackers::Trend::new(format)),
        })
    }

    /// `path` is only a name for the record.
    pub fn add(&mut self, path: &Path, record: &Record) {
        match self {
            Self::Summary(builder, _) => builder.add(path, record),
            Self::Csv(csv) => csv.add(path, record),
            Self::Junit(junit) => junit.add(path, record),
            Self::Trend(trend) => trend.add(record),
        }
    }

    /// Says what the report lacks that a reader would expect in it.
    pub fn omission(&self) -> Option<String> {
        if let Self::Trend(trend) = self { trend.omission() } else { None }
    }

    pub fn write(self, mut out: impl io::Write) -> io::Result<()> {
        match self {
            Self::Summary(builder, text) => out.write_all(text(&builder.finish()).as_bytes()),
            Self::Csv(csv) => csv.write(out),
            Self::Junit(junit) => junit.write("crossflop", out),
            Self::Trend(trend) => trend.write(out),
        }
    }
}
