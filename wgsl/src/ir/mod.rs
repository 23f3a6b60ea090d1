//! The translator's intermediate representation: structured statements over typed expression trees.
//!
//! The IR owns all of its parts, so a pass may edit it freely. From naga it borrows only plain enums, such as the
//! operators. These rules hold before and after every pass:
//!
//! - An expression is evaluated where its statement stands, each time that the statement runs.
//! - A *place* is a variable in an address space, or a part of one. There are no pointers. A place is read by
//!   [`Op::Load`], and is passed by reference wherever else it is an operand.
//! - An operation with an effect is the whole expression of its statement, or the guarded operand of a select that is.
//! - There are no global variables. A kernel receives or declares the shader's, and passes them on to its functions.

mod expression;
mod module;
mod name;
mod operation;
mod path;
pub mod rewrite;
mod statement;
mod strip;
mod tile;
mod tile_expression;
mod types;
mod variable;

pub use expression::{Expr, Op};
pub use module::{Argument, Function, Kernel, Module, Parameter};
pub use name::Name;
pub use operation::{AtomicOp, BuiltIn, EMULATED_SUBGROUP_SIZE, FunctionId, SubgroupOp};
pub use path::{Path, overlap};
pub use rewrite::bind;
pub use statement::{Block, Case, Phase, Quorum, Statement, descendants};
pub use strip::StripOp;
pub use tile::{
    CHUNK_BYTES, Factor, Placement, SHARE, SIDE, Swizzle, TileCopy, TileOp, View, WARP_SIZE, WARPGROUP_WARPS,
    position_of,
};
pub use types::{Member, Struct, Type, unsigned};
pub use variable::{Declaration, Space, Variable};
