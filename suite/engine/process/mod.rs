//! Keeps drivers out of the process that owns the record. A worker lists an API, compiles, or measures on one device.

mod connection;
#[cfg(target_os = "linux")]
mod numa;
mod pool;
mod protocol;
mod supervisor;
mod worker;

pub use connection::{kill_children, set_child_command};
pub use pool::{architectures, compile, inventory, target};
pub use protocol::DeviceFacts;
pub use supervisor::{Supervisor, run_together};
pub use worker::{serve, serve_if_child, watchdog};
