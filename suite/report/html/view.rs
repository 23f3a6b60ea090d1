//! The figures that a page has room for, in the order in which it shows them.

use std::collections::HashMap;

use crate::record::DeviceKind;

use super::{
    problems::grouped,
    shown::{Shown, TIERS},
    summary,
};
use crate::report::digest::Digest;

/// Tables have a column for each model and API, so they grow faster than the figures do.
const MOST_MODELS: usize = 100;

pub struct View<'a> {
    pub digest: &'a Digest,
    /// By benchmark, and then by model and tier.
    pub figures: Vec<Shown<'a>>,
    /// Each model's place: measured GPUs, then CPUs and emulators, then those that only other tools measured.
    places: Vec<usize>,
}

fn places(digest: &Digest) -> Vec<usize> {
    let mut order: Vec<_> = digest.models.iter().enumerate().collect();
    order.sort_by_key(|(_, it)| {
        (it.drivers.is_empty(), it.kind == Some(DeviceKind::Emulated), it.kind == Some(DeviceKind::Cpu))
    });
    let mut places = vec![0; order.len()];
    order.into_iter().enumerate().for_each(|(place, (model, _))| places[model] = place);
    places
}

impl<'a> View<'a> {
    pub fn new(digest: &'a Digest, room: usize) -> Self {
        let mut view = Self { digest, figures: Vec::new(), places: places(digest) };
        let all = (0..digest.figures.len()).map(|id| view.figure(id)).filter(|it| view.place(it.model) < MOST_MODELS);
        // A case comes with all its variants or with none, or a missing one could make another look the best.
        let mut cases = grouped(all, |it| (it.model, it.problem(), it.sizes()));
        cases.sort_by_cached_key(|case| {
            let is_headline = summary::is_headline(case[0]);
            (!case.iter().any(|it| it.is_default_size || !it.is_ours()), !is_headline, view.place(case[0].model))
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
            let listed = it.case.listed.as_ref().and_then(|listed| listed.group);
            let seen = *first_seen.entry(&it.figure.case.benchmark).or_insert(it.id);
            let tier = TIERS.iter().position(|tier| *tier == it.tier).unwrap_or(TIERS.len());
            (!it.case.is_own, listed.is_none(), listed, seen, view.place(it.model), !it.is_ours(), tier)
        });
        view.figures = figures;
        view
    }

    /// Any of the digest's, whether or not it has room.
    pub fn figure(&self, id: usize) -> Shown<'a> {
        let figure = &self.digest.figures[id];
        Shown { id, figure, digest: self.digest, listed: figure.case.listed.as_ref() }
    }

    pub fn place(&self, model: usize) -> usize {
        self.places[model]
    }

    pub fn all(&self) -> impl Iterator<Item = Shown<'a>> + Clone {
        self.figures.iter().copied()
    }

    /// Those that crossflop measured.
    pub fn ours(&self) -> impl Iterator<Item = Shown<'a>> + Clone {
        self.all().filter(|it| it.is_ours())
    }

    pub fn by_model(&self, figures: impl Iterator<Item = Shown<'a>>) -> Vec<Vec<Shown<'a>>> {
        let mut models = grouped(figures, |it| it.model);
        models.sort_by_key(|figures| self.place(figures[0].model));
        models
    }
}
