//! Lowers statements.

use std::{collections::HashSet, mem::take};

use naga::{
    AtomicFunction, BinaryOperator, Direction, Expression, GatherMode, Handle, Literal, Scalar, Span, Statement as S,
    SwitchCase, SwitchValue, UnaryOperator,
};

use super::{
    expressions::{expression, matrix_memory},
    naming::named_in,
    values::Values,
};
use crate::{
    analysis::exits::Exits,
    error::Refusal,
    ir::{AtomicOp, Barrier, Block, BuiltIn, Case, Expr, FunctionId, Op, Statement, SubgroupOp, Type, rewrite::bind},
};

type Value = Handle<Expression>;

/// The expressions to which a statement gives a value.
fn results(statement: &S) -> Vec<Value> {
    match *statement {
        S::Emit(ref range) => range.clone().collect(),
        S::Call { result, .. } | S::Atomic { result, .. } => result.into_iter().collect(),
        S::WorkGroupUniformLoad { result, .. }
        | S::SubgroupBallot { result, .. }
        | S::SubgroupGather { result, .. }
        | S::SubgroupCollectiveOperation { result, .. } => vec![result],
        _ => Vec::new(),
    }
}

/// Lowers a block, and shows `inspect` each statement with what it became.
fn inspected(
    values: &mut Values,
    block: &naga::Block,
    mut inspect: impl FnMut(&S, &[Statement]),
) -> Result<Block, Refusal> {
    let mut builder = Builder { named: named_in(values, block), values, block: Block::new() };
    for (statement, &span) in block.span_iter() {
        let start = builder.block.len();
        builder.statement(statement, span).map_err(|refusal| refusal.within(span))?;
        inspect(statement, &builder.block[start..]);
    }
    Ok(builder.block)
}

pub fn block(values: &mut Values, block: &naga::Block) -> Result<Block, Refusal> {
    inspected(values, block, |_, _| {})
}

/// WGSL lets `continuing` use only what the body declares before its first `continue`. naga does not check that.
fn loop_body(values: &mut Values, body: &naga::Block) -> Result<Block, Refusal> {
    let (mut may_have_continued, mut skipped) = (false, Vec::new());
    let body = inspected(values, body, |statement, lowered| {
        may_have_continued |= lowered.iter().any(|it| Exits::of(it).continues);
        skipped.extend(results(statement).into_iter().filter(|_| may_have_continued));
    });
    values.skipped.extend(skipped);
    body
}

/// WGSL has no fall-through. naga uses it only to give one body several values.
fn cases(values: &mut Values, given: &[SwitchCase]) -> Result<Vec<Case>, Refusal> {
    let (mut cases, mut pending) = (Vec::new(), Vec::new());
    for case in given {
        pending.push(match case.value {
            SwitchValue::I32(value) => Some(Literal::I32(value)),
            SwitchValue::U32(value) => Some(Literal::U32(value)),
            SwitchValue::Default => None,
        });
        if !case.fall_through {
            cases.push(Case { values: take(&mut pending), body: block(values, &case.body)? });
        }
    }
    Ok(cases)
}

/// Lowers the statements of one block.
struct Builder<'v, 'a> {
    values: &'v mut Values<'a>,
    named: HashSet<Value>,
    block: Block,
}

impl Builder<'_, '_> {
    fn bound(&mut self, handle: Value) -> Result<Expr, Refusal> {
        Ok(bind(&mut self.block, &self.values.get(handle)?))
    }

    fn emit(&mut self, handle: Value) -> Result<(), Refusal> {
        let span = self.values.function.expressions.get_span(handle);
        let value = expression(self.values, handle).map_err(|refusal| refusal.within(span))?;
        if self.named.contains(&handle) {
            self.values.declare(handle, value, &mut self.block);
        } else {
            self.values.set(handle, value);
        }
        Ok(())
    }

    /// Runs an operation with an effect, and names its result if it has one.
    fn perform(&mut self, operation: Expr, result: Option<Value>) {
        match result {
            Some(result) => self.values.declare(result, operation, &mut self.block),
            None => self.block.push(Statement::Evaluate(operation)),
        }
    }

    fn atomic(
        &mut self,
        place: Expr,
        function: AtomicFunction,
        value: Expr,
        result: Option<Value>,
    ) -> Result<(), Refusal> {
        let ty = value.ty.clone();
        let (op, value) = match function {
            AtomicFunction::Add => (AtomicOp::Add, value),
            AtomicFunction::Subtract => (AtomicOp::Add, value.unary(UnaryOperator::Negate)),
            AtomicFunction::And => (AtomicOp::And, value),
            AtomicFunction::InclusiveOr => (AtomicOp::Or, value),
            AtomicFunction::ExclusiveOr => (AtomicOp::Xor, value),
            AtomicFunction::Min => (AtomicOp::Min, value),
            AtomicFunction::Max => (AtomicOp::Max, value),
            AtomicFunction::Exchange { compare: None } => (AtomicOp::Exchange, value),
            AtomicFunction::Exchange { compare: Some(expected) } => {
                let expected = self.bound(expected)?;
                let exchange = Expr::new(Op::Atomic(AtomicOp::CompareExchange), ty, [place, expected.clone(), value]);
                let old = bind(&mut self.block, &exchange);
                if let Some(result) = result {
                    let members = [old.clone(), old.binary(BinaryOperator::Equal, expected)];
                    self.perform(Expr::new(Op::Compose, self.values.ty(result)?, members), Some(result));
                }
                return Ok(());
            }
        };
        self.perform(Expr::new(Op::Atomic(op), ty, [place, value]), result);
        Ok(())
    }

    /// The operands of a subgroup operation are named first, so that an inactive invocation can read them harmlessly.
    fn subgroup(&mut self, op: SubgroupOp, argument: Value, from: Option<Expr>, result: Value) -> Result<(), Refusal> {
        let operands: Vec<_> = [self.bound(argument)?].into_iter().chain(from).collect();
        self.perform(Expr::new(Op::Subgroup(op), self.values.ty(result)?, operands), Some(result));
        Ok(())
    }

    /// The lane from which a shuffle reads. `None` stands for the first active one.
    fn source_lane(&mut self, mode: GatherMode) -> Result<Option<Expr>, Refusal> {
        let lane = Expr::from(BuiltIn::SubgroupLane);
        let mut index = |handle| self.bound(handle).map(|index| index.convert(Scalar::U32));
        Ok(Some(match mode {
            GatherMode::BroadcastFirst => return Ok(None),
            GatherMode::Broadcast(at) | GatherMode::Shuffle(at) => index(at)?,
            GatherMode::ShuffleDown(by) => lane + index(by)?,
            GatherMode::ShuffleUp(by) => lane - index(by)?,
            GatherMode::ShuffleXor(by) => lane ^ index(by)?,
            GatherMode::QuadBroadcast(at) => lane & !3 | index(at)?,
            GatherMode::QuadSwap(Direction::X) => lane ^ 1,
            GatherMode::QuadSwap(Direction::Y) => lane ^ 2,
            GatherMode::QuadSwap(Direction::Diagonal) => lane ^ 3,
        }))
    }

    fn ballot(&mut self, predicate: Option<Value>, result: Value) -> Result<(), Refusal> {
        let predicate = predicate.map_or(Ok(true.into()), |handle| self.bound(handle))?;
        let mask = self.values.globals.dialect.lane_mask();
        let votes =
            bind(&mut self.block, &Expr::new(Op::Subgroup(SubgroupOp::Ballot), Type::Scalar(mask), [predicate]));
        let high = if mask == Scalar::U64 { (&votes >> 32).convert(Scalar::U32) } else { 0.into() };
        let lanes = [votes.convert(Scalar::U32), high, 0.into(), 0.into()];
        self.values.set(result, Expr::new(Op::Compose, self.values.ty(result)?, lanes));
        Ok(())
    }

    fn statement(&mut self, statement: &S, span: Span) -> Result<(), Refusal> {
        let values = &mut *self.values;
        let lowered = match *statement {
            S::Emit(ref range) => {
                let pending: Vec<_> = range.clone().filter(|&handle| !values.has(handle)).collect();
                return pending.into_iter().try_for_each(|handle| self.emit(handle));
            }
            S::Store { pointer, value } => Statement::store(values.get(pointer)?, values.get(value)?),
            S::Call { function, ref arguments, result } => {
                let mut operands = values.get_all(arguments.iter().copied())?;
                operands.extend(values.globals.used_by(&values.globals.program.info[function]).iter().map(Expr::from));
                let ty = result.map_or(Ok(Type::Void), |result| values.ty(result))?;
                self.perform(Expr::located(Op::Call(FunctionId(function.index())), ty, operands, span), result);
                return Ok(());
            }
            S::Atomic { pointer, fun, value, result } => {
                let (place, value) = (values.get(pointer)?, values.get(value)?);
                return self.atomic(place, fun, value, result);
            }
            S::ControlBarrier(naga::Barrier::WORK_GROUP) => Statement::Barrier(Barrier::Workgroup),
            S::ControlBarrier(naga::Barrier::SUB_GROUP) => Statement::Barrier(Barrier::Subgroup),
            S::ControlBarrier(_) => Statement::Barrier(Barrier::Storage),
            S::WorkGroupUniformLoad { pointer, result } => {
                self.block.push(Statement::Barrier(Barrier::Workgroup));
                values.declare(result, values.get(pointer)?.load(), &mut self.block);
                Statement::Barrier(Barrier::Workgroup)
            }
            S::SubgroupBallot { result, predicate } => return self.ballot(predicate, result),
            S::SubgroupGather { mode, argument, result } => {
                let from = self.source_lane(mode)?;
                let op = if from.is_some() { SubgroupOp::Shuffle } else { SubgroupOp::First };
                return self.subgroup(op, argument, from, result);
            }
            S::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                return self.subgroup(SubgroupOp::Combine(op, collective_op), argument, None, result);
            }
            S::CooperativeStore { target, ref data } => {
                let matrix = values.get(target)?;
                let operands = [matrix_memory(values, data)?, vec![matrix]].concat();
                let op = Op::CooperativeStore { row_major: data.row_major };
                Statement::Evaluate(Expr::located(op, Type::Void, operands, span))
            }
            S::Block(ref inner) => Statement::Block(block(values, inner)?),
            S::If { condition, ref accept, ref reject } => Statement::If {
                condition: values.get(condition)?,
                accept: block(values, accept)?,
                reject: block(values, reject)?,
            },
            S::Switch { selector, cases: ref given } => {
                Statement::Switch { selector: values.get(selector)?, cases: cases(values, given)? }
            }
            S::Loop { ref body, ref continuing, break_if } => {
                let (body, mut continuing) = (loop_body(values, body)?, block(values, continuing)?);
                continuing.extend(values.get_all(break_if)?.into_iter().map(|it| Statement::Break.when(it)));
                Statement::Loop { body, continuing }
            }
            S::Break => Statement::Break,
            S::Continue => Statement::Continue,
            S::Return { value } => Statement::Return(value.map(|value| values.get(value)).transpose()?),
            S::DebugPrintf { .. } => Err("`debugPrintf`")?,
            _ => Err("this statement")?,
        };
        self.block.push(lowered);
        Ok(())
    }
}
