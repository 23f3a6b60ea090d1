//! Loop interchange: takes a workgroup through a shader's loop one pass at a time, for as long as all of it goes on.
//!
//! A compiler vectorises only an innermost loop, which this makes the one over the invocations. Neighbours then also
//! touch memory one after another, as they do on a GPU, where each on its own would stride through a whole buffer.
//!
//! Between barriers, invocations may run in any order. From the first pass that any of them would leave out, each goes
//! on alone in the original loop, and so evaluates that pass's condition twice. The condition must therefore have no
//! effect, and be the loop's only exit. Short loops are left to be unrolled, and so are those in functions that are
//! not inlined.

use std::{collections::HashMap, mem::take};

use naga::{BinaryOperator as B, Literal};

use crate::{
    analysis::{has_single_exit, synchronises},
    ir::{Block, Expr, Kernel, Name, Op, Quorum, Statement, Variable, descendants, rewrite::instantiate},
};

pub const SHORT: u32 = 32;
/// Fewer invocations do not fill a vector.
const LEAST_INVOCATIONS: u32 = 8;

/// Whether it does no harm to run a statement twice. naga evaluates `&&` and `||` in variables with no name.
fn is_repeatable(statement: &Statement) -> bool {
    match statement {
        Statement::Declare(..) => {
            !matches!(statement.operation(), Some(Op::Call(..) | Op::Atomic(_) | Op::Subgroup(_)))
        }
        Statement::If { accept, reject, .. } => accept.iter().chain(reject).all(is_repeatable),
        Statement::Store { place, .. } => {
            matches!(&place.op, Op::Variable(it) if matches!(it.name, Name::Generated(_)))
        }
        _ => false,
    }
}

struct Interchanger {
    definitions: HashMap<Variable, Expr>,
}

impl Interchanger {
    fn resolve<'a>(&'a self, expression: &'a Expr) -> &'a Expr {
        let definition = if let Op::Variable(name) = &expression.op { self.definitions.get(name) } else { None };
        definition.map_or(expression, |definition| self.resolve(definition))
    }

    /// Whether a loop's condition compares with a small constant, or with a remainder by one.
    fn is_short(&self, condition: &Expr) -> bool {
        let condition = self.resolve(condition);
        let Op::Binary(B::Less | B::LessEqual) = condition.op else { return false };
        let mut bound = self.resolve(&condition.operands[1]);
        while let Op::Binary(B::Modulo) = bound.op {
            bound = self.resolve(&bound.operands[1]);
        }
        matches!(bound.op, Op::Literal(Literal::U32(..=SHORT)))
            || matches!(bound.op, Op::Literal(Literal::I32(bound)) if bound <= SHORT as i32)
    }

    /// For a loop that can and should be interchanged: the position in its body of its test, and the condition.
    fn candidate<'a>(&self, statement: &'a Statement) -> Option<(usize, &'a Expr)> {
        let Statement::Loop { body, continuing } = statement else { return None };
        let test = body.iter().position(|statement| !is_repeatable(statement))?;
        // This is how a `for` or a `while` decides to go on.
        let Statement::If { condition, accept, reject } = &body[test] else { return None };
        let ([], [Statement::Break]) = (&accept[..], &reject[..]) else { return None };
        let is_simple =
            body[test + 1..].iter().chain(continuing).all(|it| has_single_exit(it) && !it.any(synchronises));
        let is_long = || !self.is_short(condition) || body.iter().any(|it| self.has_candidate(it));
        (is_simple && is_long()).then_some((test, condition))
    }

    fn has_candidate(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Loop { .. } => self.candidate(statement).is_some(),
            _ => statement.blocks().into_iter().flatten().any(|inner| self.has_candidate(inner)),
        }
    }

    fn block(&self, block: &mut Block) {
        for mut statement in take(block) {
            if let Some((test, condition)) = self.candidate(&statement) {
                let mut pass: Block = statement.blocks().into_iter().flatten().cloned().collect();
                pass[test] = Statement::Vote(Quorum::All, condition.clone());
                self.block(&mut pass);
                block.push(Statement::WorkgroupLoop(instantiate(&pass, HashMap::new())));
            } else if !matches!(statement, Statement::Loop { .. } | Statement::Phase(_)) || statement.any(synchronises)
            {
                // Any other loop is run by each invocation alone, with all that is inside it.
                statement.blocks_mut().into_iter().for_each(|inner| self.block(inner));
            }
            block.push(statement);
        }
    }
}

pub fn run(kernel: &mut Kernel) {
    if kernel.invocations() < LEAST_INVOCATIONS {
        return;
    }
    let definitions = descendants(&kernel.body).filter_map(|statement| match statement {
        Statement::Declare(name, Some(value)) => Some((name.clone(), value.clone())),
        _ => None,
    });
    Interchanger { definitions: definitions.collect() }.block(&mut kernel.body);
}
