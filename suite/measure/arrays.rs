//! The arrays of a catalog's case on a device: each in a buffer of its own, between two guards.

use std::ops::Range;

use crossflop_backends::{Backend, Buffer, Checks, Device, Error, Float, Result, Span, Step};
use rayon::prelude::*;

use super::guards::{self, GUARD, guarded_bytes, poison};
use crate::catalog::{Array, Outputs, Role, Site, Stop, Values};

/// The elements that go to the device at once.
const BATCH: u64 = 1 << 21;
/// The elements that one thread makes or converts at once.
const PART: usize = 1 << 14;

/// An array that the kernel overwrites has an untouched twin to be restored from.
pub(super) fn copies(array: &Array) -> u64 {
    1 + u64::from(matches!(array.role, Role::Updated(_)))
}

struct Placed {
    array: Array,
    span: Span,
    twin: Option<Span>,
}

pub(super) struct Arrays {
    float: Float,
    placed: Vec<Placed>,
    /// Every buffer, even of an array whose placing failed half-way.
    buffers: Vec<Buffer>,
    /// Bytes on their way to or from the device, aligned for either type.
    transit: Vec<u64>,
    widened: Vec<f64>,
}

fn generate<T: Send>(into: &mut [T], first: u64, values: Values, narrow: impl Fn(f64) -> T + Sync) {
    into.par_chunks_mut(PART).enumerate().for_each(|(part, into)| {
        (first + (part * PART) as u64..).zip(into).for_each(|(index, into)| *into = narrow(values.at(index)));
    });
}

/// The first `bytes` bytes of `words`, which grows if it has to.
fn sized(words: &mut Vec<u64>, bytes: u64) -> &mut [u8] {
    words.resize(words.len().max(bytes.div_ceil(8) as usize), 0);
    &mut bytemuck::cast_slice_mut(words)[..bytes as usize]
}

impl Arrays {
    pub fn new(float: Float) -> Self {
        Self { float, placed: Vec::new(), buffers: Vec::new(), transit: Vec::new(), widened: Vec::new() }
    }

    pub fn place(&mut self, backend: &mut dyn Backend, array: Array) -> Result<()> {
        let bytes = array.len * self.float.bytes();
        let mut span = || guards::alloc(backend, bytes).inspect(|span| self.buffers.push(span.buffer));
        let (span, twin) = (span()?, (copies(&array) > 1).then(span).transpose()?);
        self.placed.push(Placed { array, span, twin });
        Ok(())
    }

    pub fn free(&mut self, backend: &mut dyn Backend) {
        self.buffers.drain(..).for_each(|buffer| backend.free(buffer));
    }

    fn span(&self, name: &str) -> Result<Span> {
        let found = self.placed.iter().find(|placed| placed.array.name == name);
        found.map(|placed| placed.span).ok_or_else(|| Error::Failed(format!("there is no array `{name}`")))
    }

    /// The steps that put back what a plan overwrites.
    pub fn restore(&self) -> Vec<Step> {
        self.placed.iter().filter_map(|placed| Some(Step::Copy { from: placed.twin?, to: placed.span })).collect()
    }

    fn write_poison(&mut self, backend: &mut dyn Backend, array: usize, span: Span) -> Result<()> {
        let batch = span.bytes.min(8 * BATCH);
        self.transit.clear();
        self.transit.resize(batch.div_ceil(8) as usize, poison(self.float, array));
        (0..span.bytes).step_by(8 * BATCH as usize).try_for_each(|done| {
            backend.write(span.buffer, span.offset + done, sized(&mut self.transit, batch.min(span.bytes - done)))
        })
    }

    fn write_values(&mut self, backend: &mut dyn Backend, span: Span, values: Values) -> Result<()> {
        let size = self.float.bytes();
        let len = span.bytes / size;
        (0..len).step_by(BATCH as usize).try_for_each(|first| {
            let bytes = sized(&mut self.transit, BATCH.min(len - first) * size);
            match self.float {
                Float::F32 => generate(bytemuck::cast_slice_mut(bytes), first, values, |value| value as f32),
                Float::F64 => generate(bytemuck::cast_slice_mut(bytes), first, values, |value| value),
            }
            backend.write(span.buffer, span.offset + first * size, bytes)
        })
    }

    /// Writes the guards and the inputs.
    pub fn fill(&mut self, backend: &mut dyn Backend) -> Result<()> {
        for at in 0..self.placed.len() {
            let Placed { array, span, twin } = self.placed[at];
            guards::write(backend, span, poison(self.float, at))?;
            if let Role::Input(values) | Role::Updated(values) = array.role {
                self.write_values(backend, twin.unwrap_or(span), values)?;
            }
        }
        Ok(())
    }

    /// Spoils the outputs, so that only the next execution can make them right.
    pub fn poison(&mut self, backend: &mut dyn Backend) -> Result<()> {
        for at in 0..self.placed.len() {
            if let Placed { array: Array { role: Role::Output, .. }, span, .. } = self.placed[at] {
                self.write_poison(backend, at, span)?;
            }
        }
        Ok(())
    }

    pub fn check_guards(&self, backend: &mut dyn Backend) -> Result<(), Stop> {
        let mut placed = self.placed.iter().enumerate();
        placed.try_for_each(|(at, it)| guards::check(backend, it.span, poison(self.float, at), it.array.name))
    }
}

/// The arrays with their device, as variants and checks see them.
pub(super) struct Placement<'a> {
    pub arrays: &'a mut Arrays,
    pub backend: &'a mut dyn Backend,
    pub device: &'a Device,
    pub checks: Checks,
    /// Since the inputs were last put back.
    pub executions: u32,
}

impl Site for Placement<'_> {
    fn device(&self) -> &Device {
        self.device
    }

    fn checks(&self) -> Checks {
        self.checks
    }

    fn span(&self, array: &str) -> Result<Span> {
        self.arrays.span(array)
    }

    fn binding(&self, array: &str) -> Result<Span> {
        let span = self.span(array)?;
        Ok(Span { bytes: (guarded_bytes(span.bytes) - GUARD).min(self.device.limits.binding_bytes / 16 * 16), ..span })
    }

    fn scratch(&mut self, name: &'static str, len: u64) -> Result<()> {
        self.arrays.place(self.backend, Array { name, len, role: Role::Output })
    }
}

impl Outputs for Placement<'_> {
    fn executions(&self) -> u32 {
        self.executions
    }

    fn read(&mut self, array: &str, range: Range<u64>) -> Result<&[f64]> {
        let (span, Arrays { float, transit, widened, .. }) = (self.arrays.span(array)?, &mut *self.arrays);
        let bytes = sized(transit, (range.end - range.start) * float.bytes());
        self.backend.read(span.buffer, span.offset + range.start * float.bytes(), bytes)?;
        if *float == Float::F64 {
            return Ok(bytemuck::cast_slice(bytes));
        }
        let narrow: &[f32] = bytemuck::cast_slice(bytes);
        narrow.par_iter().with_min_len(PART).map(|&value| f64::from(value)).collect_into_vec(widened);
        Ok(widened)
    }
}
