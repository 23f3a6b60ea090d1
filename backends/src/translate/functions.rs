//! Writes the functions, then the kernel: their parameters, and the module's variables.
//!
//! OpenCL C has no variables outside a kernel. So in every dialect the kernel declares or receives
//! them, and hands each function pointers to those that it uses.

use std::collections::HashMap;

use naga::{AddressSpace, Binding, BuiltIn, Expression, Function, GlobalVariable, Handle, Scalar, VectorSize};

use super::{
    Dialect, Parameter, Result, Translation,
    scope::{Body, Scope, Unit},
    statements::Writer,
    unsupported,
};
use crate::{Checks, Kernel, shader::Usage};

/// Uniforms are passed by value. OpenCL promises 1,024 bytes for all of a kernel's arguments.
const UNIFORM_BYTES: u32 = 512;

/// Starts on a function's body, and returns the names of its arguments too.
fn begin<'a>(unit: &'a Unit<'a>, body: Body<'a>) -> (Writer<'a>, Vec<String>) {
    let function = body.function;
    let mut names = unit.names.clone();
    let arguments: Vec<_> = function.arguments.iter().map(|argument| names.fresh(argument.name.as_deref())).collect();
    let mut scope = Scope { unit, arena: &function.expressions, body: Some(body), spelt: HashMap::new() };
    for (handle, expression) in function.expressions.iter() {
        if let Expression::FunctionArgument(index) = *expression {
            let name = &arguments[index as usize];
            let is_pointer = scope.inner(handle).pointer_space().is_some();
            scope.spelt.insert(handle, if is_pointer { format!("(*{name})") } else { name.clone() });
        }
    }
    (Writer { scope, body, names, text: String::new(), depth: 1 }, arguments)
}

/// The parameters that give access to a variable: a pointer, and a runtime-sized array's length.
fn pointer_parameters(unit: &Unit, handle: Handle<GlobalVariable>, restrict: &str) -> Result<Vec<String>> {
    let variable = &unit.module.global_variables[handle];
    let array = unit.runtime_array(handle);
    let pointee = unit.types.named(array.map_or(variable.ty, |(element, _)| element));
    let pointee = pointee.map_err(|error| error.at(unit.module.global_variables.get_span(handle)))?;
    let name = [restrict, &unit.globals[handle.index()]].join(" ");
    let pointer = format!("{}{pointee}* {}", unit.qualifiers(variable.space)?, name.trim_start());
    Ok([pointer].into_iter().chain(array.map(|_| format!("u32 {}", unit.length(handle)))).collect())
}

fn helper(unit: &Unit, handle: Handle<Function>) -> Result<String> {
    let (function, info) = (&unit.module.functions[handle], &unit.kernel.info[handle]);
    let (writer, arguments) = begin(unit, Body { function, info, is_kernel: false });
    let mut parameters = Vec::new();
    for (argument, name) in function.arguments.iter().zip(arguments) {
        parameters.push(format!("{} {name}", unit.types.named(argument.ty)?));
    }
    for (variable, _) in unit.module.global_variables.iter().filter(|(variable, _)| !info[*variable].is_empty()) {
        parameters.extend(pointer_parameters(unit, variable, "")?);
    }
    let result = function.result.as_ref().map_or(Ok("void".to_owned()), |result| unit.types.named(result.ty))?;
    let (qualifiers, name) = (unit.dialect.function, &unit.functions[handle.index()]);
    let parameters = if parameters.is_empty() { "void".to_owned() } else { parameters.join(", ") };
    Ok(format!("\n{qualifiers} {result} {name}({parameters}) {{\n{}}}\n", writer.finish()?))
}

fn built_in(unit: &Unit, built_in: BuiltIn) -> Result<String> {
    let Dialect { local_id, workgroup_id, workgroup_count, .. } = unit.dialect;
    let size = unit.kernel.entry().workgroup_size;
    // A constant lets the compiler drop the dimensions that are not used.
    let local = [0, 1, 2].map(|k| if size[k] == 1 { "0u" } else { local_id[k] });
    let lanes = match built_in {
        BuiltIn::LocalInvocationIndex => {
            return Ok(format!("{} + {}u * ({} + {}u * {})", local[0], size[0], local[1], size[1], local[2]));
        }
        BuiltIn::LocalInvocationId => local.map(str::to_owned),
        BuiltIn::WorkGroupId => workgroup_id.map(str::to_owned),
        BuiltIn::NumWorkGroups => workgroup_count.map(str::to_owned),
        BuiltIn::GlobalInvocationId => [0, 1, 2].map(|k| format!("{} * {}u + {}", workgroup_id[k], size[k], local[k])),
        other => return unsupported(format!("the built-in value {other:?}")),
    };
    unit.types.vector_value(VectorSize::Tri, Scalar::U32, &lanes)
}

/// Declares the workgroup and private variables. With checks on, the former start as zeroes.
fn declare_variables(unit: &Unit, writer: &mut Writer) -> Result<()> {
    let mut shared = Vec::new();
    for (handle, variable) in unit.kernel.globals() {
        let name = &unit.globals[handle.index()];
        let ty =
            || unit.types.named(variable.ty).map_err(|error| error.at(unit.module.global_variables.get_span(handle)));
        match variable.space {
            AddressSpace::WorkGroup => {
                writer.line(&format!("{}{} {name};", unit.dialect.workgroup_variable, ty()?));
                shared.push(name);
            }
            AddressSpace::Private => {
                let constants = unit.constants();
                let value = variable.init.map_or_else(|| constants.zero(variable.ty), |init| constants.value(init))?;
                writer.line(&format!("{} {name} = {value};", ty()?));
            }
            space => {
                drop(unit.qualifiers(space).map_err(|error| error.at(unit.module.global_variables.get_span(handle)))?)
            }
        }
    }
    if unit.checks == Checks::On && !shared.is_empty() {
        let (first, step) = (built_in(unit, BuiltIn::LocalInvocationIndex)?, unit.kernel.invocations());
        for name in shared {
            writer.line(&format!("for (u32 at = {first}; at < sizeof({name}); at += {step}u)"));
            writer.line(&format!("    (({}char*)&{name})[at] = 0;", unit.dialect.workgroup_pointer));
        }
        writer.line(unit.dialect.workgroup_barrier);
    }
    Ok(())
}

/// The kernel's parameters, as C declares them and as a backend has to fill them.
fn kernel_parameters(unit: &Unit) -> Result<(Vec<String>, Vec<Parameter>)> {
    let (mut declared, mut parameters, mut by_value) = (Vec::new(), Vec::new(), 0_u32);
    for resource in unit.kernel.resources() {
        let (handle, of) = (resource.variable, resource.name.to_owned());
        match resource.usage {
            Usage::Uniform { bytes } => {
                by_value = by_value.saturating_add(bytes);
                let variable = &unit.module.global_variables[handle];
                let ty = match unit.module.types[variable.ty].inner {
                    _ if by_value > UNIFORM_BYTES => {
                        unsupported(format!("more than {UNIFORM_BYTES} bytes of uniforms"))
                    }
                    naga::TypeInner::Vector { size: VectorSize::Tri, .. } => unsupported("a uniform vec3"),
                    _ => unit.types.named(variable.ty),
                };
                let ty = ty.map_err(|error| error.at(unit.module.global_variables.get_span(handle)))?;
                declared.push(format!("const {ty} {}", unit.globals[handle.index()]));
                parameters.push(Parameter::Value { of, bytes });
            }
            Usage::Storage { writable } => {
                // WGSL forbids binding the same memory as both read-only and writable.
                declared.extend(pointer_parameters(unit, handle, if writable { "" } else { unit.dialect.restrict })?);
                parameters.push(Parameter::Pointer(of.clone()));
                parameters.extend(unit.runtime_array(handle).map(|(_, stride)| Parameter::Length { of, stride }));
            }
        }
    }
    Ok((declared, parameters))
}

pub(super) fn write(kernel: &Kernel, dialect: &'static Dialect, checks: Checks) -> Result<Translation> {
    let point = kernel.entry();
    let mut unit = Unit::new(kernel, dialect, checks);
    let entry = unit.names.fresh(Some(&point.name));
    let unit = &unit;

    let (declared, parameters) = kernel_parameters(unit)?;
    let helpers = unit.module.functions.iter().map(|(handle, _)| helper(unit, handle)).collect::<Result<String>>()?;

    let info = kernel.info.get_entry_point(kernel.index);
    let (mut writer, arguments) = begin(unit, Body { function: &point.function, info, is_kernel: true });
    declare_variables(unit, &mut writer)?;
    for (argument, name) in point.function.arguments.iter().zip(arguments) {
        let Some(Binding::BuiltIn(which)) = argument.binding else {
            return unsupported("a struct of built-in values");
        };
        writer.line(&format!("const {} {name} = {};", unit.types.named(argument.ty)?, built_in(unit, which)?));
    }
    let body = writer.finish()?;

    let source = format!(
        "// `{}`, translated from WGSL to {}.\n{}{}{helpers}\n{}\n{entry}(\n    {}) {{\n{body}}}\n",
        point.name,
        dialect.name,
        dialect.preamble,
        unit.types.definitions(),
        (dialect.kernel)(point.workgroup_size),
        declared.join(",\n    "),
    );
    Ok(Translation { source, entry, parameters, workgroup_size: point.workgroup_size })
}
