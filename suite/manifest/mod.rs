//! Manifests: a user's own kernels, as a benchmark. Nothing here touches a device.
//!
//! A manifest is parsed (`schema`), loaded with the sources that it names (`loaded`), and then evaluated for each case
//! and variant (`instance`). An instance gives the engine its steps (`steps`) and its check (`problem`).

mod bench;
mod benchmark;
mod bindings;
mod buffers;
mod compare;
mod data_file;
mod data_source;
mod expression;
mod files;
mod hooks;
mod init;
mod instance;
mod loaded;
mod mistake;
mod npy;
mod number;
mod plausibility;
mod problem;
mod schema;
mod scope;
mod shape;
mod steps;
mod tolerance;
mod usage;
mod value;
mod variants;

pub use bench::Bench;
pub use benchmark::{load, load_copy, restore};
pub use hooks::{Failure, HookContext as Case, HostType as Element};
pub use init::write_starter;
pub use schema::Manifest;
