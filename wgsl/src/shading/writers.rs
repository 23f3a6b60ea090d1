//! Drives naga's writers of SPIR-V, MSL and HLSL.

use naga::{
    back::{hlsl, msl, spv},
    proc::{BoundsCheckPolicies, BoundsCheckPolicy},
};

use super::spirv_gaps::admit_to_spirv;
use crate::{
    checks::Checks,
    error::{Error, Result},
    front::{Kernel, Program, Usage, with_deep_stack},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shading {
    SpirV,
    Msl,
    Hlsl,
}

type Written = std::result::Result<Vec<u8>, String>;

fn bounds(checked: bool) -> BoundsCheckPolicies {
    let policy = if checked { BoundsCheckPolicy::Restrict } else { BoundsCheckPolicy::Unchecked };
    BoundsCheckPolicies { index: policy, buffer: policy, image_load: policy, ..BoundsCheckPolicies::default() }
}

fn spirv(program: &Program, checked: bool) -> Written {
    let zeroing = if checked {
        spv::ZeroInitializeWorkgroupMemoryMode::Polyfill
    } else {
        spv::ZeroInitializeWorkgroupMemoryMode::None
    };
    let options = spv::Options {
        // The first version with subgroups.
        lang_version: (1, 3),
        bounds_check_policies: bounds(checked),
        zero_initialize_workgroup_memory: zeroing,
        force_loop_bounding: checked,
        ..spv::Options::default()
    };
    let words = spv::write_vec(&program.module, &program.info, &options, None).map_err(|error| error.to_string())?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// Metal has no groups, so a kernel's buffers are numbered in order, and its arrays' sizes come last.
fn metal_slots(kernel: Kernel) -> msl::EntryPointResources {
    let (mut slots, resources) = (msl::EntryPointResources::default(), kernel.resources());
    for (index, resource) in (0..=u8::MAX).zip(&resources) {
        let mutable = resource.variable.usage == Usage::Storage { writable: true };
        match resource.variable.slot {
            Some(slot) => drop(
                slots.resources.insert(slot, msl::BindTarget { buffer: Some(index), mutable, ..Default::default() }),
            ),
            None => slots.immediates_buffer = Some(index),
        }
    }
    msl::EntryPointResources { sizes_buffer: resources.len().try_into().ok(), ..slots }
}

fn metal(program: &Program, checked: bool) -> Written {
    let options = msl::Options {
        lang_version: (3, 2),
        per_entry_point_map: program.kernels().map(|kernel| (kernel.name().to_owned(), metal_slots(kernel))).collect(),
        bounds_check_policies: bounds(checked),
        zero_initialize_workgroup_memory: checked,
        force_loop_bounding: checked,
        ..msl::Options::default()
    };
    let written = msl::write_string(&program.module, &program.info, &options, &msl::PipelineOptions::default());
    let (source, info) = written.map_err(|error| error.to_string())?;
    info.entry_point_names.into_iter().try_for_each(|name| name.map(drop).map_err(|error| error.to_string()))?;
    Ok(source.into_bytes())
}

fn direct3d(program: &Program, checked: bool) -> Written {
    let free_space = program.declared.iter().filter_map(|variable| Some(variable.slot?.group + 1)).max().unwrap_or(0);
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_6,
        immediates_target: Some(hlsl::BindTarget {
            space: free_space.try_into().unwrap_or(u8::MAX),
            ..Default::default()
        }),
        zero_initialize_workgroup_memory: checked,
        restrict_indexing: checked,
        force_loop_bounding: checked,
        ..hlsl::Options::default()
    };
    let (mut source, pipeline) = (String::new(), hlsl::PipelineOptions::default());
    let written = hlsl::Writer::new(&mut source, &options, &pipeline).write(&program.module, &program.info, None);
    let names = written.map_err(|error| error.to_string())?.entry_point_names;
    names.into_iter().try_for_each(|name| name.map(drop).map_err(|error| error.to_string()))?;
    Ok(source.into_bytes())
}

/// Writes a program in a shading language. SPIR-V is binary, and the others are text.
pub fn shade(program: &Program, language: Shading, checks: Checks) -> Result<Vec<u8>> {
    let (write, name): (fn(&Program, bool) -> Written, _) = match language {
        Shading::SpirV => (spirv, "SPIR-V"),
        Shading::Msl => (metal, "MSL"),
        Shading::Hlsl => (direct3d, "HLSL"),
    };
    program.admit_resources()?;
    if language == Shading::SpirV {
        admit_to_spirv(program)?;
    }
    with_deep_stack(|| {
        write(program, checks == Checks::On).map_err(|why| {
            Error::Unsupported(format!("{}: naga cannot write it as {name}: {why}", program.text.path()))
        })
    })
}
