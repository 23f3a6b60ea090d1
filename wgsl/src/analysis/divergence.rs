//! Which values are the same in all invocations of a workgroup, and which statements they all run together.
//!
//! A value diverges if it comes from an invocation's id, from memory that the kernel can write, from a call, or from
//! another value that diverges. A private variable diverges if any store to it has such a value or index, or stands
//! where only some invocations come. The order of statements is not considered, so one such store taints every load.
//!
//! Control diverges under a condition that does. A jump from there makes all of its loop diverge, or for a `return`,
//! whatever follows it.

use std::{
    collections::{HashMap, HashSet},
    ptr,
};

use crate::ir::{BuiltIn, Expr, Op, Space, Statement, Variable};

/// A value, or the control at some statements. It diverges if any node with an edge to it does.
type Node = usize;
/// The node that always diverges.
const SOURCE: Node = 0;

/// The nodes of control that each kind of jump makes diverge.
#[derive(Clone, Copy)]
struct Targets {
    of_break: Node,
    of_continue: Node,
}

#[derive(Default)]
struct Graph {
    edges: Vec<Vec<Node>>,
    variables: HashMap<Variable, Node>,
    controls: Vec<(*const Statement, Node)>,
}

fn is_source(expression: &Expr) -> bool {
    match &expression.op {
        Op::BuiltIn(which) => matches!(which, BuiltIn::LocalId(_) | BuiltIn::SubgroupLane | BuiltIn::PhaseIndex),
        Op::Variable(variable) => matches!(variable.space, Space::Workgroup | Space::Buffer { writable: true }),
        Op::Call(..) | Op::Atomic(_) | Op::Subgroup(_) | Op::ActiveLanes => true,
        Op::CooperativeLoad { .. } | Op::CooperativeMultiplyAdd | Op::Tile(_) => true,
        _ => false,
    }
}

impl Graph {
    fn node(&mut self, inputs: &[Node]) -> Node {
        let node = self.edges.len();
        self.edges.push(Vec::new());
        inputs.iter().for_each(|&input| self.edges[input].push(node));
        node
    }

    fn variable(&mut self, variable: &Variable) -> Node {
        self.variables.get(variable).copied().unwrap_or_else(|| {
            let node = self.node(&[]);
            *self.variables.entry(variable.clone()).or_insert(node)
        })
    }

    fn flow(&mut self, from: &Expr, to: Node) {
        if is_source(from) {
            self.edges[SOURCE].push(to);
        } else if let Op::Variable(variable) = &from.op {
            let node = self.variable(variable);
            self.edges[node].push(to);
        }
        for operand in &*from.operands {
            // Any other operation may write a place that it is given.
            if let Some(variable) = operand.root().filter(|it| it.space == Space::Private)
                && !matches!(from.op, Op::Load | Op::Part(_) | Op::Index)
            {
                let node = self.variable(variable);
                self.edges[SOURCE].push(node);
            }
            self.flow(operand, to);
        }
    }

    /// Gives the nodes of control at the returns that may leave the block.
    fn block(&mut self, block: &[Statement], mut control: Node, targets: Targets) -> Vec<Node> {
        let mut returns = Vec::new();
        for statement in block {
            self.controls.push((statement, control));
            let inner = self.statement(statement, control, targets);
            if !inner.is_empty() {
                control = self.node(&[&inner[..], &[control]].concat());
                returns = vec![control];
            }
        }
        returns
    }

    fn statement(&mut self, statement: &Statement, control: Node, mut targets: Targets) -> Vec<Node> {
        // A named value is a function of its operands wherever it stands. A variable also depends on which stores ran.
        let result = match statement {
            Statement::Declare(variable, _) => self.variable(variable),
            Statement::Store { place, .. } if place.space() == Space::Private => {
                let node = self.variable(place.root().expect("a place has a variable"));
                self.edges[control].push(node);
                node
            }
            _ => self.node(&[control]),
        };
        statement.expressions().into_iter().for_each(|expression| self.flow(expression, result));
        match statement {
            Statement::Break => self.edges[control].push(targets.of_break),
            Statement::Continue => self.edges[control].push(targets.of_continue),
            Statement::Return(_) => return vec![control],
            // The pass that makes a phase keeps uniform what is so.
            Statement::Phase(_) => return Vec::new(),
            Statement::Switch { .. } => targets.of_break = result,
            Statement::Loop { .. } => targets = Targets { of_break: result, of_continue: result },
            _ => {}
        }
        let returns: Vec<_> = statement.blocks().into_iter().flat_map(|it| self.block(it, result, targets)).collect();
        if matches!(statement, Statement::Loop { .. }) {
            returns.iter().for_each(|&from| self.edges[from].push(result));
        }
        if matches!(statement, Statement::Inlined(_)) { Vec::new() } else { returns }
    }
}

/// The answers for a kernel's body. Statements are known by their addresses, so it must not change while they are
/// asked.
pub struct Divergence {
    variables: HashSet<Variable>,
    statements: HashSet<*const Statement>,
}

impl Divergence {
    pub fn new(body: &[Statement]) -> Self {
        let mut graph = Graph::default();
        let (_source, start) = (graph.node(&[]), graph.node(&[]));
        graph.block(body, start, Targets { of_break: start, of_continue: start });
        let (mut diverges, mut pending) = (vec![false; graph.edges.len()], vec![SOURCE]);
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut diverges[node], true) {
                pending.extend(&graph.edges[node]);
            }
        }
        Self {
            variables: graph.variables.into_iter().filter(|&(_, node)| diverges[node]).map(|(it, _)| it).collect(),
            statements: graph.controls.into_iter().filter(|&(_, node)| diverges[node]).map(|(it, _)| it).collect(),
        }
    }

    /// Whether all invocations that evaluate this together get the same. For a place, that is what it holds.
    pub fn is_uniform(&self, expression: &Expr) -> bool {
        !expression.any(&|it| is_source(it) || matches!(&it.op, Op::Variable(it) if self.variables.contains(it)))
    }

    /// Whether, each time that one invocation of a workgroup comes to the statement, they all do.
    pub fn is_reached_by_all(&self, statement: &Statement) -> bool {
        !self.statements.contains(&ptr::from_ref(statement))
    }
}
