//! Portable compute-kernel benchmarks: one WGSL kernel on every GPU API, checked and timed beside
//! tuned code and the vendor's library.
//!
//! The stable interface is the `crossflop` command and the records that it writes. This library has
//! no public items: `crossflop::internal` serves the package's own binary, bench and tests, and
//! may change in any release.

mod catalog;
mod cli;
mod isolate;
mod measure;
mod record;
mod report;

#[doc(hidden)]
pub mod internal {
    pub mod catalog {
        pub use crate::catalog::*;
    }
    pub mod cli {
        pub use crate::cli::*;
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
}
