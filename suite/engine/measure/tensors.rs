//! A problem's tensors on a device: each in a buffer of its own, between two guards.
//!
//! The guards hold a poison which, read as a float, is a NaN that differs from buffer to buffer. A stray write
//! therefore shows even if it copies another guard, or adds to what is there.

use std::ops::Range;

use crossflop_backends::{Buffer, Element, Error, Place, Result, Run, SPAN_ALIGNMENT, STAGING_BYTES, Slot, Span, Step};

use super::{
    digest::{in_words, parts},
    heartbeat::Watched,
    session::Session,
};
use crate::{
    benchmark::{Computation, Contents, Fill, Outputs, Role, Stop, Tensor},
    record::binary_size,
};

pub(super) const GUARD: u64 = SPAN_ALIGNMENT;

/// The least that a shader must be able to bind: the whole of the last 16-byte vector.
fn bound_bytes(bytes: u64) -> u64 {
    bytes.checked_next_multiple_of(16).unwrap_or(u64::MAX)
}

pub(super) fn guarded_bytes(bytes: u64) -> u64 {
    bound_bytes(bytes).saturating_add(2 * GUARD)
}

fn poison(ty: Element, array: usize) -> u64 {
    let mark = array as u64 + 1;
    match ty {
        Element::F64 => 0x7FF4_0000_0000_0000 + mark,
        Element::F16 | Element::Bf16 => (0x7F81 + array as u64 % 127) * 0x1_0001_0001_0001,
        Element::I8 | Element::U8 => (0xA0 + mark % 16) * 0x0101_0101_0101_0101,
        _ => (0x7FA0_0000 + mark) * 0x1_0000_0001,
    }
}

/// Poisons bytes that lie at this offset of their buffer.
fn paint(bytes: &mut [u8], offset: u64, poison: u64) {
    (offset..).zip(bytes).for_each(|(at, byte)| *byte = poison.to_ne_bytes()[at as usize % 8]);
}

/// An output in pinned memory is poisoned and hashed by way of a copy on the device. If the host touched it between
/// samples, its caches would hold the lines, and the next transfer into them would be a third slower.
pub(super) fn is_mirrored(tensor: &Tensor) -> bool {
    matches!(tensor.role, Role::Output) && tensor.place == Place::Pinned
}

fn has_copy(tensor: &Tensor) -> bool {
    tensor.is_updated() || is_mirrored(tensor)
}

fn copy_step(from: Span, to: Span) -> Step {
    Step::Copy { from: in_words(from), to: in_words(to) }
}

/// Refuses a need of memory that is past a known limit. `what` stands between the two in the reason.
pub(super) fn within(needed: u64, limit: Option<u64>, what: &str) -> Result<()> {
    let Some(limit) = limit.filter(|&limit| needed > limit) else { return Ok(()) };
    Err(Error::Unsupported(format!("needs {} {what} {}", binary_size(needed), binary_size(limit))))
}

fn admit(session: &mut Session, tensors: &[Tensor]) -> Result<()> {
    if !session.device.f64 && tensors.iter().any(|tensor| tensor.element == Element::F64) {
        return Err(Error::Unsupported("the device has no f64".into()));
    }
    let limits = session.device.limits;
    let mut total = session.bytes_to_come();
    for tensor in tensors {
        let (bytes, copies) = (tensor.bytes(), 1 + u64::from(has_copy(tensor)));
        within(bound_bytes(bytes), Some(limits.binding_bytes), "in one array; the limit is")?;
        within(guarded_bytes(bytes), Some(limits.buffer_bytes), "in one buffer; the limit is")?;
        total = total.saturating_add(guarded_bytes(bytes).saturating_mul(copies));
    }
    within(total, session.device.memory_bytes, "in all; the limit is the device's")?;
    within(total, session.backend.call().free_memory(session.device.kind), "in all; what is free is")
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

    /// The guards before and after the tensor, in whole words, each with what it should hold.
    fn guards(&self) -> [(Span, Vec<u8>); 2] {
        let Span { buffer, offset, bytes } = self.span;
        [0..offset, (offset + bytes) / 4 * 4..guarded_bytes(bytes)].map(|Range { start, end }| {
            let mut painted = vec![0; (end - start) as usize];
            paint(&mut painted, start, self.poison);
            (buffer.span(start, end - start), painted)
        })
    }

    fn write(&self, backend: &mut Watched, Contents { element, fill }: &Contents) -> Result<()> {
        let (span, size) = (self.copy.unwrap_or(self.span), element.bytes());
        match fill {
            Fill::Whole(make) => backend.write(span, &make()?),
            Fill::Shared(make) => backend.call().functions()?.collect(&make()?, span),
            Fill::OnesIn(ones) => {
                let pattern = bytemuck::pod_read_unaligned(&element.encode(1.0).repeat(8)[..8]);
                backend.call().fill(span, [0; 8])?;
                let ones = span.buffer.span(span.offset + ones.start * size, (ones.end - ones.start) * size);
                backend.call().fill(ones, pattern)
            }
            Fill::InParts(make) => parts(span, STAGING_BYTES).try_for_each(|part| {
                backend.call().store(in_words(part), &mut |bytes| {
                    let (elements, guard) = bytes.split_at_mut(part.bytes as usize);
                    make((part.offset - span.offset) / size, elements);
                    paint(guard, part.offset + part.bytes, self.poison);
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
    /// Where a check's computations leave their results. It is allocated at the first of them.
    results: Option<Buffer>,
}

impl DeviceTensors {
    /// Allocates nothing unless the device can hold all of these.
    pub fn allocate(&mut self, session: &mut Session, tensors: &[Tensor]) -> Result<()> {
        admit(session, tensors)?;
        for tensor in tensors.iter().cloned() {
            let mut alloc = |place| -> Result<Span> {
                let buffer = session.backend.call().alloc_at(guarded_bytes(tensor.bytes()), place)?;
                self.buffers.push(buffer);
                Ok(buffer.span(GUARD, tensor.bytes()))
            };
            let copy_place = if is_mirrored(&tensor) { Place::Device } else { tensor.place };
            let span = alloc(tensor.place)?;
            let copy = has_copy(&tensor).then(|| alloc(copy_place)).transpose()?;
            self.all.push(Allocated { poison: poison(tensor.element, self.all.len()), tensor, span, copy });
        }
        Ok(())
    }

    /// Allocates a second tensor like an output, and gives it with the step that makes it hold what the output does.
    pub fn allocate_twin(&mut self, session: &mut Session, output: &Tensor) -> Result<(Span, Step)> {
        self.allocate(session, &[Tensor { role: Role::Output, is_checked: false, ..output.clone() }])?;
        let (poison, last) = (self.find(&output.name)?.poison, self.all.len() - 1);
        // The copy is of whole words, and so takes the first bytes of a guard along.
        self.all[last].poison = poison;
        Ok((self.all[last].span, copy_step(self.span(&output.name)?, self.all[last].span)))
    }

    /// How many elements of an output still hold its poison.
    pub fn poisoned_elements(&self, backend: &mut Watched, name: &str) -> Result<usize> {
        let Allocated { tensor, span, poison, .. } = self.find(name)?;
        let element = &poison.to_ne_bytes()[..tensor.element.bytes() as usize];
        Ok(read_all(backend, *span)?.chunks(element.len()).filter(|&found| found == element).count())
    }

    pub fn free(&mut self, backend: &mut Watched) {
        self.buffers.drain(..).chain(self.results.take()).for_each(|buffer| backend.call().free(buffer));
    }

    fn find(&self, name: &str) -> Result<&Allocated> {
        let found = self.all.iter().find(|it| it.tensor.name == name);
        found.ok_or_else(|| Error::Failed(format!("there is no tensor `{name}`")))
    }

    pub fn span(&self, name: &str) -> Result<Span> {
        Ok(self.find(name)?.span)
    }

    pub fn restore_steps(&self) -> Vec<Step> {
        let clear = |it: &Allocated| matches!(it.tensor.role, Role::Cleared).then(|| Step::Zero(in_words(it.span)));
        self.all.iter().filter_map(|it| it.copy.map(|copy| copy_step(copy, it.span)).or(clear(it))).collect()
    }

    /// The steps that bring the copies of some tensors up to date.
    pub fn copy_steps(&self, is_wanted: fn(&Tensor) -> bool) -> Vec<Step> {
        self.all.iter().filter(|it| is_wanted(&it.tensor)).filter_map(|it| Some(copy_step(it.span, it.copy?))).collect()
    }

    pub fn fill(&self, backend: &mut Watched) -> Result<()> {
        self.all.iter().try_for_each(|it| {
            it.guards().into_iter().try_for_each(|(guard, painted)| backend.write(guard, &painted))?;
            it.tensor.contents().map_or(Ok(()), |contents| it.write(backend, contents))
        })
    }

    /// Writes the inputs of another problem that has the same tensors.
    pub fn refill(&self, backend: &mut Watched, others: &[Tensor]) -> Result<()> {
        let mut inputs = self.all.iter().zip(others).filter_map(|(it, other)| Some((it, other.contents()?)));
        inputs.try_for_each(|(it, contents)| it.write(backend, contents))
    }

    /// The words that an execution writes and the check reads.
    pub fn checked_outputs(&self) -> Vec<Span> {
        self.all.iter().filter(|it| it.tensor.is_written() && it.tensor.is_checked).map(Allocated::output).collect()
    }

    /// Poisons the outputs, so that only the next execution can make them right.
    pub fn poison(&self, backend: &mut Watched) -> Result<()> {
        let mut outputs = self.all.iter().filter(|it| matches!(it.tensor.role, Role::Output));
        outputs.try_for_each(|it| backend.call().fill(it.output(), it.poison.to_ne_bytes()))
    }

    pub fn check_guards(&self, backend: &mut Watched) -> Result<(), Stop> {
        for it in &self.all {
            // The second guard's first word may begin with the tensor's last bytes.
            let sides = [("before the start", 0), ("past the end", it.span.bytes as usize % 4)];
            for ((guard, painted), (side, shared)) in it.guards().into_iter().zip(sides) {
                if backend.call().fetch(guard)?[shared..] != painted[shared..] {
                    return Err(Stop::Wrong(format!("the kernel wrote {side} of {}", it.tensor.name)));
                }
            }
        }
        Ok(())
    }

    pub fn reader<'a>(&'a mut self, backend: &'a mut Watched, executions: u32) -> impl Outputs + 'a {
        Reader { tensors: self, backend, executions }
    }
}

struct Reader<'a> {
    tensors: &'a mut DeviceTensors,
    backend: &'a mut Watched,
    executions: u32,
}

/// Replaces a span's bytes with as many others, and leaves the rest of its last word as it is.
pub(super) fn rewrite(backend: &mut Watched, span: Span, change: impl FnOnce(&[u8]) -> Vec<u8>) -> Result<()> {
    let words = read_all(backend, in_words(span))?;
    let (bytes, rest) = words.split_at(span.bytes as usize);
    backend.write(span, &[&change(bytes), rest].concat())
}

fn read_all(backend: &mut Watched, span: Span) -> Result<Vec<u8>> {
    let mut bytes = vec![0; in_words(span).bytes as usize];
    backend.read(span, &mut bytes)?;
    bytes.truncate(span.bytes as usize);
    Ok(bytes)
}

impl Outputs for Reader<'_> {
    fn executions(&self) -> u32 {
        self.executions
    }

    fn bytes(&mut self, tensor: &str, range: Range<u64>) -> Result<(Element, &[u8])> {
        let &Allocated { tensor: Tensor { element, .. }, span, .. } = self.tensors.find(tensor)?;
        let [start, end] = [range.start, range.end].map(|index| element.bytes_for(index));
        let before = start % 4;
        let words = in_words(span.buffer.span(span.offset + start - before, before + end - start));
        let wanted = before as usize..(before + end - start) as usize;
        if words.bytes <= STAGING_BYTES {
            return Ok((element, &self.backend.call().fetch(words)?[wanted]));
        }
        self.tensors.fetched.resize(words.bytes.div_ceil(8) as usize, 0);
        let bytes = &mut bytemuck::cast_slice_mut(&mut self.tensors.fetched)[..words.bytes as usize];
        self.backend.read(words, bytes)?;
        Ok((element, &bytes[wanted]))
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

    fn compute(&mut self, computation: Computation) -> Result<&[f32]> {
        let Self { tensors, backend, .. } = self;
        let bytes = Element::F32.bytes_for(computation.len);
        within(bytes, Some(STAGING_BYTES), "of results; the limit is")?;
        let buffer = tensors.results.map_or_else(|| backend.call().alloc(STAGING_BYTES), Ok)?;
        let results = tensors.results.insert(buffer).span(0, bytes);
        let step = computation.step(results, |tensor| tensors.span(tensor).map(in_words))?;
        backend.load(Slot::Reference, vec![step])?;
        backend.call().run(Run { slot: Slot::Reference, ..Run::once() })?;
        Ok(bytemuck::cast_slice(backend.call().fetch(results)?))
    }
}
