//! Moves bytes between the host and device buffers, through two buffers that the host can map.

use wgpu::{Buffer, BufferUsages, MapMode};

use super::gpu::Gpu;
use crate::Result;

const BYTES: usize = 16 << 20;

pub(super) struct Staging {
    up: Buffer,
    down: Buffer,
}

impl Staging {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self {
            up: gpu.buffer(BYTES as u64, BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC)?,
            down: gpu.buffer(BYTES as u64, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
        })
    }

    pub fn write(&self, gpu: &Gpu, to: &Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        for (at, part) in (offset..).step_by(BYTES).zip(bytes.chunks(BYTES)) {
            let size = part.len() as u64;
            gpu.mapped(&self.up, MapMode::Write, size, || {
                self.up.get_mapped_range_mut(..size).map(|mut view| view.slice(..).copy_from_slice(part))
            })?;
            gpu.execute(gpu.record(|encoder| encoder.copy_buffer_to_buffer(&self.up, 0, to, at, size)))?;
        }
        Ok(())
    }

    pub fn read(&self, gpu: &Gpu, from: &Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        for (at, part) in (offset..).step_by(BYTES).zip(bytes.chunks_mut(BYTES)) {
            let size = part.len() as u64;
            gpu.execute(gpu.record(|encoder| encoder.copy_buffer_to_buffer(from, at, &self.down, 0, size)))?;
            gpu.mapped(&self.down, MapMode::Read, size, || {
                self.down.get_mapped_range(..size).map(|view| part.copy_from_slice(&view))
            })?;
        }
        Ok(())
    }
}
