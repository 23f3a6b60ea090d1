//! The report as one page that needs nothing else. Its script only filters and sorts.
//!
//! `view` chooses the figures, `sections/` has a file for each part of the page, and `page` puts the parts together.
//! The other files are what several sections share.

mod bars;
mod figure;
mod filters;
mod marks;
mod numbers;
mod page;
mod plot;
mod problems;
mod sections;
mod tiers;
mod view;

use figure::FigureRef;
pub use page::html;
use view::View;
