//! Keeps drivers out of the process that owns the record. A worker lists an API, compiles, or measures on one device.
//! It is usually a child process, which is this same program started again under a watchdog.

mod child;
mod compile_pool;
mod connection;
mod discovery;
mod numa;
mod parent;
mod protocol;
mod stderr;
mod supervisor;
mod together;
mod worker;

pub use child::{serve_if_child, watchdog};
pub use compile_pool::{compile, target};
pub use discovery::{architectures, inventory};
pub use parent::kill_children;
pub use protocol::DeviceFacts;
pub use supervisor::Supervisor;
pub use together::run_together;
