//! Portable compute-kernel benchmarks: one WGSL kernel on every GPU API, checked and timed beside
//! tuned code and the vendor's library.
//!
//! The stable interface is the `crossflop` command, its manifests and records, and the items on
//! this page. `crossflop::internal` is no part of it: it serves the package's own binary, bench,
//! tests and Python module, and may change in any release.
//!
//! # A record from Rust
//!
//! A [`RunSpec`] says what to measure, and [`run`] gives its [`Record`]:
//!
//! ```
//! let mut spec = crossflop::RunSpec::new(["triad"]);
//! spec.devices = vec!["cpu".into()];
//! spec.axes = vec!["n=4096".into(), "type=f32".into()];
//! spec.tiers = vec![crossflop::Tier::Tuned];
//! spec.quick = true;
//! let record = crossflop::run(&spec)?;
//! assert_eq!(record.results[0].status, crossflop::Status::Ok);
//! # Ok::<(), crossflop::UsageError>(())
//! ```
//!
//! [`run_with`] also reports progress, and [`serve_if_child`] keeps a driver's crash from ending your program.
//! `examples/record.rs` uses both.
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

mod benchmark;
mod catalog;
mod cli;
mod compare;
mod engine;
mod files;
mod function;
mod import;
mod manifest;
mod record;
mod report;
mod statistics;

pub use cli::{bench, bench_with};
pub use engine::{Event, Exit, Level, Listener, Outcome, Rule, RunSpec, SamplingSpec, run, run_with, serve_if_child};
pub use files::UsageError;
pub use manifest::{Bench, Case, Element, Failure};
pub use record::{DeviceEntry, Mode, Record, Row, Status, Throughput, Tier, Time, Unit, Value};

#[doc(hidden)]
pub mod internal {
    pub mod benchmark {
        pub use crate::benchmark::*;
    }
    pub mod catalog {
        pub use crate::catalog::*;
    }
    pub mod cli {
        pub use crate::cli::*;
    }
    pub mod compare {
        pub use crate::compare::*;
    }
    pub mod engine {
        pub use crate::engine::*;
    }
    pub mod function {
        pub use crate::function::*;
    }
    pub mod manifest {
        pub use crate::manifest::*;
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
