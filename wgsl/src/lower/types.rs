//! Lowers types. Offsets are naga's, as on every other backend.

use std::rc::Rc;

use naga::{CooperativeRole, CooperativeSize::Sixteen, Handle, Module, Scalar, StructMember, TypeInner, proc};

use crate::{
    error::Refusal,
    ir::{Member, Struct, Type},
};

/// The module's types. One that has no translation is refused only where it is used.
pub struct Types<'a> {
    pub module: &'a Module,
    lowered: Vec<Result<Type, Refusal>>,
}

impl<'a> Types<'a> {
    pub fn new(module: &'a Module) -> Self {
        let mut types = Self { module, lowered: Vec::new() };
        for (_, ty) in module.types.iter() {
            let lowered = match &ty.inner {
                TypeInner::Struct { members, span } => types.structure(ty, members, *span),
                inner => types.anonymous(inner),
            };
            types.lowered.push(lowered);
        }
        types
    }

    /// For a pointer, this is the type of the place that it points to.
    pub fn get(&self, handle: Handle<naga::Type>) -> Result<Type, Refusal> {
        self.lowered[handle.index()].clone()
    }

    fn structure(&self, ty: &naga::Type, members: &[StructMember], size: u32) -> Result<Type, Refusal> {
        let ends = members.iter().skip(1).map(|next| next.offset).chain([size]);
        let member = |(member, end): (&StructMember, u32)| {
            let used = self.module.types[member.ty].inner.size(self.module.to_ctx());
            let padding = end.saturating_sub(member.offset + used);
            Ok(Member { name: (&member.name).into(), ty: self.get(member.ty)?, padding })
        };
        let members = members.iter().zip(ends).map(member).collect::<Result<Vec<_>, Refusal>>()?;
        let alignment = members.iter().map(|member| member.ty.alignment()).fold(1, u32::max);
        Ok(Type::Struct(Rc::new(Struct { name: (&ty.name).into(), members, size, alignment })))
    }

    pub fn anonymous(&self, ty: &TypeInner) -> Result<Type, Refusal> {
        if ty.scalar().is_some_and(Scalar::is_abstract) {
            return Err("an abstract number".into());
        }
        Ok(match *ty {
            TypeInner::Scalar(scalar) => Type::Scalar(scalar),
            TypeInner::Atomic(scalar) => Type::Atomic(scalar),
            TypeInner::Vector { size, scalar } => Type::Vector(size as u32, scalar),
            TypeInner::Matrix { columns, rows, scalar } => {
                Type::Matrix { columns: columns as u32, rows: rows as u32, scalar }
            }
            TypeInner::Array { base, size, .. } => {
                let length = match size.resolve(self.module.to_ctx()) {
                    Ok(proc::IndexableLength::Known(length)) => Some(length),
                    _ => None,
                };
                Type::Array(Rc::new(self.get(base)?), length)
            }
            TypeInner::Pointer { base, .. } => self.get(base)?,
            TypeInner::CooperativeMatrix { rows: Sixteen, columns: Sixteen, scalar, role }
                if scalar == if role == CooperativeRole::C { Scalar::F32 } else { Scalar::F16 } =>
            {
                Type::Cooperative(role)
            }
            TypeInner::CooperativeMatrix { .. } => {
                Err("a cooperative matrix that is not 16x16, with A and B of f16 and C of f32,")?
            }
            _ => Err("this type")?,
        })
    }
}
