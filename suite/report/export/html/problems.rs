//! Which figures belong in one chart or comparison, and which of them stands for a model.

use std::{cmp::Reverse, collections::HashMap};

use itertools::Itertools;

use super::FigureRef;
use crate::{
    record::{Measure, RowKind, Tier},
    statistics::{grouped, max_by_score},
};

/// So many sizes of one problem are a sweep.
pub const SWEEP: usize = 3;

/// Groups figures by problem, mode, checks and unit. A row with no figure has no unit, and joins the figures of its own
/// size if there are any.
pub fn by_problem<'a>(figures: impl Iterator<Item = FigureRef<'a>>) -> Vec<Vec<FigureRef<'a>>> {
    let by_measure = |figures: Vec<FigureRef<'a>>| {
        let sizes: HashMap<_, _> = figures.iter().filter_map(|it| Some((it.case.size(), it.measure?))).collect();
        let first = measure(&figures);
        grouped(figures, |it| it.measure.or(sizes.get(&it.case.size()).copied()).or(first))
    };
    let problems = grouped(figures, |it| (it.case.benchmark_id(), it.problem(), it.conditions()));
    problems.into_iter().flat_map(by_measure).collect()
}

pub fn by_model<'a>(figures: impl Iterator<Item = FigureRef<'a>>) -> Vec<Vec<FigureRef<'a>>> {
    grouped(figures.sorted_by_key(|it| it.model_rank()), |it| it.model)
}

pub fn measure(figures: &[FigureRef]) -> Option<Measure> {
    figures.iter().find_map(|it| it.measure)
}

/// Cuts each sweep among one problem's figures down to the size that most variants ran, or else to its largest.
/// Faults stay, at any size. So do a layer's shapes, of which none stands for another.
pub fn without_sweeps<'a>(figures: &[FigureRef<'a>]) -> Vec<FigureRef<'a>> {
    let cut = |run: Vec<FigureRef<'a>>| {
        let counts = run.iter().counts_by(|it| it.case.size());
        if counts.len() < SWEEP || run[0].is_a(RowKind::Layer) {
            return run;
        }
        let merit = |it: &&FigureRef| (it.value.is_some(), counts[&it.case.size()], it.is_default_size, it.case.size());
        let kept = |series: Vec<FigureRef<'a>>| {
            let size = series.iter().max_by_key(merit).and_then(|it| it.case.size());
            series.into_iter().filter(move |it| it.case.size() == size || it.is_fault())
        };
        grouped(run, |it| (it.code(), it.case.checks)).into_iter().flat_map(kept).collect()
    };
    grouped(figures.iter().copied(), |it| (it.model, it.origin)).into_iter().flat_map(cut).collect()
}

pub fn fastest<'a>(figures: impl IntoIterator<Item = FigureRef<'a>>) -> Option<FigureRef<'a>> {
    max_by_score(figures, |it| it.speed())
}

/// The fastest figure. If none has a value, one that is at fault comes before one that was skipped.
pub fn fastest_or_fault<'a>(figures: impl IntoIterator<Item = FigureRef<'a>> + Clone) -> Option<FigureRef<'a>> {
    fastest(figures.clone()).or(figures.into_iter().max_by_key(|it| it.is_fault()))
}

/// The figure that stands for a model: the fastest of the most ordinary runs. Among sizes that a user named, the largest
/// counts, since a cache may have served the others. So does the largest of a layer's default shapes.
pub fn representative<'a>(figures: impl IntoIterator<Item = FigureRef<'a>>) -> Option<FigureRef<'a>> {
    let size =
        |it: &FigureRef| (it.is_ours() && (!it.is_default_size || it.is_a(RowKind::Layer))).then(|| it.case.extent());
    fastest_or_fault(figures.into_iter().min_set_by_key(|it| (it.drawbacks(), Reverse(size(it)))))
}

/// A model's figures for one problem, at one size and from one kind of run. There is at least one.
pub struct TierComparison<'a> {
    pub figures: Vec<FigureRef<'a>>,
    pub portable: Vec<FigureRef<'a>>,
    /// The fastest figure of any tier. There is none if only WGSL ran, since against itself it would be perfect.
    pub reference: Option<FigureRef<'a>>,
    pub efficiency: Option<f64>,
}

impl<'a> TierComparison<'a> {
    fn new(figures: Vec<FigureRef<'a>>) -> Self {
        let (portable, others): (Vec<_>, Vec<_>) = figures.iter().partition(|it| it.case.tier == Tier::Portable.name());
        let reference = fastest(others).and(fastest(figures.clone()));
        let best_and_reference = fastest(portable.clone()).zip(reference);
        let efficiency = best_and_reference.and_then(|(best, reference)| Some(best.speed()? / reference.speed()?));
        Self { figures, portable, reference, efficiency }
    }

    pub fn all(figures: &[FigureRef<'a>]) -> Vec<Self> {
        let kernels = figures.iter().copied().filter(|it| !it.is_a(RowKind::Transfer));
        let by_size = |problem: Vec<_>| grouped(without_sweeps(&problem), |it| (it.sizes(), it.origin));
        by_problem(kernels).into_iter().flat_map(by_size).map(Self::new).collect()
    }
}
