//! Turns steps into commands with their bind groups, and records them between two timestamps.

use std::{num::NonZeroU64, time::Duration};

use wgpu::{
    BindGroup, BindingResource, Buffer, BufferBinding, BufferUsages, CommandEncoder, ComputePipeline, QuerySet,
};

use super::{driver::Gpu, kernels::Pipeline};
use crate::{
    Binding, Dispatch, Error, Place, Result, Span, Usage,
    memory::{Buffers, Table},
};

#[derive(strum::EnumIs)]
pub(super) enum Command {
    /// A pipeline with its bindings and its grid.
    Dispatch { pipeline: ComputePipeline, group: BindGroup, immediates: Vec<u8>, workgroups: [u32; 3] },
    /// A copy from the first span to the second.
    Copy([(Buffer, Span); 2]),
    /// A fill with zeroes.
    Zero(Buffer, Span),
    /// A copy that the host executes, between submissions.
    Pageable(Pageable),
}

impl Command {
    pub fn dispatch(gpu: &Gpu, buffers: &Table<Buffer>, compiled: &Pipeline, dispatch: &Dispatch) -> Result<Self> {
        gpu.limits.admit(compiled.program.kernel(), dispatch.workgroups)?;
        let (mut bound, mut immediates) = (Vec::new(), Vec::new());
        for variable in compiled.program.kernel().resources().iter().map(|resource| resource.variable) {
            let least = variable.layout.least_bytes();
            match (variable.usage, dispatch.binding(&variable.name, least)?) {
                (Usage::Immediate, _) => {
                    immediates = dispatch.value(&variable.name, least)?.to_vec();
                    immediates.resize(immediates.len().next_multiple_of(4), 0);
                }
                (_, Binding::Uniform(bytes)) => bound.push((gpu.constant(bytes)?, 0, None)),
                (usage, &Binding::Storage(span)) => {
                    let bytes = if usage == Usage::Uniform { least.next_multiple_of(4) } else { span.bytes };
                    bound.push((buffers.get(span)?.clone(), span.offset, NonZeroU64::new(bytes)));
                }
            }
        }
        let entries = (0..).zip(&bound).map(|(binding, &(ref buffer, offset, size))| wgpu::BindGroupEntry {
            binding,
            resource: BindingResource::Buffer(BufferBinding { buffer, offset, size }),
        });
        let (layout, entries) = (&compiled.layout, &entries.collect::<Vec<_>>());
        let group = gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries });
        let (pipeline, workgroups) = (compiled.pipeline.clone(), dispatch.workgroups);
        gpu.status().map(|()| Self::Dispatch { pipeline, group, immediates, workgroups })
    }

    pub fn copy(gpu: &Gpu, buffers: &Buffers<Buffer>, from: Span, to: Span) -> Result<Self> {
        let to = to.with_bytes(from.bytes);
        if !from.bytes.is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT) {
            return Err(Error::Unsupported("wgpu has no copy of part of a 4-byte word".into()));
        }
        if [from, to].iter().any(|span| span.place() == Place::Pageable) {
            return Pageable::new(gpu, buffers, from, to).map(Self::Pageable);
        }
        Ok(Self::Copy([(buffers.device.get(from)?.clone(), from), (buffers.device.get(to)?.clone(), to)]))
    }
}

fn record_pass(encoder: &mut CommandEncoder, dispatches: &[&Command], stamps: Option<&QuerySet>) {
    let timestamp_writes = stamps.map(|query_set| wgpu::ComputePassTimestampWrites {
        query_set,
        beginning_of_pass_write_index: Some(0),
        end_of_pass_write_index: Some(1),
    });
    let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
    for command in dispatches {
        if let Command::Dispatch { pipeline, group, immediates, workgroups: [x, y, z] } = command {
            pass.set_pipeline(pipeline);
            pass.set_bind_group(0, group, &[]);
            if !immediates.is_empty() {
                pass.set_immediates(0, immediates);
            }
            pass.dispatch_workgroups(*x, *y, *z);
        }
    }
}

/// Executes and waits, with a submission between any two commands of the host's.
pub(super) fn execute<'a>(gpu: &Gpu, commands: impl IntoIterator<Item = &'a Command>) -> Result<()> {
    let commands: Vec<_> = commands.into_iter().collect();
    commands.chunk_by(|a, b| !a.is_pageable() && !b.is_pageable()).try_for_each(|run| match run[0] {
        Command::Pageable(copy) => copy.execute(gpu),
        _ => gpu.execute(gpu.record(|encoder| record(encoder, run.iter().copied(), None))),
    })
}

/// Records the commands. Dispatches alone are one pass that carries the timestamps, since Metal can stamp nothing else.
pub(super) fn record<'a>(
    encoder: &mut CommandEncoder,
    commands: impl IntoIterator<Item = &'a Command>,
    stamps: Option<&QuerySet>,
) {
    let commands: Vec<_> = commands.into_iter().collect();
    if commands.iter().all(|command| command.is_dispatch()) {
        return record_pass(encoder, &commands, stamps);
    }
    stamps.into_iter().for_each(|stamps| encoder.write_timestamp(stamps, 0));
    for run in commands.chunk_by(|a, b| a.is_dispatch() && b.is_dispatch()) {
        match *run[0] {
            Command::Dispatch { .. } => record_pass(encoder, run, None),
            Command::Copy([(ref source, from), (ref target, to)]) => {
                encoder.copy_buffer_to_buffer(source, from.offset, target, to.offset, from.bytes);
            }
            Command::Zero(ref buffer, span) => encoder.clear_buffer(buffer, span.offset, Some(span.bytes)),
            Command::Pageable(_) => {}
        }
    }
    stamps.into_iter().for_each(|stamps| encoder.write_timestamp(stamps, 1));
}

/// A copy between the device and memory that wgpu did not allocate. No command can reach that, so the host takes the
/// bytes the rest of the way.
pub(super) struct Pageable {
    host: *mut [u8],
    device: Buffer,
    offset: u64,
    /// The buffer that a download goes through. wgpu stages an upload itself.
    readable: Option<Buffer>,
}

impl Pageable {
    fn new(gpu: &Gpu, buffers: &Buffers<Buffer>, from: Span, to: Span) -> Result<Self> {
        let (host, device, readable) = match [from.place(), to.place()] {
            [Place::Pageable, Place::Device] => (from, to, None),
            [Place::Device, Place::Pageable] => {
                (to, from, Some(gpu.buffer(from.bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?))
            }
            places => return Err(Place::no_route(places)),
        };
        let host = buffers.host_pointer(host)?;
        Ok(Self { host, device: buffers.device.get(device)?.clone(), offset: device.offset, readable })
    }

    /// Returns when the bytes have arrived.
    fn execute(&self, gpu: &Gpu) -> Result<()> {
        // SAFETY: the bytes are inside a buffer, freeing which drops this, and a run borrows the backend.
        let host = unsafe { &mut *self.host };
        let Some(readable) = &self.readable else {
            gpu.queue.write_buffer(&self.device, self.offset, host);
            gpu.queue.submit([]);
            return gpu.wait();
        };
        let bytes = readable.size();
        gpu.submit(|encoder| encoder.copy_buffer_to_buffer(&self.device, self.offset, readable, 0, bytes))?;
        gpu.read(readable, |bytes| host.copy_from_slice(bytes))
    }
}

const STAMP_BYTES: u64 = size_of::<[u64; 2]>() as u64;

/// The two timestamps around the timed steps, and their way to the host.
pub(super) struct Timestamps {
    pub queries: QuerySet,
    resolved: Buffer,
    readable: Buffer,
}

impl Timestamps {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
        Ok(Self {
            queries: gpu.device.create_query_set(&queries),
            resolved: gpu.buffer(STAMP_BYTES, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?,
            readable: gpu.buffer(STAMP_BYTES, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
        })
    }

    /// The queries are resolved in a later submission. In the same one, Metal can read them before they are written.
    pub fn elapsed(&self, gpu: &Gpu) -> Result<Option<Duration>> {
        gpu.submit(|encoder| {
            encoder.resolve_query_set(&self.queries, 0..2, &self.resolved, 0);
            encoder.copy_buffer_to_buffer(&self.resolved, 0, &self.readable, 0, STAMP_BYTES);
        })?;
        let [start, end]: [u64; 2] = gpu.read(&self.readable, bytemuck::pod_read_unaligned)?;
        let seconds =
            end.checked_sub(start).map(|ticks| ticks as f64 * f64::from(gpu.queue.get_timestamp_period()) / 1e9);
        Ok(seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
    }
}
