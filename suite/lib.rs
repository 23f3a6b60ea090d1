//! Portable compute-kernel benchmarks: one WGSL kernel on every GPU API, checked and timed beside
//! tuned code and the vendor's library.
//!
//! The stable interface is the `crossflop` command, its manifests and records, and the items on
//! this page. `crossflop::internal` is no part of it: it serves the package's own binary, bench and
//! tests, and may change in any release.
//!
//! # Your own kernels under `cargo bench`
//!
//! A [`Bench`] is a manifest, as `crossflop run` takes it, with your Rust reference. Put this in a
//! bench target that has `harness = false`:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     let saxpy = crossflop::Bench::from_file("benches/saxpy.toml").expect("y", |case| {
//!         let (x, y) = (case.input::<f32>("x")?, case.input::<f32>("y")?);
//!         Ok(x.iter().zip(y).map(|(x, y)| 2.0 * x + y).collect())
//!     });
//!     crossflop::bench([saxpy])
//! }
//! ```
//!
//! `docs/manifests.md` in this package describes manifests, and `examples/library.rs` has one inline.

mod catalog;
mod cli;
mod compare;
mod custom;
mod files;
mod import;
mod isolate;
mod measure;
mod record;
mod report;
mod statistics;
mod tune;

pub use cli::{Bench, bench, bench_with};
pub use custom::{Case, Element, Failure};

#[doc(hidden)]
pub mod internal {
    pub mod catalog {
        pub use crate::catalog::*;
    }
    pub mod cli {
        pub use crate::cli::*;
    }
    pub mod compare {
        pub use crate::compare::*;
    }
    pub mod custom {
        pub use crate::custom::*;
    }
    pub mod files {
        pub use crate::files::*;
    }
    pub mod isolate {
        pub use crate::isolate::*;
    }
    pub mod measure {
        pub use crate::measure::*;
    }
    pub mod record {
        pub use crate::record::*;
    }
    pub mod report {
        pub use crate::report::*;
    }
    pub mod statistics {
        pub use crate::statistics::*;
    }
}
