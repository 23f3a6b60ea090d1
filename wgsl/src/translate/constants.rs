//! Spells literals, zeroes and whatever else naga has worked out in advance.
//!
//! A constant array or struct is a table outside the functions. Inside one, each invocation would
//! build its own copy before it could index it.

use naga::{Arena, Expression, Handle, Literal, Scalar, Type, TypeInner, proc::TypeResolution};

use super::{
    types::{lanes_of, list},
    unit::Unit,
    writer::Spelling,
};

impl Unit<'_> {
    pub fn literal(&self, literal: Literal) -> String {
        let cast = |digits: String| format!("(({}){digits})", self.scalar(literal.scalar()));
        let text = match literal {
            Literal::Bool(value) => value.to_string(),
            Literal::U32(value) => format!("{value}u"),
            // C has no negative literals, and the magnitude of the least value is too large for its type.
            Literal::I32(i32::MIN) => "-2147483647 - 1".to_owned(),
            Literal::I64(i64::MIN) => cast("(-9223372036854775807 - 1)".into()),
            Literal::I32(value) => value.to_string(),
            Literal::I16(value) => cast(value.to_string()),
            Literal::U16(value) => cast(value.to_string()),
            Literal::I64(value) => cast(value.to_string()),
            Literal::U64(value) => cast(format!("{value}u")),
            Literal::F16(value) => cast(format!("{:#06x} /* {value} */", value.to_bits())),
            Literal::F32(value) if value.is_finite() => format!("{value:?}f"),
            Literal::F64(value) if value.is_finite() => {
                self.scalar(Scalar::F64);
                format!("{value:?}")
            }
            _ => self.refuse("this literal"),
        };
        if text.starts_with('-') { format!("({text})") } else { text }
    }

    /// A small whole number, in this type.
    pub fn number(&self, value: u8, scalar: Scalar) -> String {
        match Literal::new(value, scalar) {
            Some(literal) => self.literal(literal),
            None => self.convert(Scalar::U32, scalar, &format!("{value}u")),
        }
    }

    pub fn zero(&self, ty: &TypeResolution) -> Spelling {
        match lanes_of(ty.inner_with(&self.module.types)) {
            Some((scalar, count)) => Spelling::Lanes(vec![self.number(0, scalar); count]),
            // `{0}` would be a list of constants, which a dialect may have to hide.
            None => Spelling::Whole((self.dialect.aggregate)(&self.type_name(ty), "")),
        }
    }

    /// `None` unless it is a constant scalar, vector or matrix.
    fn constant_lanes(&self, arena: &Arena<Expression>, handle: Handle<Expression>) -> Option<Vec<String>> {
        match arena[handle] {
            Expression::Literal(literal) => Some(vec![self.literal(literal)]),
            Expression::Constant(it) => {
                self.constant_lanes(&self.module.global_expressions, self.module.constants[it].init)
            }
            Expression::ZeroValue(ty) => {
                lanes_of(&self.module.types[ty].inner).map(|(scalar, count)| vec![self.number(0, scalar); count])
            }
            Expression::Splat { size, value } => Some(vec![self.constant_lanes(arena, value)?.concat(); size as usize]),
            Expression::Compose { ty, ref components } => {
                lanes_of(&self.module.types[ty].inner)?;
                let parts = components.iter().map(|&part| self.constant_lanes(arena, part));
                Some(parts.collect::<Option<Vec<_>>>()?.concat())
            }
            _ => None,
        }
    }

    /// A constant in braces, as C takes it outside a function.
    fn initialiser(&self, arena: &Arena<Expression>, handle: Handle<Expression>, ty: Handle<Type>) -> Option<String> {
        let inner = &self.module.types[ty].inner;
        let parts = match (&arena[handle], inner) {
            (_, TypeInner::Scalar(_)) => return Some(self.constant_lanes(arena, handle)?.concat()),
            (_, TypeInner::Vector { .. }) => self.constant_lanes(arena, handle)?,
            (_, &TypeInner::Matrix { rows, .. }) => {
                let lanes = self.constant_lanes(arena, handle)?;
                lanes.chunks(rows as usize).map(|column| format!("{{{}}}", list(column))).collect()
            }
            (&Expression::Constant(it), _) => {
                return self.initialiser(&self.module.global_expressions, self.module.constants[it].init, ty);
            }
            (Expression::ZeroValue(_), _) => return Some("{0}".into()),
            (Expression::Compose { components, .. }, _) => {
                let part = |(at, &part)| self.initialiser(arena, part, inner.component_type(at)?.handle()?);
                components.iter().enumerate().map(part).collect::<Option<_>>()?
            }
            _ => return None,
        };
        Some(format!("{{{}}}", self.members(inner, parts)))
    }

    fn table(&self, name: String, ty: Handle<Type>, text: impl FnOnce() -> Option<String>) -> Spelling {
        Spelling::Whole(self.define(name, |name| {
            let text = text().unwrap_or_else(|| self.refuse("this constant"));
            let directive = self.offload().map(|offload| (offload.table)(name)).unwrap_or_default();
            format!("{} {} {name} = {text};\n{directive}", self.dialect.table, self.named(ty))
        }))
    }

    /// `None` if the expression is not made of literals alone.
    pub fn constant(&self, arena: &Arena<Expression>, handle: Handle<Expression>) -> Option<Spelling> {
        let is_table = |ty: Handle<Type>| lanes_of(&self.module.types[ty].inner).is_none();
        match arena[handle] {
            Expression::ZeroValue(ty) => Some(self.zero(&TypeResolution::Handle(ty))),
            Expression::Constant(it) if is_table(self.module.constants[it].ty) => {
                let ty = self.module.constants[it].ty;
                Some(self.table(self.constants[it.index()].clone(), ty, || self.initialiser(arena, handle, ty)))
            }
            Expression::Compose { ty, .. } if is_table(ty) => {
                let (text, mut tables) = (self.initialiser(arena, handle, ty)?, self.tables.borrow_mut());
                let next = format!("table{}", tables.len());
                Some(self.table(tables.entry((ty, text.clone())).or_insert(next).clone(), ty, || Some(text)))
            }
            _ => self.constant_lanes(arena, handle).map(Spelling::Lanes),
        }
    }

    /// The value that a variable starts with.
    pub fn initial(&self, arena: &Arena<Expression>, init: Option<Handle<Expression>>, ty: Handle<Type>) -> String {
        match init.map_or_else(|| Some(self.zero(&TypeResolution::Handle(ty))), |init| self.constant(arena, init)) {
            Some(spelling) => spelling.value(self, &TypeResolution::Handle(ty)),
            None => self.refuse("this initial value"),
        }
    }
}
