//! Named values, and variables in their address spaces.

use std::rc::Rc;

use by_address::ByAddress;

use super::{Name, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Not memory, but a value that never changes: a `let`, or a parameter by value.
    Value,
    /// One invocation's own memory: WGSL's `function` and `private`.
    Private,
    Workgroup,
    /// A uniform or an immediate that the kernel receives by value.
    Argument,
    /// A storage buffer, or a uniform that the kernel receives by address.
    Buffer {
        writable: bool,
    },
}

#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: Name,
    pub ty: Type,
    pub space: Space,
    /// Whether no access may be cached or dropped, as `@coherent` and `@volatile` ask.
    pub is_volatile: bool,
    /// An alignment in bytes, where the variable needs more than its type has.
    pub alignment: Option<u32>,
    /// The value that counts the elements of the runtime-sized array that the variable is, or ends in.
    pub length: Option<Variable>,
}

impl Declaration {
    pub fn whole_alignment(&self) -> u32 {
        self.alignment.unwrap_or(self.ty.alignment())
    }
}

/// A handle to a declaration. Two variables are equal only if one is a clone of the other.
#[derive(Clone, Debug, PartialEq, Eq, Hash, derive_more::Deref)]
pub struct Variable(ByAddress<Rc<Declaration>>);

impl Variable {
    pub fn new(name: Name, ty: Type, space: Space) -> Self {
        Declaration { name, ty, space, is_volatile: false, alignment: None, length: None }.into()
    }

    pub fn generated(name: &str, ty: Type, space: Space) -> Self {
        Self::new(Name::Generated(name.into()), ty, space)
    }
}

impl From<Declaration> for Variable {
    fn from(declaration: Declaration) -> Self {
        Self(ByAddress(Rc::new(declaration)))
    }
}
