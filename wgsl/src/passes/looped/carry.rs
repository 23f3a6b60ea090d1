//! Scalar expansion: carries each invocation's variables and values from phase to phase, through the scratch.
//!
//! What a later phase may read gets an element of scratch for each invocation. A phase works on a copy, which can live
//! in registers: it fetches the copy at its start if the earlier value matters, and puts it back at its end if it may
//! have changed it. No jump leaves a phase, so its end is always reached. A value that depends only on where the
//! invocation is gets computed again in each phase, and a large variable is used where it lies.
//!
//! Where one thread runs the workgroup, what is uniform has one copy for all invocations, outside the scratch. A phase
//! puts it back into a second variable, so that its later invocations still fetch the earlier value.
//!
//! A phase over strips says itself where it fetches and puts back. No two variables share a place.

use std::{
    collections::{HashMap, HashSet},
    mem::take,
};

use naga::Scalar;

use crate::{
    analysis::{Access, Divergence, accesses},
    ir::{Block, BuiltIn, Expr, Kernel, Op, Phase, Space, Statement, StripOp, Type, Variable, descendants, rewrite},
};

const MOST_BYTES_COPIED: u32 = 256;
/// Spare elements in a row. Rows that are a power of two apart would compete for the same sets of a cache.
const SKEW: u32 = 16;

struct Frame<'a> {
    phase: &'a mut Phase,
    /// How many of the workgroup's loops are around the phase.
    nesting: usize,
    before: Block,
    /// What the workgroup does once when the phase is over.
    after: Block,
    /// Whether the phase reaches invocations' variables only by [`StripOp`]s.
    has_strips: bool,
}

fn collect_frames<'a>(block: &'a mut Block, nesting: usize, frames: &mut Vec<Frame<'a>>) {
    for statement in block {
        match statement {
            Statement::Phase(phase) => {
                let has_strips = descendants(&phase.body).any(|it| it.evaluates(|it| matches!(it.op, Op::Strip(_))));
                frames.push(Frame { phase, nesting, before: Block::new(), after: Block::new(), has_strips });
            }
            Statement::Loop { body, .. } => collect_frames(body, nesting + 1, frames),
            _ => {}
        }
    }
}

/// Puts one of the blocks after each phase, in the order of the text.
fn follow_phases(block: &mut Block, followers: &mut impl Iterator<Item = Block>) {
    for mut statement in take(block) {
        if let Statement::Loop { body, .. } = &mut statement {
            follow_phases(body, followers);
        }
        let follower = matches!(statement, Statement::Phase(_)).then(|| followers.next()).flatten();
        block.push(statement);
        block.extend(follower.into_iter().flatten());
    }
}

/// The variables of which a strip holds a different value in each lane.
fn held_in_lanes(block: &[Statement]) -> HashSet<Variable> {
    let is_strip = |it: &Expr| matches!(it.ty, Type::Strip(..));
    let roots = descendants(block).flat_map(Statement::expressions);
    let transfers = roots.filter(|it| matches!(it.op, Op::Strip(StripOp::Fetch { .. } | StripOp::PutBack { .. })));
    let in_lanes = transfers.filter(|it| is_strip(it) || it.operands.iter().any(is_strip));
    in_lanes.filter_map(|it| it.operands[0].root().cloned()).collect()
}

/// Where the scalars of a variable wait between phases.
enum Saved {
    Rows(Vec<Expr>),
    Once { current: Vec<Expr>, next: Vec<Expr> },
}

/// Turns a strip's fetch or put-back into an access of the place where the variable waits.
fn transfer(statement: &mut Statement, saved: &HashMap<Variable, Saved>) {
    let (Statement::Declare(_, Some(it)) | Statement::Evaluate(it)) = statement else { return };
    let (Op::Strip(op), [variable, first, rest @ ..]) = (&it.op, &it.operands[..]) else { return };
    match (op, variable.root().and_then(|it| saved.get(it))) {
        (&StripOp::Fetch { part }, Some(Saved::Once { current, .. })) => *it = current[part].load(),
        (&StripOp::PutBack { part, .. }, Some(Saved::Once { next, .. })) => {
            *statement = Statement::store(&next[part], &rest[0]);
        }
        (&StripOp::Fetch { part }, Some(Saved::Rows(rows))) => {
            let element = rows[part].index(first.clone());
            *it = match it.ty {
                Type::Strip(..) => Expr::new(Op::Strip(StripOp::LOAD), it.ty.clone(), [element]),
                _ => element.load().convert(it.scalar()),
            };
        }
        (&StripOp::PutBack { part, lanes }, Some(Saved::Rows(rows))) => {
            let operands = [rows[part].index(first.clone()), rest[0].in_lanes(lanes)];
            *statement = Statement::effect(Op::Strip(StripOp::Store), operands);
        }
        _ => {}
    }
}

/// Lists what a phase declares for those that follow. Where another phase can repeat a declaration, it is removed and
/// its first value is listed too: a variable's constant, or a value that depends only on where the invocation is.
fn take_declarations(phase: &mut Phase) -> Vec<(Variable, Option<Expr>)> {
    let needs_more = |it: &Expr| !matches!(it.op, Op::BuiltIn(_) | Op::Literal(_) | Op::Compose | Op::Binary(_));
    let mut declared = Vec::new();
    phase.body.retain(|statement| {
        let Statement::Declare(variable, Some(value)) = statement else { return true };
        let stays = variable.space == Space::Value && value.any(&needs_more);
        declared.push((variable.clone(), (!stays).then(|| value.clone())));
        stays
    });
    declared
}

/// What a place holds, or else the value itself.
fn value_of(it: &Expr) -> Expr {
    if it.is_place() { it.load() } else { it.clone() }
}

struct Carrier<'a> {
    kernel: &'a mut Kernel,
    /// This is there if one thread runs the whole workgroup.
    divergence: Option<&'a Divergence>,
    in_lanes: HashSet<Variable>,
    saved: HashMap<Variable, Saved>,
    frames: Vec<Frame<'a>>,
    /// The large variables, and the places where they lie.
    moved: HashMap<Variable, Expr>,
}

impl Carrier<'_> {
    /// The invocation's element of a new array of whole values.
    fn whole(&mut self, variable: &Variable) -> Expr {
        let ty = Type::array(variable.ty.clone(), self.kernel.invocations());
        self.kernel.allocate(variable.name.with_suffix("saved"), ty).index(BuiltIn::PhaseIndex.into())
    }

    /// Gives each scalar of a variable a row, so that neighbouring invocations' are neighbours. Returns the value
    /// that the rows hold, and the statements that store the variable there.
    fn in_rows(&mut self, variable: &Variable) -> (Expr, Block) {
        // A byte among words would quadruple the vectors of a loop.
        let stored = |lane: &Expr| if lane.scalar() == Scalar::BOOL { Scalar::U32 } else { lane.scalar() };
        let lanes = Expr::from(variable).scalars();
        let length = self.kernel.invocations().saturating_add(SKEW);
        let (mut tables, mut rows, mut loads, mut stores) = (HashMap::new(), Vec::new(), Vec::new(), Block::new());
        for lane in &lanes {
            let scalar = stored(lane);
            let (table, used) = tables.entry(scalar).or_insert_with(|| {
                let rows = lanes.iter().filter(|other| stored(other) == scalar).count();
                let ty = Type::array(Type::array(Type::Scalar(scalar), length), rows as u32);
                (self.kernel.allocate(variable.name.with_suffix("saved"), ty), 0)
            });
            let place = table.part(*used).index(BuiltIn::PhaseIndex.into());
            rows.push(table.part(*used));
            *used += 1;
            loads.push(place.load().convert(lane.scalar()));
            stores.push(Statement::store(place, value_of(lane).convert(scalar)));
        }
        self.saved.insert(variable.clone(), Saved::Rows(rows));
        (Expr::from_scalars(&variable.ty, &mut loads.into_iter()), stores)
    }

    /// Gives a uniform variable its pair of copies: the one that phases fetch, and the one that they put back.
    fn once(&mut self, variable: &Variable) -> [Expr; 2] {
        let [current, next] = ["saved", "next"].map(|suffix| {
            let copy = Variable::new(variable.name.with_suffix(suffix), variable.ty.clone(), Space::Workgroup);
            self.kernel.shared.push(Statement::zeroed(&copy));
            Expr::from(&copy)
        });
        self.saved.insert(variable.clone(), Saved::Once { current: current.scalars(), next: next.scalars() });
        [current, next]
    }

    /// Declares a variable in each phase that uses it. `home` is the phase that had its declaration.
    fn carry(&mut self, variable: &Variable, first_value: Option<Expr>, home: usize, users: &[(usize, Access)]) {
        let has_strips = users.iter().any(|&(phase, _)| self.frames[phase].has_strips);
        let outlives_phase = match (&first_value, users) {
            _ if has_strips => true,
            (Some(_), _) if variable.space == Space::Value => false,
            // A declaration can move to its only user, unless a loop would then repeat it.
            (Some(_), [(only, _)]) if self.frames[*only].nesting == self.frames[home].nesting => false,
            _ => users.iter().any(|(phase, access)| *phase != home && access.is_live_in),
        };
        let declaration = first_value.clone().map(|value| Statement::Declare(variable.clone(), Some(value)));
        if !outlives_phase {
            return users.iter().for_each(|&(phase, _)| self.frames[phase].before.extend(declaration.clone()));
        }
        let is_large = variable.ty.size() > MOST_BYTES_COPIED && !has_strips;
        if let Some(value) = first_value.filter(|_| is_large) {
            let place = self.whole(variable);
            self.frames[home].before.push(Statement::store(&place, value));
            self.moved.insert(variable.clone(), place);
            return;
        }

        // Whole values suit a compiler that vectorises one invocation's `vec4`, and rows one that vectorises a phase.
        let is_vectorised = self.divergence.is_none()
            || has_strips
            || users.iter().any(|&(phase, _)| self.frames[phase].phase.is_interchanged);
        let is_uniform = self.divergence.is_some_and(|it| it.is_uniform(&variable.into()));
        let value = value_of(&variable.into());
        let ((saved, put_back), commit) = if is_uniform && !is_large && !self.in_lanes.contains(variable) {
            let [current, next] = self.once(variable);
            ((current.load(), vec![Statement::store(&next, value)]), Some(Statement::store(current, next.load())))
        } else if matches!(variable.ty, Type::Scalar(_)) || (is_vectorised && !is_large) {
            (self.in_rows(variable), None)
        } else {
            let place = self.whole(variable);
            ((place.load(), vec![Statement::store(place, value)]), None)
        };
        self.frames[home].before.extend(declaration);
        self.frames[home].phase.body.extend(put_back.clone());
        self.frames[home].after.extend(commit.clone());
        for &(phase, Access { is_live_in, is_written }) in users.iter().filter(|(phase, _)| *phase != home) {
            let frame = &mut self.frames[phase];
            frame.after.extend(commit.clone().filter(|_| is_written));
            if !frame.has_strips {
                frame.before.push(Statement::Declare(variable.clone(), is_live_in.then(|| saved.clone())));
                frame.phase.body.extend(put_back.iter().filter(|_| is_written).cloned());
            }
        }
    }
}

/// `divergence` is that of the kernel before it was split, and is given if one thread runs the whole workgroup.
pub fn run(kernel: &mut Kernel, divergence: Option<&Divergence>) {
    let (mut body, mut frames) = (take(&mut kernel.body), Vec::new());
    let in_lanes = held_in_lanes(&body);
    collect_frames(&mut body, 0, &mut frames);
    let (mut declared, mut users) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for (number, Frame { phase, .. }) in frames.iter_mut().enumerate() {
        declared.extend(take_declarations(phase).into_iter().map(|(variable, value)| (variable, value, number)));
        for (variable, access) in accesses(&phase.body) {
            users.entry(variable).or_default().push((number, access));
        }
    }

    let mut carrier = Carrier { kernel, divergence, in_lanes, saved: HashMap::new(), frames, moved: HashMap::new() };
    for (variable, first_value, home) in declared {
        carrier.carry(&variable, first_value, home, users.get(&variable).map_or(&[], Vec::as_slice));
    }
    let mut followers = Vec::new();
    for Frame { phase, before, after, .. } in carrier.frames {
        rewrite::substitute(&mut phase.body, &carrier.moved);
        rewrite::statements(&mut phase.body, &mut |statement, _| transfer(statement, &carrier.saved));
        phase.body.splice(..0, before);
        followers.push(after);
    }
    follow_phases(&mut body, &mut followers.into_iter());
    kernel.body = body;
}
