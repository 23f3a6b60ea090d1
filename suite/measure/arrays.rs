//! The arrays of a catalog's case on a device: each in a buffer of its own, between two guards.

use std::ops::Range;

use crossflop_backends::{Backend, Buffer, Error, Place, Result, STAGING_BYTES, Span, Step};
use rayon::prelude::*;

use super::guards::{self, poison};
use crate::catalog::{Array, Contents, Role, Stop, Type};

/// An output in pinned memory is poisoned and hashed by way of a twin on the device. If the host touched it between
/// samples, its caches would hold the lines, and the next copy into them would be a third slower.
fn is_mirrored(array: &Array) -> bool {
    matches!(array.role, Role::Output) && array.place == Place::Pinned
}

/// An array that the kernel overwrites has an untouched twin to be restored from.
pub(super) fn copies(array: &Array) -> u64 {
    1 + u64::from(matches!(array.role, Role::Updated(_)) || is_mirrored(array))
}

struct Placed {
    array: Array,
    span: Span,
    twin: Option<Span>,
    poison: u64,
}

#[derive(Default)]
pub(super) struct Arrays {
    placed: Vec<Placed>,
    /// Every buffer, even of an array whose placing failed half-way.
    buffers: Vec<Buffer>,
    /// What is read in more than one fetch, aligned for any type.
    transit: Vec<u64>,
    widened: Vec<f64>,
}

/// A backend moves whole words. An array of a narrow type may share its last with the guard.
fn in_words(span: Span) -> Span {
    Span { bytes: span.bytes.next_multiple_of(4), ..span }
}

fn batches(span: Span) -> impl Iterator<Item = Span> {
    let starts = (0..span.bytes).step_by(STAGING_BYTES as usize);
    starts.map(move |done| span.buffer.span(span.offset + done, STAGING_BYTES.min(span.bytes - done)))
}

impl Placed {
    /// The words that are poisoned and hashed.
    fn output(&self) -> Span {
        in_words(self.twin.filter(|_| is_mirrored(&self.array)).unwrap_or(self.span))
    }

    fn write(&self, backend: &mut dyn Backend, contents: &Contents) -> Result<()> {
        let span = self.twin.unwrap_or(self.span);
        if let Some(ones) = contents.ones() {
            let ty = self.array.ty;
            let mut pattern = [0; 8];
            pattern.copy_from_slice(&ty.encode(1.0).repeat(8)[..8]);
            backend.fill(span, [0; 8])?;
            let part = span.buffer.span(span.offset + ones.start * ty.bytes(), (ones.end - ones.start) * ty.bytes());
            return backend.fill(part, pattern);
        }
        batches(span).try_for_each(|batch| {
            backend.store(in_words(batch), &mut |bytes| {
                let (elements, guard) = bytes.split_at_mut(batch.bytes as usize);
                contents.fill((batch.offset - span.offset) / self.array.ty.bytes(), elements);
                guards::paint(guard, batch.offset + batch.bytes, self.poison);
            })
        })
    }
}

impl Arrays {
    pub fn place(&mut self, backend: &mut dyn Backend, array: Array) -> Result<()> {
        let mut alloc = |at| guards::alloc(backend, array.bytes(), at).inspect(|span| self.buffers.push(span.buffer));
        let twin_place = if is_mirrored(&array) { Place::Device } else { array.place };
        let (span, twin) = (alloc(array.place)?, (copies(&array) > 1).then(|| alloc(twin_place)).transpose()?);
        self.placed.push(Placed { poison: poison(array.ty, self.placed.len()), array, span, twin });
        Ok(())
    }

    pub fn free(&mut self, backend: &mut dyn Backend) {
        self.buffers.drain(..).for_each(|buffer| backend.free(buffer));
    }

    pub fn find(&self, name: &str) -> Result<(Type, Span)> {
        let found = self.placed.iter().find(|placed| placed.array.name == name);
        found.map(|it| (it.array.ty, it.span)).ok_or_else(|| Error::Failed(format!("there is no array `{name}`")))
    }

    /// The steps that put back what a plan overwrites.
    pub fn restore(&self) -> Vec<Step> {
        let copy = |placed: &Placed| Some(Step::Copy { from: in_words(placed.twin?), to: in_words(placed.span) });
        self.placed.iter().filter_map(copy).collect()
    }

    /// The steps that bring outputs to where they are hashed.
    pub fn mirror(&self) -> Vec<Step> {
        let copy = |placed: &Placed| Some(Step::Copy { from: in_words(placed.span), to: in_words(placed.twin?) });
        self.placed.iter().filter(|placed| is_mirrored(&placed.array)).filter_map(copy).collect()
    }

    /// Writes the guards and the inputs.
    pub fn fill(&self, backend: &mut dyn Backend) -> Result<()> {
        for placed in &self.placed {
            guards::write(backend, placed.span, placed.poison)?;
            if let Role::Input(contents) | Role::Updated(contents) = &placed.array.role {
                placed.write(backend, contents)?;
            }
        }
        Ok(())
    }

    /// Writes other contents into the inputs. `arrays` are like those that were placed first.
    pub fn refill(&self, backend: &mut dyn Backend, arrays: &[Array]) -> Result<()> {
        for (placed, array) in self.placed.iter().zip(arrays) {
            if let Role::Input(contents) | Role::Updated(contents) = &array.role {
                placed.write(backend, contents)?;
            }
        }
        Ok(())
    }

    /// Those among the first `count` that an execution writes.
    pub fn written(&self, count: usize) -> Vec<Span> {
        let written = self.placed.iter().take(count).filter(|placed| !matches!(placed.array.role, Role::Input(_)));
        written.map(Placed::output).collect()
    }

    /// Spoils the outputs, so that only the next execution can make them right.
    pub fn poison(&self, backend: &mut dyn Backend) -> Result<()> {
        let mut outputs = self.placed.iter().filter(|placed| matches!(placed.array.role, Role::Output));
        outputs.try_for_each(|placed| backend.fill(placed.output(), placed.poison.to_ne_bytes()))
    }

    pub fn check_guards(&self, backend: &mut dyn Backend) -> Result<(), Stop> {
        self.placed.iter().try_for_each(|it| guards::check(backend, it.span, it.poison, it.array.name))
    }

    /// The words that hold some elements, and where in them those lie.
    fn locate(&self, array: &str, range: Range<u64>) -> Result<(Type, Span, Range<usize>)> {
        let (ty, span) = self.find(array)?;
        let [start, end] = [range.start, range.end].map(|index| index * ty.bytes());
        let before = start % 4;
        let words = in_words(span.buffer.span(span.offset + start - before, before + end - start));
        Ok((ty, words, before as usize..(before + end - start) as usize))
    }

    pub fn bytes<'a>(
        &'a mut self,
        backend: &'a mut dyn Backend,
        array: &str,
        range: Range<u64>,
    ) -> Result<(Type, &'a [u8])> {
        let (ty, words, part) = self.locate(array, range)?;
        Ok((ty, &fetch(backend, words, &mut self.transit)?[part]))
    }

    pub fn widened(&mut self, backend: &mut dyn Backend, array: &str, range: Range<u64>) -> Result<&[f64]> {
        const PART: usize = 1 << 14;
        let (ty, words, part) = self.locate(array, range)?;
        let (bytes, size) = (&fetch(backend, words, &mut self.transit)?[part], ty.bytes() as usize);
        self.widened.resize(bytes.len() / size, 0.0);
        let parts = bytes.par_chunks(PART * size).zip(self.widened.par_chunks_mut(PART));
        parts.for_each(|(bytes, into)| ty.widen(bytes, into));
        Ok(&self.widened)
    }
}

fn fetch<'a>(backend: &'a mut dyn Backend, words: Span, transit: &'a mut Vec<u64>) -> Result<&'a [u8]> {
    if words.bytes <= STAGING_BYTES {
        return backend.fetch(words);
    }
    transit.resize(words.bytes.div_ceil(8) as usize, 0);
    let bytes = &mut bytemuck::cast_slice_mut(transit)[..words.bytes as usize];
    backend.read(words.buffer, words.offset, bytes)?;
    Ok(bytes)
}
