//! Lowers the entry points, with their arguments and built-in values, and puts the module together.

use naga::{Binding, Handle, TypeInner};

use super::{functions, globals::Globals};
use crate::{
    dialect::Dialect,
    error::Refusal,
    front::{self, Program},
    ir::{Argument, BuiltIn, Expr, FunctionId, Kernel, Module, Name, Op, Space, Statement},
    signature::Parameter,
};

fn arguments(globals: &Globals, entry: front::Kernel) -> Vec<Argument> {
    let mut all = Vec::new();
    for front::Resource { variable: declared, handle, .. } in entry.resources() {
        let (variable, slot) = (&globals.variables[handle.index()], declared.slot);
        let (of, bytes) = (declared.name.clone(), declared.layout.least_bytes());
        let parameter = match variable.space {
            Space::Argument => Parameter::Value { of: of.clone(), bytes },
            _ => Parameter::Pointer { of: of.clone(), least_bytes: bytes },
        };
        all.push(Argument { variable: variable.clone(), parameter, slot });
        if let Some((length, (offset, stride))) = variable.length.clone().zip(declared.layout.tail()) {
            all.push(Argument { variable: length, parameter: Parameter::Length { of, offset, stride }, slot });
        }
    }
    all
}

/// The lanes of a built-in value.
fn built_in(kernel: &Kernel, which: naga::BuiltIn) -> Result<Vec<Expr>, Refusal> {
    use naga::BuiltIn as B;
    let global_id = |axis| match kernel.workgroup_size[axis] {
        1 => BuiltIn::WorkgroupId(axis).into(),
        size => Expr::from(BuiltIn::WorkgroupId(axis)) * size + kernel.local_id(axis),
    };
    Ok(match which {
        B::LocalInvocationId => (0..3).map(|axis| kernel.local_id(axis)).collect(),
        B::WorkGroupId => (0..3).map(|axis| BuiltIn::WorkgroupId(axis).into()).collect(),
        B::NumWorkGroups => (0..3).map(|axis| BuiltIn::WorkgroupCount(axis).into()).collect(),
        B::GlobalInvocationId => (0..3).map(global_id).collect(),
        B::LocalInvocationIndex => vec![kernel.local_index()],
        B::SubgroupSize => vec![BuiltIn::SubgroupSize.into()],
        B::SubgroupInvocationId => vec![BuiltIn::SubgroupLane.into()],
        B::SubgroupId => vec![kernel.local_index() / BuiltIn::SubgroupSize],
        B::NumSubgroups => vec![Expr::from(kernel.invocations() - 1) / BuiltIn::SubgroupSize + 1],
        _ => Err("this built-in value")?,
    })
}

/// The value of an entry point's parameter: a built-in value, or a struct of them.
fn input(
    globals: &Globals,
    kernel: &Kernel,
    ty: Handle<naga::Type>,
    binding: Option<&Binding>,
) -> Result<Expr, Refusal> {
    let lowered = globals.types.get(ty)?;
    match (binding, &globals.program.module.types[ty].inner) {
        (Some(&Binding::BuiltIn(which)), _) => {
            Ok(Expr::from_scalars(&lowered, &mut built_in(kernel, which)?.into_iter()))
        }
        (None, TypeInner::Struct { members, .. }) => {
            let members = members.iter().map(|member| input(globals, kernel, member.ty, member.binding.as_ref()));
            Ok(Expr::new(Op::Compose, lowered, members.collect::<Result<Vec<_>, _>>()?))
        }
        _ => Err("this argument".into()),
    }
}

fn kernel(globals: &Globals, entry: front::Kernel) -> Result<Kernel, Refusal> {
    let mut kernel = Kernel {
        name: Name::Source(entry.name().into()),
        workgroup_size: entry.workgroup_size(),
        arguments: arguments(globals, entry),
        shared: Vec::new(),
        scratch: Vec::new(),
        body: Vec::new(),
    };
    let function = &entry.entry().function;
    let parameters = functions::parameters(globals, function)?;
    for (parameter, argument) in parameters.iter().zip(&function.arguments) {
        let value = input(globals, &kernel, argument.ty, argument.binding.as_ref())?;
        kernel.body.push(Statement::Declare(parameter.clone(), Some(value)));
    }
    for (handle, global) in entry.globals() {
        let variable = &globals.variables[handle.index()];
        match (variable.space, global.init) {
            (Space::Workgroup, _) => kernel.shared.push(Statement::Declare(variable.clone(), None)),
            (Space::Private, None) => kernel.body.push(Statement::zeroed(variable)),
            (Space::Private, Some(init)) => {
                let span = globals.program.module.global_variables.get_span(handle);
                let value = globals.constants.global[init.index()].clone();
                let value = value.ok_or(Refusal { span, what: "this initial value" })?;
                kernel.body.push(Statement::Declare(variable.clone(), Some(value)));
            }
            _ => {}
        }
    }
    kernel.body.extend(functions::body(globals, function, entry.info(), &parameters)?);
    Ok(kernel)
}

/// The uniforms named `in_memory` are passed by address, whatever their size.
pub fn lower(program: &Program, dialect: &'static Dialect, in_memory: &[&str]) -> Result<Module, Refusal> {
    let (globals, arena) = (Globals::new(program, dialect, in_memory)?, &program.module.functions);
    let function = |(handle, _)| match functions::function(&globals, handle) {
        Ok(function) => Ok((FunctionId(handle.index()), function)),
        Err(refusal) => Err(refusal.within(arena.get_span(handle))),
    };
    Ok(Module {
        functions: arena.iter().map(function).collect::<Result<_, _>>()?,
        kernels: program.kernels().map(|entry| kernel(&globals, entry)).collect::<Result<_, _>>()?,
    })
}
