//! What tells the rows of one figure from those of the next, on any device.

use derive_more::Deref;

use crate::{
    record::{BenchmarkEntry, Record, Row, RowKind, SIZE_AXIS, Value},
    report::words::{case_name, joined},
};

/// A variant of a case, in one mode. A case derefs to a row that has only the fields which say so, and no results.
#[derive(Debug, Default, Deref)]
pub struct Case {
    #[deref]
    identity: Row,
    /// The benchmark's name, marked if it is a manifest's that could be taken for the catalog's.
    pub label: String,
    pub listed: Option<BenchmarkEntry>,
}

impl Case {
    /// A text that the rows of one case share. The link between two devices depends on where they sit, so a transfer
    /// between them is told by their ids.
    pub(super) fn key(row: &Row) -> String {
        let Row { params, tier, variant, mode, checks, .. } = row;
        let pair = row.peer.as_ref().map(|peer| (&row.device, peer));
        format!("{:?}", (row.benchmark_id(), params, tier, variant, mode, checks, pair))
    }

    pub(super) fn of(record: &Record, row: &Row) -> Self {
        let Row { benchmark, manifest, kind, params, device, peer, tier, variant, mode, checks, .. } = row.clone();
        let identity =
            Row { benchmark, manifest, kind, params, device, peer, tier, variant, mode, checks, ..Row::default() };
        Self { identity, label: record.benchmark_label(row), listed: record.benchmark_of(row).cloned() }
    }

    /// Whether it is of the listed benchmark of this name.
    pub fn is(&self, benchmark: &str) -> bool {
        self.listed.as_ref().is_some_and(|listed| listed.name == benchmark)
    }

    pub fn has(&self, axis: &str, word: &str) -> bool {
        self.params.get(axis).and_then(Value::as_text) == Some(word)
    }

    /// Whether an axis says how much work there is, and not what kind. Chips differ in these by default.
    pub fn is_size(&self, axis: &str) -> bool {
        axis == SIZE_AXIS || self.listed.iter().flat_map(|it| &it.size_axes).any(|it| it == axis)
    }

    /// Orders the sizes of one problem. A layer has several sizes that count alike, so their product comes before n.
    pub fn extent(&self) -> (u64, Option<u64>) {
        let sizes = self.params.iter().filter(|(axis, _)| self.kind == Some(RowKind::Layer) && self.is_size(axis));
        (sizes.filter_map(|(_, size)| size.as_integer()).fold(1, u64::saturating_mul), self.size())
    }

    /// The ids of the two devices of a copy between them.
    pub fn pair(&self) -> Option<[&str; 2]> {
        Some([&self.device, self.peer.as_ref()?])
    }

    /// The type, the size, the other axes, and whatever is unusual, as in `f32 n=2^28 warm checks=on`.
    pub fn description(&self) -> String {
        let name = case_name(self, self.pair().map(|pair| pair.join(" to ")));
        joined([&name, self.unusual_checks().unwrap_or_default()], " ")
    }
}
