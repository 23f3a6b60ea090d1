//! `latency`: the time of one dependent load, against the working set.
//!
//! The array's lines of 128 bytes are linked in one random cycle, so no prefetcher can guess the next.
//! A chase is far shorter than a large cycle. It starts where the last one stopped, and so never finds
//! its own lines in a cache that the set does not fit.

mod simd;
mod variants;

use std::rc::Rc;

use crossflop_backends::Error;

use super::{
    Accuracy, Array, Axis, Benchmark, Case, Contents, Group, Outputs, Problem, RowKind, Stop, Type, Work, cache,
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
        if case.n > 1 << 32 {
            return Err(Error::Unsupported("a link has 32 bits: the limit is n = 2^32".into()));
        }
        // In a first cache, hops are so short that it takes more of them to dwarf a launch.
        let (lines, hops) = (case.n.div_ceil(LINE), if case.n <= 1 << 16 { 1 << 15 } else { 1 << 13 });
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
    fn arrays(&self) -> Vec<Array> {
        let cycle = *self;
        vec![
            Array::input("links", self.lines * LINE, Contents::of(Type::U32, move |index| cycle.element(index))),
            Array::input("order", self.lines, Contents::of(Type::U32, move |place| cycle.link(place))),
            // The place where the chase started, the last link that it read, and the sum of them all.
            Array::output("walk", Type::U32, 3),
        ]
    }

    fn work(&self) -> Work {
        Work::Hops(self.hops as f64)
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
        name: "latency",
        group: Group::Memory,
        kind: RowKind::CacheLatency,
        summary: "a pointer chase, with a working set of n 32-bit elements",
        counted: "2^13 hops, or 2^15 up to n = 2^16",
        axes: vec![Axis::size(), Axis::types(&[Type::U32])],
        default_n: cache::working_sets,
        is_warm: true,
        pose: Rc::new(|case| Ok(Box::new(Cycle::of(case)?))),
        variants: variants::all(),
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
