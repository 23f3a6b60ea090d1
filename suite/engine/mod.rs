//! The engine: a [`RunSpec`] in, a record out. It tells a [`Listener`] of its progress, and never prints.

mod agreement;
mod build;
mod executor;
mod exit;
mod gate;
mod init;
mod interrupt;
mod job;
mod listener;
pub mod measure;
pub mod process;
mod recorder;
mod run;
mod schedule;
mod sources;
mod spec;
mod stopping;
mod translate;
mod tune;

pub use build::{BuildCounts, architectures, build};
pub use crossflop_backends::{Device, Inventory};
pub use exit::Exit;
pub use gate::{PAUSES, Remeasurements};
pub use init::init;
pub use interrupt::Interrupt;
pub use job::{Constants, Job};
pub use listener::{Event, Level, Listener};
pub use recorder::Outcome;
pub use run::{Run, run, run_with, serve_if_child};
pub use schedule::{admit_toolchains, all_devices};
pub use sources::{Bench, GOALS, catalog, highlights, transfer_sweep};
pub use spec::{Additions, RunSpec, SamplingSpec};
pub use stopping::{Criteria, Rule};
pub use translate::{Language, TranslateSpec};
