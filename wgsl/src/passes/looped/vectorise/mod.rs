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
use pass::Pass;

use super::uniform_loops::{is_uniform_loop, with_votes};
use crate::{
    analysis::{Divergence, synchronises},
    ir::{Block, Expr, Kernel, Module, Op, Space, Statement, Variable, descendants},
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
}

impl Vectoriser<'_> {
    /// The accumulators in a group. Half of the registers are left for their operands.
    fn group_size(&self) -> usize {
        if self.vector_bytes == 64 { 16 } else { 8 }
    }

    fn trace(&mut self, body: (&[Statement], &HashSet<Variable>), lanes: u32, strips: u32) -> Option<Pass> {
        if !self.context.invocations.is_multiple_of(lanes * strips) {
            return None;
        }
        let granted = LOOP_STEPS.min(*self.steps_left);
        let steps_left = Cell::new(granted);
        let pass = Pass::trace(&self.context, body, [lanes, strips], &steps_left);
        *self.steps_left -= granted - steps_left.get();
        pass
    }

    /// The loop's pass, for the widest strips that it allows, and as many of them as fill a group.
    fn plan(&mut self, statement: &Statement) -> Option<Pass> {
        if *self.steps_left == 0 || !is_uniform_loop(statement, &self.context.divergence) || statement.any(synchronises)
        {
            return None;
        }
        let inside = mentions(slice::from_ref(statement)).into_iter();
        let enclosed = inside.filter(|(it, inside)| self.mentions[it].all == inside.all).map(|(it, _)| it).collect();
        let body = (&with_votes(statement)?[..], &enclosed);
        let (most_bytes, least_bytes) = (self.vector_bytes, self.vector_bytes.min(32));
        let fills_registers = |pass: &Pass| {
            let varying = pass.live.iter().map(|&id| &pass.graph[id]).filter(|node| node.is_varying);
            let width = varying.fold(4, |width, node| node.scalar.width.max(width));
            (least_bytes..=most_bytes).contains(&(pass.graph.lanes * u32::from(width)))
        };
        let mut widths =
            [4, 8, 16].map(|width| most_bytes / width).into_iter().filter(|lanes| lanes * 8 >= least_bytes);
        let pass = widths.find_map(|lanes| self.trace(body, lanes, 1).filter(fills_registers))?;
        if !cost::is_worthwhile(&pass, self.context.invocations) {
            return None;
        }
        let most_strips = (self.group_size() / pass.accumulators.len()) as u32;
        let mut counts = [16, 8, 4, 2].into_iter().filter(|&strips| strips <= most_strips);
        let pass = counts.find_map(|strips| self.trace(body, pass.graph.lanes, strips)).unwrap_or(pass);
        // Making the groups compares each accumulator's work with each other's.
        *self.steps_left = self.steps_left.checked_sub(pass.accumulators.len().pow(2) * pass.live.len() / 512)?;
        Some(pass)
    }

    /// Statements are replaced where they lie, so those still to come keep their addresses.
    fn block(&mut self, block: &mut Block) {
        let mut defined = Vec::new();
        for statement in block {
            if let Some(pass) = self.plan(statement) {
                let groups = groups::distribute(&pass, self.group_size());
                *statement = emit::phases(self.kernel, &pass, &groups, replace(statement, Statement::Break));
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

pub fn run(Module { functions, kernels }: &mut Module, vector_bytes: u32) {
    let mut steps_left = MODULE_STEPS;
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
        Vectoriser { context, kernel, mentions: mentions(&body), vector_bytes, steps_left: &mut steps_left }
            .block(&mut body);
        kernel.body = body;
    }
}
