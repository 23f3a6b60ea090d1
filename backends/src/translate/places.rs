//! Spells where a pointer points, as a C lvalue, and indexes into composite values.

use naga::{Expression, GlobalVariable, Handle, Scalar, TypeInner, proc::TypeResolution};

use super::{
    types::{LANES, unwrapped},
    writer::{Spelling, Writer, bare},
};
use crate::Checks;

#[derive(Clone, Copy)]
pub(super) enum Index {
    Fixed(u32),
    Computed(Handle<Expression>),
}

impl Writer<'_> {
    /// Whether a variable's C name is a pointer to it, and not the variable itself.
    pub fn is_indirect(&self, variable: Handle<GlobalVariable>) -> bool {
        !self.is_kernel || self.unit.is_in_memory(variable)
    }

    pub fn variable(&self, variable: Handle<GlobalVariable>) -> String {
        let name = &self.unit.globals[variable.index()];
        let is_starred = self.is_indirect(variable) && self.unit.bare_array(variable).is_none();
        if is_starred { format!("(*{name})") } else { name.clone() }
    }

    /// The module's variable that a pointer points into. `None` for a local variable or an argument.
    pub fn root(&self, mut pointer: Handle<Expression>) -> Option<Handle<GlobalVariable>> {
        loop {
            match self.function.expressions[pointer] {
                Expression::Access { base, .. } | Expression::AccessIndex { base, .. } => pointer = base,
                Expression::GlobalVariable(variable) => return Some(variable),
                _ => return None,
            }
        }
    }

    /// The type of what a pointer points to, or of a value.
    pub fn pointee(&self, handle: Handle<Expression>) -> TypeResolution {
        self.inner(handle).pointer_base_type().unwrap_or_else(|| self.info[handle].ty.clone())
    }

    pub fn array_length(&self, array: Handle<Expression>) -> String {
        let parameter = self.root(array).and_then(|variable| self.unit.length_parameter(variable));
        parameter.unwrap_or_else(|| self.unit.refuse("the length of this array"))
    }

    /// With checks on, an index past the end gives the last element, which WGSL allows.
    fn index(&self, index: Index, last: &str) -> String {
        let (scalar, value) = match index {
            Index::Fixed(index) => (Scalar::U32, format!("{index}u")),
            Index::Computed(index) => (self.scalar(index), self.value(index)),
        };
        match self.unit.checks {
            Checks::On => format!("min({}, {last})", bare(&self.unit.convert(scalar, Scalar::U32, &value))),
            Checks::Off => bare(&value).to_owned(),
        }
    }

    /// A lane of a vector value, or a column of a matrix value, with no trip through memory.
    fn pick(&mut self, base: Handle<Expression>, index: Index, count: usize) -> Spelling {
        let width = self.shape(base).1 / count;
        Spelling::Lanes(match index {
            Index::Fixed(at) => self.lanes(base)[at as usize * width..][..width].to_vec(),
            Index::Computed(at) => {
                let (lanes, at) = (self.settled_lanes(base), self.settled_lanes(at).concat());
                let lane = |k: usize| {
                    let earlier: String =
                        (0..count - 1).map(|i| format!("{at} == {i} ? {} : ", lanes[i * width + k])).collect();
                    self.unit.exact(self.scalar(base), format!("({earlier}{})", lanes[(count - 1) * width + k]))
                };
                (0..width).map(lane).collect()
            }
        })
    }

    /// A part of what `base` is, or of what it points to.
    pub fn element(&mut self, base: Handle<Expression>, index: Index) -> Spelling {
        let (unit, ty) = (self.unit, self.pointee(base));
        let inner = ty.inner_with(&unit.module.types);
        match (inner, &self.function.expressions[base]) {
            (&TypeInner::Vector { size, .. } | &TypeInner::Matrix { columns: size, .. }, _)
                if !self.is_pointer(base) =>
            {
                return self.pick(base, index, size as usize);
            }
            (_, Expression::Compose { .. }) => self.settle(base),
            _ => {}
        }
        let whole = self.value(base);
        let within = |length: u32| match index {
            Index::Fixed(at) if at < length => at.to_string(),
            _ => self.index(index, &format!("{}u", length - 1)),
        };
        Spelling::Whole(match (inner, index, ty.handle()) {
            (TypeInner::Struct { .. }, Index::Fixed(at), Some(handle)) => {
                let member = &unit.structs[&handle].1[at as usize];
                match bare(&whole).strip_prefix('*') {
                    Some(pointer) => format!("{pointer}->{member}"),
                    None => format!("{whole}.{member}"),
                }
            }
            (TypeInner::Vector { .. }, Index::Fixed(at), _) => format!("{whole}.{}", LANES[at as usize]),
            (&TypeInner::Vector { size, scalar }, ..) => {
                format!(
                    "(({}{}*)&{whole})[{}]",
                    unit.qualifiers(self.root(base)),
                    unit.scalar(scalar),
                    within(size as u32)
                )
            }
            (&TypeInner::Matrix { columns, rows, scalar }, ..) => {
                format!(
                    "{whole}.at[{}]{}",
                    within(columns as u32),
                    unwrapped(&TypeInner::Vector { size: rows, scalar })
                )
            }
            (&TypeInner::Array { base: element, size, .. }, ..) => {
                let value = unwrapped(&unit.module.types[element].inner);
                match unit.length(size) {
                    Some(length) => format!("{whole}.at[{}]{value}", within(length)),
                    None => {
                        let is_member = matches!(self.function.expressions[base], Expression::AccessIndex { .. });
                        let first = if is_member { format!("(&{whole})") } else { whole };
                        format!("{first}[{}]{value}", self.index(index, &format!("{} - 1u", self.array_length(base))))
                    }
                }
            }
            _ => unit.refuse("an index into this type"),
        })
    }
}
