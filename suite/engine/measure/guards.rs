//! The guard bytes on either side of a tensor, and the poison that they hold.
//!
//! Read as a float, the poison is a NaN that differs from buffer to buffer. A stray write therefore shows even if it
//! copies another guard, or adds to what is there.

use crossflop_backends::{Backend, Element, Place, Result, SPAN_ALIGNMENT, Span};

use crate::benchmark::Stop;

pub(super) const GUARD: u64 = SPAN_ALIGNMENT;

/// The least that a shader must be able to bind: the whole of the last 16-byte vector.
pub(super) fn bound_bytes(bytes: u64) -> u64 {
    bytes.checked_next_multiple_of(16).unwrap_or(u64::MAX)
}

pub(super) fn guarded_bytes(bytes: u64) -> u64 {
    bound_bytes(bytes).saturating_add(2 * GUARD)
}

pub(super) fn poison(ty: Element, array: usize) -> u64 {
    let mark = array as u64 + 1;
    match ty {
        Element::F64 => 0x7FF4_0000_0000_0000 + mark,
        Element::F16 | Element::Bf16 => (0x7F81 + array as u64 % 127) * 0x1_0001_0001_0001,
        Element::I8 | Element::U8 => (0xA0 + mark % 16) * 0x0101_0101_0101_0101,
        _ => (0x7FA0_0000 + mark) * 0x1_0000_0001,
    }
}

/// Poisons bytes that lie at this offset of their buffer.
pub(super) fn paint(bytes: &mut [u8], offset: u64, poison: u64) {
    (offset..).zip(bytes).for_each(|(at, byte)| *byte = poison.to_ne_bytes()[at as usize % 8]);
}

/// Allocates a span of so many bytes, in a new buffer that has room for its guards.
pub(super) fn alloc(backend: &mut dyn Backend, bytes: u64, at: Place) -> Result<Span> {
    Ok(backend.alloc_at(guarded_bytes(bytes), at)?.span(GUARD, bytes))
}

/// The offsets of the guards before and after a span, in whole words, each with what it should hold.
fn around(span: Span, poison: u64) -> [(u64, Vec<u8>); 2] {
    [0..span.offset, (span.offset + span.bytes) / 4 * 4..guarded_bytes(span.bytes)].map(|guard| {
        let mut bytes = vec![0; (guard.end - guard.start) as usize];
        paint(&mut bytes, guard.start, poison);
        (guard.start, bytes)
    })
}

pub(super) fn write(backend: &mut dyn Backend, span: Span, poison: u64) -> Result<()> {
    around(span, poison).into_iter().try_for_each(|(offset, bytes)| backend.write(span.buffer, offset, &bytes))
}

pub(super) fn check(backend: &mut dyn Backend, span: Span, poison: u64, name: &str) -> Result<(), Stop> {
    // The second guard's first word may begin with the tensor's last bytes.
    let sides = [("before the start", 0), ("past the end", span.bytes as usize % 4)];
    for ((offset, written), (side, shared)) in around(span, poison).into_iter().zip(sides) {
        let mut found = vec![0; written.len()];
        backend.read(span.buffer, offset, &mut found)?;
        if found[shared..] != written[shared..] {
            return Err(Stop::Wrong(format!("the kernel wrote {side} of {name}")));
        }
    }
    Ok(())
}
