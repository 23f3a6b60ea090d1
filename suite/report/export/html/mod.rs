//! The report as one page that needs nothing else. Its script only filters and sorts.

mod page;

// The sections of the page. Each gives `None` if the records have nothing for it.
mod benchmarks;
mod figures;
mod fleet;
mod layers;
mod portability;
mod roofline;
mod samples;
mod sources;
mod summary;
mod sweeps;
mod tiers;
mod tokens;
mod transfers;

// What the sections share.
mod bars;
mod controls;
mod marks;
mod plot;
mod problems;
mod view;

use bars::{Bars, Length};
pub use page::html;
use plot::{Axis, Frame};
use problems::TierComparison;
use view::{FigureRef, View, gathered};
