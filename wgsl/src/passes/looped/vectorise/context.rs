//! What tracing needs to know of the code around a loop.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::{
    analysis::Divergence,
    ir::{Expr, Function, FunctionId, Variable},
};

pub struct Context<'a> {
    pub functions: &'a BTreeMap<FunctionId, Function>,
    pub workgroup_size: [u32; 3],
    pub invocations: u32,
    pub arguments: HashSet<Variable>,
    pub divergence: Divergence,
    /// The named values from before the loop, and the variables whose only store is sure to have run. None of them
    /// depends on any other private variable.
    pub definitions: HashMap<Variable, Expr>,
}
