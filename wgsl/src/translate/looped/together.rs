//! Takes a workgroup through a loop one pass at a time, for as long as all of it goes on.
//!
//! A compiler vectorises only an innermost loop, which this makes the one over the invocations. It
//! also has neighbours touch memory one after another, as they do on a GPU, where each on its own would
//! stride through a whole buffer. From the first pass that any invocation leaves out, each goes on alone.

use naga::{BinaryOperator, Block, Expression, Handle, Literal, Statement};

use crate::translate::{
    dialect::Loops,
    flow::{blocks, stays_inside},
    writer::Writer,
};

/// A loop of no more passes is left to be unrolled.
const SHORT: i64 = 32;
/// Fewer do not fill a vector.
const LEAST_INVOCATIONS: u32 = 8;

/// A `for` or a `while` with no other way out.
pub(super) struct Shape<'a> {
    body: &'a Block,
    continuing: &'a Block,
    /// The index in the body of the statement that tests the condition.
    test: usize,
    condition: Handle<Expression>,
}

fn tested(statement: &Statement) -> Option<Handle<Expression>> {
    match statement {
        Statement::If { condition, accept, reject } if accept.is_empty() && matches!(**reject, [Statement::Break]) => {
            Some(*condition)
        }
        _ => None,
    }
}

impl<'a> Writer<'a> {
    /// Whether it does no harm to run it twice. naga works out `&&` and `||` in variables with no name.
    fn is_repeatable(&self, statement: &Statement) -> bool {
        match *statement {
            Statement::Emit(_) => true,
            Statement::If { .. } => blocks(statement).into_iter().flatten().all(|inner| self.is_repeatable(inner)),
            Statement::Store { pointer, .. } => matches!(self.function.expressions[pointer],
                Expression::LocalVariable(local) if self.function.local_variables[local].name.is_none()),
            _ => false,
        }
    }

    /// Whether an integer is plainly no more than [`SHORT`].
    fn is_small(&self, bound: &Expression) -> bool {
        let module = self.unit.module;
        match *bound {
            Expression::Constant(it) => self.is_small(&module.global_expressions[module.constants[it].init]),
            Expression::Binary { op: BinaryOperator::Modulo, right, .. } => {
                self.is_small(&self.function.expressions[right])
            }
            Expression::Literal(Literal::U32(bound)) => i64::from(bound) <= SHORT,
            Expression::Literal(Literal::I32(bound)) => i64::from(bound) <= SHORT,
            _ => false,
        }
    }

    fn is_short(&self, condition: Handle<Expression>) -> bool {
        let expressions = &self.function.expressions;
        matches!(expressions[condition], Expression::Binary { op: BinaryOperator::Less | BinaryOperator::LessEqual, right, .. }
            if self.is_small(&expressions[right]))
    }

    pub(super) fn as_together(&self, statement: &'a Statement) -> Option<Shape<'a>> {
        let Statement::Loop { body, continuing, break_if: None } = statement else { return None };
        if !matches!(self.unit.dialect.loops, Some(Loops::OnOneThread)) || self.phases.invocations < LEAST_INVOCATIONS {
            return None;
        }
        let test = body.iter().position(|statement| !self.is_repeatable(statement))?;
        let (condition, mut rest) = (tested(&body[test])?, body[test + 1..].iter().chain(continuing));
        let is_simple = |statement: &Statement| match statement {
            Statement::Return { .. } => false,
            _ => stays_inside(statement) && !self.meets_in(statement),
        };
        let is_long = !self.is_short(condition) || body.iter().any(|it| self.gains_from_a_cut(it));
        (is_long && rest.all(is_simple)).then_some(Shape { body, continuing, test, condition })
    }

    pub(super) fn repeat_together(&mut self, statement: &'a Statement, shape: &Shape<'a>) {
        let &Shape { body, continuing, test, condition } = shape;
        let before = (self.spelt.clone(), self.settled.clone(), self.bypassed.clone());
        self.round_and_round(|this| {
            this.find_prompt_loads(body);
            this.statements(body, 0..test);
            let absent = if this.is_lockstep { "!active || " } else { "" };
            let anyone = this.vote(&format!("{absent}!{}", this.value(condition)));
            this.once(&format!("if ({anyone}) break;"));
            let was_together = std::mem::replace(&mut this.phases.is_together, true);
            this.unguarded(|this| {
                this.statements(body, test + 1..body.len());
                this.block(continuing);
            });
            this.end_phase();
            this.phases.is_together = was_together;
        });
        (self.spelt, self.settled, self.bypassed) = before;
        self.uncut(|this| this.branch(statement));
    }
}
