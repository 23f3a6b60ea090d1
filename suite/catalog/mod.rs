//! The built-in benchmarks.
//!
//! A benchmark's file has three parts: `problem`, which knows no API; a function for each variant, which turns a case
//! into steps; and `benchmark`, which joins them. One with a tuned kernel for the CPU is a folder, with that kernel in
//! `simd.rs`, and with `problem.rs` apart if the kernel needs its constants. What they share is in `common/`.

mod atomics;
mod cache;
mod common;
#[cfg(feature = "cpu-libraries")]
mod cpu_libraries;
mod fft;
mod fma;
mod gather;
mod gemm;
mod gemv;
mod goals;
mod headlines;
mod histogram;
mod latency;
mod launch;
mod ml;
mod mma;
mod nbody;
mod network;
mod product;
mod roofline;
mod scan;
mod shared;
mod signatures;
mod softmax;
mod sort;
mod special;
mod spmv;
mod stencil;
mod stream;
mod sum;
mod transfer;
mod transpose;

use common::{Benchmark, host, scramble, words};
pub use goals::GOALS;
pub use headlines::highlights;
pub use transfer::sweep as transfer_sweep;

/// All the benchmarks, group by group, in the order in which they are listed and run.
pub fn benchmarks() -> Vec<Benchmark> {
    let mut all = stream::benchmarks();
    all.extend(sum::benchmarks());
    all.extend([fma::benchmark(), special::benchmark(), mma::benchmark(), roofline::benchmark()]);
    all.extend([cache::benchmark(), latency::benchmark(), shared::benchmark(), gather::benchmark()]);
    all.extend([atomics::benchmark(), launch::benchmark()]);
    all.extend([scan::benchmark(), sort::benchmark(), histogram::benchmark(), transpose::benchmark()]);
    all.extend([gemm::benchmark(), gemv::benchmark(), softmax::benchmark(), stencil::benchmark()]);
    all.extend([spmv::benchmark(), fft::benchmark(), nbody::benchmark(), transfer::benchmark()]);
    all.extend(ml::benchmarks());
    all.iter_mut().for_each(signatures::add);
    all.sort_by_key(|benchmark| benchmark.group);
    #[cfg(feature = "cpu-libraries")]
    for benchmark in &mut all {
        benchmark.variants.extend(cpu_libraries::variant_of(&benchmark.name));
    }
    all
}
