//! Puts a source file together, under a comment that says how to launch each of its kernels.

use std::collections::HashSet;

use naga::Scalar;

use super::{expressions::Scope, functions, looped, unit::Unit};
use crate::{
    checks::Checks,
    dialect::Dialect,
    ir::{Argument, Kernel, Module, Type},
    signature::{Parameter, Signature, Translation},
};

fn describe(Argument { parameter, slot, .. }: &Argument) -> String {
    let slot = slot.map_or("immediate".into(), |at| format!("@group({}) @binding({})", at.group, at.binding));
    match parameter {
        Parameter::Pointer { of, .. } => format!("the address of `{}` ({slot})", of.escape_default()),
        Parameter::Value { of, bytes } => format!("`{}` ({slot}) by value, {bytes} bytes", of.escape_default()),
        Parameter::Length { stride, .. } => {
            format!("a u32: the elements in its array, {stride} bytes each, and at least 1")
        }
    }
}

/// A kernel's part of the head comment.
fn launch_comment(kernel: &Kernel, entry: &str) -> String {
    let [x, y, z] = kernel.workgroup_size;
    let list = if kernel.arguments.is_empty() { "no arguments." } else { "these arguments, in order:" };
    let mut comment = format!("//\n// Launch `{entry}` in workgroups of {x} x {y} x {z}, with {list}\n");
    comment.extend(kernel.arguments.iter().enumerate().map(|(at, it)| format!("// {at:3}  {}\n", describe(it))));
    comment
}

/// The definitions of the dialect's macros that the code uses, or that an earlier one of them does.
fn macros(dialect: &Dialect, code: &str) -> String {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
    }
    let (mut used, mut definitions): (HashSet<_>, _) = (words(code).collect(), String::new());
    for &(name, rest) in dialect.macros {
        if used.contains(name) {
            used.extend(words(rest));
            definitions += &format!("#define {name}{rest}\n");
        }
    }
    definitions
}

/// The module must have been through the passes for the same dialect.
pub fn print(module: &Module, dialect: &'static Dialect, checks: Checks) -> Translation {
    let unit = Unit::new(dialect);
    // The library's text takes this type for granted.
    unit.scalar(Scalar::U32);
    let scope = || Scope::new(&unit, &module.functions);
    // Entry points are named first, so that each keeps its own name.
    let entries: Vec<_> = module.kernels.iter().map(|kernel| unit.name_of(kernel, &kernel.name)).collect();
    let has_atomics = || module.bodies().flatten().any(|it| it.any_expression(&|it| matches!(it.ty, Type::Atomic(_))));

    let checks = if checks == Checks::On { "with" } else { "without" };
    let mut head = format!("// Translated from WGSL to {}, {checks} WGSL's runtime checks.\n", dialect.name);
    head += dialect.loops.map_or("", looped::calling_convention);
    let mut items: Vec<_> = module.functions.values().map(|function| functions::function(scope(), function)).collect();
    let mut kernels = Vec::new();
    for (kernel, entry) in module.kernels.iter().zip(entries) {
        head += &launch_comment(kernel, &entry);
        items.push(match dialect.loops {
            Some(_) => looped::kernel(scope(), kernel, &entry, has_atomics()),
            None => functions::kernel(scope(), kernel, &entry),
        });
        let parameters = kernel.arguments.iter().map(|argument| argument.parameter.clone()).collect();
        kernels.push(Signature { entry, parameters, workgroup_size: kernel.workgroup_size });
    }
    let code = format!("{}\n{}\n", unit.definitions.take(), items.join("\n\n"));
    Translation { source: format!("{head}\n{}{}{code}", dialect.preamble, macros(dialect, &code)), kernels }
}
