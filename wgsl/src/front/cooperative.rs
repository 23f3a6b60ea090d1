//! Mends what naga 31's parser makes of cooperative matrices, before the module is validated.
//!
//! - It puts a `coopStore` before the `Emit` that evaluates the last of its arguments.
//! - It leaves the number in `matrix *= 2.0` abstract, which its validator then refuses.
//! - Nothing checks the type of a stride.

use half::f16;
use naga::{
    BinaryOperator, Block, Expression, Function, Handle, Literal, Module, Scalar, ScalarKind, Span, Statement,
    TypeInner,
    compact::{KeepUnused, compact},
    front::Typifier,
    proc::{ResolveContext, any_statement},
    valid::{FunctionInfo, ModuleInfo},
};

fn functions(module: &Module) -> impl Iterator<Item = &Function> {
    let helpers = module.functions.iter().map(|(_, function)| function);
    helpers.chain(module.entry_points.iter().map(|point| &point.function))
}

/// In the order of [`functions`].
fn functions_mut(module: &mut Module) -> impl Iterator<Item = &mut Function> {
    let helpers = module.functions.iter_mut().map(|(_, function)| function);
    helpers.chain(module.entry_points.iter_mut().map(|point| &mut point.function))
}

/// The parser never gives two statements of the text one `Emit`, and no statement can use what a later one evaluates.
/// So an `Emit` that has an argument of the store before it has nothing but parts of that store's arguments.
fn evaluate_arguments_first(block: &mut Block) {
    let mut statements: Vec<_> = std::mem::take(block).span_into_iter().collect();
    for at in 1..statements.len() {
        if let [(Statement::CooperativeStore { target, data }, _), (Statement::Emit(range), _)] =
            &statements[at - 1..=at]
            && range.clone().any(|emitted| [*target, data.pointer, data.stride].contains(&emitted))
        {
            statements.swap(at - 1, at);
        }
    }
    for (mut statement, span) in statements {
        match &mut statement {
            Statement::Block(inner) => evaluate_arguments_first(inner),
            Statement::If { accept: first, reject: second, .. }
            | Statement::Loop { body: first, continuing: second, .. } => {
                [first, second].into_iter().for_each(evaluate_arguments_first);
            }
            Statement::Switch { cases, .. } => {
                cases.iter_mut().for_each(|case| evaluate_arguments_first(&mut case.body));
            }
            _ => {}
        }
        block.push(statement, span);
    }
}

fn abstract_number(module: &Module, expression: &Expression) -> Option<f64> {
    match *expression {
        Expression::Literal(Literal::AbstractFloat(value)) => Some(value),
        Expression::Literal(Literal::AbstractInt(value)) => Some(value as f64),
        Expression::Constant(it) => abstract_number(module, &module.global_expressions[module.constants[it].init]),
        _ => None,
    }
}

/// Each abstract number that a matrix is multiplied by, with its value in the type of the matrix's elements.
fn concrete_factors(module: &Module, function: &Function) -> Vec<(Handle<Expression>, Literal)> {
    let context = ResolveContext::with_locals(module, &function.local_variables, &function.arguments);
    let mut typifier = Typifier::new();
    let factor = |(_, expression): (_, &Expression)| {
        let Expression::Binary { op: BinaryOperator::Multiply, left, right } = *expression else { return None };
        let value = abstract_number(module, &function.expressions[right])?;
        typifier.grow(left, &function.expressions, &context).ok()?;
        let TypeInner::CooperativeMatrix { scalar, .. } = *typifier.get(left, &module.types) else { return None };
        match scalar {
            Scalar::F16 => Some(f16::from_f64(value)).filter(|it| it.is_finite()).map(|it| (right, Literal::F16(it))),
            _ => Some((right, Literal::F32(value as f32))),
        }
    };
    function.expressions.iter().filter_map(factor).collect()
}

pub(super) fn mend(module: &mut Module) {
    let factors: Vec<_> = functions(module).map(|function| concrete_factors(module, function)).collect();
    for (function, factors) in functions_mut(module).zip(&factors) {
        evaluate_arguments_first(&mut function.body);
        factors.iter().for_each(|&(handle, value)| function.expressions[handle] = Expression::Literal(value));
    }
    // An abstract constant is invalid even when nothing uses it any more.
    if factors.iter().any(|factors| !factors.is_empty()) {
        compact(module, KeepUnused::Yes);
    }
}

/// The place of a load or a store whose stride is not an integer.
pub(super) fn mistyped_stride(module: &Module, info: &ModuleInfo) -> Option<Span> {
    let helpers = module.functions.iter().map(|(handle, _)| &info[handle]);
    let infos = helpers.chain((0..module.entry_points.len()).map(|index| info.get_entry_point(index)));
    functions(module).zip(infos).find_map(|(function, info): (_, &FunctionInfo)| {
        let mut transfers = Vec::new();
        transfers.extend(function.expressions.iter().filter_map(|(_, expression)| match *expression {
            Expression::CooperativeLoad { data, .. } => Some(data),
            _ => None,
        }));
        any_statement(&function.body, &mut |statement| {
            if let Statement::CooperativeStore { data, .. } = *statement {
                transfers.push(data);
            }
            false
        });
        let is_integer = |handle: Handle<Expression>| {
            let ty = info[handle].ty.inner_with(&module.types);
            matches!(ty, TypeInner::Scalar(Scalar { kind: ScalarKind::Sint | ScalarKind::Uint, .. }))
        };
        transfers.into_iter().find(|it| !is_integer(it.stride)).map(|it| function.expressions.get_span(it.stride))
    })
}
