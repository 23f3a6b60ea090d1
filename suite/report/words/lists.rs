//! Counts and lists in running text.

use itertools::Itertools;

/// A count with its noun, as in `1 card` or `2 cards`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Joins the parts that are not empty.
pub fn joined<T: AsRef<str>>(parts: impl IntoIterator<Item = T>, between: &str) -> String {
    let parts = parts.into_iter().collect_vec();
    parts.iter().map(AsRef::as_ref).filter(|part| !part.is_empty()).join(between)
}

/// The items whose condition holds.
pub fn applying<T>(items: impl IntoIterator<Item = (bool, T)>) -> impl Iterator<Item = T> {
    items.into_iter().filter_map(|(applies, item)| applies.then_some(item))
}

/// Lists up to `most` names, and counts the rest.
pub fn first_few(names: impl IntoIterator<Item: std::fmt::Display>, most: usize) -> String {
    let mut names = names.into_iter();
    let first = names.by_ref().take(most).join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}
