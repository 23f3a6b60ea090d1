//! The guards on either side of an array, and the poison that they hold.
//!
//! It is a signalling NaN that is peculiar to its buffer. So a stray write shows even if it copies
//! another guard, or adds to what is there.

use crossflop_backends::{Backend, Float, Result, SPAN_ALIGNMENT, Span};

use crate::catalog::Stop;

pub(super) const GUARD: u64 = SPAN_ALIGNMENT;

/// The least that a shader must be able to bind: the whole of the last 16-byte vector.
pub(super) fn bound_bytes(bytes: u64) -> u64 {
    bytes.checked_next_multiple_of(16).unwrap_or(u64::MAX)
}

pub(super) fn guarded_bytes(bytes: u64) -> u64 {
    bound_bytes(bytes).saturating_add(2 * GUARD)
}

pub(super) fn poison(float: Float, array: usize) -> u64 {
    let mark = array as u64 + 1;
    match float {
        Float::F32 => (0x7FA0_0000 + mark) * 0x1_0000_0001,
        Float::F64 => 0x7FF4_0000_0000_0000 + mark,
    }
}

/// So many bytes, in a new buffer that has room for their guards.
pub(super) fn alloc(backend: &mut dyn Backend, bytes: u64) -> Result<Span> {
    Ok(backend.alloc(guarded_bytes(bytes))?.span(GUARD, bytes))
}

/// The guard before an array and the one after it, each with what it should hold.
fn around(span: Span, poison: u64) -> [(u64, Vec<u8>); 2] {
    let end = span.offset + span.bytes;
    [0..span.offset, end..guarded_bytes(span.bytes)]
        .map(|guard| (guard.start, guard.zip(poison.to_ne_bytes().into_iter().cycle()).map(|(_, byte)| byte).collect()))
}

pub(super) fn write(backend: &mut dyn Backend, span: Span, poison: u64) -> Result<()> {
    around(span, poison).into_iter().try_for_each(|(offset, bytes)| backend.write(span.buffer, offset, &bytes))
}

pub(super) fn check(backend: &mut dyn Backend, span: Span, poison: u64, name: &str) -> Result<(), Stop> {
    for ((offset, written), side) in around(span, poison).into_iter().zip(["before the start", "past the end"]) {
        let mut found = vec![0; written.len()];
        backend.read(span.buffer, offset, &mut found)?;
        if found != written {
            return Err(Stop::Wrong(format!("the kernel wrote {side} of {name}")));
        }
    }
    Ok(())
}
