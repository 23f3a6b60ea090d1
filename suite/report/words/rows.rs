//! The parts of a record in words.

use itertools::{Itertools, chain};

use crate::{
    record::{Finding, Imported, Link, Row, SIZE_AXIS, TYPE_AXIS, Unit, binary_size},
    report::numbers::{rate, significant},
};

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
        finding.latency.map(|seconds| format!("{} ns", significant(seconds * 1e9))),
        sizes.map(|(held, next)| format!("({} to {})", binary_size(held), binary_size(next))),
    ];
    parts.into_iter().flatten().join(" ")
}

/// Whether a character is a control, or turns the text around and so would turn the figures after it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
