//! Puts a source file together, under a comment that says how to launch each of its kernels.

use std::collections::HashSet;

use itertools::Itertools;
use naga::Scalar;

use super::{expressions::Scope, looped, statements::Body, text::braces, types, unit::Unit};
use crate::{
    Checks,
    dialect::Dialect,
    ir::{Argument, Function, Kernel, Module, Parameter, Type},
};

/// What a backend has to know to launch a translated kernel.
#[derive(Clone, Debug)]
pub struct Signature {
    /// The kernel's name in the translated source.
    pub entry: String,
    pub parameters: Vec<Parameter>,
    pub workgroup_size: [u32; 3],
    /// The bytes of CUDA's dynamic shared memory that a launch has to give it.
    pub shared_bytes: u32,
}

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

fn launch_comment(kernel: &Kernel, entry: &str, shared_bytes: u32) -> String {
    let [x, y, z] = kernel.workgroup_size;
    let list = if kernel.arguments.is_empty() { "no arguments." } else { "these arguments, in order:" };
    let mut comment = format!("//\n// Launch `{entry}` in workgroups of {x} x {y} x {z}, with {list}\n");
    comment.extend(kernel.arguments.iter().enumerate().map(|(at, it)| format!("// {at:3}  {}\n", describe(it))));
    if shared_bytes > 0 {
        comment += &format!("// Give it {shared_bytes} bytes of dynamic shared memory.\n");
    }
    comment
}

fn or_void(parameters: &str) -> &str {
    if parameters.is_empty() { "void" } else { parameters }
}

fn function(unit: &Unit, function: &Function) -> String {
    let (mut scope, name) = (Scope::new(unit), unit.name_of(function, &function.name));
    let parameters = function.parameters.iter().map(|it| scope.parameter(it, false)).join(", ");
    let head = format!("{} {name}({})", types::name(unit, &function.result), or_void(&parameters));
    braces(&format!("{} {head}", unit.dialect.function), &Body::new(&scope).block(&function.body))
}

fn native_kernel(unit: &Unit, kernel: &Kernel, entry: &str) -> String {
    let mut scope = Scope::new(unit);
    let parameters =
        kernel.arguments.iter().map(|it| format!("\n    {}", scope.parameter(&it.variable, true))).join(",");
    let head = format!("{}\n{entry}({})", (unit.dialect.kernel)(kernel.workgroup_size), or_void(&parameters));
    let mut pointers = String::new();
    for (variable, offset) in kernel.scratch.iter().zip(dynamic_offsets(kernel)) {
        let memory = unit
            .define("workgroup_memory".into(), |name| format!("extern __shared__ __align__(1024) char {name}[];\n"));
        let (ty, name) = (types::name(unit, &variable.ty), unit.variable(variable));
        pointers += &format!("{ty}* const {name} = ({ty}*)({memory} + {offset});\n");
        scope.indirect.insert(variable.clone(), format!("(*{name})"));
    }
    let body = Body::new(&scope);
    braces(&head, &format!("{pointers}{}\n{}", body.block(&kernel.shared), body.block(&kernel.body)))
}

/// Where each variable starts in CUDA's dynamic shared memory, and then where the last one ends.
fn dynamic_offsets(kernel: &Kernel) -> Vec<u32> {
    let mut offsets = vec![0_u32];
    for variable in &kernel.scratch {
        let end = offsets.last_mut().expect("the first offset is 0");
        *end = end.checked_next_multiple_of(variable.whole_alignment()).unwrap_or(u32::MAX);
        let next = end.saturating_add(variable.ty.size());
        offsets.push(next);
    }
    offsets
}

fn macros(dialect: &Dialect, code: &str) -> String {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
    }
    let (mut used, mut definitions): (HashSet<_>, _) = (words(code).collect(), String::new());
    for rest in dialect.macros.split("#define ") {
        if rest.split_once('(').is_some_and(|(name, _)| used.contains(name)) {
            used.extend(words(rest));
            definitions += &format!("#define {rest}");
        }
    }
    definitions
}

/// The module must have been through the passes for the same dialect.
pub fn print(module: &Module, dialect: &'static Dialect, checks: Checks) -> (String, Vec<Signature>) {
    let mut unit = Unit { dialect, functions: Default::default(), gathered: Default::default() };
    // The library's text takes this type for granted.
    unit.scalar(Scalar::U32);
    // Entry points are named first, so that each keeps its own name.
    let entries: Vec<_> = module.kernels.iter().map(|kernel| unit.name_of(kernel, &kernel.name)).collect();
    unit.functions = module.functions.iter().map(|(&id, it)| (id, unit.name_of(it, &it.name))).collect();
    let has_atomics = module.statements().any(|it| it.evaluates(|it| matches!(it.ty, Type::Atomic(_))));

    let checks = if checks == Checks::On { "with" } else { "without" };
    let mut head = format!("// Translated from WGSL to {}, {checks} WGSL's runtime checks.\n", dialect.name);
    head += looped::calling_convention(dialect);
    let mut items: Vec<_> = module.functions.values().map(|it| function(&unit, it)).collect();
    let mut kernels = Vec::new();
    for (kernel, entry) in module.kernels.iter().zip(entries) {
        let shared_bytes = dynamic_offsets(kernel).pop().filter(|_| !dialect.is_looped).unwrap_or(0);
        head += &launch_comment(kernel, &entry, shared_bytes);
        items.push(if dialect.is_looped {
            looped::kernel(&unit, kernel, &entry, has_atomics)
        } else {
            native_kernel(&unit, kernel, &entry)
        });
        let parameters = kernel.arguments.iter().map(|argument| argument.parameter.clone()).collect();
        kernels.push(Signature { entry, parameters, workgroup_size: kernel.workgroup_size, shared_bytes });
    }
    let code = format!("{}\n{}\n", unit.gathered.take().definitions, items.join("\n\n"));
    (format!("{head}\n{}{}{code}", dialect.preamble, macros(dialect, &code)), kernels)
}
