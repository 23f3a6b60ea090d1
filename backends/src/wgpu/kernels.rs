//! Compiles a program. Whatever groups a shader has, its variables go into one, so that no
//! device's limit on groups or on binding numbers applies.

use std::borrow::Cow;

use crossflop_wgsl::with_deep_stack;
use wgpu::{
    BindGroupLayout, BindGroupLayoutEntry, BindingType, BufferBindingType, ComputePipeline, ShaderRuntimeChecks,
};

use super::driver::Gpu;
use crate::{
    Checks, Dispatch, Program, Result, Usage, Variable, compile::matrices, device::within, translate::admit_to_spirv,
};

pub(super) struct Pipeline {
    /// A dispatch that has this program.
    pub dispatch: Dispatch,
    pub program: Program,
    pub pipeline: ComputePipeline,
    /// The layout has a binding for each of the kernel's resources but the immediate, in their order.
    pub layout: BindGroupLayout,
}

fn layout_entry((binding, variable): (u32, &&Variable)) -> BindGroupLayoutEntry {
    let ty = match variable.usage {
        Usage::Storage { writable } => BufferBindingType::Storage { read_only: !writable },
        _ => BufferBindingType::Uniform,
    };
    let ty = BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
    BindGroupLayoutEntry { binding, visibility: wgpu::ShaderStages::COMPUTE, ty, count: None }
}

impl Pipeline {
    pub fn new(gpu: &Gpu, program: Program, dispatch: &Dispatch) -> Result<Self> {
        gpu.limits.admit(program.kernel(), dispatch.workgroups)?;
        program.admit_features(gpu.lacking())?;
        matrices::admit(&program, &gpu.products)?;
        if gpu.device.adapter_info().backend == wgpu::Backend::Vulkan {
            admit_to_spirv(&program)?;
        }
        let (resources, limits, device) = (program.kernel().resources(), gpu.device.limits(), &gpu.device);
        let (bound, immediates): (Vec<&Variable>, Vec<_>) =
            resources.iter().map(|resource| resource.variable).partition(|variable| variable.slot.is_some());
        let (uniforms, buffers): (Vec<&Variable>, Vec<_>) = bound.iter().partition(|it| it.usage == Usage::Uniform);
        let largest = |variables: &[&Variable]| variables.iter().map(|it| it.layout.least_bytes()).max().unwrap_or(0);
        let immediate_size = largest(&immediates).next_multiple_of(4);
        within(buffers.len(), limits.max_storage_buffers_per_shader_stage as usize, "storage buffers")?;
        within(uniforms.len(), limits.max_uniform_buffers_per_shader_stage as usize, "uniform buffers")?;
        within(largest(&uniforms), limits.max_uniform_buffer_binding_size, "bytes in a uniform")?;
        within(immediate_size, limits.max_immediate_size.into(), "bytes of immediates")?;

        let mut module = with_deep_stack(|| Ok(program.module.clone()))?;
        for (binding, resource) in (0..).zip(&resources[..bound.len()]) {
            module.global_variables[resource.handle].binding = Some(naga::ResourceBinding { group: 0, binding });
        }
        let entries: Vec<_> = (0..).zip(&bound).map(layout_entry).collect();
        let layout =
            device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries });
        let whole_layout = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&layout)],
            immediate_size: immediate_size as u32,
        });
        let (label, checked) = (Some(dispatch.shader.path()), dispatch.checks == Checks::On);
        let pipeline = with_deep_stack(|| {
            let descriptor =
                wgpu::ShaderModuleDescriptor { label, source: wgpu::ShaderSource::Naga(Cow::Owned(module)) };
            // SAFETY: with checks off a shader is trusted as native code is, to end and to stay in bounds.
            let module = unsafe { device.create_shader_module_trusted(descriptor, ShaderRuntimeChecks::all(checked)) };
            Ok(device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label,
                layout: Some(&whole_layout),
                module: &module,
                entry_point: Some(&program.kernel().entry.name),
                compilation_options: wgpu::PipelineCompilationOptions {
                    zero_initialize_workgroup_memory: checked,
                    ..Default::default()
                },
                cache: None,
            }))
        })?;
        gpu.status().map(|()| Self { dispatch: dispatch.clone(), program, pipeline, layout })
    }
}
