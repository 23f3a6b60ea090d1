//! The benchmarks. Each has a folder: `mod.rs` states the problem and knows no API, `variants.rs`
//! turns a case into plans, and `simd.rs` is the CPU's tuned kernel.

mod array;
mod atomics;
mod axis;
mod benchmark;
mod cache;
mod case;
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
mod names;
mod nbody;
mod ptx;
mod ranges;
mod roofline;
mod scan;
mod seed;
mod shared;
mod shuffle;
mod sizes;
mod softmax;
mod sort;
mod special;
mod spmv;
mod stencil;
mod stream;
mod sum;
pub mod transfer;
mod transpose;
mod types;
mod values;
mod variant;
mod wgsl;
mod words;

pub use array::{Array, Contents, Role};
pub use axis::{Axis, Domain, extend_once};
pub use benchmark::{Benchmark, Problem, Sizes, Timed};
pub use case::Case;
pub use check::{Outputs, Stop};
pub use goals::GOALS;
pub use headlines::HEADLINES;
pub use names::{is_like, unknown};
pub use sizes::Scale;
pub use types::Type;
pub use values::{Values, scramble};
pub use variant::{GPU_APIS, Knob, Offer, PORTABLE_APIS, Site, Variant};

pub use crate::record::{Accuracy, Group, Params, RowKind, Seed, Tier, Value, Work, revision};

/// Energy takes half a second a row. So a run of the whole catalog takes it only for these: one bound by
/// memory, and one by arithmetic.
pub const METERED: [&str; 2] = ["triad", "gemm"];

/// The variant that nvcc takes 10 s to compile on first use. So `--quick` leaves it out, unless something is named.
pub const SLOW_TO_COMPILE: &str = "cub";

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
