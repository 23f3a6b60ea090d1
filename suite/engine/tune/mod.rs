//! `run --tune`: finds a variant's best constants on a device, and remembers them.

mod cache;
mod search;
mod tuner;

pub use tuner::{Tuner, candidates};
