//! The operations with which a strip of neighbouring invocations reaches variables.
//!
//! Arithmetic needs none of its own: an operation on scalars works lane by lane if it and its operands are strips.

#[derive(Clone, Debug)]
pub enum StripOp {
    /// `[variable, first invocation]`. One scalar of a private variable or a named value, in the order of memory. A
    /// strip has it for each invocation from the first on. This is the whole expression of its statement.
    Fetch { part: usize },
    /// `[variable, first invocation, value]`. Stores one scalar of a private variable for so many invocations.
    PutBack { part: usize, lanes: u32 },
    /// `[place, indices...]`. The scalar, or the strip of consecutive scalars, that lies past the start of the place by
    /// `offset` and by a stride for each index, all in bytes. It is never checked.
    Load { strides: Vec<u32>, offset: u32 },
    /// `[place, strip]`. Stores the lanes in the place and in those that follow it.
    Store,
}

impl StripOp {
    /// A load from the start of its place.
    pub const LOAD: Self = Self::Load { strides: Vec::new(), offset: 0 };
}
