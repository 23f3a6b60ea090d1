//! The statistics that measuring, comparing and reporting share. They see only numbers, and depend on no other module.
//!
//! Times are skewed and have outliers, so most of this rests on ranks.

mod series;
mod sorted;
#[cfg(test)]
pub mod streams;

use std::hash::Hash;

use indexmap::IndexMap;
use itertools::Itertools;
pub use series::{drift, entropies};
pub use sorted::{Sorted, median, median_deviation};

/// Sorts items into groups by a key. Groups and their items are in order of first appearance, and no group is empty.
pub fn grouped<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups = IndexMap::<K, Vec<T>>::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups.into_values().collect()
}

/// The last of the items with the highest score. Those with no score are left out.
pub fn max_by_score<T>(items: impl IntoIterator<Item = T>, score: impl Fn(&T) -> Option<f64>) -> Option<T> {
    let scored = items.into_iter().filter_map(|item| Some((score(&item)?, item)));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, item)| item)
}

/// The items from the lowest score to the highest. Those with equal scores keep their order.
pub fn sorted_by_score<T>(items: impl IntoIterator<Item = T>, score: impl Fn(&T) -> f64) -> Vec<T> {
    items.into_iter().sorted_by(|a, b| score(a).total_cmp(&score(b))).collect()
}

/// The lowest value and the highest.
pub fn range(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    values.into_iter().map(|value| [value; 2]).reduce(|[low, high], [value, _]| [low.min(value), high.max(value)])
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0_u32), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// The harmonic mean, which is zero if any value is.
pub fn harmonic_mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    mean(values.into_iter().map(f64::recip)).map(f64::recip)
}

/// The sum of the squared distances of the values from their mean.
pub fn sum_of_squares(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let mean = mean(values.clone()).unwrap_or_default();
    values.map(|value| (value - mean).powi(2)).sum()
}

/// The value that Student's t exceeds with this chance, given its degrees of freedom.
pub fn student_quantile(chance: f64, degrees: usize) -> f64 {
    -distrs::StudentsT::ppf(chance, degrees as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn students_quantiles_are_those_of_the_tables() {
        let found = [(0.05, 10), (0.005, 10), (0.0005, 10), (0.025, 2), (0.0005, 14), (0.0005, 4), (0.01, 7)];
        let found = found.map(|(chance, degrees)| format!("{:.3}", student_quantile(chance, degrees)));
        assert_eq!(found, ["1.812", "3.169", "4.587", "4.303", "4.140", "8.610", "2.998"]);
    }

    #[test]
    fn groups_keep_the_order_of_first_appearance() {
        assert_eq!(grouped([5, 2, 8, 3, 4], |it| it % 2), [vec![5, 3], vec![2, 8, 4]]);
    }

    #[test]
    fn the_harmonic_mean_is_zero_if_any_value_is() {
        assert_eq!([vec![1.0, 0.25], vec![1.0, 0.0], vec![]].map(harmonic_mean), [Some(0.4), Some(0.0), None]);
    }
}
