//! Spells where a pointer points, as a C lvalue, and indexes into composite values.

use naga::{AddressSpace, ArraySize, Expression, GlobalVariable, Handle, Scalar, TypeInner, proc::TypeResolution};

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
        let (unit, declared) = (self.unit, &self.unit.module.global_variables[variable]);
        let is_lodged = match declared.space {
            AddressSpace::WorkGroup => true,
            AddressSpace::Private => unit.stays_in_state(declared.ty),
            _ => false,
        };
        !self.is_kernel || unit.is_in_memory(variable) || (is_lodged && unit.dialect.loops.is_some())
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

    /// An index as a number that is never negative.
    pub fn unsigned_index(&self, index: Index) -> String {
        match index {
            Index::Fixed(index) => format!("{index}u"),
            Index::Computed(index) => self.unit.convert(self.scalar(index), Scalar::U32, &self.value(index)),
        }
    }

    /// With checks on, an index past a fixed length gives the last element, as in naga's own output.
    fn index(&self, index: Index, length: Option<u32>) -> String {
        match (index, length, self.unit.checks) {
            (Index::Fixed(at), ..) if length.is_none_or(|length| at < length) => at.to_string(),
            (Index::Computed(at), _, Checks::Off) => bare(&self.value(at)).to_owned(),
            (_, Some(length), _) => format!("min({}, {}u)", bare(&self.unsigned_index(index)), length - 1),
            (_, None, _) => bare(&self.unsigned_index(index)).to_owned(),
        }
    }

    fn is_runtime_sized(&self, array: Handle<Expression>) -> bool {
        matches!(
            self.pointee(array).inner_with(&self.unit.module.types),
            TypeInner::Array { size: ArraySize::Dynamic, .. }
        )
    }

    /// With checks on, what has to hold for a pointer into a runtime-sized array to be used.
    ///
    /// Past the end a store does nothing and a load gives zero, as on most GPUs. WGSL allows clamping
    /// too, but many shaders count on a grid that is larger than their data doing no harm.
    pub fn guard(&self, mut pointer: Handle<Expression>) -> Option<String> {
        if self.unit.checks == Checks::Off {
            return None;
        }
        loop {
            let (base, index) = match self.function.expressions[pointer] {
                Expression::Access { base, index } => (base, Index::Computed(index)),
                Expression::AccessIndex { base, index } => (base, Index::Fixed(index)),
                _ => return None,
            };
            // Every binding has a first element.
            if self.is_runtime_sized(base) && !matches!(index, Index::Fixed(0)) {
                let mut length = self.array_length(base);
                if let (Index::Fixed(_), Some(body)) = (index, self.unit.dialect.opaque) {
                    length = self.unit.on_scalars("opaque", Scalar::U32, &[&length], || body.into());
                }
                return Some(format!("{} < {length}", self.unsigned_index(index)));
            }
            pointer = base;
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
        if let Index::Computed(at) = index
            && unit.checks == Checks::On
            && self.is_runtime_sized(base)
        {
            self.settle(at);
        }
        let whole = self.value(base);
        let within = |length: u32| self.index(index, Some(length));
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
                        format!("{first}[{}]{value}", self.index(index, None))
                    }
                }
            }
            _ => unit.refuse("an index into this type"),
        })
    }
}
