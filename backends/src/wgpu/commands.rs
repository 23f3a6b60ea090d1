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
    /// A copy that the host executes between submissions, since no command can reach memory that is not wgpu's.
    Pageable(HostCopy),
}

/// Makes a copy, and returns when the bytes have arrived. It is dropped when any buffer is freed.
type HostCopy = Box<dyn Fn(&Gpu) -> Result<()>>;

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
        let on_device = |span| buffers.device.get(span).cloned();
        Ok(match [from.place(), to.place()] {
            [Place::Pageable, Place::Device] => {
                let (source, target) = (buffers.host_pointer(from)?, on_device(to)?);
                Self::Pageable(Box::new(move |gpu| {
                    // SAFETY: the bytes are inside a live buffer, and a run borrows the backend.
                    gpu.queue.write_buffer(&target, to.offset, unsafe { &*source });
                    gpu.queue.submit([]);
                    gpu.wait()
                }))
            }
            // wgpu stages an upload itself, but not a download.
            [Place::Device, Place::Pageable] => {
                let Span { offset, bytes, .. } = from;
                let readable = gpu.buffer(bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
                let (target, source) = (buffers.host_pointer(to)?, on_device(from)?);
                Self::Pageable(Box::new(move |gpu| {
                    gpu.submit(|encoder| encoder.copy_buffer_to_buffer(&source, offset, &readable, 0, bytes))?;
                    // SAFETY: as for an upload.
                    gpu.read(&readable, |arrived| unsafe { &mut *target }.copy_from_slice(arrived))
                }))
            }
            places if places.contains(&Place::Pageable) => return Err(Place::no_route(places)),
            _ => Self::Copy([(on_device(from)?, from), (on_device(to)?, to)]),
        })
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
        Command::Pageable(copy) => copy(gpu),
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

const STAMP_BYTES: u64 = size_of::<[u64; 2]>() as u64;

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
