//! Handles to buffers, and the parts of them that steps work on.

use crate::Error;

/// Every API can bind a span that starts at a multiple of this many bytes.
pub const SPAN_ALIGNMENT: u64 = 4096;

/// Where a buffer lies. Kernels reach only the device's own memory, and copies reach every place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Device,
    /// The second device, which [`Backend::set_peer`](crate::Backend::set_peer) opens.
    Peer,
    /// Host memory that is locked for the device.
    Pinned,
    /// Host memory as any program has it.
    Pageable,
}

impl Place {
    pub fn is_host(self) -> bool {
        matches!(self, Self::Pinned | Self::Pageable)
    }

    pub(crate) fn no_route([from, to]: [Self; 2]) -> Error {
        Error::Unsupported(format!("no copy goes from {from:?} memory to {to:?} memory"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Buffer(pub(crate) Place, pub(crate) u64);

/// A part of a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub buffer: Buffer,
    pub offset: u64,
    pub bytes: u64,
}

impl Buffer {
    /// A buffer that no backend has, for planning with no memory.
    pub const NONE: Self = Self(Place::Device, 0);

    pub fn place(self) -> Place {
        self.0
    }

    pub fn span(self, offset: u64, bytes: u64) -> Span {
        Span { buffer: self, offset, bytes }
    }
}

impl Span {
    /// The span of this length that starts where `self` does.
    pub(crate) fn with_bytes(self, bytes: u64) -> Self {
        Self { bytes, ..self }
    }

    pub(crate) fn place(self) -> Place {
        self.buffer.place()
    }

    pub(crate) fn is_within(self, size: u64) -> bool {
        self.offset.checked_add(self.bytes).is_some_and(|end| end <= size)
    }
}
