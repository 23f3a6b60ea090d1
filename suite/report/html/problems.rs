//! Which figures belong in one chart, and which of them stand for a model.

use std::{cmp::Reverse, collections::HashMap, hash::Hash};

use super::shown::Shown;
use crate::report::digest::Measure;

/// So many sizes of one problem are a sweep.
pub const SWEEP: usize = 3;

/// In order of first appearance. No group is empty.
pub fn grouped<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut places, mut groups) = (HashMap::new(), Vec::<Vec<T>>::new());
    for item in items {
        let at = *places.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(item);
    }
    groups
}

/// The figures of each problem, apart by mode, checks and unit. A row with no figure has no unit, and joins the
/// figures of its own size if there are any.
pub fn problems<'a>(figures: impl Iterator<Item = Shown<'a>>) -> Vec<Vec<Shown<'a>>> {
    let by_measure = |figures: Vec<Shown<'a>>| {
        let sizes: HashMap<_, _> = figures.iter().filter_map(|it| Some((it.case.size(), it.measure?))).collect();
        let first = figures.iter().find_map(|it| it.measure);
        grouped(figures, |it| it.measure.or(sizes.get(&it.case.size()).copied()).or(first))
    };
    grouped(figures, |it| (it.case.is_own, it.problem(), it.conditions())).into_iter().flat_map(by_measure).collect()
}

pub fn measure(figures: &[Shown]) -> Option<Measure> {
    figures.iter().find_map(|it| it.measure)
}

/// One problem's figures, with each sweep cut down to the size that most variants ran, or else its largest.
/// Faults stay, at any size.
pub fn without_sweeps<'a>(figures: &[Shown<'a>]) -> Vec<Shown<'a>> {
    let cut = |run: Vec<Shown<'a>>| {
        let mut counts = HashMap::new();
        run.iter().for_each(|it| *counts.entry(it.case.size()).or_insert(0) += 1);
        if counts.len() < SWEEP {
            return run;
        }
        let merit = |it: &&Shown| (it.value.is_some(), counts[&it.case.size()], it.is_default_size, it.case.size());
        let series = grouped(run, |it| (it.way(), it.checks));
        let kept = |series: &Vec<Shown<'a>>| {
            let size = series.iter().max_by_key(merit).and_then(|it| it.case.size());
            series
                .iter()
                .copied()
                .filter(|it| it.case.size() == size || it.tally.status().is_fault())
                .collect::<Vec<_>>()
        };
        series.iter().flat_map(kept).collect()
    };
    grouped(figures.iter().copied(), |it| (it.model, it.origin)).into_iter().flat_map(cut).collect()
}

pub fn fastest<'a>(figures: impl IntoIterator<Item = Shown<'a>>) -> Option<Shown<'a>> {
    let timed = figures.into_iter().filter_map(|it| Some((it.speed()?, it)));
    timed.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, it)| it)
}

/// The fastest, or with no figure among them the one whose status is the worst.
pub fn telling<'a>(figures: impl Iterator<Item = Shown<'a>> + Clone) -> Option<Shown<'a>> {
    fastest(figures.clone()).or(figures.max_by_key(|it| it.tally.status().is_fault()))
}

/// The one that stands for a model: the fastest of the most ordinary runs. Of sizes that a user named, the largest
/// counts, since a cache may have served the others.
pub fn champion<'a>(figures: impl Iterator<Item = Shown<'a>> + Clone) -> Option<Shown<'a>> {
    let rank = |it: &Shown| (it.standing(), Reverse(it.case.size().filter(|_| !it.is_default_size && it.is_ours())));
    let best = figures.clone().map(|it| rank(&it)).min()?;
    telling(figures.filter(|it| rank(it) == best))
}
