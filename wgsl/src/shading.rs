//! The shading languages, which naga writes itself, and the valid WGSL that its writers cannot take.

use std::error::Error as StdError;

use naga::{
    Expression, Function, MathFunction as M, Span, Statement,
    back::{hlsl, msl, spv},
    proc::{BoundsCheckPolicies, BoundsCheckPolicy, any_statement},
    valid::{Capabilities, FunctionInfo},
};

use crate::{Checks, Error, Kernel, Program, Result, Usage, with_deep_stack};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shading {
    SpirV,
    Msl,
    Hlsl,
}

type Written = Result<Vec<u8>, Box<dyn StdError>>;

fn bounds(checked: bool) -> BoundsCheckPolicies {
    let policy = if checked { BoundsCheckPolicy::Restrict } else { BoundsCheckPolicy::Unchecked };
    BoundsCheckPolicies { index: policy, buffer: policy, image_load: policy, ..BoundsCheckPolicies::default() }
}

fn spirv(program: &Program, checked: bool) -> Written {
    use spv::ZeroInitializeWorkgroupMemoryMode as Zeroing;
    let options = spv::Options {
        // The first version with subgroups.
        lang_version: (1, 3),
        bounds_check_policies: bounds(checked),
        zero_initialize_workgroup_memory: if checked { Zeroing::Polyfill } else { Zeroing::None },
        force_loop_bounding: checked,
        ..spv::Options::default()
    };
    let words = spv::write_vec(&program.module, &program.info, &options, None)?;
    Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// Metal has no groups, so a kernel's buffers are numbered in order, and its arrays' sizes come last.
fn metal_slots(kernel: Kernel) -> msl::EntryPointResources {
    let (mut slots, resources) = (msl::EntryPointResources::default(), kernel.resources());
    for (index, resource) in (0..=u8::MAX).zip(&resources) {
        let mutable = resource.variable.usage == Usage::Storage { writable: true };
        let target = msl::BindTarget { buffer: Some(index), mutable, ..Default::default() };
        match resource.variable.slot {
            Some(slot) => _ = slots.resources.insert(slot, target),
            None => slots.immediates_buffer = Some(index),
        }
    }
    msl::EntryPointResources { sizes_buffer: resources.len().try_into().ok(), ..slots }
}

fn metal(program: &Program, checked: bool) -> Written {
    // naga's writer would panic.
    if program.needs(Capabilities::FLOAT64) {
        return Err("Metal has no f64".into());
    }
    let options = msl::Options {
        lang_version: (3, 2),
        per_entry_point_map: program.kernels().map(|it| (it.entry.name.clone(), metal_slots(it))).collect(),
        bounds_check_policies: bounds(checked),
        zero_initialize_workgroup_memory: checked,
        force_loop_bounding: checked,
        ..msl::Options::default()
    };
    let (source, info) = msl::write_string(&program.module, &program.info, &options, &Default::default())?;
    info.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(source.into_bytes())
}

fn direct3d(program: &Program, checked: bool) -> Written {
    let free_space = program.declared.iter().filter_map(|variable| Some(variable.slot?.group + 1)).max().unwrap_or(0);
    let space = free_space.try_into().unwrap_or(u8::MAX);
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_6,
        immediates_target: Some(hlsl::BindTarget { space, ..Default::default() }),
        zero_initialize_workgroup_memory: checked,
        restrict_indexing: checked,
        force_loop_bounding: checked,
        ..hlsl::Options::default()
    };
    let (mut source, pipeline) = (String::new(), hlsl::PipelineOptions::default());
    let written = hlsl::Writer::new(&mut source, &options, &pipeline).write(&program.module, &program.info, None)?;
    written.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(source.into_bytes())
}

/// Writes a program in a shading language. SPIR-V is binary, and the others are text.
pub fn shade(program: &Program, language: Shading, checks: Checks) -> Result<Vec<u8>> {
    let (write, name): (fn(&Program, bool) -> Written, _) = match language {
        Shading::SpirV => (spirv, "SPIR-V"),
        Shading::Msl => (metal, "MSL"),
        Shading::Hlsl => (direct3d, "HLSL"),
    };
    if language == Shading::SpirV {
        admit_to_spirv(program)?;
    }
    let explain = |why| Error::Unsupported(format!("{}: naga cannot write it as {name}: {why}", program.text.path()));
    with_deep_stack(|| write(program, checks == Checks::On).map_err(explain))
}

type Gap = (Span, &'static str);

fn has_another_width(program: &Program, function: &Function, info: &FunctionInfo) -> Option<Gap> {
    function.expressions.iter().find_map(|(handle, expression)| {
        let Expression::Math { fun, arg, .. } = *expression else { return None };
        let what = match fun {
            M::CountLeadingZeros
            | M::CountTrailingZeros
            | M::CountOneBits
            | M::FirstLeadingBit
            | M::FirstTrailingBit
            | M::ReverseBits
            | M::ExtractBits
            | M::InsertBits => "this function of an integer of 16 or 64 bits",
            // naga gives the exponent the width of the float, and SPIR-V has it as 32 bits.
            M::Frexp => "`frexp` of an f16 or an f64",
            _ => return None,
        };
        let width = info[arg].ty.inner_with(&program.module.types).scalar_width();
        (width != Some(4)).then(|| (function.expressions.get_span(handle), what))
    })
}

fn passes_an_inner_pointer(program: &Program, function: &Function, info: &FunctionInfo) -> Option<Gap> {
    let is_inner_pointer = |argument: naga::Handle<Expression>| {
        matches!(function.expressions[argument], Expression::Access { .. } | Expression::AccessIndex { .. })
            && info[argument].ty.inner_with(&program.module.types).pointer_space().is_some()
    };
    let mut found = None;
    any_statement(&function.body, &mut |statement| {
        let Statement::Call { arguments, .. } = statement else { return false };
        found = arguments.iter().copied().find(|&argument| is_inner_pointer(argument));
        found.is_some()
    });
    Some((function.expressions.get_span(found?), "an argument that points to a part of a variable"))
}

/// Refuses what makes naga's SPIR-V writer panic, or write what Vulkan forbids.
pub fn admit_to_spirv(program: &Program) -> Result<()> {
    let gap = program.functions().find_map(|(function, info)| {
        has_another_width(program, function, info).or_else(|| passes_an_inner_pointer(program, function, info))
    });
    let Some((span, what)) = gap else { return Ok(()) };
    Err(Error::Unsupported(program.text.describe(span, &format!("naga has no SPIR-V for {what}"))))
}
