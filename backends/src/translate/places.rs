//! Spells where a pointer points, as a C lvalue, and indexes into arrays and structs.

use naga::{ArraySize, Expression, GlobalVariable, Handle, TypeInner};

use super::{Result, scope::Scope, types::LANES, unsupported};
use crate::Checks;

#[derive(Clone, Copy)]
pub(super) enum Index {
    Fixed(u32),
    Computed(Handle<Expression>),
}

impl Scope<'_> {
    /// Whether a variable's C name is a pointer to it, and not the variable itself.
    pub(super) fn is_indirect(&self, variable: Handle<GlobalVariable>) -> bool {
        let space = self.unit.module.global_variables[variable].space;
        matches!(space, naga::AddressSpace::Storage { .. }) || !self.body.is_some_and(|body| body.is_kernel)
    }

    pub(super) fn place(&self, pointer: Handle<Expression>) -> Result<String> {
        if let Some(place) = self.spelt.get(&pointer) {
            return Ok(place.clone());
        }
        match self.arena[pointer] {
            Expression::GlobalVariable(variable) => {
                let name = &self.unit.globals[variable.index()];
                let starred = self.is_indirect(variable) && self.unit.runtime_array(variable).is_none();
                Ok(if starred { format!("(*{name})") } else { name.clone() })
            }
            Expression::Access { base, index } => self.element(base, Index::Computed(index)),
            Expression::AccessIndex { base, index } => self.element(base, Index::Fixed(index)),
            _ => unsupported("this pointer"),
        }
    }

    pub(super) fn array_length(&self, array: Handle<Expression>) -> Result<String> {
        match self.arena[array] {
            Expression::GlobalVariable(variable) => Ok(self.unit.length(variable)),
            _ => unsupported("a runtime-sized array in a struct"),
        }
    }

    /// With checks on, an index past the end gives the last element, which WGSL allows.
    fn index(&self, index: Index, length: &str) -> Result<String> {
        let value = match index {
            Index::Fixed(index) => format!("{index}u"),
            Index::Computed(index) => self.value(index)?,
        };
        Ok(if self.unit.checks == Checks::On { format!("min((u32){value}, {length} - 1u)") } else { value })
    }

    /// A part of what `base` is, or of what it points to.
    pub(super) fn element(&self, base: Handle<Expression>, index: Index) -> Result<String> {
        let types = &self.unit.types;
        let (whole, inner, space) = match self.inner(base) {
            TypeInner::Pointer { base: ty, space } => {
                (self.place(base)?, &self.unit.module.types[*ty].inner, Some(*space))
            }
            inner => (self.value(base)?, inner, None),
        };
        Ok(match (inner, index) {
            (TypeInner::Struct { members, .. }, Index::Fixed(at)) => {
                format!("{whole}.{}", types.member(members, at as usize))
            }
            (TypeInner::Vector { .. }, Index::Fixed(at)) => format!("{whole}.{}", LANES[at as usize]),
            (&TypeInner::Vector { size, scalar }, Index::Computed(at)) => match space {
                Some(space) => {
                    let (qualifiers, lane) = (self.unit.qualifiers(space)?, types.scalar(scalar)?);
                    format!("(({qualifiers}{lane}*)&{whole})[{}]", self.index(index, &format!("{}u", size as u32))?)
                }
                None => {
                    let (at, last) = (self.value(at)?, size as usize - 1);
                    let earlier: String = (0..last).map(|k| format!("{at} == {k} ? {whole}.{} : ", LANES[k])).collect();
                    format!("({earlier}{whole}.{})", LANES[last])
                }
            },
            (&TypeInner::Array { size, .. }, _) => match (types.length(size), index) {
                (Some(_), Index::Fixed(at)) if matches!(size, ArraySize::Constant(_)) => format!("{whole}.at[{at}]"),
                (Some(length), _) => format!("{whole}.at[{}]", self.index(index, &format!("{length}u"))?),
                (None, _) => format!("{whole}[{}]", self.index(index, &self.array_length(base)?)?),
            },
            _ => return unsupported("an index into a matrix"),
        })
    }
}
