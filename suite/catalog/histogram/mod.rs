//! `histogram`: how often each value occurs among n bytes, which takes an atomic for every one.

mod variants;

use std::{array, sync::OnceLock};

use crossflop_backends::Kind;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::{
    Accuracy, Axis, Benchmark, Contents, Element, Group, Outputs, Params, Problem, RowKind, Scale, Stop, Tensor, Work,
    check, scramble,
};

const BINS: usize = 256;

type Counts = [u64; BINS];

struct Histogram {
    n: u64,
    stream: u64,
    expected: OnceLock<Counts>,
}

/// The input from index `first` on, which is a multiple of 8. One hash makes eight bytes.
#[inline(always)]
fn make(stream: u64, first: u64, bytes: &mut [u8]) {
    let eight = |at: usize| scramble(stream, first / 8 + at as u64).to_le_bytes();
    let (whole, rest) = bytes.as_chunks_mut();
    for (at, into) in whole.iter_mut().enumerate() {
        *into = eight(at);
    }
    rest.copy_from_slice(&eight(whole.len())[..rest.len()]);
}

impl Histogram {
    fn on_the_host(&self) -> Counts {
        const BLOCK: usize = 1 << 14;
        let (level, &Self { n, stream, .. }) = (Level::new(), self);
        let block = |block: u64| {
            let (first, mut counts) = (block * BLOCK as u64, [0; BINS]);
            let bytes = &mut [0; BLOCK][..(n - first).min(BLOCK as u64) as usize];
            dispatch!(level, _ => make(stream, first, bytes));
            bytes.iter().for_each(|&byte| counts[usize::from(byte)] += 1);
            counts
        };
        let blocks = (0..n.div_ceil(BLOCK as u64)).into_par_iter().map(block);
        blocks.reduce(|| [0; BINS], |some, more| array::from_fn(|bin| some[bin] + more[bin]))
    }
}

impl Problem for Histogram {
    fn tensors(&self) -> Vec<Tensor> {
        let (level, stream) = (Level::new(), self.stream);
        let bytes =
            Contents::in_parts(Element::U8, move |first, bytes| dispatch!(level, _ => make(stream, first, bytes)));
        vec![Tensor::input("a", [self.n], bytes), Tensor::output("bins", Element::U32, [BINS as u64])]
    }

    fn work(&self) -> Vec<Work> {
        vec![Work::Bytes(self.n as f64)]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let expected = self.expected.get_or_init(|| self.on_the_host());
        check::each(outputs, ("bins", BINS as u64), 0.0, |bin| expected[bin as usize] as f64)
    }
}

fn default_n(scale: Scale, _: &Params) -> Vec<u64> {
    vec![match scale.kind {
        Kind::Emulated => 1 << 22,
        // Merging the workgroups' counts takes a fixed time, which a quick run's array would not outweigh.
        Kind::Discrete => scale.full_array_bytes,
        Kind::Integrated | Kind::Cpu => scale.elements(Element::U8),
    }]
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "how often each of the 256 values occurs among n bytes",
        counted: "n bytes",
        axes: vec![Axis::size(default_n), Axis::types(&[Element::U8])],
        variants: variants::all(),
        ..Benchmark::new("histogram", Group::Algorithms, RowKind::Algorithm, |case| {
            Ok(Box::new(Histogram { n: case.n(), stream: case.seed.stream(0), expected: OnceLock::new() }))
        })
    }
}
