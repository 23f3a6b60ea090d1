//! Turns a job into a row: set up, check, warm up, sample, and check again.

mod calls;
mod describe;
mod digest;
mod energy;
mod flush;
mod heartbeat;
mod loaded_case;
mod measurement;
mod planning;
mod row;
mod runner;
mod samples;
mod session;
mod telemetry;
mod tensors;
mod warming;

pub use describe::software_in_use;
pub use heartbeat::Heartbeat;
pub use planning::{ProgramRef, unbound_steps};
pub use row::unmeasured;
pub use runner::{Round, Runner, alternate};
pub use session::DeviceConfig;
