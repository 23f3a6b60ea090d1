//! `fft`: forward Fourier transforms of `length` points each, over n complex points of f32.
//!
//! A point is its real part and then its imaginary part. The transforms are out of place, and not
//! normalised. Each input reaches every result of its transform with its full size, which is over 1.

mod reference;
mod variants;

use std::sync::OnceLock;

use crossflop_backends::{Error, Result};
use reference::Reference;

use super::{
    Accuracy, Axis, Benchmark, Case, Element, Group, Outputs, Params, Problem, RowKind, Scale, Stop, Tensor, Values,
    Work, check,
};

const LENGTH: &str = "length";

/// The longest transform fills 32 KiB of workgroup memory.
const LENGTHS: [u64; 2] = [16, 4096];

struct Fft {
    /// Two for each point.
    elements: u64,
    length: u64,
    a: Values,
    reference: OnceLock<Reference>,
}

impl Fft {
    fn pose(case: &Case) -> Result<Box<dyn Problem>> {
        let length = case.count(LENGTH)?;
        if !case.n().is_multiple_of(length) {
            return Err(Error::Unsupported(format!("n counts points, and has to be a multiple of length = {length}")));
        }
        let (elements, a) = (case.n().saturating_mul(2), Values::new(case.seed, 1, Element::F32));
        Ok(Box::new(Self { elements, length, a, reference: OnceLock::new() }))
    }
}

impl Problem for Fft {
    fn tensors(&self) -> Vec<Tensor> {
        vec![Tensor::input("a", [self.elements], self.a), Tensor::output("out", Element::F32, [self.elements])]
    }

    /// By convention, each point of a transform of length L takes 5 log₂ L.
    fn work(&self) -> Vec<Work> {
        vec![
            Work::Bytes(8.0 * self.elements as f64),
            Work::Flops(5.0 * (self.elements / 2) as f64 * f64::from(self.length.ilog2())),
        ]
    }

    fn check(&self, outputs: &mut dyn Outputs) -> Result<Accuracy, Stop> {
        let (a, row) = (self.a, 2 * self.length);
        let reference = self.reference.get_or_init(|| Reference::new(self.length as usize));
        let transformed = |transform: u64, into: &mut [f64]| {
            check::work_out(into, move |at| a.at(transform * row + at));
            reference.transform(into.as_chunks_mut().0);
        };
        // Results are as large as √length, and so is their rounding.
        let tolerance = 128.0 * Element::F32.epsilon() * (self.length as f64).sqrt();
        check::each_row(outputs, ("out", self.elements), row, |_| tolerance, transformed)
    }
}

pub(super) fn benchmark() -> Benchmark {
    Benchmark {
        summary: "the Fourier transform of each `length` among n complex points",
        counted: "2n points of 8 bytes",
        axes: vec![
            Axis::size(|scale: Scale, _: &Params| vec![scale.footprint_bytes() / 16]),
            Axis::types(&[Element::F32]),
            Axis::powers_of_two(LENGTH, LENGTHS, &[1024]),
        ],
        variants: variants::all(),
        ..Benchmark::new("fft", Group::Algorithms, RowKind::Algorithm, Fft::pose)
    }
}
