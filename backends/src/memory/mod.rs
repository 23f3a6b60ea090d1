//! The bookkeeping of buffers, and the host's memory through which they are filled and read.

mod buffers;
mod pages;
mod staging;
mod table;

pub(crate) use buffers::Buffers;
pub(crate) use pages::{Pages, fill, share};
pub use pages::{read_cache_lines, write_cache_lines};
pub use staging::STAGING_BYTES;
pub(crate) use staging::{Staging, doublings, room_for};
pub(crate) use table::Table;
