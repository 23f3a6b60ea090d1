//! Holds portable figures against those of the other tiers, on one model and over platforms.
//!
//! Performance portability is Pennycook, Sewall and Lee's: the harmonic mean of a kernel's efficiencies over platforms.

use itertools::Itertools;

use super::{
    FigureRef, View,
    problems::{by_problem, fastest, fastest_or_fault, without_sweeps},
};
use crate::{
    record::{RowKind, Tier},
    statistics::{grouped, harmonic_mean},
};

/// A model's figures for one problem, at one size and from one kind of run. There is at least one.
pub struct TierComparison<'a>(pub Vec<FigureRef<'a>>);

impl<'a> TierComparison<'a> {
    /// All the comparisons that one model's figures give.
    pub fn all(figures: &[FigureRef<'a>]) -> Vec<Self> {
        let kernels = figures.iter().copied().filter(|it| !it.is_a(RowKind::Transfer));
        let by_size = |problem: Vec<_>| grouped(without_sweeps(&problem), |it| (it.sizes(), it.origin));
        by_problem(kernels).into_iter().flat_map(by_size).map(Self).collect()
    }

    pub fn portable(&self) -> impl Iterator<Item = FigureRef<'a>> + Clone {
        self.0.iter().copied().filter(|it| it.case.tier == Tier::Portable.name())
    }

    /// The fastest figure of any tier. There is none if only WGSL ran, since against itself it would be perfect.
    pub fn reference(&self) -> Option<FigureRef<'a>> {
        fastest(self.0.iter().copied().filter(|it| it.case.tier != Tier::Portable.name()))
            .and(fastest(self.0.iter().copied()))
    }

    pub fn efficiency(&self) -> Option<f64> {
        Some(fastest(self.portable())?.speed()? / self.reference()?.speed()?)
    }
}

/// What a figure is held against.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    /// The best figure on the same model: application efficiency.
    Best,
    /// The chip's theoretical rate: architectural efficiency.
    Ceiling,
}

#[derive(Clone, Copy)]
pub enum Outcome<'a> {
    /// The portable figure, its efficiency, and the best figure where that is the basis.
    Rated(FigureRef<'a>, f64, Option<FigureRef<'a>>),
    /// The kernel was skipped, is wrong or failed, which counts as an efficiency of zero.
    Unsupported(FigureRef<'a>),
    /// The kernel has a figure, with nothing to hold it against.
    Unrated(FigureRef<'a>),
    NotRun,
}

/// The portable kernel of one problem.
pub struct Kernel<'a> {
    pub name: String,
    /// The outcome on each platform.
    pub outcomes: Vec<Outcome<'a>>,
}

/// The efficiency of each kernel on each platform.
pub struct Efficiencies<'a> {
    pub basis: Basis,
    /// A platform is a model under one API, and one of its figures stands for it.
    pub platforms: Vec<FigureRef<'a>>,
    /// The kernels that are rated on some platform.
    pub kernels: Vec<Kernel<'a>>,
    /// The names of the others.
    pub unrated: Vec<String>,
}

impl Outcome<'_> {
    pub fn efficiency(self) -> Option<f64> {
        match self {
            Self::Rated(_, efficiency, _) => Some(efficiency),
            Self::Unsupported(_) => Some(0.0),
            Self::Unrated(_) | Self::NotRun => None,
        }
    }
}

impl Kernel<'_> {
    /// The platforms that count, from the most efficient to the least.
    pub fn cascade(&self) -> Vec<(usize, f64)> {
        let known = self.outcomes.iter().enumerate().filter_map(|(at, it)| Some((at, it.efficiency()?)));
        known.sorted_by(|a, b| b.1.total_cmp(&a.1)).collect()
    }

    pub fn portability(&self) -> f64 {
        harmonic_mean(self.cascade().iter().map(|it| it.1)).unwrap_or(0.0)
    }
}

/// A debug build slows the CPU's references, which would flatter WGSL. An emulator is no platform that anyone buys.
pub fn is_eligible(figure: &FigureRef) -> bool {
    figure.conditions().is_empty() && !figure.is_emulated() && !(figure.origin.debug && figure.is_on_cpu())
}

fn outcome<'a>(comparisons: &[TierComparison<'a>], platform: FigureRef, basis: Basis) -> Outcome<'a> {
    let entry = |comparison: &TierComparison<'a>| {
        let figure =
            fastest_or_fault(comparison.portable().filter(|it| it.model == platform.model && it.api == platform.api))?;
        Some((figure, comparison.reference().filter(|_| basis == Basis::Best)))
    };
    let rank = |(figure, best): &(FigureRef, Option<FigureRef>)| {
        (figure.drawbacks(), best.is_none(), std::cmp::Reverse(figure.case.size()))
    };
    let Some((figure, best)) = comparisons.iter().filter_map(entry).min_by_key(rank) else { return Outcome::NotRun };
    let Some(speed) = figure.speed() else { return Outcome::Unsupported(figure) };
    let against = match basis {
        Basis::Best => best.and_then(|best| best.speed()),
        // A figure above the ceiling was not bound by it.
        Basis::Ceiling => figure.ceiling.filter(|ceiling| speed <= *ceiling),
    };
    against.map_or(Outcome::Unrated(figure), |against| Outcome::Rated(figure, speed / against, best))
}

impl<'a> Efficiencies<'a> {
    pub fn new(view: &View<'a>, basis: Basis) -> Self {
        let models = view.by_model(view.ours().filter(is_eligible));
        let comparisons: Vec<_> = models.iter().flat_map(|figures| TierComparison::all(figures)).collect();
        let portable = comparisons.iter().flat_map(TierComparison::portable);
        let platforms = portable.unique_by(|it| (it.model, &it.figure.api)).collect_vec();
        let kernel = |comparisons: Vec<TierComparison<'a>>| Kernel {
            name: comparisons[0].0[0].problem(),
            outcomes: platforms.iter().map(|&platform| outcome(&comparisons, platform, basis)).collect(),
        };
        let comparisons = comparisons.into_iter().filter(|it| it.portable().next().is_some());
        let all = grouped(comparisons, |it| (it.0[0].case.is_manifest(), it.0[0].problem())).into_iter().map(kernel);
        let (kernels, rest): (Vec<_>, Vec<_>) =
            all.partition(|it| it.outcomes.iter().any(|it| matches!(it, Outcome::Rated(..))));
        Self { basis, platforms, kernels, unrated: rest.into_iter().map(|it| it.name).collect() }
    }
}
