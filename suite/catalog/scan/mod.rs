//! `scan`: the running sums of an array, which can take as little traffic as a copy.

mod variants;

use crossflop_backends::Kind;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::{
    Accuracy, Axis, Benchmark, Case, Contents, Element, Group, Outputs, Params, Problem, RowKind, Scale, Stop, Tensor,
    Work, check, words::Words,
};

/// What one thread checks at once.
const BLOCK: usize = 1 << 14;

struct Scan(Case);

/// Odd, so that no term can go missing unseen.
#[inline(always)]
fn term(words: Words, index: u64) -> u32 {
    words.at(index) | 1
}

/// Whether each sum is its term more than the one before. With no branch, so that it is vectorised.
#[inline(always)]
fn rises_by_its_terms(words: Words, first: u64, before: u32, sums: &[u32]) -> bool {
    let mut all = sums[0].wrapping_sub(before) == term(words, first);
    for (at, (sum, before)) in sums[1..].iter().zip(sums).enumerate() {
        all &= sum.wrapping_sub(*before) == term(words, first + 1 + at as u64);
    }
    all
}

impl Problem for Scan {
    fn tensors(&self) -> Vec<Tensor> {
        let words = Words::new(self.0.seed);
        let a = Contents::of(Element::U32, move |index| term(words, index));
        vec![Tensor::input("a", [self.0.n()], a), Tensor::output("out", Element::U32, [self.0.n()])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes(self.0.bytes_in(2))]
    }

    /// If every step from 0 is right, so is every sum. That needs no scan on the host.
    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let (level, words, mut carry) = (Level::new(), Words::new(self.0.seed), 0);
        for first in (0..self.0.n()).step_by(check::BATCH as usize) {
            let sums = outputs.elements::<u32>("out", first..self.0.n().min(first + check::BATCH))?;
            let before = |at: usize| at.checked_sub(1).map_or(carry, |at| sums[at]);
            let expected = |at: usize| before(at).wrapping_add(term(words, first + at as u64));
            let wrong = sums.par_chunks(BLOCK).enumerate().find_map_first(|(block, part)| {
                let start = block * BLOCK;
                let is_right =
                    dispatch!(level, _ => rises_by_its_terms(words, first + start as u64, before(start), part));
                if is_right { None } else { (start..start + part.len()).find(|&at| sums[at] != expected(at)) }
            });
            if let Some(at) = wrong {
                let name = format!("out[{}]", first + at as u64);
                return Err(check::mismatch(&name, sums[at].into(), expected(at).into()));
            }
            carry = before(sums.len());
        }
        Ok(Accuracy::EXACT)
    }
}

fn default_n(scale: Scale, _: &Params) -> Vec<u64> {
    vec![if scale.kind == Kind::Emulated { 1 << 20 } else { scale.elements(Element::U32) }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "out[i] = a[0] + ... + a[i]",
        counted: "2n elements",
        axes: vec![Axis::size(default_n), Axis::types(&[Element::U32])],
        variants: variants::all(),
        ..Benchmark::new("scan", Group::Algorithms, RowKind::Algorithm, |case| Ok(Box::new(Scan(case.clone()))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_that_is_lost_where_two_parts_of_the_check_meet_is_found() {
        let n = check::BATCH + 3;
        let scan =
            Scan(Case { params: [("n".into(), crate::record::Value::Integer(n))].into(), seed: Default::default() });
        let sums_without = |lost: u64| {
            let mut sum = 0_u32;
            let add = |index| {
                sum = sum.wrapping_add(if index == lost { 0 } else { term(Words::new(scan.0.seed), index) });
                sum
            };
            (0..n).map(add).collect::<Vec<_>>()
        };
        scan.check(&mut sums_without(n)).unwrap();
        for lost in [0, BLOCK as u64, check::BATCH] {
            let verdict = scan.check(&mut sums_without(lost));
            assert!(matches!(verdict, Err(Stop::Wrong(why)) if why.starts_with(&format!("out[{lost}] "))));
        }
    }
}
