//! Lowers a function's expressions one by one, operands first, and keeps what each has become.

use naga::{
    BinaryOperator as B, CooperativeData, Expression as E, Handle, Literal, MathFunction, RelationalFunction, Scalar,
};

use super::{constants::Lowered, globals::Globals};
use crate::{
    error::Refusal,
    ir::{Expr, Op, Space, Type},
};

pub type Value = Handle<E>;

pub struct Values<'a> {
    pub globals: &'a Globals<'a>,
    pub function: &'a naga::Function,
    pub info: &'a naga::valid::FunctionInfo,
    /// Indexed as the function's arena is. A pointer is lowered to the place that it points to.
    pub lowered: Vec<Lowered>,
    /// The expressions that have been set, in that order.
    pub evaluated: Vec<Value>,
}

impl Values<'_> {
    pub fn get(&self, handle: Value) -> Lowered {
        self.lowered[handle.index()].clone()
    }

    pub fn get_all(&self, handles: impl IntoIterator<Item = Value>) -> Result<Vec<Expr>, Refusal> {
        handles.into_iter().map(|handle| self.get(handle)).collect()
    }

    pub fn set(&mut self, handle: Value, value: Expr) {
        self.lowered[handle.index()] = Ok(value);
        self.evaluated.push(handle);
    }

    pub fn ty(&self, handle: Value) -> Result<Type, Refusal> {
        let types = &self.globals.types;
        self.info[handle].ty.handle().map_or_else(|| types.anonymous(self.naga_type(handle)), |ty| types.get(ty))
    }

    pub fn naga_type(&self, handle: Value) -> &naga::TypeInner {
        self.info[handle].ty.inner_with(&self.globals.program.module.types)
    }
}

fn unsigned(integer: &Expr) -> Expr {
    match integer.op {
        Op::Literal(Literal::I32(value)) => value.cast_unsigned().into(),
        _ => integer.convert(Scalar::U32),
    }
}

/// The array, the first index and the stride of a cooperative load or store.
pub fn matrix_memory(values: &Values, data: &CooperativeData) -> Result<Vec<Expr>, Refusal> {
    let refusal = "a cooperative matrix in anything but an array of scalars in a buffer or in workgroup memory";
    let element = values.get(data.pointer)?;
    let (array, first) = match (&element.op, &element.operands[..]) {
        (&Op::Part(at), [array]) => (array, at.into()),
        (Op::Index, [array, index]) => (array, unsigned(index)),
        _ => return Err(refusal.into()),
    };
    if !matches!((&array.ty, &element.ty), (Type::Array(..), Type::Scalar(_))) || array.space() == Space::Private {
        return Err(refusal.into());
    }
    Ok(vec![array.clone(), first, unsigned(&values.get(data.stride)?)])
}

/// The operation and the operands of an expression that has a twin in the IR.
pub fn operation(expression: &E) -> Option<(Op, Vec<Value>)> {
    Some(match *expression {
        E::AccessIndex { base, index } => (Op::Part(index), vec![base]),
        E::Access { base, index } => (Op::Index, vec![base, index]),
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
        E::Relational { fun: RelationalFunction::All, argument } => (Op::FoldLanes(B::And), vec![argument]),
        E::Relational { fun: RelationalFunction::Any, argument } => (Op::FoldLanes(B::InclusiveOr), vec![argument]),
        E::Math { fun, arg, arg1, arg2, arg3 } => {
            (Op::Math(fun), [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect())
        }
        E::As { expr, .. } => (Op::Convert, vec![expr]),
        E::Bitcast { expr, .. } => (Op::Bitcast, vec![expr]),
        _ => return None,
    })
}

pub fn expression(values: &Values, handle: Value) -> Lowered {
    let (op, x) = match values.function.expressions[handle] {
        E::ArrayLength(array) => {
            let length = values.get(array)?.root().and_then(|variable| variable.length.clone());
            return Ok(Expr::from(&length.ok_or("the length of this array")?));
        }
        E::CooperativeLoad { ref data, .. } => {
            (Op::CooperativeLoad { row_major: data.row_major }, matrix_memory(values, data)?)
        }
        ref other => {
            let (op, operands) = operation(other).ok_or("this expression")?;
            (op, values.get_all(operands)?)
        }
    };
    let is_arithmetic = !matches!(op, Op::Load | Op::Compose | Op::CooperativeLoad { .. } | Op::CooperativeMultiplyAdd);
    let is_matrix = |it: &Expr| matches!(it.ty, Type::Cooperative(_));
    match op {
        // An override can make an array shorter than a constant index into it.
        Op::Part(at) => Ok(x[0].part(x[0].ty.part_count().map_or(at, |count| at.min(count - 1)))),
        Op::Index => Ok(x[0].index(x[1].clone())),
        Op::Math(MathFunction::Outer | MathFunction::Inverse) => Err("this built-in function".into()),
        // A matrix comes before the scalar that it is multiplied by.
        Op::Binary(op @ (B::Add | B::Subtract | B::Multiply)) if is_matrix(&x[0]) => Ok(x[0].binary(op, &x[1])),
        Op::Binary(op @ B::Multiply) if is_matrix(&x[1]) => Ok(x[1].binary(op, &x[0])),
        _ if is_arithmetic && x.iter().any(|it| it.ty.scalar().is_none()) => Err("arithmetic on this type".into()),
        _ => Ok(Expr::new(op, values.ty(handle)?, x)),
    }
}
