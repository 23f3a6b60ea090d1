//! `sort`: n random keys, into another array in rising order.

mod variants;

use std::{ops::Range, sync::OnceLock};

use crossflop_backends::Kind;
use rayon::prelude::*;

use super::{
    Accuracy, Axis, Benchmark, Element, Group, Outputs, Params, Problem, RowKind, Scale, Stop, Tensor, Work, check,
    scramble, words::Words,
};

/// What one thread checks at once.
const BLOCK: usize = 1 << 14;

struct Sort {
    n: u64,
    keys: Words,
    expected: OnceLock<u64>,
}

/// A sum of hashes, which does not depend on the order. No two keys have the same hash, so one
/// wrong key always changes it, and several leave it the same one time in about 2^64.
fn fingerprint(keys: impl Iterator<Item = u32>) -> u64 {
    const SEED: u64 = 0xF196;
    keys.map(|key| scramble(SEED, key.into())).fold(0, u64::wrapping_add)
}

fn fingerprint_of_input(keys: Words, indices: Range<u64>) -> u64 {
    if indices.end - indices.start <= BLOCK as u64 {
        return fingerprint(indices.map(|index| keys.at(index)));
    }
    let middle = indices.start.midpoint(indices.end);
    let halves = rayon::join(
        || fingerprint_of_input(keys, indices.start..middle),
        || fingerprint_of_input(keys, middle..indices.end),
    );
    halves.0.wrapping_add(halves.1)
}

impl Problem for Sort {
    fn tensors(&self) -> Vec<Tensor> {
        vec![self.keys.input("keys", self.n), Tensor::output("out", Element::U32, [self.n])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Items(self.n as f64)]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let (mut last, mut found) = (0, 0_u64);
        for first in (0..self.n).step_by(check::BATCH as usize) {
            let keys = outputs.elements::<u32>("out", first..self.n.min(first + check::BATCH))?;
            let before = |at: usize| at.checked_sub(1).map_or(last, |at| keys[at]);
            let fall = keys.par_chunks(BLOCK).enumerate().find_map_first(|(block, part)| {
                let start = block * BLOCK;
                let rises = before(start) <= part[0] && part.is_sorted();
                if rises { None } else { (start..).find(|&at| keys[at] < before(at)) }
            });
            if let Some(at) = fall {
                return Err(Stop::Wrong(format!("out[{}] is {}, after {}", first + at as u64, keys[at], before(at))));
            }
            let parts = keys.par_chunks(BLOCK).map(|part| fingerprint(part.iter().copied()));
            found = found.wrapping_add(parts.reduce(|| 0, u64::wrapping_add));
            last = before(keys.len());
        }
        if found != *self.expected.get_or_init(|| fingerprint_of_input(self.keys, 0..self.n)) {
            return Err(Stop::Wrong("out is in order, but its keys are not those of the input".into()));
        }
        Ok(Accuracy::EXACT)
    }
}

/// A sort goes over its keys many times, so it gets less than a whole array.
fn default_n(scale: Scale, _: &Params) -> Vec<u64> {
    vec![match scale.kind {
        Kind::Emulated => 1 << 15,
        Kind::Cpu if scale.is_quick => 1 << 20,
        _ => scale.elements(Element::U32) / 4,
    }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "n random keys, into another array in rising order",
        counted: "n keys",
        axes: vec![Axis::size(default_n), Axis::types(&[Element::U32])],
        variants: variants::all(),
        ..Benchmark::new("sort", Group::Algorithms, RowKind::Algorithm, |case| {
            Ok(Box::new(Sort { n: case.n(), keys: Words::new(case.seed), expected: OnceLock::new() }))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_keys_out_of_order_are_found_anywhere_and_so_are_errors_that_keep_the_order_and_the_sum() {
        let sort = Sort { n: check::BATCH + 3, keys: Words::new(Default::default()), expected: OnceLock::new() };
        let mut keys: Vec<_> = (0..sort.n).map(|index| sort.keys.at(index)).collect();
        keys.par_sort_unstable();
        sort.check(&mut keys).unwrap();
        for at in [1, BLOCK, check::BATCH as usize] {
            keys.swap(at - 1, at);
            assert!(matches!(sort.check(&mut keys), Err(Stop::Wrong(why)) if why.starts_with(&format!("out[{at}] "))));
            keys.swap(at - 1, at);
        }
        (keys[0], keys[1]) = (keys[0] - 1, keys[1] + 1);
        assert!(matches!(sort.check(&mut keys), Err(Stop::Wrong(why)) if why.contains("not those of the input")));
    }
}
