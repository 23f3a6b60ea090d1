//! Decides which expressions are held in a variable, rather than written where they are used.

use naga::{Expression, Function, Handle, MathFunction, valid::FunctionInfo};

/// A load must happen where WGSL has it, since a later store may change the memory. The other
/// reasons keep the text readable, and linear in size although operands are repeated per lane.
pub(super) fn is_baked(handle: Handle<Expression>, function: &Function, info: &FunctionInfo) -> bool {
    let reads_or_reduces = matches!(
        function.expressions[handle],
        Expression::Load { .. } | Expression::Relational { .. } | Expression::Math { fun: MathFunction::Dot, .. }
    );
    reads_or_reduces || info[handle].ref_count > 1 || function.named_expressions.contains_key(&handle)
}
