//! Writes the phases that run a traced loop.

use std::{cmp::Reverse, collections::HashMap, mem::take};

use itertools::Itertools;
use naga::{BinaryOperator as B, MathFunction, Scalar};

use super::{
    graph::{Id, Kind, Node},
    memory::InRange,
    pass::{Pass, State},
};
use crate::ir::{Block, BuiltIn, Expr, Kernel, Op, Phase, Quorum, Space, Statement, StripOp, Type, Variable, bind};

/// Writes one loop over the passes, for one strip or several.
struct Writer<'a> {
    pass: &'a Pass,
    /// The variable that holds each state while the loop runs.
    registers: HashMap<Id, Expr>,
    /// The passes that are done.
    done: Expr,
    before: Block,
    body: Block,
    values: HashMap<Id, Expr>,
    strips: HashMap<Id, Expr>,
}

fn first_invocation(pass: &Pass, first: u32) -> Expr {
    Expr::from(BuiltIn::PhaseIndex) * pass.span + first
}

impl<'a> Writer<'a> {
    fn new(pass: &'a Pass, accumulators: &[State]) -> Self {
        let done = Variable::generated("pass", Type::U32, Space::Private);
        let (registers, body, values, strips) = Default::default();
        let before = vec![Statement::zeroed(&done)];
        let mut writer = Self { pass, registers, done: (&done).into(), before, body, values, strips };
        for state in pass.counters.iter().chain(accumulators) {
            let (variable, part, first) = writer.held(state.start);
            let fetch = writer.fetch(state.start, variable, part, first);
            let register = Variable::new(variable.name.with_suffix("held"), fetch.ty.clone(), Space::Private);
            writer.registers.insert(state.start, (&register).into());
            writer.before.push(Statement::Declare(register, Some(fetch)));
        }
        writer
    }

    fn held(&self, id: Id) -> (&'a Variable, usize, u32) {
        match &self.pass.graph[id] {
            &Node { kind: Kind::Held { part, first }, variable: Some(ref variable), .. } => (variable, part, first),
            _ => unreachable!("a state starts as what a variable holds"),
        }
    }

    fn type_of(&self, id: Id) -> Type {
        let Node { scalar, is_varying, .. } = self.pass.graph[id];
        if is_varying { Type::Strip(self.pass.graph.lanes, scalar) } else { Type::Scalar(scalar) }
    }

    fn fetch(&self, id: Id, variable: &Variable, part: usize, first: u32) -> Expr {
        let operands = [variable.into(), first_invocation(self.pass, first)];
        Expr::new(Op::Strip(StripOp::Fetch { part }), self.type_of(id), operands)
    }

    fn name(&mut self, value: Expr) -> Expr {
        let name = Variable::generated("v", value.ty.clone(), Space::Value);
        self.body.push(Statement::Declare(name.clone(), Some(value)));
        (&name).into()
    }

    /// A node's value as a strip, even if it is the same in all lanes.
    fn strip(&mut self, id: Id) -> Expr {
        let value = self.value(id);
        if !self.pass.graph[id].is_varying && !self.strips.contains_key(&id) {
            let strip = self.name(value.in_lanes(self.pass.graph.lanes));
            self.strips.insert(id, strip);
        }
        self.strips.get(&id).cloned().unwrap_or(value)
    }

    fn value(&mut self, id: Id) -> Expr {
        if let Some(value) = self.values.get(&id) {
            return value.clone();
        }
        let (node, ty) = (&self.pass.graph[id], self.type_of(id));
        let in_lanes = node.is_varying && !matches!(node.kind, Kind::Load { .. });
        let operands = node.operands.iter().map(|&it| if in_lanes { self.strip(it) } else { self.value(it) });
        let x: Vec<_> = node.variable.iter().map(Expr::from).chain(operands).collect();
        let value = match &node.kind {
            &Kind::Operation(Op::Literal(value)) => return value.into(),
            Kind::Argument => return x[0].clone(),
            Kind::Operation(op) => Expr::new(op.clone(), ty, x),
            Kind::Offsets(offsets) if node.is_varying => {
                &x[0] + self.name(Expr::new(Op::Compose, ty, offsets.iter().map(|&it| it.into()).collect_vec()))
            }
            Kind::Offsets(offsets) => &x[0] + offsets[0],
            Kind::Held { .. } => self.registers.get(&id).map(Expr::load).unwrap_or_else(|| {
                let (variable, part, first) = self.held(id);
                self.fetch(id, variable, part, first)
            }),
            Kind::Load { strides, offset } => {
                Expr::new(Op::Strip(StripOp::Load { strides: strides.clone(), offset: *offset }), ty, x)
            }
        };
        let name = self.name(value);
        self.values.insert(id, name.clone());
        name
    }

    /// Works nodes out as late as can be, those furthest from a result first. That takes independent chains in step,
    /// and holds few values at a time. What is no arithmetic on strips waits for its first use.
    fn schedule(&mut self, results: impl IntoIterator<Item = Id>) {
        let (graph, needed) = (&self.pass.graph, self.pass.needed_by(results));
        let mut distances = HashMap::new();
        for &id in needed.iter().rev() {
            let further = *distances.entry(id).or_insert(0) + 1;
            for &operand in &graph[id].operands {
                distances.entry(operand).and_modify(|it| *it = further.max(*it)).or_insert(further);
            }
        }
        let arithmetic =
            needed.into_iter().filter(|&it| graph[it].is_varying && matches!(graph[it].kind, Kind::Operation(_)));
        arithmetic.sorted_by_key(|it| Reverse(distances[it])).for_each(|id| drop(self.value(id)));
    }

    /// The stores that give states their next values, which are all worked out before any is stored.
    fn updates(&mut self, states: &[State], next: impl Fn(&State) -> Id) -> Block {
        self.schedule(states.iter().map(&next));
        let update = |state: &State| {
            let value =
                if self.pass.graph[state.start].is_varying { self.strip(next(state)) } else { self.value(next(state)) };
            Statement::store(&self.registers[&state.start], value)
        };
        states.iter().map(update).collect()
    }

    fn leave_unless(&mut self, condition: Expr, mut last: Block) {
        last.push(Statement::Break);
        self.body.push(Statement::If { condition: !condition, accept: last, reject: Block::new() });
    }

    fn leave_at(&mut self, passes: Expr, last: Block) {
        self.leave_unless(self.done.load().binary(B::Less, passes), last);
    }

    fn count_pass(&mut self) {
        self.body.push(Statement::store(&self.done, self.done.load() + 1));
    }

    fn require(&mut self, claims: &[InRange], otherwise: &Statement) {
        for &InRange { base, reach, length } in claims {
            let (base, length) = (self.value(base), self.value(length));
            let room = &length - length.math(MathFunction::Min, &[reach.into()]);
            self.leave_unless(base.binary(B::Less, room), vec![otherwise.clone()]);
        }
    }

    /// The loop, whose pass ends by moving the counters and these accumulators on.
    fn finish(&mut self, accumulators: &[State]) -> Block {
        let updates = self.updates(&[accumulators, &self.pass.counters].concat(), |it| it.end);
        let repeat = Statement::Loop { body: [take(&mut self.body), updates].concat(), continuing: Block::new() };
        [take(&mut self.before), vec![repeat]].concat()
    }

    fn put_back(&mut self, state: &State, block: &mut Block) {
        let ((variable, part, first), lanes) = (self.held(state.start), self.pass.graph.lanes);
        let value = bind(block, &self.registers[&state.start].load());
        // A counter belongs to every strip.
        let end = if self.pass.graph[state.start].is_varying { first + lanes } else { self.pass.span };
        block.extend((first..end).step_by(lanes as usize).map(|first| {
            let operands = [variable.into(), first_invocation(self.pass, first), value.clone()];
            Statement::effect(Op::Strip(StripOp::PutBack { part, lanes }), operands)
        }));
    }
}

/// Lowers `passes` to the number that the strips can take, and sets `is_unfinished` if that is not all of them.
fn count_passes(pass: &Pass, passes: &Expr, is_unfinished: &Expr) -> Block {
    let (mut writer, give_up) = (Writer::new(pass, &[]), Statement::store(is_unfinished, true));
    let test = |writer: &mut Writer| {
        let goes_on = writer.value(pass.goes_on);
        writer.leave_unless(goes_on, Block::new());
    };
    writer.require(&pass.claims[0], &give_up);
    if pass.tests_first {
        test(&mut writer);
    }
    writer.require(&pass.claims[1], &give_up);
    writer.leave_at(u32::MAX.into(), vec![give_up]);
    writer.count_pass();
    if !pass.tests_first {
        test(&mut writer);
    }
    let least = Statement::store(passes, passes.load().math(MathFunction::Min, &[writer.done.load()]));
    [writer.finish(&[]), vec![least]].concat()
}

fn accumulate(pass: &Pass, group: &[State], passes: &Expr) -> Block {
    let mut writer = Writer::new(pass, group);
    writer.leave_at(passes.load(), Block::new());
    writer.count_pass();
    let mut block = writer.finish(group);
    group.iter().for_each(|state| writer.put_back(state, &mut block));
    block
}

/// Leaves the counters as the shader's loop would have them after so many passes.
fn advance_counters(pass: &Pass, passes: &Expr) -> Block {
    let mut writer = Writer::new(pass, &[]);
    writer.leave_at(passes.load(), Block::new());
    writer.count_pass();
    if !pass.tests_first {
        let (goes_on, last) = (writer.value(pass.goes_on), writer.updates(&pass.counters, |it| it.at_test));
        writer.leave_unless(goes_on, last);
    }
    let mut block = writer.finish(&[]);
    pass.counters.iter().for_each(|state| writer.put_back(state, &mut block));
    block
}

/// What takes the place of the `original` loop, and ends with it.
pub fn phases(kernel: &mut Kernel, pass: &Pass, groups: &[Vec<State>], original: Statement) -> Statement {
    let [passes, is_unfinished] = [("passes", Scalar::U32), ("is_unfinished", Scalar::BOOL)].map(|(name, scalar)| {
        let variable = Variable::generated(name, Type::Scalar(scalar), Space::Workgroup);
        kernel.shared.push(Statement::Declare(variable.clone(), None));
        Expr::from(&variable)
    });
    kernel.scratch.extend(pass.copies.iter().map(|it| it.copy.clone()));
    let phase = |count, blocks: Vec<Block>| {
        Statement::Phase(Phase {
            count,
            body: blocks.into_iter().map(Statement::Block).collect(),
            is_interchanged: false,
        })
    };
    let (count, vote) = (kernel.invocations() / pass.span, |goes_on| Statement::Vote(Quorum::Uniform, goes_on));
    let reset = vec![Statement::store(&passes, u32::MAX), Statement::store(&is_unfinished, false)];
    let loops = groups.iter().map(|group| accumulate(pass, group, &passes)).chain([advance_counters(pass, &passes)]);

    // The first vote is there to be masked, and the last makes this a loop of one pass.
    let mut body = vec![vote(true.into()), phase(1, vec![reset])];
    body.extend(pass.copies.iter().map(|copy| phase(copy.columns, vec![copy.fill()])));
    body.extend([phase(count, vec![count_passes(pass, &passes, &is_unfinished)]), phase(count, loops.collect())]);
    body.extend([vote(is_unfinished.load()), original, vote(false.into())]);
    Statement::WorkgroupLoop(body)
}
