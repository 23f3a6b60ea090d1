//! The problem of `latency`: a pointer chase through cache lines that are linked in one random cycle.
//!
//! No prefetcher can guess the next line. A chase is far shorter than a large cycle, so each starts where the last
//! one stopped, and never finds its own lines in a cache that the working set does not fit.

use crate::catalog::common::*;

/// The elements in a line of 128 bytes. The first is the link.
pub const LINE: u64 = 32;

/// In a first cache, hops are so short that it takes more of them to dwarf a launch.
pub fn hops(n: u64) -> u64 {
    if n <= 1 << 16 { 1 << 15 } else { 1 << 13 }
}

/// The index of the link at a position in the cycle.
fn link(order: Shuffle, position: u64) -> u32 {
    (order.at(position % order.len) * LINE) as u32
}

/// An element of the lines, where `filler` has those between the links.
fn element(order: Shuffle, filler: Words, index: u64) -> u32 {
    if index.is_multiple_of(LINE) { link(order, order.position_of(index / LINE) + 1) } else { filler.at(index) }
}

pub fn problem(case: &Case) -> Result<Problem> {
    let n = case.n_up_to(1 << 32, "a link has 32 bits")?;
    let (lines, hops) = (n.div_ceil(LINE), hops(n));
    let (order, filler) = (Shuffle::new(lines), Words::new(case.seed));
    let tensors = [
        Tensor::input("links", [lines, LINE], Contents::of(Element::U32, move |index| element(order, filler, index))),
        Tensor::input("order", [lines], Contents::of(Element::U32, move |position| link(order, position))),
        // This holds the position where the chase started, the last link that it read, and the sum of them all.
        Tensor::output("walk", Element::U32, [3]),
    ];
    let problem = Problem::new(tensors, [Work::Hops(hops as f64)], move |outputs| {
        let start = u64::from(outputs.elements::<u32>("walk", 0..1)?[0]) % lines;
        // The sum is checked because the last link alone would not show a whole lap that was left out.
        let sum = words::sum((1..=hops).map(|hop| link(order, start + hop) + 1));
        check::against("walk", 0.0, || vec![start as u32, link(order, start + hops), sum])(outputs)
    });
    Ok(Problem { resumes: true, ..problem })
}

#[test]
fn the_links_make_one_cycle_through_every_line() {
    for lines in [1, 2, 3, 64, 1009] {
        let next = |&at: &u32| Some(element(Shuffle::new(lines), Words::new(Seed(0)), at.into()));
        let chase = std::iter::successors(next(&0), next);
        assert_eq!(chase.take(2000).position(|at| at == 0), Some(lines as usize - 1));
    }
}
