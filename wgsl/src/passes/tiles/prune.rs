//! Dead code elimination, which also slices a block down to what some of its statements need.
//!
//! A statement needs those around it, and the declaration of each private variable or value that it mentions, with
//! every store to it, wherever that stands. A loop, a `switch` and an inlined function need the jumps that leave them.
//! A loop that nothing needs goes even if it might never end, which WGSL leaves undefined.

use std::collections::HashMap;

use crate::ir::{Block, Expr, Op, Space, Statement, Variable};

/// Statements are numbered in the order of the text.
#[derive(Default)]
struct Graph {
    needs: Vec<Vec<usize>>,
    mentions: Vec<Vec<Variable>>,
    definitions: HashMap<Variable, Vec<usize>>,
    roots: Vec<usize>,
}

/// The statements that each kind of jump belongs to.
#[derive(Clone, Copy, Default)]
struct Enclosing {
    parent: Option<usize>,
    of_break: Option<usize>,
    of_continue: Option<usize>,
    of_return: Option<usize>,
}

impl Graph {
    fn add(&mut self, block: &[Statement], outer: Enclosing, is_root: &impl Fn(&Statement) -> bool) {
        for statement in block {
            let this = self.needs.len();
            self.needs.push(outer.parent.into_iter().collect());
            let nodes = statement.expressions().into_iter().flat_map(Expr::nodes);
            self.mentions.push(nodes.filter_map(Expr::variable).cloned().collect());
            let (mut inner, mut target) = (Enclosing { parent: Some(this), ..outer }, None);
            match statement {
                Statement::Declare(variable, _) => self.definitions.entry(variable.clone()).or_default().push(this),
                Statement::Store { place, .. } if place.space() == Space::Private => {
                    self.definitions
                        .entry(place.root().expect("a place has a variable").clone())
                        .or_default()
                        .push(this);
                }
                Statement::Break => target = Some(outer.of_break),
                Statement::Continue => target = Some(outer.of_continue),
                Statement::Return(_) => target = Some(outer.of_return),
                Statement::Loop { .. } => (inner.of_break, inner.of_continue) = (Some(this), Some(this)),
                Statement::Switch { .. } => inner.of_break = Some(this),
                Statement::Inlined(_) => inner.of_return = Some(this),
                _ => {}
            }
            match target {
                Some(Some(target)) => self.needs[target].push(this),
                _ if target.is_some() || is_root(statement) => self.roots.push(this),
                _ => {}
            }
            statement.blocks().into_iter().for_each(|block| self.add(block, inner, is_root));
        }
    }
}

fn sweep(block: &mut Block, is_kept: &mut impl Iterator<Item = bool>) {
    block.retain_mut(|statement| {
        let stays = is_kept.next() == Some(true);
        statement.blocks_mut().into_iter().for_each(|inner| sweep(inner, is_kept));
        stays
    });
}

/// Keeps the statements that `is_root` chooses, the jumps out of the block, and what they need.
pub fn slice(block: &mut Block, is_root: impl Fn(&Statement) -> bool) {
    let mut graph = Graph::default();
    graph.add(block, Enclosing::default(), &is_root);
    let mut is_kept = vec![false; graph.needs.len()];
    while let Some(statement) = graph.roots.pop() {
        if !std::mem::replace(&mut is_kept[statement], true) {
            graph.roots.extend(&graph.needs[statement]);
            graph
                .roots
                .extend(graph.mentions[statement].iter().filter_map(|it| graph.definitions.remove(it)).flatten());
        }
    }
    sweep(block, &mut is_kept.into_iter());
}

/// Whether the statement itself does more than compute values and keep them in private variables.
pub fn has_effect(statement: &Statement) -> bool {
    match statement {
        Statement::Store { place, .. } if place.space() != Space::Private => true,
        Statement::Evaluate(_) | Statement::Barrier(_) => true,
        _ => statement.evaluates(|it| matches!(it.op, Op::Call(..) | Op::Atomic(_) | Op::Subgroup(_))),
    }
}

pub fn run(body: &mut Block) {
    slice(body, has_effect);
}
