//! Manifests: a user's own kernels, as a benchmark. Nothing here touches a device.
//!
//! A manifest is parsed (`schema`), loaded with the sources that it names (`loaded`), and then evaluated for each case
//! and variant (`instance`). An instance gives the engine its steps (`steps`) and its check (`problem`).

mod benchmark;
mod bindings;
mod code;
mod compare;
mod contents;
mod data_file;
mod expression;
mod hooks;
mod init;
mod instance;
mod loaded;
mod mistake;
mod number;
mod problem;
mod schema;
mod scope;
mod shape;
mod steps;
mod template;

pub use benchmark::{Bench, load, load_copy, restore};
pub use hooks::{Failure, HookContext as Case, HostType as Element};
pub use init::write_starter;
pub use schema::Manifest;
