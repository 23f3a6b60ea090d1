//! The statistics that measuring, comparing and reporting share. They see only numbers, and depend on no other module.
//!
//! Times are skewed and have outliers, so most of this rests on ranks.

mod pooling;
mod series;
mod sorted;
#[cfg(test)]
pub mod streams;

pub use pooling::{grouped, harmonic_mean, max_by_score, mean, range, student_quantile, sum_of_squares};
pub use series::{drift, entropies};
pub use sorted::{Sorted, median, median_deviation};
