//! Spells types with WGSL's memory layout.
//!
//! A `vec3` is three scalars, so that a member can follow it at once. As an element of an array or
//! a column of a matrix it is wrapped in a struct with the alignment, and so the size, of four.

use naga::{
    ArraySize, Handle, Scalar, ScalarKind, StructMember, Type, TypeInner, VectorSize,
    proc::{IndexableLength, TypeResolution},
};

use super::unit::Unit;

pub(super) const LANES: [&str; 4] = ["x", "y", "z", "w"];

/// A list that is longer than this gets a line for each item.
const LONG_LIST: usize = 100;

pub(super) fn list(items: &[String]) -> String {
    let is_long = items.iter().map(String::len).sum::<usize>() > LONG_LIST;
    // A table of short numbers would be a column.
    let per_line = if items.iter().all(|item| item.len() < 16) { 8 } else { 1 };
    let lines = items.chunks(per_line).map(|line| format!("\n{}", line.join(", ")).replace('\n', "\n    "));
    if is_long { lines.collect::<Vec<_>>().join(",") } else { items.join(", ") }
}

/// The scalar and the number of lanes of a scalar, a vector or a matrix, whose columns follow each other.
pub(super) fn lanes_of(ty: &TypeInner) -> Option<(Scalar, usize)> {
    match *ty {
        TypeInner::Scalar(scalar) | TypeInner::Atomic(scalar) => Some((scalar, 1)),
        TypeInner::Vector { size, scalar } => Some((scalar, size as usize)),
        TypeInner::Matrix { columns, rows, scalar } => Some((scalar, columns as usize * rows as usize)),
        _ => None,
    }
}

/// What follows an element of this type, to reach its value.
pub(super) fn unwrapped(element: &TypeInner) -> &'static str {
    if matches!(element, TypeInner::Vector { size: VectorSize::Tri, .. }) { ".v" } else { "" }
}

impl Unit<'_> {
    /// The same name as in WGSL.
    pub fn scalar(&self, scalar: Scalar) -> String {
        let integer = match scalar.width {
            2 => "short",
            4 => "int",
            _ => self.dialect.long,
        };
        let (letter, ty) = match (scalar.kind, scalar.width) {
            (ScalarKind::Bool, _) => return "bool".into(),
            (ScalarKind::Sint, _) => ('i', integer.to_owned()),
            (ScalarKind::Uint, _) => ('u', format!("unsigned {integer}")),
            (ScalarKind::Float, 2) => ('f', "unsigned short".into()),
            (ScalarKind::Float, 4) => ('f', "float".into()),
            (ScalarKind::Float, _) => ('f', "double".into()),
            (ScalarKind::AbstractInt | ScalarKind::AbstractFloat, _) => return self.refuse("an abstract number"),
        };
        self.define(format!("{letter}{}", 8 * scalar.width), |name| match scalar {
            Scalar::F16 => format!("typedef {ty} {name}; // Its bits.\n"),
            Scalar::F64 => format!("{}typedef {ty} {name};\n", self.dialect.enable_f64),
            _ => format!("typedef {ty} {name};\n"),
        })
    }

    /// `None` for a runtime-sized array. A length that an override gave is known by now.
    pub fn length(&self, size: ArraySize) -> Option<u32> {
        match size.resolve(self.module.to_ctx()) {
            Ok(IndexableLength::Known(length)) => Some(length),
            _ => None,
        }
    }

    /// The target's own type for this vector, if it has one with WGSL's size.
    fn native_vector(&self, size: VectorSize, scalar: Scalar) -> Option<String> {
        let lane = match scalar {
            _ if !self.dialect.native_vectors || size == VectorSize::Tri => return None,
            Scalar::I32 => "int",
            Scalar::U32 => "uint",
            Scalar::F32 => "float",
            Scalar::F64 => "double",
            _ => return None,
        };
        Some(format!("{lane}{}", size as u32))
    }

    fn vector(&self, size: VectorSize, scalar: Scalar) -> String {
        let (lane, count) = (self.scalar(scalar), size as u32);
        self.define(format!("vec{count}_{lane}"), |name| match self.native_vector(size, scalar) {
            Some(native) => format!("typedef {native} {name};\n"),
            None => {
                let aligned = (self.dialect.aligned)(count * u32::from(scalar.width)) + " ";
                let aligned = if size == VectorSize::Tri { "" } else { &aligned };
                format!("typedef struct {aligned}{{ {lane} {}; }} {name};\n", LANES[..count as usize].join(", "))
            }
        })
    }

    /// The type that stands for `ty` in an array.
    pub fn element(&self, ty: &TypeResolution) -> String {
        let name = self.type_name(ty);
        let &TypeInner::Vector { size: VectorSize::Tri, scalar } = ty.inner_with(&self.module.types) else {
            return name;
        };
        let aligned = (self.dialect.aligned)(4 * u32::from(scalar.width));
        self.define(format!("padded_{name}"), |padded| format!("typedef struct {aligned} {{ {name} v; }} {padded};\n"))
    }

    /// Inside a struct, an array can be assigned, passed and returned, as in WGSL.
    fn array(&self, name: String, element: &TypeResolution, length: u32) -> String {
        self.define(name, |name| format!("typedef struct {{ {} at[{length}]; }} {name};\n", self.element(element)))
    }

    /// The bytes of padding after each member. Offsets are naga's, as on every other backend.
    pub fn padding(&self, members: &[StructMember], span: u32) -> Vec<u32> {
        let ends = members.iter().skip(1).map(|next| next.offset).chain([span]);
        let end_of = |member: &StructMember| member.offset + self.layouter[member.ty].size;
        members.iter().zip(ends).map(|(member, end)| end.saturating_sub(end_of(member))).collect()
    }

    fn structure(&self, handle: Handle<Type>, members: &[StructMember], span: u32) -> String {
        let (name, member_names) = &self.structs[&handle];
        self.define(name.clone(), |name| {
            let mut text =
                format!("typedef struct {} {{\n", (self.dialect.aligned)(self.layouter[handle].alignment * 1));
            for ((member, name), padding) in members.iter().zip(member_names).zip(self.padding(members, span)) {
                text += &match self.module.types[member.ty].inner {
                    TypeInner::Array { base, size: ArraySize::Dynamic, .. } => {
                        let element = self.element(&TypeResolution::Handle(base));
                        // Not an array of one, whose index a compiler may take to be 0.
                        format!("    {element} {name}; // The first of those that go on to the buffer's end.\n")
                    }
                    _ => format!("    {} {name};\n", self.named(member.ty)),
                };
                if padding > 0 {
                    text += &format!("    char {name}padding[{padding}];\n");
                }
            }
            format!("{text}}} {name};\n")
        })
    }

    pub fn named(&self, handle: Handle<Type>) -> String {
        self.type_name(&TypeResolution::Handle(handle))
    }

    pub fn type_name(&self, ty: &TypeResolution) -> String {
        match (ty.inner_with(&self.module.types), ty.handle()) {
            (&TypeInner::Scalar(scalar) | &TypeInner::Atomic(scalar), _) => self.scalar(scalar),
            (&TypeInner::Vector { size, scalar }, _) => self.vector(size, scalar),
            (&TypeInner::Matrix { columns, rows, scalar }, _) => {
                let name = format!("mat{}x{}_{}", columns as u32, rows as u32, self.scalar(scalar));
                self.array(name, &TypeResolution::Value(TypeInner::Vector { size: rows, scalar }), columns as u32)
            }
            (&TypeInner::Array { base, size, .. }, _) => match self.length(size) {
                Some(length) => {
                    self.array(format!("array_{}_x{length}", self.named(base)), &TypeResolution::Handle(base), length)
                }
                None => self.refuse("a runtime-sized array as a value"),
            },
            (TypeInner::Struct { members, span }, Some(handle)) => self.structure(handle, members, *span),
            (&TypeInner::Pointer { base, .. }, _) => format!("{}*", self.named(base)),
            (matrix @ TypeInner::CooperativeMatrix { .. }, _) => self.cooperative_type(matrix),
            _ => self.refuse("this type"),
        }
    }

    /// Declares a variable that is all zero. A native vector takes a scalar, and no braces.
    pub fn blank(&self, ty: &TypeResolution, name: &str) -> String {
        let zero = match *ty.inner_with(&self.module.types) {
            TypeInner::Vector { size, scalar } if self.native_vector(size, scalar).is_some() => "0",
            _ => "{0}",
        };
        format!("{} {name} = {zero};", self.type_name(ty))
    }

    /// What stands between the braces of a value of this type. `parts` are its lanes, its columns,
    /// its elements or its members.
    pub fn members(&self, ty: &TypeInner, parts: Vec<String>) -> String {
        let elements = |element: &TypeInner, parts: Vec<String>| {
            let wrap = |part| if unwrapped(element).is_empty() { part } else { format!("{{{part}}}") };
            format!("{{{}}}", list(&parts.into_iter().map(wrap).collect::<Vec<_>>()))
        };
        match *ty {
            TypeInner::Matrix { rows, scalar, .. } => elements(&TypeInner::Vector { size: rows, scalar }, parts),
            TypeInner::Array { base, .. } => elements(&self.module.types[base].inner, parts),
            TypeInner::Struct { ref members, span } => {
                let pad = |(part, padding)| if padding > 0 { format!("{part}, {{0}}") } else { part };
                list(&parts.into_iter().zip(self.padding(members, span)).map(pad).collect::<Vec<_>>())
            }
            _ => list(&parts),
        }
    }

    /// A value from its parts, as for [`Self::members`].
    pub fn composed(&self, ty: &TypeResolution, parts: Vec<String>) -> String {
        let (name, inner) = (self.type_name(ty), ty.inner_with(&self.module.types));
        match *inner {
            TypeInner::Scalar(_) | TypeInner::Atomic(_) => parts.concat(),
            TypeInner::Vector { size, scalar } if self.native_vector(size, scalar).is_some() => {
                format!("(({name})({}))", list(&parts))
            }
            TypeInner::Array { .. } | TypeInner::Matrix { .. } if self.dialect.hides_constant_lists => {
                let element = inner.component_type(0).map(|element| self.type_name(&element)).unwrap_or_default();
                let names: Vec<_> = (0..parts.len()).map(|at| format!("a{at}")).collect();
                let parameters: Vec<_> = names.iter().map(|it| format!("{element} {it}")).collect();
                let body = || format!("return {};", (self.dialect.aggregate)(&name, &self.members(inner, names)));
                format!("{}({})", self.helper(&name, format!("make_{name}_of"), &list(&parameters), body), list(&parts))
            }
            _ => (self.dialect.aggregate)(&name, &self.members(inner, parts)),
        }
    }

    /// A scalar, a vector or a matrix, from its lanes.
    pub fn of_lanes(&self, ty: &TypeResolution, lanes: Vec<String>) -> String {
        let &TypeInner::Matrix { rows, scalar, .. } = ty.inner_with(&self.module.types) else {
            return self.composed(ty, lanes);
        };
        let column = TypeResolution::Value(TypeInner::Vector { size: rows, scalar });
        self.composed(ty, lanes.chunks(rows as usize).map(|lanes| self.composed(&column, lanes.to_vec())).collect())
    }
}

/// The lanes of a value that `whole` names.
pub(super) fn lanes_in(ty: &TypeInner, whole: &str) -> Vec<String> {
    match *ty {
        TypeInner::Vector { size, .. } => LANES[..size as usize].iter().map(|lane| format!("{whole}.{lane}")).collect(),
        TypeInner::Matrix { columns, rows, scalar } => {
            let column = TypeInner::Vector { size: rows, scalar };
            let lanes = |at| lanes_in(&column, &format!("{whole}.at[{at}]{}", unwrapped(&column)));
            (0..columns as usize).flat_map(lanes).collect()
        }
        _ => vec![whole.to_owned()],
    }
}
