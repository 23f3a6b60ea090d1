//! Spells functions, the parameters of kernels, and the kernels of a target that has workgroups of its own.

use super::{
    expressions::Scope,
    statements::Body,
    text::{braces, join},
    types,
};
use crate::ir::{Function, Kernel, Space, Variable};

/// A parameter, as C has it.
pub struct Parameter {
    pub name: String,
    pub declaration: String,
}

/// A parameter in an address space is a pointer, except that a kernel takes its own arguments by value.
fn parameter(scope: &mut Scope, variable: &Variable, is_kernels: bool) -> Parameter {
    let (unit, ty) = (scope.unit, types::name(scope.unit, &variable.ty));
    let (name, head) = match variable.space {
        Space::Value => (scope.declare(variable), ty),
        Space::Argument if is_kernels => (scope.declare(variable), format!("const {ty}")),
        space => {
            // WGSL forbids binding the same memory as both read-only and writable.
            let is_restricted = is_kernels && space == Space::Buffer { writable: false } && !variable.is_volatile;
            let restrict = if is_restricted { format!(" {}", unit.dialect.restrict) } else { String::new() };
            let name = scope.declare_as(variable, |name| format!("(*{name})"));
            (name, format!("{}{ty}*{restrict}", types::qualifiers(unit, space)))
        }
    };
    Parameter { declaration: format!("{head} {name}"), name }
}

pub fn kernel_parameters(scope: &mut Scope, kernel: &Kernel) -> Vec<Parameter> {
    kernel.arguments.iter().map(|argument| parameter(scope, &argument.variable, true)).collect()
}

fn or_void(parameters: String) -> String {
    if parameters.is_empty() { "void".into() } else { parameters }
}

pub fn function(mut scope: Scope, function: &Function) -> String {
    let (unit, name) = (scope.unit, scope.unit.name_of(function, &function.name));
    let parameters = join(function.parameters.iter().map(|it| parameter(&mut scope, it, false).declaration), ", ");
    let head =
        format!("{} {} {name}({})", unit.dialect.function, types::name(unit, &function.result), or_void(parameters));
    braces(&head, &Body::new(scope).block(&function.body))
}

pub fn kernel(mut scope: Scope, kernel: &Kernel, entry: &str) -> String {
    let parameters =
        join(kernel_parameters(&mut scope, kernel).iter().map(|it| format!("\n    {}", it.declaration)), ",");
    let head = format!("{}\n{entry}({})", (scope.unit.dialect.kernel)(kernel.workgroup_size), or_void(parameters));
    let mut body = Body::new(scope);
    braces(&head, &format!("{}\n{}", body.block(&kernel.shared), body.block(&kernel.body)))
}
