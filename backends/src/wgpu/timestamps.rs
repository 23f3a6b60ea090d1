//! The two timestamps around the timed steps, and their way to the host.

use std::time::Duration;

use wgpu::{Buffer, BufferUsages, Features, QuerySet};

use super::driver::Gpu;
use crate::Result;

const BYTES: u64 = size_of::<[u64; 2]>() as u64;

pub(super) struct Timestamps {
    pub queries: QuerySet,
    resolved: Buffer,
    readable: Buffer,
}

impl Timestamps {
    /// Gives `None` if the device has no clock.
    pub fn new(gpu: &Gpu) -> Result<Option<Self>> {
        if !gpu.device.features().contains(Features::TIMESTAMP_QUERY) {
            return Ok(None);
        }
        let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        Ok(Some(Self {
            queries: gpu.device.create_query_set(&queries),
            resolved: gpu.buffer(BYTES, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?,
            readable: gpu.buffer(BYTES, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
        }))
    }

    /// The queries are resolved in a later submission. In the same one, Metal can read them before they are written.
    pub fn elapsed(&self, gpu: &Gpu) -> Result<Option<Duration>> {
        gpu.submit(gpu.record(|encoder| {
            encoder.resolve_query_set(&self.queries, 0..2, &self.resolved, 0);
            encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readable, 0, BYTES);
        }))?;
        let [start, end]: [u64; 2] = gpu.read(&self.readable, bytemuck::pod_read_unaligned)?;
        let seconds = end.checked_sub(start).map(|ticks| ticks as f64 * gpu.nanoseconds_per_tick() / 1e9);
        Ok(seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
    }
}
