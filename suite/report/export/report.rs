//! A report in any format, which takes in one record at a time and keeps none of them.

use std::{io, path::Path};

use super::{
    csv::Csv,
    digest::{Digest, DigestBuilder},
    html,
    junit::RowTests,
    markdown,
    trackers::{Tracker, Trend},
};
use crate::{
    record::{Headline, Record},
    report::{Format, Unavailable},
};

enum Body {
    /// The format pools the records, and the function turns their digest into text.
    Summary(Box<DigestBuilder>, fn(&Digest) -> String),
    Csv(Csv),
    Junit(RowTests),
    Trend(Trend),
}

/// Holds the report so far, or the error that a record gave, until [`Report::write`] is called.
pub struct Report(io::Result<Body>);

impl Report {
    /// `headlines` are the figures that a summary shows first.
    pub fn new(format: Format, headlines: &'static [Headline]) -> Result<Self, Unavailable> {
        Ok(Self(Ok(match format {
            Format::Html => Body::Summary(DigestBuilder::new(headlines).into(), html),
            Format::Markdown => Body::Summary(DigestBuilder::new(headlines).into(), markdown::summary),
            Format::Csv => Body::Csv(Csv::new()),
            Format::Junit => Body::Junit(RowTests::default()),
            Format::Bencher => Body::Trend(Trend::new(Tracker::Bencher)),
            Format::GithubBigger => Body::Trend(Trend::new(Tracker::GithubBigger)),
            Format::GithubSmaller => Body::Trend(Trend::new(Tracker::GithubSmaller)),
        })))
    }

    /// `path` is only a name for the record.
    pub fn add(&mut self, path: &Path, record: &Record) {
        let added = match &mut self.0 {
            Err(_) => return,
            Ok(Body::Summary(builder, _)) => return builder.add(path, record),
            Ok(Body::Trend(trend)) => return trend.add(record),
            Ok(Body::Csv(csv)) => csv.add(path, record),
            Ok(Body::Junit(tests)) => tests.add(path, record),
        };
        if let Err(error) = added {
            self.0 = Err(error);
        }
    }

    /// Says what the report lacks that a reader would expect in it.
    pub fn omission(&self) -> Option<String> {
        if let Ok(Body::Trend(trend)) = &self.0 { trend.omission() } else { None }
    }

    pub fn write(self, mut out: impl io::Write) -> io::Result<()> {
        match self.0? {
            Body::Summary(builder, text) => out.write_all(text(&builder.finish()).as_bytes()),
            Body::Csv(csv) => csv.write(out),
            Body::Junit(tests) => tests.write(out),
            Body::Trend(trend) => trend.write(out),
        }
    }
}
