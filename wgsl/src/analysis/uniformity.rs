//! How each value of a kernel varies from one invocation to the next along the workgroup's x axis.
//!
//! In a workgroup of one dimension, a value that is uniform along x is uniform in the whole workgroup. A named value
//! is a pure function of its operands and is never assigned again, so one sweep in the order of the text finds the
//! answer, whatever the control flow. Memory that the kernel can write is not followed: a load from it is varying,
//! and so is the result of a call, an atomic or a subgroup operation.

use std::collections::HashMap;

use naga::BinaryOperator;

use crate::ir::{BuiltIn, Expr, Op, Space, Statement, Variable, descendants};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variation {
    Uniform,
    /// An integer that is greater by one in each next invocation.
    Consecutive,
    Varying,
}

#[derive(Default)]
pub struct Uniformity {
    wholes: HashMap<Variable, Variation>,
    /// The parts of the values that are compositions, such as the lanes of an id.
    parts: HashMap<(Variable, u32), Variation>,
}

impl Uniformity {
    pub fn new(body: &[Statement]) -> Self {
        let mut known = Self::default();
        for statement in descendants(body) {
            let Statement::Declare(variable, Some(value)) = statement else { continue };
            known.wholes.insert(variable.clone(), known.of(value));
            for (at, part) in (0..).zip(&*value.operands).filter(|_| matches!(value.op, Op::Compose)) {
                known.parts.insert((variable.clone(), at), known.of(part));
            }
        }
        known
    }

    /// For a place, this is the variation of what it holds. Vectors must have been scalarised.
    pub fn of(&self, expression: &Expr) -> Variation {
        use Variation::{Consecutive, Uniform, Varying};
        if let (&Op::Part(at), [whole]) = (&expression.op, &expression.operands[..])
            && let Op::Variable(variable) = &whole.op
            && let Some(&part) = self.parts.get(&(variable.clone(), at)).filter(|_| !whole.is_place())
        {
            return part;
        }
        let operands: Vec<_> = expression.operands.iter().map(|operand| self.of(operand)).collect();
        match (&expression.op, &operands[..]) {
            (Op::Variable(variable), _) => match variable.space {
                // A value that the body does not declare is an argument of the kernel.
                Space::Value => self.wholes.get(variable).copied().unwrap_or(Uniform),
                Space::Argument | Space::Buffer { writable: false } => Uniform,
                _ => Varying,
            },
            (Op::BuiltIn(BuiltIn::LocalId(0)), _) => Consecutive,
            (Op::BuiltIn(BuiltIn::SubgroupLane | BuiltIn::PhaseIndex), _) => Varying,
            (Op::Call(..) | Op::Atomic(_) | Op::Subgroup(_) | Op::ActiveLanes | Op::CooperativeLoad { .. }, _) => {
                Varying
            }
            (Op::Binary(BinaryOperator::Add), [Consecutive, Uniform] | [Uniform, Consecutive]) => Consecutive,
            _ if operands.iter().all(|&it| it == Uniform) => Uniform,
            _ => Varying,
        }
    }
}
