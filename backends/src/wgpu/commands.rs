//! Turns steps into commands with their bind groups, and records them between two timestamps.

use std::num::NonZeroU64;

use wgpu::{BindGroup, BindingResource, BufferBinding, CommandEncoder, ComputePipeline, QuerySet};

use super::{driver::Gpu, kernels::Pipeline, pageable::Pageable};
use crate::{
    Binding, Dispatch, Error, Place, Result, Span, Usage,
    memory::{Buffers, Table},
};

pub(super) enum Command {
    /// A pipeline with its bindings and its grid.
    Dispatch { pipeline: ComputePipeline, group: BindGroup, immediates: Vec<u8>, workgroups: [u32; 3] },
    /// A copy from the first span to the second.
    Copy([(wgpu::Buffer, Span); 2]),
    /// A fill with zeroes.
    Zero(wgpu::Buffer, Span),
    /// A copy that the host executes, between submissions.
    Pageable(Pageable),
}

impl Command {
    pub fn dispatch(
        gpu: &Gpu,
        buffers: &Table<wgpu::Buffer>,
        compiled: &Pipeline,
        dispatch: &Dispatch,
    ) -> Result<Self> {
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

    pub fn copy(gpu: &Gpu, buffers: &Buffers<wgpu::Buffer>, from: Span, to: Span) -> Result<Self> {
        let to = to.with_bytes(from.bytes);
        if !from.bytes.is_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT) {
            return Err(Error::Unsupported("wgpu has no copy of part of a 4-byte word".into()));
        }
        if [from, to].iter().any(|span| span.place() == Place::Pageable) {
            return Pageable::new(gpu, buffers, from, to).map(Self::Pageable);
        }
        Ok(Self::Copy([(buffers.device.get(from)?.clone(), from), (buffers.device.get(to)?.clone(), to)]))
    }

    pub fn is_recorded(&self) -> bool {
        !matches!(self, Self::Pageable(_))
    }

    pub fn is_dispatch(&self) -> bool {
        matches!(self, Self::Dispatch { .. })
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
    commands.chunk_by(|a, b| a.is_recorded() && b.is_recorded()).try_for_each(|run| match run[0] {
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
