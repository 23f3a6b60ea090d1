//! The benchmarks. Each has a folder: `mod.rs` states the problem and knows no API, `variants.rs`
//! turns a case into plans, and `simd.rs` is the CPU's tuned kernel.

mod atomics;
mod cache;
mod check;
mod fft;
mod fma;
mod gather;
mod gemm;
mod gemv;
mod goals;
mod headlines;
mod hip;
mod histogram;
mod host;
mod latency;
mod launch;
mod matrices;
mod mma;
mod nbody;
mod ptx;
mod roofline;
mod scan;
mod shared;
mod shuffle;
mod softmax;
mod sort;
mod special;
mod spmv;
mod stencil;
mod stream;
mod sum;
mod transfer;
mod transpose;
mod values;
mod variant;
mod wgsl;
mod words;

use crossflop_backends::Element;
pub use goals::GOALS;
pub use headlines::HEADLINES;
pub use transfer::sweep as transfer_sweep;
use values::Values;
use variant::GPU_APIS;

use crate::{
    benchmark::{
        Axis, Benchmark, Case, Contents, Outputs, Phase, PlanBuilder, Problem, Scale, Stop, Tensor, Timed, Tunable,
        Variant, scramble, tabulate,
    },
    record::{Accuracy, Group, Params, RowKind, Seed, Value, Work},
};

/// In the order in which they are listed and run: by group, and within a group as here.
pub fn benchmarks() -> Vec<Benchmark> {
    let mut all = stream::benchmarks();
    all.extend(sum::benchmarks());

    all.push(fma::benchmark());
    all.push(special::benchmark());
    all.push(mma::benchmark());

    all.push(roofline::benchmark());
    all.extend([cache::benchmark(), latency::benchmark(), shared::benchmark(), gather::benchmark()]);
    all.push(atomics::benchmark());
    all.extend([scan::benchmark(), sort::benchmark(), histogram::benchmark()]);

    all.push(transpose::benchmark());
    all.push(gemm::benchmark());
    all.push(gemv::benchmark());
    all.push(softmax::benchmark());
    all.push(stencil::benchmark());
    all.push(spmv::benchmark());
    all.push(fft::benchmark());
    all.push(nbody::benchmark());

    all.push(launch::benchmark());

    all.push(transfer::benchmark());

    all.sort_by_key(|benchmark| benchmark.group);
    all
}
