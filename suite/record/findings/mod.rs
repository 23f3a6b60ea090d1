//! What sweeps show of a device: the levels of its memory, and its roofline's knee.

mod finding;
mod knee;
mod levels;
mod sweeps;

pub use finding::Finding;
pub(super) use sweeps::derive;
