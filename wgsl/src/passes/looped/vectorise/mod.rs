//! Outer-loop vectorisation: takes a *strip* of neighbouring invocations through a loop, in the lanes of vector
//! registers, and keeps what the loop accumulates in those registers from its first pass to its last.
//!
//! The loop has to be one that all invocations go round together, with one exit, and that stores only to private
//! variables. One pass is traced into a graph of scalar operations (`trace`), in which what the strip shares stays
//! scalar, and each load is of one scalar or of consecutive ones (`memory`). A loop with more accumulators than there
//! are registers is run once for each group of them (`groups`), and one with few takes several strips at once.
//!
//! This is sound because the loop writes nothing that another invocation can read, and the graph has no effect and
//! cannot trap. No index is taken on trust, with checks or without: a first phase counts the passes in which every load
//! is in range, and the strips take only those. If any are left, the original loop takes over.
//!
//! Nothing outside such a loop is vectorised here, and there are no masks and no gathers. `interchange` may still take
//! a loop that this pass leaves.

mod context;
mod cost;
mod emit;
mod graph;
mod groups;
mod memory;
mod pass;
mod trace;

use std::{
    cell::Cell,
    collections::{HashMap, HashSet},
    mem::{replace, take},
    slice,
};

use context::Context;
use naga::Span;
use pass::Pass;

use super::uniform_loops::{is_uniform_loop, with_votes};
use crate::{
    analysis::{Divergence, synchronises},
    error::Refusal,
    ir::{Block, Expr, Kernel, Module, Op, Space, Statement, Variable, descendants},
    options::{Optimisation::Strips, Remark},
};

/// The steps that tracing may take for one loop, and for a module. These bound the time and the size of the output.
const LOOP_STEPS: usize = 60_000;
const MODULE_STEPS: usize = 600_000;

/// How often a variable is mentioned, and how often in a way that may write it.
#[derive(Clone, Copy, Default)]
struct Mentions {
    all: usize,
    writes: usize,
}

fn mentions(block: &[Statement]) -> HashMap<Variable, Mentions> {
    fn count(expression: &Expr, may_write: bool, found: &mut HashMap<Variable, Mentions>) {
        if let Op::Variable(variable) = &expression.op {
            let mentions = found.entry(variable.clone()).or_default();
            mentions.all += 1;
            mentions.writes += usize::from(may_write);
        }
        let may_write = match expression.op {
            Op::Part(_) | Op::Index => may_write,
            _ => !matches!(expression.op, Op::Load),
        };
        expression.operands.iter().for_each(|operand| count(operand, may_write, found));
    }
    let mut found = HashMap::new();
    descendants(block).flat_map(Statement::expressions).for_each(|root| count(root, true, &mut found));
    found
}

struct Vectoriser<'a> {
    context: Context<'a>,
    kernel: &'a mut Kernel,
    mentions: HashMap<Variable, Mentions>,
    vector_bytes: u32,
    steps_left: &'a mut usize,
    remarks: &'a mut Vec<Remark>,
}

impl Vectoriser<'_> {
    /// The accumulators in a group. Half of the registers are left for their operands.
    fn group_size(&self) -> usize {
        if self.vector_bytes == 64 { 16 } else { 8 }
    }

    fn trace(&mut self, body: (&[Statement], &HashSet<Variable>), lanes: u32, strips: u32) -> Result<Pass, Refusal> {
        if !self.context.invocations.is_multiple_of(lanes * strips) {
            return Err("the workgroup is not a whole number of strips".into());
        }
        let granted = LOOP_STEPS.min(*self.steps_left);
        let steps_left = Cell::new(granted);
        let pass = Pass::trace(&self.context, body, [lanes, strips], &steps_left);
        *self.steps_left -= granted - steps_left.get();
        pass
    }

    /// The loop's pass, for the widest strips that it allows, and as many of them as fill a group.
    fn plan(&mut self, statement: &Statement) -> Result<Pass, Refusal> {
        let too_long = Refusal::from("the shader's loops are too long together");
        if *self.steps_left == 0 {
            return Err(too_long);
        }
        if !is_uniform_loop(statement, &self.context.divergence) {
            return Err("some invocations may not come to the loop, or may leave it before others".into());
        }
        if statement.any(synchronises) {
            return Err("the loop has a barrier or an operation of the subgroup".into());
        }
        let inside = mentions(slice::from_ref(statement)).into_iter();
        let enclosed = inside.filter(|(it, inside)| self.mentions[it].all == inside.all).map(|(it, _)| it).collect();
        let body = (&with_votes(statement).ok_or("the loop has a `continue` or a `return`")?[..], &enclosed);
        let (most_bytes, least_bytes) = (self.vector_bytes, self.vector_bytes.min(32));
        let fills_registers = |pass: Pass| {
            let varying = pass.live.iter().map(|&id| &pass.graph[id]).filter(|node| node.is_varying);
            let width = varying.fold(4, |width, node| node.scalar.width.max(width));
            let fills = (least_bytes..=most_bytes).contains(&(pass.graph.lanes * u32::from(width)));
            fills.then_some(pass).ok_or(Refusal::from("a strip would not fill a register"))
        };
        let narrower = [most_bytes / 8, most_bytes / 16].into_iter().filter(|lanes| lanes * 8 >= least_bytes);
        let mut of_width = |lanes| self.trace(body, lanes, 1).and_then(fills_registers);
        let pass = of_width(most_bytes / 4)
            .or_else(|refusal| narrower.into_iter().find_map(|lanes| of_width(lanes).ok()).ok_or(refusal))?;
        if !cost::is_worthwhile(&pass, self.context.invocations) {
            return Err("the loop would gain nothing, for the kind and the amount of its work".into());
        }
        let most_strips = (self.group_size() / pass.accumulators.len()) as u32;
        let mut counts = [16, 8, 4, 2].into_iter().filter(|&strips| strips <= most_strips);
        let pass = counts.find_map(|strips| self.trace(body, pass.graph.lanes, strips).ok()).unwrap_or(pass);
        // Making the groups compares each accumulator's work with each other's.
        *self.steps_left =
            self.steps_left.checked_sub(pass.accumulators.len().pow(2) * pass.live.len() / 512).ok_or(too_long)?;
        Ok(pass)
    }

    /// Replaces the loop if it can run in strips, and says either way why.
    fn takes(&mut self, a_loop: &mut Statement) -> bool {
        let expressions = descendants(slice::from_ref(a_loop)).flat_map(Statement::expressions);
        let span = expressions.map(|it| it.span).find(Span::is_defined).unwrap_or_default();
        let planned = self.plan(a_loop);
        self.remarks.push(match &planned {
            Ok(pass) => {
                let groups = groups::distribute(pass, self.group_size());
                *a_loop = emit::phases(self.kernel, pass, &groups, replace(a_loop, Statement::Break));
                Remark::applied(Strips, span, format!("the loop runs {} invocations at a time", pass.span))
            }
            Err(refusal) => Remark::stopped(Strips, refusal.within(span)),
        });
        planned.is_ok()
    }

    /// Statements are replaced where they lie, so those still to come keep their addresses.
    fn block(&mut self, block: &mut Block) {
        let mut defined = Vec::new();
        for statement in block {
            if matches!(statement, Statement::Loop { .. }) && self.takes(statement) {
                continue;
            }
            let definition = match &*statement {
                Statement::Declare(name, Some(value)) if name.space == Space::Value => Some((name, value)),
                Statement::Store { place: Expr { op: Op::Variable(it), .. }, value } => {
                    (it.space == Space::Private && self.mentions[it].writes == 1).then_some((it, value))
                }
                _ => None,
            };
            let is_undefined = |it: &Variable| it.space == Space::Private && !self.context.definitions.contains_key(it);
            let may_change = |it: &Expr| it.root().is_some_and(is_undefined);
            if let Some((variable, value)) = definition.filter(|(_, value)| !value.any(&may_change)) {
                self.context.definitions.insert(variable.clone(), value.clone());
                defined.push(variable.clone());
            }
            statement.blocks_mut().into_iter().for_each(|inner| self.block(inner));
        }
        defined.iter().for_each(|variable| drop(self.context.definitions.remove(variable)));
    }
}

pub fn run(Module { functions, kernels }: &mut Module, vector_bytes: u32) -> Vec<Remark> {
    let (mut steps_left, mut remarks) = (MODULE_STEPS, Vec::new());
    for kernel in kernels {
        let mut body = take(&mut kernel.body);
        let context = Context {
            functions,
            workgroup_size: kernel.workgroup_size,
            invocations: kernel.invocations(),
            arguments: kernel.arguments.iter().map(|it| it.variable.clone()).collect(),
            divergence: Divergence::new(&body),
            definitions: HashMap::new(),
        };
        Vectoriser {
            context,
            kernel,
            mentions: mentions(&body),
            vector_bytes,
            steps_left: &mut steps_left,
            remarks: &mut remarks,
        }
        .block(&mut body);
        kernel.body = body;
    }
    remarks
}
