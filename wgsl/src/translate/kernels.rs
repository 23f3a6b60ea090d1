//! Writes the entry points, and puts the source together under a comment that says how to launch them.

use std::collections::HashSet;

use naga::{AddressSpace, Binding, BuiltIn, Handle, Scalar, Type, TypeInner, proc::TypeResolution};

use super::{
    Dialect, Parameter, Signature, Translation, cooperative::ROW_ALIGNMENT, functions, looped,
    subgroups::EMULATED_SIZE, unit::Unit, writer::Writer,
};
use crate::{Checks, Kernel, Usage};

/// A kernel's parameter: as C declares it, as the head comment explains it, and as a backend fills it.
pub(super) struct Declared {
    pub name: String,
    pub text: String,
    /// A type that can be assigned, and has its bytes.
    pub passed_as: String,
    meaning: String,
    pub parameter: Parameter,
}

fn parameters(unit: &Unit, kernel: Kernel) -> Vec<Declared> {
    let mut all = Vec::new();
    for resource in kernel.resources() {
        let (handle, variable) = (resource.handle, resource.variable);
        let (of, bytes) = (variable.name.clone(), variable.layout.least_bytes());
        let slot =
            variable.slot.map_or("immediate".into(), |at| format!("@group({}) @binding({})", at.group, at.binding));
        let name = unit.globals[handle.index()].clone();
        let what = format!("`{}` ({slot})", of.escape_default());
        if unit.is_in_memory(handle) {
            // WGSL forbids binding the same memory as both read-only and writable.
            let is_constant = variable.usage != Usage::Storage { writable: true } && !unit.is_volatile(handle);
            all.push(Declared {
                name,
                text: unit.pointer_parameter(handle, is_constant),
                passed_as: "void*".into(),
                meaning: format!("the address of {what}"),
                parameter: Parameter::Pointer { of: of.clone(), least_bytes: bytes },
            });
        } else {
            let ty = unit.named(unit.module.global_variables[handle].ty);
            all.push(Declared {
                text: format!("const {ty} {name}"),
                name,
                passed_as: ty,
                meaning: format!("{what} by value, {bytes} bytes"),
                parameter: Parameter::Value { of: of.clone(), bytes },
            });
        }
        if let Some((length, (offset, stride))) = unit.length_parameter(handle).zip(variable.layout.tail()) {
            all.push(Declared {
                text: format!("u32 {length}"),
                name: length,
                passed_as: "u32".into(),
                meaning: format!("a u32: the elements in its array, {stride} bytes each, and at least 1"),
                parameter: Parameter::Length { of, offset, stride },
            });
        }
    }
    all
}

/// The lanes of a built-in value.
fn built_in(unit: &Unit, kernel: Kernel, which: BuiltIn) -> Vec<String> {
    let (Dialect { local_id, workgroup_id, workgroup_count, .. }, size) = (unit.dialect, kernel.workgroup_size());
    // A constant lets the compiler drop the dimensions that are not used.
    let local = [0, 1, 2].map(|k| if size[k] == 1 { "0u" } else { local_id[k] });
    let index = match size {
        [_, 1, 1] => local[0].to_owned(),
        [x, y, _] => format!("({} + {x}u * ({} + {y}u * {}))", local[0], local[1], local[2]),
    };
    let global = |k: usize| match size[k] {
        1 => workgroup_id[k].to_owned(),
        size => format!("{} * {size}u + {}", workgroup_id[k], local[k]),
    };
    match which {
        BuiltIn::LocalInvocationId => local.map(str::to_owned).into(),
        BuiltIn::WorkGroupId => workgroup_id.map(str::to_owned).into(),
        BuiltIn::NumWorkGroups => workgroup_count.map(str::to_owned).into(),
        BuiltIn::GlobalInvocationId => (0..3).map(global).collect(),
        BuiltIn::LocalInvocationIndex => vec![index],
        BuiltIn::SubgroupSize => vec![unit.subgroup_size()],
        BuiltIn::SubgroupInvocationId => vec![unit.subgroup_lane()],
        BuiltIn::SubgroupId => vec![format!("{index} / {}", unit.subgroup_size())],
        BuiltIn::NumSubgroups => vec![format!("{}u / {} + 1u", kernel.invocations() - 1, unit.subgroup_size())],
        _ => vec![unit.refuse("this built-in value")],
    }
}

/// An entry point's argument: a built-in value, or a struct of them.
pub(super) fn input(unit: &Unit, kernel: Kernel, ty: Handle<Type>, binding: Option<&Binding>) -> String {
    let parts = match (binding, &unit.module.types[ty].inner) {
        (Some(&Binding::BuiltIn(which)), _) => built_in(unit, kernel, which),
        (None, TypeInner::Struct { members, .. }) => {
            members.iter().map(|member| input(unit, kernel, member.ty, member.binding.as_ref())).collect()
        }
        _ => return unit.refuse("this argument"),
    };
    unit.composed(&TypeResolution::Handle(ty), parts)
}

/// A statement with which each invocation zeroes its share of a workgroup variable.
pub(super) fn zeroing(unit: &Unit, kernel: Kernel, ty: Handle<Type>, name: &str) -> String {
    let (first, step) = (built_in(unit, kernel, BuiltIn::LocalInvocationIndex).concat(), kernel.invocations());
    let word = if unit.layouter[ty].alignment * 1 >= 4 { "u32" } else { "char" };
    // By a byte offset, or a compiler makes it an index past the first row of a nested array.
    format!(
        "for (u32 at = {first}; at < sizeof({name}) / sizeof({word}); at += {step}u)\n    \
         *({0}{word}*)(({0}char*)&{name} + at * sizeof({word})) = 0;",
        unit.dialect.workgroup_pointer
    )
}

/// Declares the workgroup and private variables. With checks on, the former start as zeroes.
fn declare_variables(unit: &Unit, kernel: Kernel, writer: &mut Writer) {
    let (dialect, mut zeroes) = (unit.dialect, Vec::new());
    for (handle, variable) in kernel.globals() {
        unit.locate(unit.module.global_variables.get_span(handle));
        let name = &unit.globals[handle.index()];
        match variable.space {
            space if space != AddressSpace::Private && unit.holds_cooperative_matrix(variable.ty) => {
                unit.refuse("a cooperative matrix in memory that invocations share");
            }
            AddressSpace::WorkGroup => {
                let is_raised =
                    unit.layouter[variable.ty].alignment * 1 < ROW_ALIGNMENT && unit.has_cooperative_matrices();
                let aligned = if is_raised { format!(" {}", (dialect.aligned)(ROW_ALIGNMENT)) } else { String::new() };
                writer.line(&format!("{}{} {name}{aligned};", dialect.workgroup_variable, unit.named(variable.ty)));
                zeroes.push(zeroing(unit, kernel, variable.ty, name));
            }
            AddressSpace::Private => {
                let value = unit.initial(&unit.module.global_expressions, variable.init, variable.ty);
                writer.line(&format!("{} {name} = {value};", unit.named(variable.ty)));
            }
            _ => {}
        }
    }
    if unit.is_lockstep(None) {
        let slots = kernel.invocations().checked_next_multiple_of(EMULATED_SIZE).unwrap_or(u32::MAX);
        writer.line(&format!("{} slots[{slots}];\nbool active = true;", unit.slot()));
    }
    if unit.checks == Checks::On && !zeroes.is_empty() {
        writer.line(&zeroes.join("\n"));
        writer.line(dialect.workgroup_barrier);
    }
}

/// A kernel for a target that has workgroups of its own.
fn native(unit: &Unit, kernel: Kernel, declared: &[Declared]) -> String {
    let (function, entry) = (&kernel.entry().function, &unit.entries[kernel.index]);
    let mut writer = Writer::new(unit, function, unit.program.info.get_entry_point(kernel.index), true);
    let arguments = writer.name_arguments();
    declare_variables(unit, kernel, &mut writer);
    for (argument, name) in function.arguments.iter().zip(&arguments) {
        let value = input(unit, kernel, argument.ty, argument.binding.as_ref());
        writer.declare(&TypeResolution::Handle(argument.ty), name, &value);
    }
    let body = writer.finish(&arguments, None);
    let texts: Vec<_> = declared.iter().map(|it| format!("\n    {}", it.text)).collect();
    let list = if texts.is_empty() { "void".to_owned() } else { texts.join(",") };
    format!("\n{}\n{entry}({list}) {{\n{body}}}\n", (unit.dialect.kernel)(kernel.workgroup_size()))
}

/// The kernel's part of the head comment, its text, and its signature.
fn entry_point(unit: &Unit, kernel: Kernel) -> (String, String, Signature) {
    let (entry, declared) = (&unit.entries[kernel.index], parameters(unit, kernel));
    let text = if unit.dialect.loops.is_some() { looped::kernel } else { native }(unit, kernel, &declared);
    let workgroup_size @ [x, y, z] = kernel.workgroup_size();
    let list = if declared.is_empty() { "no arguments." } else { "these arguments, in order:" };
    let mut comment = format!("//\n// Launch `{entry}` in workgroups of {x} x {y} x {z}, with {list}\n");
    comment.extend(declared.iter().enumerate().map(|(at, it)| format!("// {at:3}  {}\n", it.meaning)));
    let parameters = declared.into_iter().map(|it| it.parameter).collect();
    (comment, text, Signature { entry: entry.clone(), parameters, workgroup_size })
}

/// Those of the dialect's library that the code uses, or that an earlier one of them does.
fn macros(dialect: &Dialect, code: &str) -> String {
    let mut used: HashSet<_> = looped::names_in(code).map(|(_, name)| name).collect();
    let mut define = |&(name, rest): &(&str, &'static str)| {
        used.contains(name).then(|| {
            used.extend(looped::names_in(rest).map(|(_, name)| name));
            format!("#define {name}{rest}\n")
        })
    };
    dialect.library.iter().filter_map(&mut define).collect()
}

pub(super) fn write(unit: &Unit) -> Translation {
    unit.scalar(Scalar::U32);
    let called = unit.module.functions.iter().filter(|&(handle, _)| !unit.is_inlined(handle));
    let mut code: String = called.map(|(handle, _)| functions::write(unit, handle)).collect();
    let checks = if unit.checks == Checks::On { "with" } else { "without" };
    let mut head = format!("// Translated from WGSL to {}, {checks} WGSL's runtime checks.\n", unit.dialect.name);
    head += unit.dialect.loops.map_or("", looped::abi);
    let mut kernels = Vec::new();
    for (comment, text, signature) in unit.program.kernels().map(|kernel| entry_point(unit, kernel)) {
        head += &comment;
        code += &text;
        kernels.push(signature);
    }
    let code = unit.definitions.take() + &code;
    Translation { source: format!("{head}\n{}{}{code}", unit.dialect.preamble, macros(unit.dialect, &code)), kernels }
}
