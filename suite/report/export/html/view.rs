//! Chooses the figures that a page has room for, and the order in which it shows them.

use std::collections::HashMap;

use itertools::Itertools;

use super::FigureRef;
use crate::{
    record::{DeviceKind, Tier},
    report::export::digest::Digest,
    statistics::grouped,
};

/// Tables have a column for each model and API, so they grow faster than the figures do.
const MOST_MODELS: usize = 100;

pub struct View<'a> {
    pub digest: &'a Digest,
    /// The chosen figures, by benchmark, and then by model and tier.
    pub figures: Vec<FigureRef<'a>>,
    /// Each model's rank: measured GPUs, then CPUs and emulators, then those that only other tools measured.
    ranks: Vec<usize>,
}

impl<'a> View<'a> {
    /// Takes up to `room` figures. Those at default sizes come first, and among them the headlines.
    pub fn new(digest: &'a Digest, room: usize) -> Self {
        let order = digest.models.iter().enumerate().sorted_by_key(|(_, it)| {
            (it.drivers.is_empty(), it.kind == Some(DeviceKind::Emulated), it.kind == Some(DeviceKind::Cpu))
        });
        let mut ranks = vec![0; order.len()];
        order.enumerate().for_each(|(rank, (model, _))| ranks[model] = rank);

        let all = digest.figures.iter().enumerate().map(|(id, figure)| FigureRef { id, figure, digest });
        // A case comes with all its variants or with none, or a missing one could make another look the best.
        let mut cases =
            grouped(all.filter(|it| ranks[it.model] < MOST_MODELS), |it| (it.model, it.problem(), it.sizes()));
        cases.sort_by_cached_key(|case| {
            (!case.iter().any(|it| it.is_default_size || !it.is_ours()), !case[0].is_headline(), ranks[case[0].model])
        });
        let mut figures = Vec::new();
        for case in cases {
            if figures.len() + case.len() <= room {
                figures.extend(case);
            }
        }
        figures.sort_by_key(|it| it.id);
        let mut first_seen = HashMap::new();
        figures.sort_by_cached_key(|it| {
            let group = it.case.listed.as_ref().and_then(|listed| listed.group);
            let listed = digest.benchmarks.iter().position(|name| it.case.is(name));
            let seen = *first_seen.entry(&it.figure.case.benchmark).or_insert(it.id);
            let benchmark = (!it.case.is_manifest(), group.is_none(), group, listed, seen);
            (benchmark, ranks[it.model], !it.is_ours(), Tier::rank(&it.case.tier))
        });
        Self { digest, figures, ranks }
    }

    /// Any of the digest's figures, whether or not it was chosen.
    pub fn figure(&self, id: usize) -> FigureRef<'a> {
        FigureRef { id, figure: &self.digest.figures[id], digest: self.digest }
    }

    pub fn all(&self) -> impl Iterator<Item = FigureRef<'a>> + Clone {
        self.figures.iter().copied()
    }

    /// The figures that crossflop measured.
    pub fn ours(&self) -> impl Iterator<Item = FigureRef<'a>> + Clone {
        self.all().filter(|it| it.is_ours())
    }

    pub fn by_model(&self, figures: impl Iterator<Item = FigureRef<'a>>) -> Vec<Vec<FigureRef<'a>>> {
        grouped(figures.sorted_by_key(|it| self.ranks[it.model]), |it| it.model)
    }
}
