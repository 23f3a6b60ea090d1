//! Propagates constants and unrolls loops, until each matrix has a name and each index is a formula of named values.
//!
//! - A load of a private integer or matrix becomes the value that was last stored, where control flow leaves no doubt.
//! - A branch whose condition is the same constant in every invocation becomes its arm. A subgroup has 32 of them.
//! - A loop over matrices with a constant number of passes is unrolled, unless it is also the one that copies tiles.
//! - Any other loop with a barrier gets a count of its passes, as its first value, and its counters become formulas of
//!   that.
//!
//! A loop keeps a `continuing` only if it has a `continue`. No store is removed, so a load that stays sees what it saw
//! before. Floats are not followed.

use std::collections::HashMap;

use itertools::Itertools;
use naga::{Scalar, ScalarKind};

use super::counters::counters;
use crate::{
    Checks,
    analysis::{
        is_left_by, nodes, stored, stores,
        symbolic::{Term, Tracer, is_word, word_of},
    },
    ir::{
        Block, BuiltIn, Declaration, Expr, Kernel, Name, Op, Space, Statement, Type, Variable, WARP_SIZE, bind,
        descendants, overlap,
    },
};

/// The most passes of a loop that is unrolled, and the most parts of a value that is followed.
const MOST_PASSES: u32 = 64;
/// Nothing more is unrolled once so many statements have been written, kept or not.
const MOST_STATEMENTS: u32 = 40_000;

/// What some parts of a variable hold, by their paths.
type Contents = Vec<(Vec<u32>, Expr)>;

struct Propagation {
    tracer: Tracer,
    invocation: Expr,
    /// What each variable of the input has become. A named value may be a constant, or a composition of names.
    renamed: HashMap<Variable, Expr>,
    /// There is an entry for each private variable that is in scope.
    known: HashMap<Variable, Contents>,
    /// The entries of `known` that have been replaced, oldest first.
    replaced: Vec<(Variable, Option<Contents>)>,
    statements: u32,
}

fn is_followed(ty: &Type) -> bool {
    let is_float = |it: &Type| it.scalar().is_some_and(|scalar| scalar.kind == ScalarKind::Float);
    ty.leaf_count() <= MOST_PASSES && !ty.contains(&is_float)
}

fn is_matrix(ty: &Type) -> bool {
    matches!(ty, Type::Cooperative(_))
}

fn has_barrier(block: &[Statement]) -> bool {
    descendants(block).any(|it| matches!(it, Statement::Barrier(_)))
}

fn literal(expression: &Expr) -> Option<u32> {
    if let Op::Literal(it) = expression.op { word_of(it).filter(|_| is_word(&expression.ty)) } else { None }
}

/// The most passes for which a loop is unrolled.
fn unrolled_passes(body: &[Statement]) -> u32 {
    let multiplies = nodes(body).any(|it| matches!(it.op, Op::CooperativeMultiplyAdd));
    let copies_tiles = multiplies && has_barrier(body) && stores(body, Space::Workgroup).next().is_some();
    if !copies_tiles && nodes(body).any(|it| is_matrix(&it.ty)) { MOST_PASSES } else { has_barrier(body).into() }
}

impl Propagation {
    fn set(&mut self, variable: &Variable, contents: Contents) {
        let old = self.known.insert(variable.clone(), contents);
        self.replaced.push((variable.clone(), old));
    }

    /// Goes back to when `replaced` had this length. Gives the variables that had changed since, and are in scope.
    fn undo(&mut self, mark: usize) -> Vec<Variable> {
        let undone = self.replaced.split_off(mark);
        for (variable, old) in undone.iter().rev().cloned() {
            match old {
                Some(old) => self.known.insert(variable, old),
                None => self.known.remove(&variable),
            };
        }
        undone.into_iter().map(|(variable, _)| variable).unique().filter(|it| self.known.contains_key(it)).collect()
    }

    /// Notes that a private place now holds a value that is free to repeat, or one that is not followed.
    fn remember(&mut self, place: &Expr, value: &Expr) {
        let variable = place.root().expect("a place has a variable");
        let contents = place.constant_path().map_or(Vec::new(), |(_, path)| {
            let others = self.known.get(variable).into_iter().flatten().filter(|(other, _)| !overlap(other, &path));
            others.cloned().chain(is_followed(&value.ty).then(|| (path.clone(), value.clone()))).collect()
        });
        self.set(variable, contents);
    }

    fn recall(&self, place: &Expr) -> Option<Expr> {
        let (variable, path) = place.constant_path()?;
        let (start, whole) = self.known.get(&variable)?.iter().find(|(start, _)| path.starts_with(start))?;
        Some(path[start.len()..].iter().fold(whole.clone(), |whole, &at| whole.part(at)))
    }

    /// Drops what is known of variables. One of integers is loaded anew, so that later uses share one name.
    fn forget(&mut self, variables: &[Variable], output: &mut Block) {
        for variable in variables {
            self.set(variable, Vec::new());
            if is_followed(&variable.ty) && !variable.ty.contains(&is_matrix) {
                self.name(&variable.name, Expr::from(variable).load(), output);
            }
        }
    }

    /// Evaluates a value here, and gives one that is free to repeat.
    fn name(&mut self, name: &Name, value: Expr, output: &mut Block) -> Expr {
        if matches!(value.op, Op::Compose) && is_followed(&value.ty) {
            return value.with_operands(value.operands.iter().map(|it| self.name(name, it.clone(), output)).collect());
        }
        if matches!(value.op, Op::Literal(_) | Op::Zero | Op::Table(..)) || value.constant_path().is_some() {
            return value;
        }
        let variable = Variable::new(name.clone(), value.ty.clone(), Space::Value);
        let named = Expr::from(&variable).at(value.span);
        if matches!(value.op, Op::Load)
            && value.operands[0].space() == Space::Private
            && value.operands[0].constant_path().is_some()
        {
            self.remember(&value.operands[0], &named);
        }
        self.tracer.define(&variable, &value);
        output.push(Statement::Declare(variable, Some(value)));
        named
    }

    fn expression(&mut self, old: &Expr, output: &mut Block) -> Expr {
        let new = old.with_operands(old.operands.iter().map(|operand| self.expression(operand, output)).collect());
        let x = &new.operands;
        let simpler = match &new.op {
            // A part of a composition has been through here already, and is not renamed twice.
            Op::Variable(variable) => self.renamed.get(variable).cloned(),
            Op::BuiltIn(BuiltIn::SubgroupSize) => Some(WARP_SIZE.into()),
            Op::BuiltIn(BuiltIn::SubgroupLane) => Some(&self.invocation % WARP_SIZE),
            Op::Load => self.recall(&x[0]),
            Op::Select => literal(&x[0]).map(|holds| x[if holds == 0 { 2 } else { 1 }].clone()),
            Op::Index => match literal(&x[1]).filter(|&at| Some(at) < x[0].ty.part_count()) {
                Some(at) if !matches!(x[0].space(), Space::Buffer { .. }) => Some(x[0].part(at)),
                // An array that is indexed at run time has to lie in memory.
                _ => matches!(x[0].op, Op::Compose).then(|| bind(output, &x[0]).index(x[1].clone())),
            },
            _ => x.iter().map(|it| literal(it).map(Term::constant)).collect::<Option<Vec<_>>>().and_then(|operands| {
                Some(Expr::word(self.tracer.terms.operation(&new, &operands)?.as_constant()?, new.scalar()))
            }),
        };
        simpler.map_or(new, |it| it.at(old.span))
    }

    /// Whether a condition holds, if that is one constant for all invocations.
    fn decide(&mut self, condition: &Expr) -> Option<bool> {
        literal(condition)
            .or_else(|| self.tracer.table(condition)?.into_iter().all_equal_value().ok())
            .map(|it| it != 0)
    }

    /// Gives whether it could. If not, nothing has changed.
    fn unroll(&mut self, body: &[Statement], output: &mut Block) -> bool {
        let (mark, start, most) = (self.replaced.len(), output.len(), unrolled_passes(body));
        // The last round only finds that the loop is over.
        for _ in (0..=most).filter(|_| most > 0) {
            let round = output.len();
            let has_jumped = self.block(body, output);
            let is_over = has_jumped && output.pop_if(|last| matches!(last, Statement::Break)).is_some();
            let may_leave = output[round..].iter().any(|it| is_left_by(it, &Statement::Break));
            if may_leave || has_jumped != is_over || self.statements > MOST_STATEMENTS {
                break;
            }
            if is_over {
                return true;
            }
        }
        self.undo(mark);
        output.truncate(start);
        false
    }

    /// Gives the loop a count of its passes, and gives the statement that ends a pass.
    fn count_passes(
        &mut self,
        counters: Vec<(Variable, Expr, Expr)>,
        before: &mut Block,
        body: &mut Block,
    ) -> Statement {
        let passes = Variable::generated("passes", Type::U32, Space::Private);
        before.push(Statement::zeroed(&passes));
        let pass = Variable::generated("pass", Type::U32, Space::Value);
        self.tracer.define(&pass, &Expr::from(&passes).load());
        body.insert(0, Statement::Declare(pass.clone(), Some(Expr::from(&passes).load())));
        for (counter, first, step) in counters {
            let now = self.name(&counter.name, &first + step * Expr::from(&pass).convert(first.scalar()), body);
            self.remember(&(&counter).into(), &now);
        }
        Statement::store(&passes, Expr::from(&pass) + 1)
    }

    fn repeat(&mut self, body: &[Statement], continuing: &[Statement], output: &mut Block) {
        let skips = body.iter().any(|it| is_left_by(it, &Statement::Continue));
        if !skips && self.unroll(body, output) {
            return;
        }
        let whole = [body, continuing].concat();
        let in_scope = |this: &Self, old: &Variable| {
            this.renamed.get(old)?.variable().filter(|it| this.known.contains_key(it)).cloned()
        };
        let written: Vec<_> = stored(&whole, Space::Private).filter_map(|old| in_scope(self, old)).collect();
        // The statements from just before a loop then say what its counters start with.
        for place in
            written.iter().filter(|it| matches!(it.ty, Type::Scalar(Scalar::U32 | Scalar::I32))).map(Expr::from)
        {
            output.extend(self.recall(&place).map(|value| Statement::store(&place, value)));
        }
        let mut steps = Vec::new();
        for (old, step) in counters(&whole, if skips { continuing } else { body }) {
            let Some((counter, first)) =
                in_scope(self, &old).and_then(|it| Some((it.clone(), self.recall(&(&it).into())?)))
            else {
                continue;
            };
            let step = self.expression(&step, output);
            steps.push((counter, first, self.name(&Name::Generated("step".into()), step, output)));
        }

        let (mark, mut new_body, mut new_continuing) = (self.replaced.len(), Block::new(), Block::new());
        self.forget(&written, &mut new_body);
        let end_of_pass = has_barrier(body).then(|| self.count_passes(steps, output, &mut new_body));
        self.block(body, &mut new_body);
        if new_body.iter().any(|it| is_left_by(it, &Statement::Continue)) {
            self.undo(mark);
            self.forget(&written, &mut new_continuing);
            self.block(continuing, &mut new_continuing);
            new_continuing.extend(end_of_pass);
        } else if !ends_in_jump(&new_body) && !self.block(continuing, &mut new_body) {
            new_body.extend(end_of_pass);
        }
        self.undo(mark);
        output.push(Statement::Loop { body: new_body, continuing: new_continuing });
        self.forget(&written, output);
    }

    fn statement(&mut self, old: &Statement, output: &mut Block) {
        let mut new = old.clone();
        new.expressions_mut().into_iter().for_each(|it| *it = self.expression(it, output));
        match &mut new {
            Statement::Declare(variable, Some(value)) if variable.space == Space::Value => {
                let named = self.name(&variable.name, value.clone(), output);
                self.renamed.insert(variable.clone(), named);
                return;
            }
            Statement::Declare(variable, value) => {
                let fresh = Variable::from(Declaration::clone(variable));
                self.renamed.insert(std::mem::replace(variable, fresh.clone()), (&fresh).into());
                self.set(&fresh, Vec::new());
                if let Some(value) = value {
                    self.assign(&(&fresh).into(), value, output);
                }
            }
            Statement::Store { place, value } if place.space() == Space::Private => self.assign(place, value, output),
            Statement::Loop { body, continuing } => return self.repeat(body, continuing, output),
            Statement::If { condition, accept, reject } => {
                if let Some(holds) = self.decide(condition) {
                    self.block(if holds { accept } else { reject }, output);
                    return;
                }
            }
            _ => {}
        }
        let mut changed = Vec::new();
        for block in new.blocks_mut() {
            let mark = self.replaced.len();
            self.block(&std::mem::take(block), block);
            changed.extend(self.undo(mark));
        }
        output.push(new);
        self.forget(&changed.into_iter().unique().collect_vec(), output);
    }

    fn assign(&mut self, place: &Expr, value: &mut Expr, output: &mut Block) {
        if is_followed(&value.ty) {
            *value = self.name(&place.root().expect("a place has a variable").name, value.clone(), output);
        }
        self.remember(place, value);
    }

    /// Gives whether the output now ends in a jump, so that nothing more would run.
    fn block(&mut self, block: &[Statement], output: &mut Block) -> bool {
        block.iter().any(|statement| {
            self.statements += 1;
            self.statement(statement, output);
            ends_in_jump(output)
        })
    }
}

fn ends_in_jump(block: &[Statement]) -> bool {
    matches!(block.last(), Some(Statement::Break | Statement::Continue | Statement::Return(_)))
}

/// The kernel must have been flattened.
pub fn run(kernel: &mut Kernel, checks: Checks) {
    let tracer = Tracer::new(kernel, checks);
    let mut propagation = Propagation {
        tracer,
        invocation: kernel.local_index(),
        renamed: HashMap::new(),
        known: HashMap::new(),
        replaced: Vec::new(),
        statements: 0,
    };
    propagation.block(&std::mem::take(&mut kernel.body), &mut kernel.body);
}
