//! Each model's roofline.

mod chart;
mod labels;
mod model;

pub use chart::section;
