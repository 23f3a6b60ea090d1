//! The least time a token of a network's layers: a sum of kernels that were each timed alone.
//!
//! A term takes the fastest row of its own shape. If there is none, it takes that of the nearest shape, whose time it
//! scales by the ratio of their work. A pass has no sum unless each of its terms has a row.

use itertools::{Itertools, chain};

use super::words::Scale;
use crate::{
    record::{Measure, Pass, Quantity, Row, RowKind, Term, Tier},
    statistics::max_by_score,
};

/// What has to be said wherever a sum is shown.
pub const CAVEAT: &str = "Each is a sum of kernels that were timed apart, with cold caches, and no model was run. \
    It leaves out the embeddings, activations, residuals and gaps between launches. \
    ≈ marks a sum with terms that were not measured, but scaled by work from the nearest shape.";

/// The rows that a sum may take: those of one tier, or with `None` the best of any.
pub const COLUMNS: [Option<Tier>; 4] = [Some(Tier::Portable), Some(Tier::Tuned), Some(Tier::Library), None];

pub fn column_name(tier: Option<Tier>) -> &'static str {
    tier.map_or("best", Tier::name)
}

/// The time of one execution of a case, with a right answer. `source` leads the caller back to where it came from.
#[derive(Clone, Copy)]
pub struct Timing<'a, T> {
    pub row: &'a Row,
    pub seconds: f64,
    pub has_warning: bool,
    pub source: T,
}

/// What one term adds to a sum.
pub struct Part<T> {
    /// The seconds for each token, over all the blocks.
    pub seconds: f64,
    /// The term's work over the row's, unless the row has the term's own shape.
    pub scale: Option<f64>,
    pub has_warning: bool,
    pub source: T,
}

/// A part for each term of a pass.
pub struct Sum<T>(pub Vec<Part<T>>);

/// How far a row's shape is from a term's, and the term's work over the row's. Gives `None` if the row will not do.
fn distance_and_scale(term: &Term, row: &Row) -> Option<(f64, f64)> {
    let is_usual = row.unusual_mode().is_none() && row.unusual_checks().is_none();
    if row.benchmark != term.benchmark || row.kind != Some(RowKind::Layer) || !is_usual {
        return None;
    }
    let (mut distance, mut scale) = (0.0, 1.0);
    for (axis, wanted) in &term.shape {
        let value = row.params.get(*axis)?.normalised();
        if value != *wanted {
            let (_, power) = term.powers.iter().find(|(name, _)| name == axis)?;
            let ratio = wanted.as_integer()? as f64 / value.as_integer().filter(|size| *size > 0)? as f64;
            if ratio.max(ratio.recip()) > term.reach {
                return None;
            }
            distance += ratio.ln().abs();
            scale *= ratio.powi(*power);
        }
    }
    Some((distance, scale))
}

impl<T: Copy> Sum<T> {
    pub fn of(pass: &Pass, timings: &[Timing<T>], tier: Option<Tier>) -> Option<Self> {
        let part = |term: &Term| {
            let of_tier = timings.iter().filter(|it| tier.is_none_or(|tier| it.row.tier == tier.name()));
            let usable = of_tier.filter_map(|it| Some((it, distance_and_scale(term, it.row)?)));
            // Nearness comes before speed, since a time that is scaled down is too short by the kernel's fixed costs.
            let nearest = usable.min_set_by(|(_, (a, _)), (_, (b, _))| a.total_cmp(b));
            let (timing, (distance, scale)) = max_by_score(nearest, |(it, (_, scale))| Some(-it.seconds * scale))?;
            let seconds = timing.seconds * scale * f64::from(term.count) / pass.tokens as f64;
            let scale = (distance > 0.0).then_some(scale);
            Some(Part { seconds, scale, has_warning: timing.has_warning, source: timing.source })
        };
        pass.terms.iter().map(part).collect::<Option<_>>().map(Self)
    }

    /// The time with its marks, as in `≈5.210 ms`.
    pub fn text(&self) -> String {
        let about = if self.0.iter().any(|part| part.scale.is_some()) { "≈" } else { "" };
        let warning = if self.0.iter().any(|part| part.has_warning) { " !" } else { "" };
        format!("{about}{}{warning}", time(self.0.iter().map(|part| part.seconds).sum()))
    }

    /// How many of the terms are scaled, as in `4 of 6`.
    pub fn scaled(&self) -> String {
        format!("{} of {}", self.0.iter().filter(|part| part.scale.is_some()).count(), self.0.len())
    }
}

/// A scale starts at two of its unit, which would set 1404 µs under 2.104 ms. So this takes that of twice the time.
pub fn time(seconds: f64) -> String {
    Scale::of(Quantity { measure: Measure::Time, value: 2.0 * seconds }).text(seconds)
}

/// How many columns of the short table hold words. The rest hold figures.
pub const NAMES: usize = 3;

pub fn headings() -> Vec<&'static str> {
    chain!(["network", "phase", "weights"], COLUMNS.map(column_name), ["scaled terms"]).collect()
}

/// The short table of one device: a line for each pass that has a sum.
pub fn lines<T: Copy>(passes: &[Pass], timings: &[Timing<T>]) -> Vec<Vec<String>> {
    let line = |pass: &Pass| {
        let scaled = Sum::of(pass, timings, None)?.scaled();
        let sums = COLUMNS.map(|tier| Sum::of(pass, timings, tier).map(|sum| sum.text()).unwrap_or_default());
        Some(chain!([pass.network, &pass.phase, pass.ty].map(String::from), sums, [scaled]).collect())
    };
    passes.iter().filter_map(line).collect()
}
