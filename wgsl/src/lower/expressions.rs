//! Lowers one expression, whose operands have been lowered already.

use naga::{BinaryOperator, CooperativeData, Expression as E, Handle, MathFunction, RelationalFunction, Scalar};

use super::values::Values;
use crate::{
    error::Refusal,
    ir::{Expr, Op, Space, Type},
};

/// The array, the first index and the stride of a cooperative load or store.
pub fn matrix_memory(values: &Values, data: &CooperativeData) -> Result<Vec<Expr>, Refusal> {
    let refusal = "a cooperative matrix in anything but an array of scalars in a buffer or in workgroup memory";
    let element = values.get(data.pointer)?;
    let (array, first) = match (&element.op, &element.operands[..]) {
        (&Op::Part(at), [array]) => (array, at.into()),
        (Op::Index, [array, index]) => (array, index.convert(Scalar::U32)),
        _ => return Err(refusal.into()),
    };
    if !matches!((&array.ty, &element.ty), (Type::Array(..), Type::Scalar(_))) || array.space() == Space::Private {
        return Err(refusal.into());
    }
    Ok(vec![array.clone(), first, values.get(data.stride)?])
}

pub fn expression(values: &Values, handle: Handle<E>) -> Result<Expr, Refusal> {
    let span = values.function.expressions.get_span(handle);
    let (op, operands) = match values.function.expressions[handle] {
        E::AccessIndex { base, index } => {
            // An override can make an array shorter than a constant index into it.
            let base = values.get(base)?;
            return Ok(base.part(base.ty.part_count().map_or(index, |count| index.min(count - 1))));
        }
        E::Access { base, index } => return Ok(values.get(base)?.index(values.get(index)?)),
        E::ArrayLength(array) => {
            let length = values.get(array)?.root().and_then(|variable| variable.length.clone());
            return Ok(Expr::from(&length.ok_or("the length of this array")?));
        }
        E::CooperativeLoad { ref data, .. } => {
            let op = Op::CooperativeLoad { row_major: data.row_major };
            return Ok(Expr::located(op, values.ty(handle)?, matrix_memory(values, data)?, span));
        }
        E::CooperativeMultiplyAdd { a, b, c } => (Op::CooperativeMultiplyAdd, vec![a, b, c]),
        E::Load { pointer } => (Op::Load, vec![pointer]),
        E::Compose { ref components, .. } => (Op::Compose, components.clone()),
        E::Splat { size, value } => (Op::Swizzle(vec![0; size as usize]), vec![value]),
        E::Swizzle { size, vector, pattern } => {
            (Op::Swizzle(pattern[..size as usize].iter().map(|&lane| lane as usize).collect()), vec![vector])
        }
        E::Unary { op, expr } => (Op::Unary(op), vec![expr]),
        E::Binary { op, left, right } => (Op::Binary(op), vec![left, right]),
        E::Select { condition, accept, reject } => (Op::Select, vec![condition, accept, reject]),
        E::Relational { fun: RelationalFunction::All, argument } => {
            (Op::FoldLanes(BinaryOperator::And), vec![argument])
        }
        E::Relational { fun: RelationalFunction::Any, argument } => {
            (Op::FoldLanes(BinaryOperator::InclusiveOr), vec![argument])
        }
        E::Math { fun: MathFunction::Outer | MathFunction::Inverse, .. } => Err("this built-in function")?,
        E::Math { fun, arg, arg1, arg2, arg3 } => {
            (Op::Math(fun), [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect())
        }
        E::As { expr, .. } => (Op::Convert, vec![expr]),
        E::Bitcast { expr, .. } => (Op::Bitcast, vec![expr]),
        _ => Err("this expression")?,
    };
    let operands = values.get_all(operands)?;
    let is_arithmetic = !matches!(op, Op::Load | Op::Compose | Op::CooperativeMultiplyAdd);
    if is_arithmetic && operands.iter().any(|operand| operand.ty.scalar().is_none()) {
        return Err("arithmetic on this type".into());
    }
    Ok(Expr::located(op, values.ty(handle)?, operands, span))
}
