//! What a digest holds. Its parts refer to each other by index.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::{IndexMap, IndexSet};
use itertools::{Itertools, chain};

use super::figure::{Figure, Tally};
use crate::{
    record::{DeviceKind, Highlights, Imported, Link, Tool},
    report::words::counted,
};

/// Sources, models, cards and figures are each in order of first appearance.
#[derive(Debug, Default)]
pub struct Digest {
    pub highlights: Highlights,
    /// The names of the catalog's benchmarks, in the order in which the records list them.
    pub benchmarks: IndexSet<String>,
    pub sources: Vec<Source>,
    pub models: IndexMap<String, Model>,
    pub cards: IndexSet<Card>,
    /// By each card's index, the geometric mean of its speed over the median card's, in the steadiest rows that enough
    /// cards ran. A card with no such row has none.
    pub relative_speeds: BTreeMap<usize, f64>,
    pub figures: Vec<Figure>,
    /// The cards to look at, the worst first.
    pub suspects: Vec<Suspect>,
}

#[derive(Debug)]
pub struct Source {
    /// The record's path, less the folders that all the records share.
    pub name: String,
    pub host: String,
    pub started: String,
    pub complete: bool,
    pub tool: Tool,
    pub imported: Option<Imported>,
    pub rows: usize,
    pub cards: BTreeSet<usize>,
}

#[derive(Debug, Default)]
pub struct Model {
    pub name: String,
    pub kind: Option<DeviceKind>,
    pub memory_bytes: Option<u64>,
    pub cache_bytes: Option<u64>,
    pub link: Option<Link>,
    /// Each API with each of its drivers.
    pub drivers: IndexSet<(String, String)>,
}

/// One chip of one host, on which crossflop itself ran.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Card {
    pub host: String,
    pub chip: String,
    pub model: usize,
}

/// A card that needs a look. `wrong`, `failed` and `skipped` list figures.
#[derive(Debug, Default)]
pub struct Suspect {
    pub host: String,
    /// This is `None` where a run was cut short before it had a device.
    pub card: Option<usize>,
    /// The rows in which it is slow, the worst first.
    pub slow: Vec<CardFigure>,
    /// The number of rows in which it was held against other cards.
    pub judged: usize,
    pub wrong: Vec<usize>,
    pub failed: Vec<usize>,
    /// The figures that most cards have, and that this one only ever skipped.
    pub skipped: Vec<usize>,
    /// Its sources that were cut short.
    pub incomplete: Vec<usize>,
}

/// One card's rows of a figure.
#[derive(Clone, Copy, Debug)]
pub struct CardFigure {
    pub figure: usize,
    pub card: usize,
    pub rows: usize,
    pub value: f64,
    /// The card's speed over the median card's.
    pub share: f64,
    /// The relative standard error of its value, from its samples.
    pub error: f64,
}

impl Digest {
    /// Says what the records are, as in `3 runs on 2 hosts and 1 imported record`. The text has users' words in it.
    pub fn provenance(&self) -> String {
        let (runs, imported): (Vec<_>, Vec<_>) = self.sources.iter().partition(|source| source.imported.is_none());
        let hosts = counted(runs.iter().unique_by(|run| &run.host).count(), "host");
        let measured = match runs[..] {
            [] => None,
            [only] => Some(format!("a run on {} at {}", only.host, only.started)),
            _ => Some(format!("{} runs on {hosts}", runs.len())),
        };
        chain(measured, (!imported.is_empty()).then(|| counted(imported.len(), "imported record"))).join(" and ")
    }

    pub fn tally(&self, wanted: impl Fn(&&Figure) -> bool) -> Tally {
        Tally::of(self.figures.iter().filter(wanted).flat_map(|figure| &figure.readings))
    }
}
