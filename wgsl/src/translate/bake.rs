//! Decides which expressions are held in a variable, rather than written where they are used.

use std::collections::HashSet;

use naga::{AddressSpace, Block, Expression, Handle, Statement, TypeInner};

use super::writer::Writer;

/// Not all of them: a load under any other expression is simply held.
fn operands(expression: &Expression) -> Vec<Handle<Expression>> {
    match *expression {
        Expression::Load { pointer: operand }
        | Expression::AccessIndex { base: operand, .. }
        | Expression::Unary { expr: operand, .. }
        | Expression::As { expr: operand, .. }
        | Expression::Splat { value: operand, .. } => vec![operand],
        Expression::Access { base: left, index: right } | Expression::Binary { left, right, .. } => vec![left, right],
        Expression::Select { condition, accept, reject } => vec![condition, accept, reject],
        Expression::Math { arg, arg1, arg2, arg3, .. } => [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect(),
        Expression::Compose { ref components, .. } => components.clone(),
        _ => Vec::new(),
    }
}

/// Those that the statement evaluates before it does anything.
fn inputs(statement: &Statement) -> Vec<Handle<Expression>> {
    match *statement {
        Statement::Store { pointer, value } => vec![pointer, value],
        Statement::If { condition: input, .. } | Statement::Return { value: Some(input) } => vec![input],
        Statement::Call { ref arguments, .. } => arguments.clone(),
        _ => Vec::new(),
    }
}

impl Writer<'_> {
    fn is_shared(&self, handle: Handle<Expression>) -> bool {
        self.info[handle].ref_count > 1 || self.function.named_expressions.contains_key(&handle)
    }

    /// A load from a buffer or from workgroup memory stays as wide as it is, and where it is.
    fn is_cheap_load(&self, handle: Handle<Expression>) -> bool {
        let Expression::Load { pointer } = self.function.expressions[handle] else { return false };
        let is_near = |space| !matches!(space, AddressSpace::Storage { .. } | AddressSpace::WorkGroup);
        matches!(self.inner(handle), TypeInner::Scalar(_)) && self.inner(pointer).pointer_space().is_some_and(is_near)
    }

    /// A load must happen where WGSL has it, since a later store may change the memory. So a load
    /// is held, unless it is used before the next statement has had any effect.
    pub fn find_prompt_loads(&mut self, block: &Block) {
        let mut statements = block.iter().peekable();
        while statements.peek().is_some() {
            let mut emitted = HashSet::new();
            while let Some(Statement::Emit(range)) = statements.next_if(|it| matches!(it, Statement::Emit(_))) {
                emitted.extend(range.clone());
            }
            let held = emitted.iter().filter(|&&it| self.is_shared(it) && !self.is_pointer(it));
            let mut pending: Vec<_> = held.flat_map(|&it| operands(&self.function.expressions[it])).collect();
            // A function that is written out uses its arguments later.
            let is_prompt =
                |it: &&Statement| !matches!(it, Statement::Call { function, .. } if self.unit.is_inlined(*function));
            pending.extend(statements.next().filter(is_prompt).map(inputs).unwrap_or_default());
            while let Some(handle) = pending.pop() {
                if emitted.contains(&handle) && !self.is_shared(handle) {
                    if self.is_cheap_load(handle) {
                        self.prompt_loads.insert(handle);
                    }
                    pending.extend(operands(&self.function.expressions[handle]));
                }
            }
        }
    }

    /// The other reasons keep the text readable, linear in size, and within a C parser's nesting.
    pub fn is_baked(&self, handle: Handle<Expression>, longest_lane: usize) -> bool {
        const LONG: usize = 100;
        let is_rooted = match self.function.expressions[handle] {
            Expression::Load { .. } => !self.prompt_loads.contains(&handle),
            // A whole subgroup has to come to these together.
            Expression::CooperativeLoad { .. } | Expression::CooperativeMultiplyAdd { .. } => true,
            _ => false,
        };
        is_rooted || self.is_shared(handle) || longest_lane > LONG
    }
}
