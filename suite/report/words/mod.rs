//! The wording that all formats share: numbers, lists, and the parts of a record.

mod numbers;
pub mod verdicts;

use itertools::{Itertools, chain};
pub use numbers::{NOISY, Scale, brief, percent, prefixed, rate, share, spelled};

use crate::record::{Finding, Imported, Link, Row, SIZE_AXIS, TYPE_AXIS, Unit, binary_size};

/// A count with its noun, as in `1 card` or `2 cards`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn joined<T: AsRef<str>>(parts: impl IntoIterator<Item = T>, between: &str) -> String {
    let parts = parts.into_iter().collect_vec();
    parts.iter().map(AsRef::as_ref).filter(|part| !part.is_empty()).join(between)
}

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

/// A row's case for a table, as in `f32 n=2^28 length=16 warm`. `peers` says which devices a transfer is between.
pub fn case_name(row: &Row, peers: Option<String>) -> String {
    let ty = row.params.get(TYPE_AXIS).map(ToString::to_string);
    let others = row.params.iter().filter(|(axis, _)| *axis != TYPE_AXIS).sorted_by_key(|(axis, _)| *axis != SIZE_AXIS);
    let others = others.map(|(axis, value)| format!("{axis}={value}"));
    chain!(ty, others, peers, row.unusual_mode().map(Into::into)).join(" ")
}

/// Says by whose method imported figures were taken, and who took them.
pub fn credit(imported: &Imported) -> String {
    format!("{}'s method, from {}", imported.tool, imported.credit.as_ref().unwrap_or(&imported.file))
}

pub fn link(link: Link) -> String {
    format!("PCIe {} GT/s x{}", link.speed / 1e9, link.width)
}

pub fn finding(finding: &Finding) -> String {
    let sizes = finding.bytes.zip(finding.exceeded_at);
    let parts = [
        Some(finding.name.clone()),
        finding.intensity.map(|intensity| format!("at {intensity:.1} FLOP/B, between")),
        finding.bandwidth.map(|bandwidth| rate(Unit::Bytes, bandwidth)),
        finding.peak.map(|peak| format!("and {}", rate(Unit::Flops, peak))),
        finding.latency.map(|seconds| format!("{} ns", numbers::significant(seconds * 1e9))),
        sizes.map(|(held, next)| format!("({} to {})", binary_size(held), binary_size(next))),
    ];
    parts.into_iter().flatten().join(" ")
}

/// Whether a character is a control, or turns the text around and so would turn the figures after it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
