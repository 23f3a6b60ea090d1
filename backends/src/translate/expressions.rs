//! Spells an expression, whole or one lane of it. Each result is safe to use as an operand.

use naga::{Expression, Handle, Literal, MathFunction, RelationalFunction, Scalar, Type, TypeInner};

use super::{Result, places::Index, scope::Scope, types::LANES, unsupported};

fn literal(literal: Literal) -> Result<String> {
    let text = match literal {
        Literal::Bool(value) => value.to_string(),
        Literal::U32(value) => format!("{value}u"),
        // C has no negative literals, and 2147483648 is not an `int`.
        Literal::I32(i32::MIN) => "-2147483647 - 1".to_owned(),
        Literal::I32(value) => value.to_string(),
        Literal::F32(value) => format!("{value:?}f"),
        Literal::F64(value) => format!("{value:?}"),
        _ => return unsupported("a literal of this type"),
    };
    Ok(if text.starts_with('-') { format!("({text})") } else { text })
}

impl Scope<'_> {
    pub(super) fn zero(&self, ty: Handle<Type>) -> Result<String> {
        let (types, dialect) = (&self.unit.types, self.unit.dialect);
        let zero = |scalar: Scalar| Literal::zero(scalar).map_or_else(|| unsupported("a zero of this type"), literal);
        match self.unit.module.types[ty].inner {
            TypeInner::Scalar(scalar) => zero(scalar),
            TypeInner::Vector { size, scalar } => types.vector_value(size, scalar, &vec![zero(scalar)?; size as usize]),
            _ => Ok((dialect.aggregate)(&types.named(ty)?, dialect.zeroes)),
        }
    }

    /// An array or a struct, from its parts.
    fn compose(&self, ty: Handle<Type>, components: &[Handle<Expression>]) -> Result<String> {
        let (types, name) = (&self.unit.types, self.unit.types.named(ty)?);
        let values = components.iter().map(|&part| self.value(part)).collect::<Result<Vec<_>>>()?;
        let members = match &self.unit.module.types[ty].inner {
            TypeInner::Struct { members, span } => {
                let padded = values.into_iter().zip(types.padding(members, *span));
                padded
                    .map(|(value, padding)| if padding > 0 { value + ", {0}" } else { value })
                    .collect::<Vec<_>>()
                    .join(", ")
            }
            _ => format!("{{{}}}", values.join(", ")),
        };
        Ok((self.unit.dialect.aggregate)(&name, &members))
    }

    /// The expression's text if it is not computed lane by lane.
    fn whole(&self, handle: Handle<Expression>) -> Result<Option<String>> {
        if self.inner(handle).pointer_space().is_some() {
            return Ok(Some(format!("(&{})", self.place(handle)?)));
        }
        if let Some(name) = self.spelt.get(&handle) {
            return Ok(Some(name.clone()));
        }
        Ok(Some(match self.arena[handle] {
            Expression::Literal(value) => literal(value)?,
            Expression::Constant(constant) => self.unit.constants().value(self.unit.module.constants[constant].init)?,
            Expression::ZeroValue(ty) => self.zero(ty)?,
            Expression::Compose { ty, ref components } if self.lane_count(handle) == 1 => {
                self.compose(ty, components)?
            }
            Expression::Load { pointer } => self.place(pointer)?,
            Expression::AccessIndex { base, index } if self.lane_count(base) > 1 => self.lane(base, index as usize)?,
            Expression::AccessIndex { base, index } => self.element(base, Index::Fixed(index))?,
            Expression::Access { base, index } => self.element(base, Index::Computed(index))?,
            Expression::ArrayLength(array) => self.array_length(array)?,
            Expression::Relational { fun: RelationalFunction::All, argument } => {
                format!("({})", self.lanes(argument)?.join(" && "))
            }
            Expression::Relational { fun: RelationalFunction::Any, argument } => {
                format!("({})", self.lanes(argument)?.join(" || "))
            }
            Expression::Math { fun: MathFunction::Dot, arg, arg1: Some(other), .. } => {
                self.dot(self.scalar(arg)?, &self.lanes(arg)?, &self.lanes(other)?)?
            }
            _ => return Ok(None),
        }))
    }

    /// Lane `k` of an operation that works on each lane alone.
    fn lanewise(&self, handle: Handle<Expression>, k: usize) -> Result<String> {
        let lane = |operand| self.lane(operand, k);
        match self.arena[handle] {
            Expression::Splat { value, .. } => self.value(value),
            Expression::Swizzle { vector, pattern, .. } => self.lane(vector, pattern[k] as usize),
            Expression::Compose { ref components, .. } => {
                let mut lanes =
                    components.iter().flat_map(|&part| (0..self.lane_count(part)).map(move |at| (part, at)));
                lanes.nth(k).map_or_else(|| unsupported("this constructor"), |(part, at)| self.lane(part, at))
            }
            Expression::Unary { op, expr } => Ok(self.unary(op, self.scalar(expr)?, &lane(expr)?)),
            Expression::Binary { op, left, right } => {
                self.scalar(right)?;
                self.binary(op, self.scalar(left)?, &lane(left)?, &lane(right)?)
            }
            Expression::Select { condition, accept, reject } => {
                Ok(format!("({} ? {} : {})", lane(condition)?, lane(accept)?, lane(reject)?))
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let operands = [Some(arg), arg1, arg2, arg3].into_iter().flatten().map(lane);
                self.math(fun, self.scalar(arg)?, &operands.collect::<Result<Vec<_>>>()?)
            }
            Expression::As { expr, target } => self.convert(self.scalar(expr)?, target, &lane(expr)?),
            _ => unsupported("this expression"),
        }
    }

    /// Lane `k` of a vector. A scalar is the same in every lane.
    fn lane(&self, handle: Handle<Expression>, k: usize) -> Result<String> {
        match self.whole(handle)? {
            Some(vector) if self.lane_count(handle) > 1 => Ok(format!("{vector}.{}", LANES[k])),
            Some(scalar) => Ok(scalar),
            None => self.lanewise(handle, k),
        }
        .map_err(|error: super::Unsupported| error.at(self.arena.get_span(handle)))
    }

    fn lanes(&self, handle: Handle<Expression>) -> Result<Vec<String>> {
        (0..self.lane_count(handle)).map(|k| self.lane(handle, k)).collect()
    }

    pub(super) fn value(&self, handle: Handle<Expression>) -> Result<String> {
        match (self.whole(handle)?, self.inner(handle)) {
            (Some(text), _) => Ok(text),
            (None, &TypeInner::Vector { size, scalar }) => {
                self.unit.types.vector_value(size, scalar, &self.lanes(handle)?)
            }
            (None, _) => self.lane(handle, 0),
        }
    }
}
