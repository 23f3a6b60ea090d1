//! The bookkeeping of buffers, and the host's memory through which they are filled and read.

mod buffers;
mod host;

pub(crate) use buffers::{Buffers, Table};
pub(crate) use host::{HostMemory, Pages, Staging, doublings, fill, room_for, share};
pub use host::{STAGING_BYTES, read_cache_lines, write_cache_lines};
