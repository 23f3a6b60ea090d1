//! A figure with what the page says about it: its problem, its size, and how far it may be compared.

use std::ops::Deref;

use crate::record::DeviceKind;

use super::numbers::{bytes, quantity};
use crate::{
    record::{BenchmarkEntry, RowKind, SIZE_AXIS, TYPE_AXIS, Value},
    record::{Imported, Mode},
    report::digest::{Digest, Figure, Origin},
};

pub const PORTABLE: &str = "portable";
pub const TIERS: [&str; 3] = [PORTABLE, "tuned", "library"];

#[derive(Clone, Copy)]
pub struct Shown<'a> {
    /// Its index in the digest.
    pub id: usize,
    pub figure: &'a Figure,
    pub digest: &'a Digest,
    /// Its benchmark, if that is one of the catalog's.
    pub listed: Option<&'a BenchmarkEntry>,
}

impl Deref for Shown<'_> {
    type Target = Figure;

    fn deref(&self) -> &Figure {
        self.figure
    }
}

/// Those that are not empty.
pub fn joined<T: AsRef<str>>(parts: impl IntoIterator<Item = T>, between: &str) -> String {
    let parts: Vec<_> = parts.into_iter().collect();
    parts.iter().map(AsRef::as_ref).filter(|part| !part.is_empty()).collect::<Vec<_>>().join(between)
}

impl<'a> Shown<'a> {
    pub fn model_name(self) -> &'a str {
        &self.digest.models[self.model].name
    }

    pub fn imported(self) -> Option<&'a Imported> {
        self.digest.imported(self.figure)
    }

    pub fn is_ours(self) -> bool {
        self.imported().is_none()
    }

    /// Whether it is of the catalog's benchmark of this name.
    pub fn is(self, benchmark: &str) -> bool {
        !self.case.is_own && self.case.benchmark == benchmark
    }

    pub fn is_a(self, kind: RowKind) -> bool {
        self.case.kind == Some(kind)
    }

    pub fn has(self, axis: &str, word: &str) -> bool {
        matches!(self.case.param(axis), Some(Value::Text(value)) if value == word)
    }

    /// The benchmark, with the axes that say what kind of work it is: `fft f32 length=1024`.
    pub fn problem(self) -> String {
        let others = self.case.params.iter().filter(|(axis, _)| axis != TYPE_AXIS && !self.case.is_size(axis));
        let has_one_type = self.is_a(RowKind::Transfer) || self.is_a(RowKind::Launch);
        let ty = self.case.param(TYPE_AXIS).filter(|_| !has_one_type);
        let words = [self.case.name(), ty.map(ToString::to_string).unwrap_or_default()];
        let pair = self.pair.iter().map(|[from, to]| format!("{from} to {to}"));
        joined(words.into_iter().chain(others.map(|(axis, value)| format!("{axis}={value}"))).chain(pair), " ")
    }

    /// The axes that say how much work it is: `n=2^24 iterations=4096`.
    pub fn sizes(self) -> String {
        if let Some(size) = self.case.size().filter(|_| self.is_a(RowKind::Transfer)) {
            return bytes(size);
        }
        let mut sizes: Vec<_> = self.case.params.iter().filter(|(axis, _)| self.case.is_size(axis)).collect();
        sizes.sort_by_key(|(axis, _)| axis != SIZE_AXIS);
        Value::list(sizes.into_iter().map(|(axis, value)| (axis, value)), " ")
    }

    /// Its mode and checks, where those are not as usual. Another tool's modes are part of its method.
    pub fn conditions(self) -> String {
        let usual = if self.listed.is_some_and(|benchmark| benchmark.warm) { Mode::Warm } else { Mode::Cold };
        let mode = (self.mode != usual.name() && self.is_ours()).then(|| format!("{} mode", self.mode));
        joined([mode.as_deref(), self.unusual_checks()].into_iter().flatten(), ", ")
    }

    /// A driver that runs on the CPU is no emulator of anything if its figures stand under that CPU's name.
    pub fn is_emulated(self) -> bool {
        self.kind == Some(DeviceKind::Emulated) && self.digest.models[self.model].kind != Some(DeviceKind::Cpu)
    }

    pub fn is_debug(self) -> bool {
        matches!(self.origin, Origin::Measured { debug: true, .. })
    }

    /// What sets the run that it came from apart from a full run on real hardware.
    pub fn caveats(self) -> Vec<&'static str> {
        let is_quick = matches!(self.origin, Origin::Measured { quick: true, .. });
        let caveats = [(self.is_emulated(), "emulator"), (self.is_debug(), "debug build"), (is_quick, "quick run")];
        caveats.into_iter().filter_map(|(applies, word)| applies.then_some(word)).collect()
    }

    pub fn is_doubtful(self) -> bool {
        self.digest.is_doubtful(self.figure)
    }

    /// The lower it is, the better the figure stands for its model.
    pub fn standing(self) -> [usize; 6] {
        let flaws = [self.value.is_none(), !self.is_ours(), self.is_doubtful(), !self.conditions().is_empty()];
        let [lacking, foreign, doubtful, unusual] = flaws.map(usize::from);
        [lacking, foreign, doubtful, unusual, self.caveats().len(), usize::from(!self.is_default_size)]
    }

    /// The API and the variant.
    pub fn way(self) -> String {
        format!("{} · {}", self.api, self.variant)
    }

    /// Everything but the device and the variant.
    pub fn full_case(self) -> String {
        joined([self.problem(), self.sizes(), self.conditions()], " · ")
    }

    pub fn text(self) -> Option<String> {
        Some(quantity(self.measure?, self.value?))
    }

    /// The class that gives its colour.
    pub fn ink(self) -> &'static str {
        let tier = TIERS.into_iter().find(|tier| *tier == self.tier);
        if self.is_ours() { tier.unwrap_or("other") } else { "imported" }
    }
}
