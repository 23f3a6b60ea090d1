//! Lowers statements.

use std::{collections::HashSet, mem};

use naga::{
    AtomicFunction, Barrier, BinaryOperator, Direction, GatherMode, Literal, Scalar, Span, Statement as S, SwitchCase,
    SwitchValue, UnaryOperator,
};

use super::{
    expressions::{Value, Values, expression, matrix_memory},
    naming::named_in,
};
use crate::{
    analysis::is_left_by,
    error::Refusal,
    ir::{
        AtomicOp, Block, BuiltIn, Case, Expr, FunctionId, Name, Op, Space, Statement, SubgroupOp, Type, Variable, bind,
    },
};

pub struct Builder<'a> {
    pub values: Values<'a>,
    pub named: HashSet<Value>,
    /// The innermost block so far.
    pub output: Block,
}

impl Builder<'_> {
    /// WGSL lets `continuing` use only what a loop's body declares before any `continue`. naga does not check that.
    pub fn block(&mut self, block: &naga::Block, is_loop_body: bool) -> Result<Block, Refusal> {
        self.named.extend(named_in(&self.values, block));
        let (outer, mut first_skipped) = (mem::take(&mut self.output), None);
        for (statement, &span) in block.span_iter() {
            self.statement(statement, span).map_err(|refusal| refusal.within(span))?;
            if is_loop_body && self.output.last().is_some_and(|lowered| is_left_by(lowered, &Statement::Continue)) {
                first_skipped.get_or_insert(self.values.evaluated.len());
            }
        }
        for skipped in first_skipped.map_or(Vec::new(), |first| self.values.evaluated.split_off(first)) {
            self.values.lowered[skipped.index()] = Err("the use of a value that a `continue` skips".into());
        }
        Ok(mem::replace(&mut self.output, outer))
    }

    /// WGSL has no fall-through. naga uses it only to give one body several values.
    fn cases(&mut self, given: &[SwitchCase]) -> Result<Vec<Case>, Refusal> {
        let value = |case: &SwitchCase| match case.value {
            SwitchValue::I32(value) => Some(Literal::I32(value)),
            SwitchValue::U32(value) => Some(Literal::U32(value)),
            SwitchValue::Default => None,
        };
        let case = |run: &[SwitchCase]| {
            Ok(Case { values: run.iter().map(value).collect(), body: self.block(&run[run.len() - 1].body, false)? })
        };
        given.split_inclusive(|case| !case.fall_through).map(case).collect()
    }

    fn bound(&mut self, handle: Value) -> Result<Expr, Refusal> {
        Ok(bind(&mut self.output, &self.values.get(handle)?))
    }

    /// A constant has been lowered already.
    fn emit(&mut self, handle: Value) -> Result<(), Refusal> {
        let span = self.values.function.expressions.get_span(handle);
        let lower = || expression(&self.values, handle).map(|it| it.at(span)).map_err(|refusal| refusal.within(span));
        match self.values.lowered[handle.index()] {
            Ok(_) => {}
            _ if self.named.contains(&handle) => self.perform(lower()?, Some(handle)),
            _ => self.values.set(handle, lower()?),
        }
        Ok(())
    }

    /// Evaluates an operation here. Any result is named, as in the shader if it has a name there.
    fn perform(&mut self, operation: Expr, result: Option<Value>) {
        let Some(result) = result else { return self.output.push(Statement::Evaluate(operation)) };
        let name = Name::from(&self.values.function.named_expressions.get(&result).cloned());
        let variable = Variable::new(name, operation.ty.clone(), Space::Value);
        self.values.set(result, (&variable).into());
        self.output.push(Statement::Declare(variable, Some(operation)));
    }

    fn atomic(&mut self, place: Value, op: AtomicFunction, value: Value, result: Option<Value>) -> Result<(), Refusal> {
        let (place, value) = (self.values.get(place)?, self.values.get(value)?);
        let ty = value.ty.clone();
        let (op, value) = match op {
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
                let old = bind(&mut self.output, &exchange);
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

    fn gather(&mut self, mode: GatherMode, argument: Value, result: Value) -> Result<(), Refusal> {
        let lane = Expr::from(BuiltIn::SubgroupLane);
        let mut index = |handle| self.bound(handle).map(|index| index.convert(Scalar::U32));
        let from = match mode {
            GatherMode::BroadcastFirst => return self.subgroup(SubgroupOp::First, argument, None, result),
            GatherMode::Broadcast(at) | GatherMode::Shuffle(at) => index(at)?,
            GatherMode::ShuffleDown(by) => lane + index(by)?,
            GatherMode::ShuffleUp(by) => lane - index(by)?,
            GatherMode::ShuffleXor(by) => lane ^ index(by)?,
            GatherMode::QuadBroadcast(at) => lane & !3 | index(at)?,
            GatherMode::QuadSwap(Direction::X) => lane ^ 1,
            GatherMode::QuadSwap(Direction::Y) => lane ^ 2,
            GatherMode::QuadSwap(Direction::Diagonal) => lane ^ 3,
        };
        self.subgroup(SubgroupOp::Shuffle, argument, Some(from), result)
    }

    fn ballot(&mut self, predicate: Option<Value>, result: Value) -> Result<(), Refusal> {
        let predicate = predicate.map_or(Ok(true.into()), |handle| self.bound(handle))?;
        let mask = self.values.globals.dialect.lane_mask();
        let ballot = Expr::new(Op::Subgroup(SubgroupOp::Ballot), Type::Scalar(mask), [predicate]);
        let votes = bind(&mut self.output, &ballot);
        let high = if mask == Scalar::U64 { (&votes >> 32).convert(Scalar::U32) } else { 0.into() };
        let lanes = [votes.convert(Scalar::U32), high, 0.into(), 0.into()];
        self.values.set(result, Expr::new(Op::Compose, self.values.ty(result)?, lanes));
        Ok(())
    }

    fn statement(&mut self, statement: &S, span: Span) -> Result<(), Refusal> {
        let values = &self.values;
        let lowered = match *statement {
            S::Emit(ref range) => return range.clone().try_for_each(|handle| self.emit(handle)),
            S::Store { pointer, value } => Statement::store(values.get(pointer)?, values.get(value)?),
            S::Call { function, ref arguments, result } => {
                let mut operands = values.get_all(arguments.iter().copied())?;
                operands.extend(values.globals.used_by(&values.globals.program.info[function]).iter().map(Expr::from));
                let ty = result.map_or(Ok(Type::Void), |result| values.ty(result))?;
                self.perform(Expr::new(Op::Call(FunctionId(function.index()), span), ty, operands), result);
                return Ok(());
            }
            S::Atomic { pointer, fun, value, result } => return self.atomic(pointer, fun, value, result),
            S::ControlBarrier(barrier) => Statement::Barrier(barrier),
            S::WorkGroupUniformLoad { pointer, result } => {
                self.output.push(Statement::Barrier(Barrier::WORK_GROUP));
                self.perform(values.get(pointer)?.load(), Some(result));
                Statement::Barrier(Barrier::WORK_GROUP)
            }
            S::SubgroupBallot { result, predicate } => return self.ballot(predicate, result),
            S::SubgroupGather { mode, argument, result } => return self.gather(mode, argument, result),
            S::SubgroupCollectiveOperation { op, collective_op, argument, result } => {
                return self.subgroup(SubgroupOp::Combine(op, collective_op), argument, None, result);
            }
            S::CooperativeStore { target, ref data } => {
                let matrix = values.get(target)?;
                let operands = [matrix_memory(values, data)?, vec![matrix]].concat();
                Statement::Evaluate(
                    Expr::new(Op::CooperativeStore { row_major: data.row_major }, Type::Void, operands).at(span),
                )
            }
            S::Block(ref inner) => Statement::Block(self.block(inner, false)?),
            S::If { condition, ref accept, ref reject } => Statement::If {
                condition: values.get(condition)?,
                accept: self.block(accept, false)?,
                reject: self.block(reject, false)?,
            },
            S::Switch { selector, cases: ref given } => {
                Statement::Switch { selector: values.get(selector)?, cases: self.cases(given)? }
            }
            S::Loop { ref body, ref continuing, break_if } => {
                let body = self.block(body, true)?;
                let mut continuing = self.block(continuing, false)?;
                continuing.extend(self.values.get_all(break_if)?.into_iter().map(|it| Statement::Break.when(it)));
                Statement::Loop { body, continuing }
            }
            S::Break => Statement::Break,
            S::Continue => Statement::Continue,
            S::Return { value } => Statement::Return(value.map(|value| values.get(value)).transpose()?),
            S::DebugPrintf { .. } => Err("`debugPrintf`")?,
            _ => Err("this statement")?,
        };
        self.output.push(lowered);
        Ok(())
    }
}
