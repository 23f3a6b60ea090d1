//! Spells each expression at the statement that evaluates it, from the spellings of its operands.
//! So nothing recurses, however long a chain of operators is.

use naga::{BinaryOperator, Expression, Handle, RelationalFunction, TypeInner, UnaryOperator};

use super::{
    operators::half_instruction,
    places::Index,
    types::lanes_of,
    writer::{Spelling, Writer},
};

impl Writer<'_> {
    /// An operation on each lane alone. A scalar operand is the same in every lane.
    pub fn lanewise(
        &self,
        result: Handle<Expression>,
        operands: &[Handle<Expression>],
        operation: impl Fn(&[&str]) -> String,
    ) -> Spelling {
        let operands: Vec<_> = operands.iter().map(|&operand| self.lanes(operand)).collect();
        let lane = |k: usize| operation(&operands.iter().map(|lanes| &*lanes[k % lanes.len()]).collect::<Vec<_>>());
        Spelling::Lanes((0..self.shape(result).1).map(lane).collect())
    }

    fn is_matrix_product(&self, left: Handle<Expression>, right: Handle<Expression>) -> bool {
        let operands = [self.inner(left), self.inner(right)];
        operands.iter().any(|it| matches!(it, TypeInner::Matrix { .. }))
            && !operands.iter().any(|it| matches!(it, TypeInner::Scalar(_)))
    }

    fn spell(&mut self, handle: Handle<Expression>) -> Spelling {
        let unit = self.unit;
        match self.function.expressions[handle] {
            Expression::Compose { ref components, .. } if lanes_of(self.inner(handle)).is_some() => {
                Spelling::Lanes(components.iter().flat_map(|&part| self.lanes(part)).collect())
            }
            Expression::Compose { ref components, .. } => {
                let parts = components.iter().map(|&part| self.value(part)).collect();
                Spelling::Whole(unit.composed(&self.info[handle].ty, parts))
            }
            Expression::Splat { value, .. } => self.lanewise(handle, &[value], |x| x[0].to_owned()),
            Expression::Swizzle { size, vector, pattern } => {
                let lanes = self.lanes(vector);
                Spelling::Lanes(pattern[..size as usize].iter().map(|&at| lanes[at as usize].clone()).collect())
            }
            Expression::AccessIndex { base, index } => self.element(base, Index::Fixed(index)),
            Expression::Access { base, index } => self.element(base, Index::Computed(index)),
            Expression::Load { pointer } => Spelling::Whole(self.load(pointer)),
            Expression::ArrayLength(array) => Spelling::Whole(self.array_length(array)),
            // The assembler folds this into the instruction that takes the result.
            Expression::Unary { op: UnaryOperator::Negate, expr } if self.is_paired(handle) => {
                self.pairwise(handle, "neg", &[expr])
            }
            Expression::Unary { op, expr } => {
                self.lanewise(handle, &[expr], |x| unit.unary(op, self.scalar(expr), x[0]))
            }
            Expression::Binary { op: BinaryOperator::Multiply, left, right } if self.is_matrix_product(left, right) => {
                self.matrix_product(left, right)
            }
            Expression::Binary { op, left, right } => match half_instruction(op).filter(|_| self.is_paired(handle)) {
                Some(instruction) => self.pairwise(handle, instruction, &[left, right]),
                None => self.lanewise(handle, &[left, right], |x| unit.binary(op, self.scalar(left), x[0], x[1])),
            },
            Expression::Select { condition, accept, reject } => {
                self.lanewise(handle, &[condition, accept, reject], |x| {
                    unit.exact(self.scalar(accept), format!("({} ? {} : {})", x[0], x[1], x[2]))
                })
            }
            Expression::Relational { fun: fun @ (RelationalFunction::All | RelationalFunction::Any), argument } => {
                let between = if fun == RelationalFunction::All { " && " } else { " || " };
                Spelling::Whole(unit.exact(naga::Scalar::BOOL, format!("({})", self.lanes(argument).join(between))))
            }
            Expression::Math { fun, arg, arg1, arg2, arg3 } => {
                let operands: Vec<_> = [Some(arg), arg1, arg2, arg3].into_iter().flatten().collect();
                self.built_in(handle, fun, &operands)
            }
            Expression::As { expr, target } => {
                self.lanewise(handle, &[expr], |x| unit.convert(self.scalar(expr), target, x[0]))
            }
            Expression::Bitcast { expr, .. } => self.bitcast(expr, self.scalar(handle)),
            Expression::CooperativeLoad { role, ref data, .. } => {
                Spelling::Whole(self.cooperative_load(handle, role, data))
            }
            Expression::CooperativeMultiplyAdd { a, b, c } => Spelling::Whole(self.cooperative_multiply_add([a, b, c])),
            _ => Spelling::Whole(unit.refuse("this expression")),
        }
    }

    pub fn emit(&mut self, handle: Handle<Expression>) {
        self.unit.locate(self.function.expressions.get_span(handle));
        if let Some(constant) = self.unit.constant(&self.function.expressions, handle) {
            self.spelt.insert(handle, constant);
            self.settled.insert(handle);
            return;
        }
        let spelling = self.spell(handle);
        let longest = match &spelling {
            Spelling::Whole(text) => text.len(),
            Spelling::Lanes(lanes) => lanes.iter().map(String::len).max().unwrap_or(0),
        };
        if !self.is_pointer(handle) && !self.settled.contains(&handle) && self.is_baked(handle, longest) {
            self.hold(handle, spelling);
        } else {
            self.spelt.insert(handle, spelling);
        }
    }
}
