//! Sets the portable figures of a problem against those of the other tiers.

use super::{
    FigureRef,
    problems::{by_problem, fastest, without_sweeps},
};
use crate::{record::RowKind, statistics::grouped};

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
        self.0.iter().copied().filter(|it| it.is_portable())
    }

    /// The fastest figure of any tier. There is none if only WGSL ran, since against itself it would be perfect.
    pub fn reference(&self) -> Option<FigureRef<'a>> {
        fastest(self.0.iter().copied().filter(|it| !it.is_portable())).and(fastest(self.0.iter().copied()))
    }

    pub fn efficiency(&self) -> Option<f64> {
        Some(fastest(self.portable())?.speed()? / self.reference()?.speed()?)
    }
}
