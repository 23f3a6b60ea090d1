//! Many records, folded into what a report shows. A row costs a few dozen bytes here, whatever its size in the file.

mod figure;
mod fleet;
mod fold;
mod pool;
mod slow;

pub(crate) use crate::statistics::median;

use crate::record::{DeviceKind, Link};
pub use figure::{Case, Figure, Joules, Measure, Note, Origin, Reading, Tally};
pub use fleet::{Shortfall, Suspect};
pub use fold::Fold;
pub use slow::LEAST_CARDS;

use crate::record::{Concern, Finding, Headline, Imported, Tool};

/// Its parts refer to each other by index.
#[derive(Clone, Debug, Default)]
pub struct Digest {
    pub headlines: &'static [Headline],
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
    pub kind: Option<DeviceKind>,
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

pub(crate) fn quantile(sorted: &[f64], fraction: f64) -> f64 {
    crate::statistics::Sorted::new(sorted).map_or(0.0, |it| it.quantile(fraction))
}
