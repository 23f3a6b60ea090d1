//! Decides which expressions get a name where naga evaluates them, rather than stand where they are used.
//!
//! A load must happen where WGSL has it, since a later store may change the memory. A value that is used twice is
//! named so that it is computed once. Everything else is pure, and may wait for its only use.

use std::collections::HashSet;

use naga::{AddressSpace, Block, Expression, Statement, TypeInner};

use super::expressions::{Value, Values, operation};

/// A load under an expression that has no twin in the IR is simply named.
fn operands(expression: &Expression) -> Vec<Value> {
    operation(expression).map_or(Vec::new(), |(_, operands)| operands)
}

/// The expressions that a statement evaluates before it has any effect.
fn inputs(statement: &Statement) -> Vec<Value> {
    match *statement {
        Statement::Store { pointer, value } => vec![pointer, value],
        Statement::If { condition: input, .. } | Statement::Return { value: Some(input) } => vec![input],
        Statement::Call { ref arguments, .. } => arguments.clone(),
        _ => Vec::new(),
    }
}

fn is_reused(values: &Values, handle: Value) -> bool {
    values.info[handle].ref_count > 1 || values.function.named_expressions.contains_key(&handle)
}

fn needs_name(values: &Values, handle: Value) -> bool {
    is_reused(values, handle) && values.naga_type(handle).pointer_space().is_none()
}

/// A load from a buffer or from workgroup memory is never cheap: it stays as wide as it is, and where it is.
fn is_cheap_load(values: &Values, handle: Value) -> bool {
    let Expression::Load { pointer } = values.function.expressions[handle] else { return false };
    let space = values.naga_type(pointer).pointer_space();
    matches!(values.naga_type(handle), TypeInner::Scalar(_))
        && !matches!(space, Some(AddressSpace::Storage { .. } | AddressSpace::WorkGroup))
}

/// The expressions to name, among those that the block itself evaluates.
pub fn named_in(values: &Values, block: &Block) -> HashSet<Value> {
    let (expressions, mut named) = (&values.function.expressions, HashSet::new());
    let mut statements = block.iter().peekable();
    while statements.peek().is_some() {
        let mut emitted = HashSet::new();
        while let Some(Statement::Emit(range)) = statements.next_if(|it| matches!(it, Statement::Emit(_))) {
            emitted.extend(range.clone());
        }
        named.extend(emitted.iter().filter(|&&it| match expressions[it] {
            // A whole subgroup has to come to a cooperative operation together.
            Expression::Load { .. }
            | Expression::CooperativeLoad { .. }
            | Expression::CooperativeMultiplyAdd { .. } => true,
            _ => needs_name(values, it),
        }));

        // A cheap load needs no name if its only use comes before the next effect.
        let reused = emitted.iter().filter(|&&it| needs_name(values, it));
        let mut pending: Vec<_> = reused.flat_map(|&it| operands(&expressions[it])).collect();
        pending.extend(statements.next().map(inputs).unwrap_or_default());
        while let Some(handle) = pending.pop() {
            if emitted.contains(&handle) && !is_reused(values, handle) {
                if is_cheap_load(values, handle) {
                    named.remove(&handle);
                }
                pending.extend(operands(&expressions[handle]));
            }
        }
    }
    named
}
