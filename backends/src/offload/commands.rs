//! The commands that a loaded plan consists of: calls that need no more looking up.

use std::ffi::{c_int, c_void};

use super::driver::{Direction, Memory, Processor};
use crate::{Error, Place, Result, Span, cc::BoundKernel, memory::Buffers};

type Entry = unsafe extern "C" fn(
    arguments: *const *const c_void,
    workgroups: *const [u32; 3],
    device: c_int,
    teams: u32,
    scratch: *mut u8,
);

pub(super) enum Command {
    Kernel { kernel: BoundKernel<Entry, Memory>, teams: u32 },
    Copy { direction: Direction, to: *mut u8, from: *mut u8, bytes: u64 },
    Fill { to: *mut u8, bytes: u64, pattern: [u8; 8] },
}

pub(super) fn address(buffers: &Buffers<Memory>, span: Span) -> Result<*mut u8> {
    Ok(buffers.device.get(span)?.start().wrapping_add(span.offset as usize))
}

/// The span's bytes, if it consists of whole words. The shim's loops go by words.
fn whole_words(span: Span) -> Result<u64> {
    match (span.offset | span.bytes) % 4 {
        0 => Ok(span.bytes),
        _ => Err(Error::Unsupported("this API copies and fills in multiples of 4 bytes".into())),
    }
}

impl Command {
    pub fn fill(buffers: &Buffers<Memory>, to: Span, pattern: [u8; 8]) -> Result<Self> {
        Ok(Self::Fill { to: address(buffers, to)?, bytes: whole_words(to)?, pattern })
    }

    pub fn copy(buffers: &Buffers<Memory>, from: Span, to: Span) -> Result<Self> {
        let to = to.with_bytes(from.bytes);
        let direction = match [from.place(), to.place()] {
            [Place::Pageable, Place::Device] => Direction::Upload,
            [Place::Device, Place::Pageable] => Direction::Download,
            [Place::Device, Place::Device] => whole_words(from).and(whole_words(to)).map(|_| Direction::Within)?,
            places => return Err(Place::no_route(places)),
        };
        let find = |end: Span| {
            if end.place().is_host() { Ok(buffers.host_pointer(end)?.cast()) } else { address(buffers, end) }
        };
        Ok(Self::Copy { direction, to: find(to)?, from: find(from)?, bytes: from.bytes })
    }

    /// Whether the device may still be at work on the command when [`Self::execute`] returns.
    pub fn returns_early(&self) -> bool {
        matches!(self, Self::Copy { direction: Direction::Upload | Direction::Within, .. })
    }

    /// # Safety
    /// The device is entered, the command's buffers are alive, and `scratch` has room for a kernel's teams.
    pub unsafe fn execute(&self, processor: &Processor, scratch: *mut u8) -> Result<()> {
        // SAFETY: the translator wrote a kernel and derived its arguments, and the caller vouches for the rest.
        unsafe {
            match *self {
                Self::Kernel { ref kernel, teams } => {
                    let (arguments, workgroups) = (kernel.arguments.list(), &raw const kernel.workgroups);
                    (kernel.entry)(arguments, workgroups, processor.number, teams, scratch);
                }
                Self::Copy { direction, to, from, bytes } => processor.copy(direction, to, from, bytes)?,
                Self::Fill { to, bytes, pattern } => processor.fill(to, bytes, pattern),
            }
        }
        Ok(())
    }
}
