//! A problem's tensors on a device: each in a buffer of its own, between two guards.

use std::ops::Range;

use crossflop_backends::{Backend, Buffer, Element, Error, Place, Result, STAGING_BYTES, Span, Step};
use rayon::prelude::*;

use super::{digest::parts, guards, session::Session};
use crate::benchmark::{Contents, Fill, Outputs, Role, Stop, Tensor};

/// An output in pinned memory is poisoned and hashed by way of a copy on the device. If the host touched it between
/// samples, its caches would hold the lines, and the next transfer into them would be a third slower.
fn is_mirrored(tensor: &Tensor) -> bool {
    matches!(tensor.role, Role::Output) && tensor.place == Place::Pinned
}

fn has_copy(tensor: &Tensor) -> bool {
    matches!(tensor.role, Role::Updated(_)) || is_mirrored(tensor)
}

/// A backend moves whole words. A tensor of a narrow type may share its last word with the guard.
fn in_words(span: Span) -> Span {
    Span { bytes: span.bytes.next_multiple_of(4), ..span }
}

fn copy_step(from: Span, to: Span) -> Step {
    Step::Copy { from: in_words(from), to: in_words(to) }
}

struct Allocated {
    tensor: Tensor,
    span: Span,
    /// The untouched copy that an updated tensor is restored from, or the mirror of an output.
    copy: Option<Span>,
    poison: u64,
}

impl Allocated {
    /// The words that are poisoned and hashed.
    fn output(&self) -> Span {
        in_words(self.copy.filter(|_| is_mirrored(&self.tensor)).unwrap_or(self.span))
    }

    fn write(&self, backend: &mut dyn Backend, Contents { element, fill }: &Contents) -> Result<()> {
        let (span, size) = (self.copy.unwrap_or(self.span), element.bytes());
        match fill {
            Fill::Whole(make) => backend.write(span.buffer, span.offset, &make()?),
            Fill::OnesIn(ones) => {
                let pattern = bytemuck::pod_read_unaligned(&element.encode(1.0).repeat(8)[..8]);
                backend.fill(span, [0; 8])?;
                backend.fill(span.buffer.span(span.offset + ones.start * size, (ones.end - ones.start) * size), pattern)
            }
            Fill::InParts(make) => parts(span, STAGING_BYTES).try_for_each(|part| {
                backend.store(in_words(part), &mut |bytes| {
                    let (elements, guard) = bytes.split_at_mut(part.bytes as usize);
                    make((part.offset - span.offset) / size, elements);
                    guards::paint(guard, part.offset + part.bytes, self.poison);
                })
            }),
        }
    }
}

#[derive(Default)]
pub(super) struct DeviceTensors {
    /// The problem's tensors, and then any that the plan has added.
    all: Vec<Allocated>,
    /// Every buffer, even of a tensor whose allocation failed half-way.
    buffers: Vec<Buffer>,
    /// Bytes that took more than one fetch to read, aligned for any type.
    fetched: Vec<u64>,
    widened: Vec<f64>,
}

impl DeviceTensors {
    /// Allocates nothing unless the device can hold all of these.
    pub fn allocate(&mut self, session: &mut Session, tensors: Vec<Tensor>) -> Result<()> {
        if !session.device.f64 && tensors.iter().any(|tensor| tensor.element == Element::F64) {
            return Err(Error::Unsupported("the device has no f64".into()));
        }
        session.admit(tensors.iter().map(|tensor| (tensor.bytes(), 1 + u64::from(has_copy(tensor)))))?;
        for tensor in tensors {
            let mut alloc = |place| {
                guards::alloc(session.backend.as_mut(), tensor.bytes(), place)
                    .inspect(|it| self.buffers.push(it.buffer))
            };
            let copy_place = if is_mirrored(&tensor) { Place::Device } else { tensor.place };
            let (span, copy) = (alloc(tensor.place)?, has_copy(&tensor).then(|| alloc(copy_place)).transpose()?);
            self.all.push(Allocated { poison: guards::poison(tensor.element, self.all.len()), tensor, span, copy });
        }
        Ok(())
    }

    pub fn free(&mut self, backend: &mut dyn Backend) {
        self.buffers.drain(..).for_each(|buffer| backend.free(buffer));
    }

    fn find(&self, name: &str) -> Result<&Allocated> {
        let found = self.all.iter().find(|it| it.tensor.name == name);
        found.ok_or_else(|| Error::Failed(format!("there is no tensor `{name}`")))
    }

    pub fn span(&self, name: &str) -> Result<Span> {
        Ok(self.find(name)?.span)
    }

    /// The steps that put back what a plan overwrites.
    pub fn restore_steps(&self) -> Vec<Step> {
        let clear = |it: &Allocated| matches!(it.tensor.role, Role::Cleared).then(|| Step::Zero(in_words(it.span)));
        self.all.iter().filter_map(|it| it.copy.map(|copy| copy_step(copy, it.span)).or(clear(it))).collect()
    }

    /// The steps that bring up to date the copies of these tensors.
    fn copy_steps(&self, is_wanted: fn(&Tensor) -> bool) -> Vec<Step> {
        self.all.iter().filter(|it| is_wanted(&it.tensor)).filter_map(|it| Some(copy_step(it.span, it.copy?))).collect()
    }

    /// The steps that make what the tensors hold now the state that is restored.
    pub fn snapshot_steps(&self) -> Vec<Step> {
        self.copy_steps(|tensor| !is_mirrored(tensor))
    }

    /// The steps that bring outputs to where they are hashed.
    pub fn mirror_steps(&self) -> Vec<Step> {
        self.copy_steps(is_mirrored)
    }

    /// Writes the guards and the inputs.
    pub fn fill(&self, backend: &mut dyn Backend) -> Result<()> {
        self.all.iter().try_for_each(|it| {
            guards::write(backend, it.span, it.poison)?;
            it.tensor.contents().map_or(Ok(()), |contents| it.write(backend, contents))
        })
    }

    /// Writes the inputs of another problem that has the same tensors.
    pub fn refill(&self, backend: &mut dyn Backend, others: &[Tensor]) -> Result<()> {
        let mut inputs = self.all.iter().zip(others).filter_map(|(it, other)| Some((it, other.contents()?)));
        inputs.try_for_each(|(it, contents)| it.write(backend, contents))
    }

    /// Among the first `count` tensors, the words that an execution writes and the check reads.
    pub fn checked_outputs(&self, count: usize) -> Vec<Span> {
        let checked = self.all.iter().take(count).filter(|it| it.tensor.is_written() && it.tensor.is_checked);
        checked.map(Allocated::output).collect()
    }

    /// Poisons the outputs, so that only the next execution can make them right.
    pub fn poison(&self, backend: &mut dyn Backend) -> Result<()> {
        let mut outputs = self.all.iter().filter(|it| matches!(it.tensor.role, Role::Output));
        outputs.try_for_each(|it| backend.fill(it.output(), it.poison.to_ne_bytes()))
    }

    pub fn check_guards(&self, backend: &mut dyn Backend) -> Result<(), Stop> {
        self.all.iter().try_for_each(|it| guards::check(backend, it.span, it.poison, &it.tensor.name))
    }

    /// A view for a check, after so many executions.
    pub fn reader<'a>(&'a mut self, backend: &'a mut dyn Backend, executions: u32) -> impl Outputs + 'a {
        Reader { tensors: self, backend, executions }
    }

    /// The words that hold some elements, and where in those words the elements lie.
    fn locate(&self, name: &str, range: Range<u64>) -> Result<(Element, Span, Range<usize>)> {
        let Allocated { tensor: Tensor { element, .. }, span, .. } = self.find(name)?;
        let [start, end] = [range.start, range.end].map(|index| element.bytes_for(index));
        let before = start % 4;
        let words = in_words(span.buffer.span(span.offset + start - before, before + end - start));
        Ok((*element, words, before as usize..(before + end - start) as usize))
    }
}

struct Reader<'a> {
    tensors: &'a mut DeviceTensors,
    backend: &'a mut dyn Backend,
    executions: u32,
}

fn fetch<'a>(backend: &'a mut dyn Backend, words: Span, room: &'a mut Vec<u64>) -> Result<&'a [u8]> {
    if words.bytes <= STAGING_BYTES {
        return backend.fetch(words);
    }
    room.resize(words.bytes.div_ceil(8) as usize, 0);
    let bytes = &mut bytemuck::cast_slice_mut(room)[..words.bytes as usize];
    backend.read(words.buffer, words.offset, bytes)?;
    Ok(bytes)
}

fn read_all(backend: &mut dyn Backend, span: Span) -> Result<Vec<u8>> {
    let mut bytes = vec![0; in_words(span).bytes as usize];
    backend.read(span.buffer, span.offset, &mut bytes)?;
    bytes.truncate(span.bytes as usize);
    Ok(bytes)
}

impl Outputs for Reader<'_> {
    fn executions(&self) -> u32 {
        self.executions
    }

    fn bytes(&mut self, tensor: &str, range: Range<u64>) -> Result<(Element, &[u8])> {
        let (element, words, part) = self.tensors.locate(tensor, range)?;
        Ok((element, &fetch(self.backend, words, &mut self.tensors.fetched)?[part]))
    }

    fn read(&mut self, tensor: &str, range: Range<u64>) -> Result<&[f64]> {
        const PART: usize = 1 << 14;
        let (element, words, part) = self.tensors.locate(tensor, range)?;
        let DeviceTensors { fetched, widened, .. } = self.tensors;
        let (bytes, size) = (&fetch(self.backend, words, fetched)?[part], element.bytes() as usize);
        widened.resize(bytes.len() / size, 0.0);
        let parts = bytes.par_chunks(PART * size).zip(widened.par_chunks_mut(PART));
        parts.for_each(|(bytes, into)| element.widen(bytes, into));
        Ok(widened)
    }

    fn whole(&mut self, tensor: &str) -> Result<Vec<u8>> {
        read_all(self.backend, self.tensors.span(tensor)?)
    }

    fn initial(&mut self, tensor: &str) -> Result<Vec<u8>> {
        match self.tensors.find(tensor)? {
            Allocated { tensor: Tensor { role: Role::Cleared, .. }, span, .. } => Ok(vec![0; span.bytes as usize]),
            Allocated { span, copy, .. } => read_all(self.backend, copy.unwrap_or(*span)),
        }
    }
}
