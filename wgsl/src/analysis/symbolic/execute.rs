//! Executes statements for one invocation, and gives what they store to workgroup memory.
//!
//! Both arms of a branch on a symbolic condition are run, and then merged.

use std::mem;

use naga::{Scalar, Span};

use super::{
    terms::{Term, Terms},
    tracer::Tracer,
    value::Value,
};
use crate::{
    error::Refusal,
    ir::{Expr, Space, Statement},
};

/// The statements that are executed for one kernel, over all invocations. It is some thirty for each f16 that a GPU can
/// share.
const MOST_STEPS: u32 = 4_000_000;

/// A store of one scalar to workgroup memory.
#[derive(Clone, Debug)]
pub struct Write {
    /// In bytes, from the start of the variable.
    pub offset: u32,
    pub bytes: u32,
    pub value: Value,
    /// When the store happens.
    pub condition: Term,
    pub span: Span,
}

impl Write {
    fn select(terms: &mut Terms, condition: Term, this: &Self, that: &Self) -> Self {
        let value = Value::select(terms, condition, &this.value, &that.value);
        Self { value, condition: terms.select(condition, this.condition, that.condition), ..this.clone() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flow {
    Next,
    Break,
    Continue,
}

struct Execution<'a> {
    tracer: &'a mut Tracer,
    writes: Vec<Write>,
}

impl Execution<'_> {
    fn store(&mut self, place: &Expr, value: Value) -> Result<(), Refusal> {
        let (variable, location) = (place.root().expect("a place has a variable"), self.tracer.locate(place));
        if variable.space == Space::Private {
            let old = self
                .tracer
                .private
                .remove(variable)
                .unwrap_or_else(|| Value::of_type(&variable.ty, &mut |_, _, _| Value::Unknown));
            self.tracer
                .private
                .insert(variable.clone(), location.map_or(Value::Unknown, |(path, _)| old.with_part(&path, value)));
            return Ok(());
        }
        let what = "the index of this store does not follow from constants and the invocation's id, or is out of range";
        let ((_, start), span, count) =
            (location.ok_or(Refusal { span: place.span, what })?, place.span, self.writes.len());
        Value::of_type(&place.ty, &mut |path, scalar: Scalar, offset| {
            let value = path.iter().fold(value.clone(), |whole, &at| whole.part(at));
            self.writes.push(Write {
                offset: start + offset,
                bytes: scalar.width.into(),
                value,
                condition: Term::ONE,
                span,
            });
            Value::Unknown
        });
        let is_whole = self.writes.len() - count == place.ty.leaf_count() as usize;
        is_whole.then_some(()).ok_or(Refusal { span, what: "this store is atomic, or too large to follow" })
    }

    fn both_arms(&mut self, condition: Term, accept: &[Statement], reject: &[Statement]) -> Result<(), Refusal> {
        let (before, count) = (self.tracer.private.clone(), self.writes.len());
        let mut arm = |block| match self.block(block)? {
            Flow::Next => Ok((mem::replace(&mut self.tracer.private, before.clone()), self.writes.split_off(count))),
            _ => Err(Refusal::from(
                "how often the copy's loop runs does not follow from constants and the invocation's id",
            )),
        };
        let ((mut private, these), (otherwise, those)) = (arm(accept)?, arm(reject)?);
        for (variable, value) in &mut private {
            *value = Value::select(
                &mut self.tracer.terms,
                condition,
                value,
                otherwise.get(variable).unwrap_or(&Value::Unknown),
            );
        }
        self.tracer.private = private;
        for write in these.iter().chain(those.iter().filter(|that| these.iter().all(|this| this.offset != that.offset)))
        {
            let last = |arm: &[Write]| {
                let found = self.writes[..count].iter().chain(arm).rfind(|it| it.offset == write.offset);
                found.cloned().unwrap_or(Write { condition: Term::ZERO, ..write.clone() })
            };
            let (this, that) = (last(&these), last(&those));
            self.writes.push(Write::select(&mut self.tracer.terms, condition, &this, &that));
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<Flow, Refusal> {
        match statement {
            Statement::Declare(variable, value) => {
                let value = value.as_ref().map_or(Value::Unknown, |value| self.tracer.evaluate(value));
                let values =
                    if variable.space == Space::Value { &mut self.tracer.named } else { &mut self.tracer.private };
                values.insert(variable.clone(), value);
            }
            Statement::Store { place, value } => {
                let value = self.tracer.evaluate(value);
                self.store(place, value)?;
            }
            Statement::If { condition, accept, reject } => {
                let what = "this condition depends on data, or on more than integer arithmetic";
                let term = self.tracer.evaluate(condition).term().ok_or(Refusal { span: condition.span, what })?;
                if let Some(holds) = term.as_constant() {
                    return self.block(if holds == 0 { reject } else { accept });
                }
                self.both_arms(term, accept, reject).map_err(|refusal| refusal.within(condition.span))?;
            }
            Statement::Loop { body, continuing } => {
                while self.block(body)? != Flow::Break && self.block(continuing)? != Flow::Break {}
            }
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
            _ => Err("the copy has a `switch`, or a `return` from within a loop")?,
        }
        Ok(Flow::Next)
    }

    fn block(&mut self, block: &[Statement]) -> Result<Flow, Refusal> {
        self.tracer.steps += 1 + block.len() as u32;
        if self.tracer.steps > MOST_STEPS {
            return Err("the copy is too long to follow".into());
        }
        for statement in block {
            if let jump @ (Flow::Break | Flow::Continue) = self.statement(statement)? {
                return Ok(jump);
            }
        }
        Ok(Flow::Next)
    }
}

impl Tracer {
    /// Runs statements whose only effects are stores to one workgroup variable. Gives the stores in their order. The
    /// last to a place says all that happens to it.
    pub fn writes(&mut self, block: &[Statement], invocation: u32) -> Result<Vec<Write>, Refusal> {
        (self.invocation, self.named, self.private) = (invocation, Default::default(), Default::default());
        let mut execution = Execution { tracer: self, writes: Vec::new() };
        execution.block(block)?;
        Ok(execution.writes)
    }
}
