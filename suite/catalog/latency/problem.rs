//! The problem of `latency`: a pointer chase through cache lines that are linked in one random cycle.
//!
//! No prefetcher can guess the next line. A chase is far shorter than a large cycle, so each starts where the last
//! one stopped, and never finds its own lines in a cache that the working set does not fit.

use crate::catalog::common::*;

/// The elements in a line of 128 bytes. The first is the link.
pub const LINE: u64 = 32;

#[derive(Clone, Copy)]
pub struct Latency {
    pub lines: u64,
    pub hops: u64,
    order: Shuffle,
    /// The elements between the links.
    filler: Words,
}

impl Latency {
    pub fn new(case: &Case) -> Result<Self> {
        let n = case.n_up_to(1 << 32, "a link has 32 bits")?;
        // In a first cache, hops are so short that it takes more of them to dwarf a launch.
        let (lines, hops) = (n.div_ceil(LINE), if n <= 1 << 16 { 1 << 15 } else { 1 << 13 });
        Ok(Self { lines, hops, order: Shuffle::new(lines), filler: Words::new(case.seed) })
    }

    /// The index of the link at a position in the cycle.
    fn link(self, position: u64) -> u32 {
        (self.order.at(position % self.lines) * LINE) as u32
    }

    fn element(self, index: u64) -> u32 {
        if index.is_multiple_of(LINE) {
            self.link(self.order.position_of(index / LINE) + 1)
        } else {
            self.filler.at(index)
        }
    }
}

impl Problem for Latency {
    fn tensors(&self) -> Vec<Tensor> {
        let this = *self;
        vec![
            Tensor::input("links", [self.lines, LINE], Contents::of(Element::U32, move |index| this.element(index))),
            Tensor::input("order", [self.lines], Contents::of(Element::U32, move |position| this.link(position))),
            // This holds the position where the chase started, the last link that it read, and the sum of them all.
            Tensor::output("walk", Element::U32, [3]),
        ]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Hops(self.hops as f64)]
    }

    fn resumes(&self) -> bool {
        true
    }

    /// The sum is checked because the last link alone would not show a whole lap that was left out.
    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let start = u64::from(outputs.elements::<u32>("walk", 0..1)?[0]) % self.lines;
        let sum = words::sum((1..=self.hops).map(|hop| self.link(start + hop) + 1));
        check::exactly(outputs, "walk", &[start as u32, self.link(start + self.hops), sum])
    }
}

#[test]
fn the_links_make_one_cycle_through_every_line() {
    for lines in [1, 2, 3, 64, 1009] {
        let cycle = Latency { lines, hops: 0, order: Shuffle::new(lines), filler: Words::new(Seed(0)) };
        let chase = std::iter::successors(Some(cycle.element(0)), |&at| Some(cycle.element(at.into())));
        assert_eq!(chase.take(2000).position(|at| at == 0), Some(lines as usize - 1));
    }
}
