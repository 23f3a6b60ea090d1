//! Spells types with WGSL's memory layout, and collects the definitions that they need.

use std::{cell::RefCell, collections::HashMap};

use naga::{ArraySize, Handle, Module, Scalar, StructMember, Type, TypeInner, VectorSize, proc::IndexableLength};

use super::{Dialect, Result, names::Names, unsupported};

pub(super) const LANES: [&str; 4] = ["x", "y", "z", "w"];

pub(super) struct Types<'a> {
    module: &'a Module,
    dialect: &'static Dialect,
    struct_names: HashMap<Handle<Type>, String>,
    /// By name, each after those that it uses.
    definitions: RefCell<Vec<(String, String)>>,
}

impl<'a> Types<'a> {
    pub fn new(module: &'a Module, dialect: &'static Dialect, names: &mut Names) -> Self {
        let structs = module.types.iter().filter(|(_, ty)| matches!(ty.inner, TypeInner::Struct { .. }));
        let struct_names = structs.map(|(handle, ty)| (handle, names.fresh(ty.name.as_deref()))).collect();
        Self { module, dialect, struct_names, definitions: RefCell::default() }
    }

    /// Notes a definition that goes before the functions, unless one has that name already.
    pub fn define(&self, name: &str, text: String) {
        let mut definitions = self.definitions.borrow_mut();
        if !definitions.iter().any(|(known, _)| known == name) {
            definitions.push((name.to_owned(), text));
        }
    }

    pub fn definitions(&self) -> String {
        self.definitions.borrow().iter().map(|(_, text)| text.as_str()).collect()
    }

    pub fn scalar(&self, scalar: Scalar) -> Result<&'static str> {
        Ok(match scalar {
            Scalar::BOOL => "bool",
            Scalar::I32 => "int",
            Scalar::U32 => "u32",
            Scalar::F32 => "float",
            Scalar::F64 => {
                self.define("double", self.dialect.enable_f64.to_owned());
                "double"
            }
            _ => return unsupported(format!("a {}-bit {:?} type", scalar.width * 8, scalar.kind).to_lowercase()),
        })
    }

    /// `None` for a runtime-sized array. A length that an override gave is known by now.
    pub fn length(&self, size: ArraySize) -> Option<u32> {
        match size.resolve(self.module.to_ctx()) {
            Ok(IndexableLength::Known(length)) => Some(length),
            _ => None,
        }
    }

    fn is_native(&self, scalar: Scalar) -> bool {
        self.dialect.native_vectors && scalar != Scalar::BOOL
    }

    fn vector(&self, size: VectorSize, scalar: Scalar) -> Result<String> {
        let (lane, count) = (self.scalar(scalar)?, size as u32);
        if self.is_native(scalar) {
            return Ok(format!("{}{count}", if scalar == Scalar::U32 { "uint" } else { lane }));
        }
        let name = format!("vec{count}_{lane}");
        let aligned = (self.dialect.aligned)(count.next_power_of_two() * u32::from(scalar.width));
        let lanes = LANES[..count as usize].join(", ");
        self.define(&name, format!("typedef struct {aligned} {{ {lane} {lanes}; }} {name};\n"));
        Ok(name)
    }

    pub fn vector_value(&self, size: VectorSize, scalar: Scalar, lanes: &[String]) -> Result<String> {
        let (name, lanes) = (self.vector(size, scalar)?, lanes.join(", "));
        Ok(if self.is_native(scalar) {
            format!("(({name})({lanes}))")
        } else {
            (self.dialect.aggregate)(&name, &lanes)
        })
    }

    pub fn member(&self, members: &[StructMember], index: usize) -> String {
        let mut names = Names::default();
        let spelt = members[..=index].iter().map(|member| names.fresh(member.name.as_deref()));
        spelt.last().unwrap_or_default()
    }

    /// The bytes of padding after each member. Offsets are naga's, as on every other backend.
    pub fn padding(&self, members: &[StructMember], span: u32) -> Vec<u32> {
        let ends = members.iter().skip(1).map(|next| next.offset).chain([span]);
        let size = |member: &StructMember| self.module.types[member.ty].inner.size(self.module.to_ctx());
        members.iter().zip(ends).map(|(member, end)| end - member.offset - size(member)).collect()
    }

    fn structure(&self, name: &str, members: &[StructMember], span: u32) -> Result<()> {
        let mut text = String::from("typedef struct {\n");
        for (index, (member, padding)) in members.iter().zip(self.padding(members, span)).enumerate() {
            match self.module.types[member.ty].inner {
                // In C these take 16 bytes and 1 byte, where WGSL gives them 12 and 4.
                TypeInner::Vector { size: VectorSize::Tri, .. } => return unsupported("a vec3 in a struct"),
                ref inner if inner.scalar() == Some(Scalar::BOOL) => return unsupported("a bool in a struct"),
                _ => text += &format!("    {} {};\n", self.named(member.ty)?, self.member(members, index)),
            }
            if padding > 0 {
                text += &format!("    char padding{index}[{padding}];\n");
            }
        }
        self.define(name, format!("{text}}} {name};\n"));
        Ok(())
    }

    pub fn named(&self, handle: Handle<Type>) -> Result<String> {
        match &self.module.types[handle].inner {
            TypeInner::Struct { members, span } => {
                let name = &self.struct_names[&handle];
                self.structure(name, members, *span)?;
                Ok(name.clone())
            }
            inner => self.of(inner),
        }
    }

    /// Any type but a struct, which only its handle identifies.
    pub fn of(&self, inner: &TypeInner) -> Result<String> {
        match *inner {
            TypeInner::Scalar(scalar) => Ok(self.scalar(scalar)?.to_owned()),
            TypeInner::Vector { size, scalar } => self.vector(size, scalar),
            // Inside a struct, an array can be assigned, passed and returned, as in WGSL.
            TypeInner::Array { base, size, .. } => {
                let Some(length) = self.length(size) else { return unsupported("a runtime-sized array in a struct") };
                let element = self.named(base)?;
                let name = format!("array_{element}_x{length}");
                self.define(&name, format!("typedef struct {{ {element} at[{length}]; }} {name};\n"));
                Ok(name)
            }
            TypeInner::Pointer { base, .. } => Ok(format!("{}*", self.named(base)?)),
            TypeInner::Matrix { .. } => unsupported("a matrix"),
            TypeInner::Atomic(_) => unsupported("an atomic"),
            _ => unsupported("this type"),
        }
    }
}
