//! Turns steps into pipelines and bind groups, and records them between two timestamps.

use std::{borrow::Cow, collections::BTreeMap, num::NonZeroU64};

use wgpu::{BindGroup, BindingResource, BufferBinding, CommandEncoder, ComputePipeline, QuerySet, ShaderRuntimeChecks};

use super::gpu::Gpu;
use crate::{Checks, Dispatch, Kernel, Result, Span, buffers::Buffers, shader::Usage};

pub(super) enum Command {
    Dispatch { pipeline: ComputePipeline, groups: Vec<(u32, BindGroup)>, workgroups: [u32; 3] },
    Copy { from: wgpu::Buffer, from_offset: u64, to: wgpu::Buffer, to_offset: u64, bytes: u64 },
    Zero { buffer: wgpu::Buffer, offset: u64, bytes: u64 },
}

fn pipeline(gpu: &Gpu, kernel: &Kernel, checks: Checks) -> Result<ComputePipeline> {
    let checked = checks == Checks::On;
    let source = wgpu::ShaderSource::Naga(Cow::Owned(kernel.module.clone()));
    let descriptor = wgpu::ShaderModuleDescriptor { label: Some(&kernel.path), source };
    // SAFETY: with checks off a shader is trusted as native code is, to end and to stay in bounds.
    let module = unsafe { gpu.device.create_shader_module_trusted(descriptor, ShaderRuntimeChecks::all(checked)) };
    let pipeline = gpu.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: Some(&kernel.path),
        layout: None,
        module: &module,
        entry_point: Some(&kernel.entry().name),
        compilation_options: wgpu::PipelineCompilationOptions {
            zero_initialize_workgroup_memory: checked,
            ..Default::default()
        },
        cache: None,
    });
    gpu.status().map(|()| pipeline)
}

impl Command {
    pub fn dispatch(gpu: &Gpu, buffers: &Buffers<wgpu::Buffer>, kernel: &Kernel, dispatch: &Dispatch) -> Result<Self> {
        let pipeline = pipeline(gpu, kernel, dispatch.checks)?;
        let mut bound = BTreeMap::<u32, Vec<_>>::new();
        for resource in kernel.resources() {
            let (buffer, offset, size) = match resource.usage {
                Usage::Uniform { bytes } => (gpu.uniform(dispatch.uniform(resource.name, bytes)?)?, 0, None),
                Usage::Storage { .. } => {
                    let span = dispatch.storage(resource.name)?;
                    (buffers.get(span)?.clone(), span.offset, NonZeroU64::new(span.bytes))
                }
            };
            bound.entry(resource.slot.group).or_default().push((resource.slot.binding, buffer, offset, size));
        }
        let groups = bound.iter().map(|(&group, members)| {
            let entries = members.iter().map(|&(binding, ref buffer, offset, size)| wgpu::BindGroupEntry {
                binding,
                resource: BindingResource::Buffer(BufferBinding { buffer, offset, size }),
            });
            let (layout, entries) = (&pipeline.get_bind_group_layout(group), &entries.collect::<Vec<_>>());
            (group, gpu.device.create_bind_group(&wgpu::BindGroupDescriptor { label: None, layout, entries }))
        });
        let groups = groups.collect();
        gpu.status().map(|()| Self::Dispatch { pipeline, groups, workgroups: dispatch.workgroups })
    }

    pub fn copy(buffers: &Buffers<wgpu::Buffer>, from: Span, to: Span) -> Result<Self> {
        let bytes = from.bytes;
        let (source, target) = (buffers.get(from)?.clone(), buffers.get(Span { bytes, ..to })?.clone());
        Ok(Self::Copy { from: source, from_offset: from.offset, to: target, to_offset: to.offset, bytes })
    }

    pub fn zero(buffers: &Buffers<wgpu::Buffer>, span: Span) -> Result<Self> {
        Ok(Self::Zero { buffer: buffers.get(span)?.clone(), offset: span.offset, bytes: span.bytes })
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
        if let Command::Dispatch { pipeline, groups, workgroups: [x, y, z] } = command {
            pass.set_pipeline(pipeline);
            groups.iter().for_each(|(index, group)| pass.set_bind_group(*index, group, &[]));
            pass.dispatch_workgroups(*x, *y, *z);
        }
    }
}

/// Dispatches alone are one pass, which carries the stamps: Metal can stamp nothing else.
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
            Command::Copy { ref from, from_offset, ref to, to_offset, bytes } => {
                encoder.copy_buffer_to_buffer(from, from_offset, to, to_offset, bytes);
            }
            Command::Zero { ref buffer, offset, bytes } => encoder.clear_buffer(buffer, offset, Some(bytes)),
        }
    }
    stamps.into_iter().for_each(|stamps| encoder.write_timestamp(stamps, 1));
}
