//! Manifests: a user's own kernels, as a benchmark. Nothing here touches a device.

mod actions;
mod activity;
mod bench;
mod benchmark;
mod buffers;
mod compare;
mod contents;
mod data;
mod expression;
mod files;
mod loaded;
mod npy;
mod number;
mod plausibility;
mod posed;
mod problem;
mod reference;
mod roles;
mod schema;
mod scope;
mod script;
mod shape;
mod starter;
mod tolerance;
mod value;
mod wiring;

pub use bench::Bench;
pub use benchmark::{load, load_copy, restore};
use buffers::Buffer;
use files::Bundle;
use loaded::Custom;
pub use reference::{Case, Element, Failure};
use roles::Role;
pub use schema::Manifest;
pub use starter::write_starter;
