//! The table in which a backend keeps the memory that each [`Buffer`] stands for.

use std::collections::HashMap;

use crate::{Buffer, Error, Place, Result, Span};

pub(crate) struct Table<T> {
    issued: u64,
    /// Each buffer's memory, and its size in bytes.
    live: HashMap<Buffer, (T, u64)>,
}

fn outside(span: Span) -> Error {
    Error::Failed(format!("{span:?} is not inside a live buffer"))
}

impl<T> Table<T> {
    pub fn new() -> Self {
        Self { issued: 0, live: HashMap::new() }
    }

    pub fn insert(&mut self, place: Place, memory: T, bytes: u64) -> Buffer {
        self.issued += 1;
        self.live.insert(Buffer(place, self.issued), (memory, bytes));
        Buffer(place, self.issued)
    }

    pub fn is_empty(&self) -> bool {
        self.live.is_empty()
    }

    pub fn remove(&mut self, buffer: Buffer) -> Option<T> {
        self.live.remove(&buffer).map(|(memory, _)| memory)
    }

    /// The memory behind a span, once the span is known to lie inside it.
    pub fn get(&self, span: Span) -> Result<&T> {
        let found = self.live.get(&span.buffer).filter(|(_, size)| span.is_within(*size));
        found.map(|(memory, _)| memory).ok_or_else(|| outside(span))
    }

    pub fn get_mut(&mut self, span: Span) -> Result<&mut T> {
        let found = self.live.get_mut(&span.buffer).filter(|(_, size)| span.is_within(*size));
        found.map(|(memory, _)| memory).ok_or_else(|| outside(span))
    }
}

#[test]
fn a_span_outside_its_buffer_or_in_a_freed_one_is_refused() {
    let mut table = Table::new();
    let buffer = table.insert(Place::Device, "memory", 64);
    assert_eq!(table.get(buffer.span(60, 4)), Ok(&"memory"));
    assert!(table.get(buffer.span(60, 8)).is_err());
    assert!(table.get(buffer.span(u64::MAX, 8)).is_err());
    table.remove(buffer);
    table.insert(Place::Device, "other", 64);
    assert!(table.get(buffer.span(0, 4)).is_err());
}
