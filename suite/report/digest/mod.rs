//! Many records, folded into what a report shows. A row costs a few dozen bytes here, whatever its size in the file.

mod figure;
mod fleet;
mod fold;
mod pool;
mod slow;

use std::path::{Path, PathBuf};

use crossflop_backends::{Kind, Link};
pub use figure::{Case, Figure, Joules, Measure, Note, Origin, Reading, Tally};
pub use fleet::{Shortfall, Suspect};
pub use fold::Fold;
pub use slow::LEAST_CARDS;

use crate::record::{Concern, Finding, Imported, ReadError, Record, Tool, read_each};

/// Its parts refer to each other by index.
#[derive(Clone, Debug, Default)]
pub struct Digest {
    /// One for each record, in the order in which they were read.
    pub sources: Vec<Source>,
    /// In order of first appearance, as are the cards and the figures.
    pub models: Vec<Model>,
    pub cards: Vec<Card>,
    pub figures: Vec<Figure>,
    /// The cards to look at, the worst first.
    pub suspects: Vec<Suspect>,
}

/// A record.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its path, less the folders that all the records share.
    pub name: String,
    pub host: String,
    pub started: String,
    pub complete: bool,
    pub tool: Tool,
    pub imported: Option<Imported>,
    pub rows: usize,
    pub cards: Vec<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub name: String,
    pub kind: Option<Kind>,
    pub memory_bytes: Option<u64>,
    /// The last-level cache.
    pub cache_bytes: Option<u64>,
    pub link: Option<Link>,
    /// Each API with each of its drivers.
    pub drivers: Vec<(String, String)>,
    /// What the first record to sweep a benchmark under an API found, with that API and that source.
    pub findings: Vec<(String, usize, Finding)>,
}

/// One chip of one host, on which crossflop itself ran.
#[derive(Clone, Debug)]
pub struct Card {
    pub host: String,
    pub chip: String,
    pub model: usize,
    /// The geometric mean of its speed over the median card's, in the steadiest rows that enough cards ran.
    pub pace: Option<f64>,
}

impl Digest {
    pub fn read(files: &[PathBuf]) -> Result<Self, ReadError> {
        let mut fold = Fold::default();
        read_each(files, |path, record| fold.add(path, &record))?;
        Ok(fold.finish())
    }

    pub fn of(path: &Path, record: &Record) -> Self {
        let mut fold = Fold::default();
        fold.add(path, record);
        fold.finish()
    }

    /// Whether a figure must not stand for its device: a cache may have served it, its times were still drifting, or
    /// it is more than the device can do.
    pub fn is_doubtful(&self, figure: &Figure) -> bool {
        figure.may_be_cached(self.models[figure.model].cache_bytes)
            || [Concern::AboveCeiling, Concern::Drifting].into_iter().any(|concern| figure.is_mostly(concern))
    }

    /// Whose figure it is, if it is another tool's.
    pub fn imported(&self, figure: &Figure) -> Option<&Imported> {
        self.sources[figure.source].imported.as_ref()
    }
}

/// The middle value, or the mean of the middle two.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_unstable_by(f64::total_cmp);
    (!values.is_empty()).then(|| quantile(&values, 0.5))
}

/// Of values that are in order, of which there is at least one.
pub(crate) fn quantile(sorted: &[f64], fraction: f64) -> f64 {
    let rank = fraction * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[rank.floor() as usize], sorted[rank.ceil() as usize]);
    below + (above - below) * rank.fract()
}
