//! One pass of a loop as a graph, for one or several strips, with the scalars that it hands to the next pass.

use std::{
    cell::Cell,
    collections::{BTreeMap, BTreeSet, HashSet},
};

use itertools::Itertools;
use naga::{BinaryOperator as B, ScalarKind};

use super::{
    context::Context,
    graph::{Graph, Id, Kind, Node},
    memory::{InRange, Memory, Transposed},
    trace::Tracer,
};
use crate::error::Refusal;
use crate::ir::{Op, Statement, Variable};

/// A scalar that the loop changes, by its values at three points of a pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct State {
    pub start: Id,
    pub at_test: Id,
    pub end: Id,
}

pub struct Pass {
    pub graph: Graph,
    /// The invocations of all the strips.
    pub span: u32,
    pub goes_on: Id,
    /// Whether the pass that ends the loop changes nothing. If not, it changes each accumulator as any pass does.
    pub tests_first: bool,
    /// What the loads before the test need, and what those after it need.
    pub claims: [Vec<InRange>; 2],
    pub copies: Vec<Transposed>,
    /// The states that are the same in all invocations.
    pub counters: Vec<State>,
    pub accumulators: Vec<State>,
    /// The nodes that the loop needs.
    pub live: BTreeSet<Id>,
}

/// Keeps one claim for each base, with the greatest reach, in the place of the first.
fn merged(claims: Vec<InRange>) -> Vec<InRange> {
    let reaches = claims.iter().map(|it| ((it.base, it.length), it.reach)).into_grouping_map().max();
    let firsts = claims.into_iter().unique_by(|it| (it.base, it.length));
    firsts.map(|it| InRange { reach: reaches[&(it.base, it.length)], ..it }).collect()
}

/// The nodes that these need, in this pass or any before it, with themselves.
fn reached(graph: &Graph, states: &BTreeMap<Id, State>, mut pending: Vec<Id>) -> BTreeSet<Id> {
    let mut found = BTreeSet::new();
    while let Some(id) = pending.pop() {
        if found.insert(id) {
            pending.extend(&graph[id].operands);
            pending.extend(states.get(&id).into_iter().flat_map(|it| [it.at_test, it.end]));
        }
    }
    found
}

impl Pass {
    /// `body` has one vote, which is its exit. `enclosed` has the variables that nothing outside the loop mentions.
    pub fn trace(
        context: &Context,
        (body, enclosed): (&[Statement], &HashSet<Variable>),
        [lanes, strips]: [u32; 2],
        steps_left: &Cell<usize>,
    ) -> Result<Self, Refusal> {
        let test = body.iter().position(|it| matches!(it, Statement::Vote(..))).ok_or("the loop has no way out")?;
        let differs = Refusal::from("the loop's counters or its test are not the same for all invocations");
        let (mut graph, mut memory, span) = (Graph::new(lanes), Memory::default(), lanes * strips);
        let (mut states, mut claims) = (BTreeMap::new(), [Vec::new(), Vec::new()]);
        let (mut tests, mut kept) = (Vec::new(), Vec::new());
        for first in (0..span).step_by(lanes as usize) {
            let mut tracer = Tracer::new(context, (&mut graph, &mut memory), steps_left, [first, span]);
            tracer.block(&body[..test]).ok_or_else(|| tracer.obstacle())?;
            tests.extend(tracer.value(body[test].expressions()[0]).ok_or_else(|| tracer.obstacle())?);
            let at_test = tracer.variables.clone();
            claims[0].append(&mut tracer.memory.claims);
            tracer.block(&body[test + 1..]).ok_or_else(|| tracer.obstacle())?;
            claims[1].append(&mut tracer.memory.claims);
            for (number, ends) in tracer.variables.clone() {
                let variable = tracer.written[number].clone();
                if tracer.locals.contains(&variable) {
                    continue;
                }
                let starts = tracer.held(&variable).ok_or_else(|| tracer.obstacle())?;
                for ((&start, &at_test), end) in starts.iter().zip(at_test.get(&number).unwrap_or(&starts)).zip(ends) {
                    let state = State { start, at_test, end };
                    // The strips share their counters, and have to agree on them.
                    if [at_test, end] != [start; 2] && *states.entry(start).or_insert(state) != state {
                        return Err(differs);
                    }
                    kept.extend((states.contains_key(&start) && !enclosed.contains(&variable)).then_some(start));
                }
            }
        }

        let (goes_on, claims) = (tests.into_iter().all_equal_value().or(Err(differs))?, claims.map(merged));
        let control =
            reached(&graph, &states, claims.iter().flatten().map(|claim| claim.base).chain([goes_on]).collect());
        // Each loop that is made of this one has to find the same indices, and a compiler may fuse a product in some.
        let is_product =
            |node: &Node| matches!(node.kind, Kind::Operation(Op::Binary(B::Multiply | B::Divide | B::Modulo)));
        if control.iter().any(|&id| graph[id].scalar.kind == ScalarKind::Float && is_product(&graph[id])) {
            return Err("an index or the loop's test depends on a product of floats".into());
        }
        let live = reached(&graph, &states, kept.into_iter().chain(control).collect());
        let states = states.into_values().filter(|it| live.contains(&it.start));
        let (accumulators, counters): (Vec<_>, Vec<_>) = states.partition(|it| graph[it.start].is_varying);
        let tests_first = accumulators.iter().chain(&counters).all(|it| it.at_test == it.start);
        let is_uniform =
            counters.iter().flat_map(|it| [it.at_test, it.end]).chain([goes_on]).all(|it| !graph[it].is_varying);
        if !is_uniform {
            return Err(differs);
        }
        if !tests_first && accumulators.iter().any(|it| it.at_test != it.end) {
            return Err("the loop changes its variables both before its test and after it".into());
        }
        Ok(Self { graph, span, goes_on, tests_first, claims, copies: memory.copies, counters, accumulators, live })
    }

    /// The nodes that these need within one pass, with themselves.
    pub fn needed_by(&self, roots: impl IntoIterator<Item = Id>) -> BTreeSet<Id> {
        reached(&self.graph, &BTreeMap::new(), Vec::from_iter(roots))
    }
}
