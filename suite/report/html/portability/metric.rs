//! Pennycook, Sewall and Lee's performance portability: the harmonic mean of a kernel's efficiencies over platforms.

use crate::report::html::{
    problems::{grouped, telling},
    shown::Shown,
    tiers::Contest,
    view::View,
};

/// What a figure is held against.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    /// The best figure on the same model: application efficiency.
    Best,
    /// The chip's theoretical rate: architectural efficiency.
    Ceiling,
}

/// A model under one API.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Platform<'a> {
    pub model: usize,
    pub api: &'a str,
}

#[derive(Clone, Copy)]
pub enum Outcome<'a> {
    /// The portable figure, its efficiency, and the best figure where that is the basis.
    Rated(Shown<'a>, f64, Option<Shown<'a>>),
    /// It was skipped, is wrong or failed, which counts as an efficiency of zero.
    Unsupported(Shown<'a>),
    /// It has a figure, with nothing to hold it against.
    Unrated(Shown<'a>),
    NotRun,
}

/// The portable kernel of one problem.
pub struct Kernel<'a> {
    pub name: String,
    /// One for each platform.
    pub outcomes: Vec<Outcome<'a>>,
}

pub struct Study<'a> {
    pub platforms: Vec<Platform<'a>>,
    /// Those that are rated somewhere.
    pub kernels: Vec<Kernel<'a>>,
    /// The names of the others.
    pub unrated: Vec<String>,
}

/// Zero if any is.
pub fn harmonic_mean(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.len() as f64 / values.iter().map(|value| value.recip()).sum::<f64>())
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
        let mut known: Vec<_> =
            self.outcomes.iter().enumerate().filter_map(|(at, it)| Some((at, it.efficiency()?))).collect();
        known.sort_by(|a, b| b.1.total_cmp(&a.1));
        known
    }

    pub fn portability(&self) -> f64 {
        harmonic_mean(&self.cascade().iter().map(|it| it.1).collect::<Vec<_>>()).unwrap_or(0.0)
    }
}

/// A debug build slows the CPU's references, which would flatter WGSL. An emulator is no platform that anyone buys.
pub fn counts(figure: &Shown) -> bool {
    let is_slowed = figure.is_debug() && figure.kind.is_some_and(|kind| !kind.is_gpu());
    figure.conditions().is_empty() && !figure.is_emulated() && !is_slowed
}

fn outcome<'a>(contests: &[Contest<'a>], platform: Platform, basis: Basis) -> Outcome<'a> {
    let entry = |contest: &Contest<'a>| {
        let figure = telling(contest.portable().filter(|it| it.model == platform.model && it.api == platform.api))?;
        Some((figure, contest.reference().filter(|_| basis == Basis::Best)))
    };
    let rank = |(figure, best): &(Shown, Option<Shown>)| {
        (figure.standing(), best.is_none(), std::cmp::Reverse(figure.case.size()))
    };
    let Some((figure, best)) = contests.iter().filter_map(entry).min_by_key(rank) else { return Outcome::NotRun };
    let Some(speed) = figure.speed() else { return Outcome::Unsupported(figure) };
    let against = match basis {
        Basis::Best => best.and_then(|best| best.speed()),
        // A figure above the ceiling was not bound by it.
        Basis::Ceiling => figure.ceiling.filter(|ceiling| speed <= *ceiling),
    };
    against.map_or(Outcome::Unrated(figure), |against| Outcome::Rated(figure, speed / against, best))
}

impl<'a> Study<'a> {
    pub fn new(view: &View<'a>, basis: Basis) -> Self {
        let models = view.by_model(view.ours().filter(counts));
        let contests: Vec<_> = models.iter().flat_map(|figures| Contest::all(figures)).collect();
        let platforms =
            contests.iter().flat_map(Contest::portable).map(|it| Platform { model: it.model, api: &it.figure.api });
        let platforms: Vec<_> = grouped(platforms, |it| *it).into_iter().map(|same| same[0]).collect();
        let kernel = |contests: Vec<Contest<'a>>| Kernel {
            name: contests[0].0[0].problem(),
            outcomes: platforms.iter().map(|&platform| outcome(&contests, platform, basis)).collect(),
        };
        let contests = contests.into_iter().filter(|it| it.portable().next().is_some());
        let all = grouped(contests, |it| (it.0[0].case.is_own, it.0[0].problem())).into_iter().map(kernel);
        let (kernels, rest): (Vec<_>, Vec<_>) =
            all.partition(|it| it.outcomes.iter().any(|it| matches!(it, Outcome::Rated(..))));
        Self { platforms, kernels, unrated: rest.into_iter().map(|it| it.name).collect() }
    }
}
