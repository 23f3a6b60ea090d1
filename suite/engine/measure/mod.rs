//! Turns a job into a row: set up, check, warm up, sample, and check again.

mod alternation;
mod clock;
mod cpu_waits;
mod describe;
mod digest;
mod energy;
mod flush;
mod guards;
mod heartbeat;
mod loaded_case;
mod measurement;
mod output_files;
mod planning;
mod profile;
mod program_ref;
mod row;
mod runner;
mod samples;
mod session;
mod telemetry;
mod tensors;
mod uncached;
mod warming;

pub use alternation::{Round, alternate};
pub use heartbeat::Heartbeat;
pub use measurement::Measurement;
pub use output_files::agreement_file;
pub use planning::unbound_steps;
pub use program_ref::ProgramRef;
pub use row::unmeasured;
pub use runner::Runner;
pub use session::DeviceConfig;
