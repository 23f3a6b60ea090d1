//! Lowers the functions and the entry points, with their parameters and variables, and puts the module together.

use std::collections::HashSet;

use itertools::Itertools;
use naga::{Binding, Expression, Handle, TypeInner, valid::FunctionInfo};

use super::{
    constants::{self, Lowered},
    expressions::{Value, Values},
    globals::Globals,
    statements::Builder,
};
use crate::{
    dialect::Dialect,
    error::Refusal,
    front,
    ir::{self, Argument, Block, BuiltIn, Expr, Kernel, Module, Name, Parameter, Space, Statement, Type, Variable},
};

/// The parameters that the shader declares. A pointer becomes a variable that is passed by reference.
fn parameters(globals: &Globals, function: &naga::Function) -> Result<Vec<Variable>, Refusal> {
    let parameter = |argument: &naga::FunctionArgument| {
        let is_pointer = globals.program.module.types[argument.ty].inner.pointer_space().is_some();
        let space = if is_pointer { Space::Private } else { Space::Value };
        Ok(Variable::new((&argument.name).into(), globals.types.get(argument.ty)?, space))
    };
    function.arguments.iter().map(parameter).collect()
}

/// Declares a variable of the shader, which starts as zero unless one of the `constants` is its initial value.
fn declaration(variable: &Variable, init: Option<Value>, constants: &[Lowered]) -> Result<Statement, Refusal> {
    let Some(init) = init else { return Ok(Statement::zeroed(variable)) };
    Ok(Statement::Declare(variable.clone(), Some(constants[init.index()].clone()?)))
}

fn body(
    globals: &Globals,
    function: &naga::Function,
    info: &FunctionInfo,
    parameters: &[Variable],
) -> Result<Block, Refusal> {
    let lowered = constants::of_arena(&function.expressions, &globals.types, Some(&globals.constants));
    let mut values = Values { globals, function, info, lowered, evaluated: Vec::new() };
    let (mut locals, mut body) = (Vec::new(), Block::new());
    for (handle, local) in function.local_variables.iter() {
        let located = |refusal: Refusal| refusal.within(function.local_variables.get_span(handle));
        let variable =
            Variable::new((&local.name).into(), globals.types.get(local.ty).map_err(located)?, Space::Private);
        body.push(declaration(&variable, local.init, &values.lowered).map_err(located)?);
        locals.push(variable);
    }
    for (handle, expression) in function.expressions.iter() {
        let variable = match *expression {
            Expression::GlobalVariable(global) => &globals.variables[global.index()],
            Expression::LocalVariable(local) => &locals[local.index()],
            Expression::FunctionArgument(at) => &parameters[at as usize],
            _ => continue,
        };
        values.set(handle, variable.into());
    }
    body.extend(Builder { values, named: HashSet::new(), output: Block::new() }.block(&function.body, false)?);
    Ok(body)
}

fn function(globals: &Globals, handle: Handle<naga::Function>) -> Result<ir::Function, Refusal> {
    let (function, info) = (&globals.program.module.functions[handle], &globals.program.info[handle]);
    let parameters = [parameters(globals, function)?, globals.used_by(info)].concat();
    Ok(ir::Function {
        name: (&function.name).into(),
        result: function.result.as_ref().map_or(Ok(Type::Void), |result| globals.types.get(result.ty))?,
        body: body(globals, function, info, &parameters)?,
        parameters,
    })
}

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

fn built_in(kernel: &Kernel, binding: &Option<Binding>) -> Result<Vec<Expr>, Refusal> {
    use naga::BuiltIn as B;
    let &Some(Binding::BuiltIn(which)) = binding else { return Err("this argument".into()) };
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

/// The scalars of an entry point's parameter, which is a built-in value or a struct of them.
fn input(module: &naga::Module, kernel: &Kernel, argument: &naga::FunctionArgument) -> Result<Vec<Expr>, Refusal> {
    let bindings = match &module.types[argument.ty].inner {
        TypeInner::Struct { members, .. } => members.iter().map(|member| &member.binding).collect(),
        _ => vec![&argument.binding],
    };
    bindings.into_iter().map(|binding| built_in(kernel, binding)).flatten_ok().collect()
}

fn kernel(globals: &Globals, source: front::Kernel) -> Result<Kernel, Refusal> {
    let mut kernel = Kernel {
        name: Name::Source(source.entry.name.clone()),
        workgroup_size: source.entry.workgroup_size,
        arguments: arguments(globals, source),
        shared: Vec::new(),
        scratch: Vec::new(),
        body: Vec::new(),
    };
    let (module, function) = (&globals.program.module, &source.entry.function);
    let parameters = parameters(globals, function)?;
    for (parameter, argument) in parameters.iter().zip(&function.arguments) {
        let value = Expr::from_scalars(&parameter.ty, &mut input(module, &kernel, argument)?.into_iter());
        kernel.body.push(Statement::Declare(parameter.clone(), Some(value)));
    }
    for (handle, global) in source.globals() {
        let variable = &globals.variables[handle.index()];
        match variable.space {
            Space::Workgroup => kernel.shared.push(Statement::Declare(variable.clone(), None)),
            Space::Private => kernel.body.push(declaration(variable, global.init, &globals.constants)?),
            _ => {}
        }
    }
    kernel.body.extend(body(globals, function, source.info, &parameters)?);
    Ok(kernel)
}

pub fn lower(program: &front::Program, dialect: &'static Dialect, in_memory: &[&str]) -> Result<Module, Refusal> {
    let (globals, arena) = (Globals::new(program, dialect, in_memory)?, &program.module.functions);
    let lowered = |(handle, _): (Handle<_>, _)| {
        let lowered = function(&globals, handle).map_err(|refusal| refusal.within(arena.get_span(handle)))?;
        Ok((ir::FunctionId(handle.index()), lowered))
    };
    Ok(Module {
        functions: arena.iter().map(lowered).collect::<Result<_, Refusal>>()?,
        kernels: program.kernels().map(|entry| kernel(&globals, entry)).collect::<Result<_, _>>()?,
    })
}
