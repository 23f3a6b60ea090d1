//! Lowers a function: its parameters, its local variables and its body.

use naga::{Expression, Handle, valid::FunctionInfo};

use super::{globals::Globals, statements::block, values::Values};
use crate::{
    error::Refusal,
    ir::{Block, Expr, Function, Space, Statement, Type, Variable},
};

/// The parameters that the shader declares. A pointer becomes a variable that is passed by reference.
pub fn parameters(globals: &Globals, function: &naga::Function) -> Result<Vec<Variable>, Refusal> {
    let parameter = |argument: &naga::FunctionArgument| {
        let is_pointer = globals.program.module.types[argument.ty].inner.pointer_space().is_some();
        let space = if is_pointer { Space::Private } else { Space::Value };
        Ok(Variable::new((&argument.name).into(), globals.types.get(argument.ty)?, space))
    };
    function.arguments.iter().map(parameter).collect()
}

pub fn body(
    globals: &Globals,
    function: &naga::Function,
    info: &FunctionInfo,
    parameters: &[Variable],
) -> Result<Block, Refusal> {
    let (mut values, mut locals, mut body) = (Values::new(globals, function, info), Vec::new(), Block::new());
    for (handle, local) in function.local_variables.iter() {
        let located = |refusal: Refusal| refusal.within(function.local_variables.get_span(handle));
        let variable =
            Variable::new((&local.name).into(), globals.types.get(local.ty).map_err(located)?, Space::Private);
        let value = local.init.map_or_else(|| Ok(Expr::zero(&variable.ty)), |init| values.get(init));
        body.push(Statement::Declare(variable.clone(), Some(value.map_err(located)?)));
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
    body.extend(block(&mut values, &function.body)?);
    Ok(body)
}

pub fn function(globals: &Globals, handle: Handle<naga::Function>) -> Result<Function, Refusal> {
    let (function, info) = (&globals.program.module.functions[handle], &globals.program.info[handle]);
    let parameters = [parameters(globals, function)?, globals.used_by(info)].concat();
    Ok(Function {
        name: (&function.name).into(),
        result: function.result.as_ref().map_or(Ok(Type::Void), |result| globals.types.get(result.ty))?,
        body: body(globals, function, info, &parameters)?,
        parameters,
    })
}
