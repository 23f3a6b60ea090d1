//! Moves bytes between the host and device buffers, through two buffers that the host can map.

use rayon::prelude::*;
use wgpu::{Buffer, BufferUsages, BufferView, MapMode};

use super::driver::{Gpu, unmappable};
use crate::{
    Result, Span,
    memory::{self, HostMemory, doublings, room_for},
};

/// The bytes that one thread copies at once.
const PART: usize = 1 << 18;
/// A fill starts from so many bytes that the host writes.
const SEED: u64 = 1 << 14;

/// Each buffer is made when it is first needed, and made anew when it is too small.
#[derive(Default)]
pub(super) struct Staging {
    /// The view keeps `readable` mapped for the caller of the last fetch.
    view: Option<BufferView>,
    readable: Option<Buffer>,
    writable: Option<Buffer>,
    /// wgpu copies only between two buffers, so a fill goes by way of this one.
    relay: Option<Buffer>,
    /// The caller of a store writes here first, since `writable` may be uncached and wgpu lets nobody read it.
    made: memory::Staging,
}

fn sized<'a>(gpu: &Gpu, slot: &'a mut Option<Buffer>, bytes: u64, usage: BufferUsages) -> Result<&'a Buffer> {
    let kept = slot.take().filter(|buffer| buffer.size() >= bytes);
    Ok(slot.insert(kept.map_or_else(|| gpu.buffer(room_for(bytes)?, usage), Ok)?))
}

fn upload(gpu: &Gpu, writable: &mut Option<Buffer>, to: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
    let size = bytes.len() as u64;
    if size == 0 {
        return Ok(());
    }
    let writable = sized(gpu, writable, size, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?;
    gpu.map(writable, MapMode::Write, size)?;
    let written = writable.get_mapped_range_mut(..size).map(|mut view| {
        let mut rest = view.slice(..);
        let parts: Vec<_> = bytes.chunks(PART).filter_map(|part| Some((rest.split_off(..part.len())?, part))).collect();
        parts.into_par_iter().for_each(|(mut into, part)| into.copy_from_slice(part));
    });
    writable.unmap();
    written.map_err(unmappable)?;
    gpu.submit(|encoder| encoder.copy_buffer_to_buffer(writable, 0, to, offset, size))
}

impl Staging {
    pub fn store(&mut self, gpu: &Gpu, to: &Buffer, span: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        let made = self.made.idle(span.bytes, HostMemory::pageable)?;
        make(made);
        upload(gpu, &mut self.writable, to, span.offset, made)
    }

    pub fn fill(&mut self, gpu: &Gpu, to: &Buffer, Span { offset, bytes, .. }: Span, pattern: [u8; 8]) -> Result<()> {
        let seed: Vec<_> = pattern.into_iter().cycle().take(bytes.min(SEED) as usize).collect();
        upload(gpu, &mut self.writable, to, offset, &seed)?;
        let most = bytes.min(crate::STAGING_BYTES / 2);
        let relay = sized(gpu, &mut self.relay, most, BufferUsages::COPY_SRC | BufferUsages::COPY_DST)?;
        gpu.submit(|encoder| {
            let mut relayed = 0;
            for (at, length) in doublings(SEED, bytes, most) {
                if length > relayed {
                    encoder.copy_buffer_to_buffer(to, offset, relay, 0, length);
                    relayed = length;
                }
                encoder.copy_buffer_to_buffer(relay, 0, to, offset + at, length);
            }
        })
    }

    pub fn fetch(&mut self, gpu: &Gpu, from: &Buffer, Span { offset, bytes, .. }: Span) -> Result<&[u8]> {
        if self.view.take().is_some() {
            self.readable.iter().for_each(Buffer::unmap);
        }
        if bytes == 0 {
            return Ok(bytemuck::cast_slice::<u64, u8>(&[]));
        }
        let readable = sized(gpu, &mut self.readable, bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        gpu.submit(|encoder| encoder.copy_buffer_to_buffer(from, offset, readable, 0, bytes))?;
        gpu.map(readable, MapMode::Read, bytes)?;
        Ok(self.view.insert(readable.get_mapped_range(..bytes).map_err(unmappable)?))
    }
}
