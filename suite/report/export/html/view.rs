//! The figures that a page has room for, in the order in which it shows them, and what it says about each.

use derive_more::Deref;
use indexmap::IndexSet;
use itertools::{Itertools, chain};
use maud::{Markup, PreEscaped};

use crate::{
    record::{DeviceKind, Headline, Measure, Mode, RowKind, SIZE_AXIS, TYPE_AXIS, Tier, Value, binary_size},
    report::{
        export::digest::{Digest, Figure, Model},
        words::{applying, joined, spelled},
    },
    statistics::grouped,
};

/// A figure, with the digest that its indices refer to.
#[derive(Clone, Copy, Deref)]
pub struct FigureRef<'a> {
    pub id: usize,
    #[deref(forward)]
    pub figure: &'a Figure,
    pub digest: &'a Digest,
}

impl<'a> FigureRef<'a> {
    pub fn model_name(self) -> &'a str {
        &self.digest.models[self.model].name
    }

    /// Orders the models: measured GPUs, then CPUs and emulators, then those that only other tools measured.
    pub fn model_rank(self) -> ([bool; 3], usize) {
        let Model { drivers, kind, .. } = &self.digest.models[self.model];
        ([drivers.is_empty(), *kind == Some(DeviceKind::Emulated), *kind == Some(DeviceKind::Cpu)], self.model)
    }

    pub fn is_a(self, kind: RowKind) -> bool {
        self.case.kind == Some(kind)
    }

    pub fn status(self) -> &'static str {
        self.tally.status().name()
    }

    pub fn is_fault(self) -> bool {
        self.tally.faults() > 0
    }

    pub fn answers(self, headline: &Headline) -> bool {
        let has_value = headline.only.is_none_or(|(axis, word)| self.case.has(axis, word));
        self.case.is(headline.benchmark) && has_value && self.measure.is_none_or(Measure::is_rate)
    }

    pub fn is_headline(self) -> bool {
        self.digest.highlights.headlines.iter().any(|headline| self.answers(headline))
    }

    /// The benchmark, with the axes that say what kind of work it is, as in `fft f32 length=1024`.
    pub fn problem(self) -> String {
        let case = &self.case;
        let has_no_elements = self.is_a(RowKind::Transfer) || self.is_a(RowKind::Launch);
        let ty = case.params.get(TYPE_AXIS).filter(|_| !has_no_elements).map(ToString::to_string);
        let others = Value::list(case.params.iter().filter(|(axis, _)| *axis != TYPE_AXIS && !case.is_size(axis)), " ");
        joined(chain!([case.label.clone()], ty, [others], case.pair().map(|pair| pair.join(" to "))), " ")
    }

    /// The axes that say how much work it is, as in `n=2^24 iterations=4096`.
    pub fn sizes(self) -> String {
        if let Some(size) = self.case.size().filter(|_| self.is_a(RowKind::Transfer)) {
            return binary_size(size);
        }
        self.sizes_but("")
    }

    pub fn sizes_but(self, left_out: &str) -> String {
        let sizes = self.case.params.iter().filter(|(axis, _)| self.case.is_size(axis) && *axis != left_out);
        Value::list(sizes.sorted_by_key(|(axis, _)| (*axis != self.token_axis(), *axis != SIZE_AXIS)), " ")
    }

    /// The axis that counts a layer's tokens.
    pub fn token_axis(self) -> &'static str {
        let named = self.digest.highlights.token_axes.iter().find(|(benchmark, _)| self.case.is(benchmark));
        named.map_or(SIZE_AXIS, |&(_, axis)| axis)
    }

    /// The mode and the checks, where those are unusual. Another tool's modes are part of its method.
    pub fn conditions(self) -> String {
        let usual = if self.case.listed.as_ref().is_some_and(|it| it.warm) { Mode::Warm } else { Mode::Cold };
        let mode = (self.case.mode != usual.name() && self.is_ours()).then(|| format!("{} mode", self.case.mode));
        chain(mode.as_deref(), self.case.unusual_checks()).join(", ")
    }

    /// A driver that runs on the CPU is no emulator of anything if its figures stand under that CPU's name.
    pub fn is_emulated(self) -> bool {
        self.device_kind == Some(DeviceKind::Emulated) && self.digest.models[self.model].kind != Some(DeviceKind::Cpu)
    }

    /// Whether it counts towards portability. A debug build slows the CPU's references, which would flatter WGSL, and
    /// an emulator is no platform that anyone buys.
    pub fn is_platform(self) -> bool {
        self.conditions().is_empty() && !self.is_emulated() && !(self.origin.debug && self.is_on_cpu())
    }

    /// What sets the figure's run apart from a full run on real hardware.
    pub fn caveats(self) -> Vec<&'static str> {
        let (debug, quick) = (self.origin.debug, self.origin.quick);
        applying([(self.is_emulated(), "emulator"), (debug, "debug build"), (quick, "quick run")]).collect()
    }

    /// Counts the reasons why the figure should not stand for its model, the gravest first. Lower is better.
    pub fn drawbacks(self) -> [usize; 6] {
        let flaws = [self.value.is_none(), !self.is_ours(), self.is_doubtful, !self.conditions().is_empty()];
        let [lacking, foreign, doubtful, unusual] = flaws.map(usize::from);
        [lacking, foreign, doubtful, unusual, self.caveats().len(), usize::from(!self.is_default_size)]
    }

    pub fn code(self) -> String {
        format!("{} · {}", self.api, self.case.variant)
    }

    /// Everything but the device and the variant.
    pub fn full_case(self) -> String {
        joined([self.problem(), self.sizes(), self.conditions()], " · ")
    }

    /// Everything but the device.
    pub fn name(self) -> String {
        format!("{} · {}", self.full_case(), self.code())
    }

    pub fn text(self) -> Option<String> {
        self.quantity().map(spelled)
    }

    /// The class that the style sheet colours it by.
    pub fn colour(self) -> &'static str {
        if self.is_ours() { Tier::named(&self.case.tier).map_or("other", Tier::name) } else { "imported" }
    }
}

/// Tables have a column for each model and API, so they grow faster than the figures do.
const MOST_MODELS: usize = 100;

pub struct View<'a> {
    pub digest: &'a Digest,
    /// The chosen figures, by benchmark, and then by model and tier.
    pub figures: Vec<FigureRef<'a>>,
}

impl<'a> View<'a> {
    /// Takes up to `room` figures. Those at default sizes come first, and among them the headlines.
    pub fn new(digest: &'a Digest, room: usize) -> Self {
        let all = digest.figures.iter().enumerate().map(|(id, figure)| FigureRef { id, figure, digest });
        let first_left_out = all.clone().map(FigureRef::model_rank).sorted().dedup().nth(MOST_MODELS);
        let all = all.filter(|it| first_left_out.is_none_or(|rank| it.model_rank() < rank));
        // A case comes with all its variants or with none, or a missing one could make another look the best.
        let mut cases = grouped(all, |it| (it.model, it.problem(), it.sizes()));
        cases.sort_by_cached_key(|case| {
            (!case.iter().any(|it| it.is_default_size || !it.is_ours()), !case[0].is_headline(), case[0].model_rank())
        });
        let mut figures = Vec::new();
        for case in cases {
            if figures.len() + case.len() <= room {
                figures.extend(case);
            }
        }
        figures.sort_by_key(|it| it.id);
        let seen: IndexSet<_> = figures.iter().map(|it| &it.figure.case.benchmark).collect();
        figures.sort_by_cached_key(|it| {
            let (name, group) = (&it.case.benchmark, it.case.listed.as_ref().and_then(|listed| listed.group));
            let listed = digest.benchmarks.get_index_of(name).filter(|_| it.case.listed.is_some());
            let benchmark = (!it.is_unclassified(), group.is_none(), group, listed, seen.get_index_of(name));
            (benchmark, it.model_rank(), !it.is_ours(), Tier::rank(&it.case.tier))
        });
        Self { digest, figures }
    }

    /// Any of the digest's figures, whether or not it was chosen.
    pub fn figure(&self, id: usize) -> FigureRef<'a> {
        FigureRef { id, figure: &self.digest.figures[id], digest: self.digest }
    }

    pub fn all(&self) -> impl Iterator<Item = FigureRef<'a>> + Clone {
        self.figures.iter().copied()
    }

    pub fn ours(&self) -> impl Iterator<Item = FigureRef<'a>> + Clone {
        self.all().filter(|it| it.is_ours())
    }
}

/// Puts the parts of a section one after the other. With none, there is no section.
pub fn gathered(parts: impl Iterator<Item = Markup>) -> Option<Markup> {
    parts.reduce(|all, part| PreEscaped(all.0 + &part.0))
}
