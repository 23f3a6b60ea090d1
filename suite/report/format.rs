//! The formats of a report, and a report that takes in one record at a time.

use std::{
    io::{self, Write},
    path::Path,
};

use clap::ValueEnum;

use super::{
    csv::Csv,
    digest::{Digest, Fold},
    feature::{Unavailable, require},
    html::html,
    junit::Tests,
    markdown,
    trackers::{Tracker, Trend},
};
use crate::{
    files::has_ending,
    record::{Headline, REPORT_ENDINGS, Record},
};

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

    /// The one that a file's name asks for.
    pub fn of(path: &Path) -> Option<Self> {
        Self::value_variants().iter().copied().find(|format| has_ending(path, format.ending()))
    }

    /// All of them, for a message.
    pub fn endings() -> String {
        Self::value_variants().iter().map(|format| format.ending()).collect::<Vec<_>>().join(", ")
    }

    /// Fails if this build leaves the format out.
    pub fn require(self) -> Result<(), Unavailable> {
        require("writing a report")
    }
}

enum Body {
    Summary(Box<Fold>, fn(&Digest) -> String),
    Csv(Csv),
    Junit(Tests),
    Trend(Trend),
}

/// It keeps no record, and writes nothing until it has had them all.
pub struct Report {
    /// Or what went wrong while it took one in.
    body: io::Result<Body>,
}

impl Report {
    pub fn new(format: Format, headlines: &'static [Headline]) -> Result<Self, Unavailable> {
        format.require()?;
        let trend = |tracker| Body::Trend(Trend::new(tracker));
        let body = match format {
            Format::Html => Body::Summary(Fold::new(headlines).into(), html),
            Format::Markdown => Body::Summary(Fold::new(headlines).into(), markdown::summary),
            Format::Csv => Body::Csv(Csv::new()),
            Format::Junit => Body::Junit(Tests::default()),
            Format::Bencher => trend(Tracker::Bencher),
            Format::GithubBigger => trend(Tracker::GithubBigger),
            Format::GithubSmaller => trend(Tracker::GithubSmaller),
        };
        Ok(Self { body: Ok(body) })
    }

    pub fn add(&mut self, path: &Path, record: &Record) {
        let added = match &mut self.body {
            Err(_) => return,
            Ok(Body::Summary(fold, _)) => return fold.add(path, record),
            Ok(Body::Trend(trend)) => return trend.add(record),
            Ok(Body::Csv(csv)) => csv.add(path, record),
            Ok(Body::Junit(tests)) => tests.add(path, record),
        };
        if let Err(error) = added {
            self.body = Err(error);
        }
    }

    /// What a reader would not expect the report to lack.
    pub fn omission(&self) -> Option<String> {
        if let Ok(Body::Trend(trend)) = &self.body { trend.omission() } else { None }
    }

    pub fn write(self, mut out: impl Write) -> io::Result<()> {
        match self.body? {
            Body::Summary(fold, text) => out.write_all(text(&fold.finish()).as_bytes()),
            Body::Csv(csv) => csv.write(out),
            Body::Junit(tests) => tests.write(out),
            Body::Trend(trend) => trend.write(out),
        }
    }
}
