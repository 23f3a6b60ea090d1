//! `latency`: the time of one dependent load, against the working set.
//!
//! The array's lines of 128 bytes are linked in one random cycle, so no prefetcher can guess the next.
//! A chase is far shorter than a large cycle. It starts where the last one stopped, and so never finds
//! its own lines in a cache that the set does not fit.

mod simd;
mod variants;

use crossflop_backends::Error;

use super::{
    Accuracy, Axis, Benchmark, Case, Contents, Element, Group, Outputs, Problem, RowKind, Stop, Tensor, Work, cache,
    shuffle::Shuffle,
    words::{self, Words},
};

/// The elements in a line.
const LINE: u64 = 32;

#[derive(Clone, Copy)]
struct Cycle {
    lines: u64,
    hops: u64,
    order: Shuffle,
    /// The elements between the links.
    filler: Words,
}

impl Cycle {
    fn of(case: &Case) -> Result<Self, Error> {
        if case.n() > 1 << 32 {
            return Err(Error::Unsupported("a link has 32 bits: the limit is n = 2^32".into()));
        }
        // In a first cache, hops are so short that it takes more of them to dwarf a launch.
        let (lines, hops) = (case.n().div_ceil(LINE), if case.n() <= 1 << 16 { 1 << 15 } else { 1 << 13 });
        Ok(Self { lines, hops, order: Shuffle::new(lines), filler: Words::new(case.seed) })
    }

    /// The index of the link at a place in the cycle.
    fn link(self, place: u64) -> u32 {
        (self.order.at(place % self.lines) * LINE) as u32
    }

    fn element(self, index: u64) -> u32 {
        if index.is_multiple_of(LINE) {
            self.link(self.order.place_of(index / LINE) + 1)
        } else {
            self.filler.at(index)
        }
    }
}

impl Problem for Cycle {
    fn tensors(&self) -> Vec<Tensor> {
        let cycle = *self;
        vec![
            Tensor::input("links", [self.lines * LINE], Contents::of(Element::U32, move |index| cycle.element(index))),
            Tensor::input("order", [self.lines], Contents::of(Element::U32, move |place| cycle.link(place))),
            // The place where the chase started, the last link that it read, and the sum of them all.
            Tensor::output("walk", Element::U32, [3]),
        ]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Hops(self.hops as f64)]
    }

    fn resumes(&self) -> bool {
        true
    }

    /// The end alone would not show a whole lap that was left out.
    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let start = u64::from(outputs.elements::<u32>("walk", 0..1)?[0]) % self.lines;
        let sum = words::sum((1..=self.hops).map(|hop| self.link(start + hop) + 1));
        words::compare(outputs, "walk", &[start as u32, self.link(start + self.hops), sum])
    }
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "a pointer chase, with a working set of n 32-bit elements",
        counted: "2^13 hops, or 2^15 up to n = 2^16",
        axes: vec![Axis::size(cache::working_sets), Axis::types(&[Element::U32])],
        variants: variants::all(),
        is_warm: true,
        ..Benchmark::new("latency", Group::Memory, RowKind::CacheLatency, |case| Ok(Box::new(Cycle::of(case)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_links_make_one_cycle_through_every_line() {
        for lines in [1, 2, 3, 64, 1009] {
            let cycle = Cycle { lines, hops: 0, order: Shuffle::new(lines), filler: Words::new(Default::default()) };
            let chase = std::iter::successors(Some(cycle.element(0)), |&at| Some(cycle.element(at.into())));
            assert_eq!(chase.take(2000).position(|at| at == 0), Some(lines as usize - 1));
        }
    }
}
