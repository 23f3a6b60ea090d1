//! The formats that are saved in files, which the Cargo feature `reports` adds.

mod csv;
pub mod digest;
mod entry;
mod html;
pub(super) mod junit;
pub(super) mod markdown;
mod scorecard;
mod trackers;

use std::{io, path::Path};

use digest::{Digest, DigestBuilder};
pub use html::html;
pub use scorecard::scorecard;

use super::{Format, Report, Unavailable};
use crate::record::{Highlights, Record};

/// A report that pools the records, and has a function to turn their digest into text.
struct Summary(DigestBuilder, fn(&Digest) -> String);

impl Report for Summary {
    fn add(&mut self, path: &Path, record: &Record) {
        self.0.add(path, record);
    }

    fn write(self: Box<Self>, out: &mut dyn io::Write) -> io::Result<()> {
        let Self(builder, text) = *self;
        out.write_all(text(&builder.finish()).as_bytes())
    }
}

/// Starts a report with no records.
pub fn start(format: Format, highlights: Highlights) -> Result<Box<dyn Report>, Unavailable> {
    Ok(match format {
        Format::Html => Box::new(Summary(DigestBuilder::new(highlights), html)),
        Format::Markdown => Box::new(Summary(DigestBuilder::new(highlights), markdown::summary)),
        Format::Csv => Box::new(csv::Csv::new()),
        Format::Junit => Box::new(junit::Junit::default()),
        Format::Bencher | Format::GithubBigger | Format::GithubSmaller => Box::new(trackers::Trend::new(format)),
    })
}
