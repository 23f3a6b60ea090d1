//! Scalar expansion: carries each invocation's variables and values from phase to phase, through the scratch.
//!
//! What a later phase may read gets an element of scratch for each invocation. A phase works on a copy, which can live
//! in registers: it fetches the copy at its start if the earlier value matters, and puts it back at its end if it may
//! have changed it. No jump leaves a phase, so its end is always reached. A value that depends only on where the
//! invocation is gets computed again in each phase, and a large variable is used where it lies.
//!
//! A value that is the same for the whole workgroup is carried like any other, and no two variables share a place.

use std::{collections::HashMap, mem::take};

use naga::Scalar;

use crate::{
    analysis::{Access, accesses},
    ir::{Block, BuiltIn, Expr, Kernel, Op, Phase, Space, Statement, Type, Variable, rewrite},
};

const MOST_BYTES_COPIED: u32 = 256;
/// Spare elements in a row. Rows that are a power of two apart would compete for the same sets of a cache.
const SKEW: u32 = 16;

struct Frame<'a> {
    phase: &'a mut Phase,
    /// How many of the workgroup's loops are around the phase.
    nesting: usize,
    before: Block,
}

fn collect_frames<'a>(block: &'a mut Block, nesting: usize, frames: &mut Vec<Frame<'a>>) {
    for statement in block {
        match statement {
            Statement::Phase(phase) => frames.push(Frame { phase, nesting, before: Block::new() }),
            Statement::Loop { body, .. } => collect_frames(body, nesting + 1, frames),
            _ => {}
        }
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
    is_one_thread: bool,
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
        let (mut tables, mut loads, mut stores) = (HashMap::new(), Vec::new(), Block::new());
        for lane in &lanes {
            let scalar = stored(lane);
            let (table, used) = tables.entry(scalar).or_insert_with(|| {
                let rows = lanes.iter().filter(|other| stored(other) == scalar).count();
                let ty = Type::array(Type::array(Type::Scalar(scalar), length), rows as u32);
                (self.kernel.allocate(variable.name.with_suffix("saved"), ty), 0)
            });
            let place = table.part(*used).index(BuiltIn::PhaseIndex.into());
            *used += 1;
            loads.push(place.load().convert(lane.scalar()));
            stores.push(Statement::store(place, value_of(lane).convert(scalar)));
        }
        (Expr::from_scalars(&variable.ty, &mut loads.into_iter()), stores)
    }

    /// Declares a variable in each phase that uses it. `home` is the phase that had its declaration.
    fn carry(&mut self, variable: &Variable, first_value: Option<Expr>, home: usize, users: &[(usize, Access)]) {
        let outlives_phase = match (&first_value, users) {
            (Some(_), _) if variable.space == Space::Value => false,
            // A declaration can move to its only user, unless a loop would then repeat it.
            (Some(_), [(only, _)]) if self.frames[*only].nesting == self.frames[home].nesting => false,
            _ => users.iter().any(|(phase, access)| *phase != home && access.is_live_in),
        };
        let declaration = first_value.clone().map(|value| Statement::Declare(variable.clone(), Some(value)));
        if !outlives_phase {
            return users.iter().for_each(|&(phase, _)| self.frames[phase].before.extend(declaration.clone()));
        }
        let is_large = variable.ty.size() > MOST_BYTES_COPIED;
        if let Some(value) = first_value.filter(|_| is_large) {
            let place = self.whole(variable);
            self.frames[home].before.push(Statement::store(&place, value));
            self.moved.insert(variable.clone(), place);
            return;
        }

        // Whole values suit a compiler that vectorises one invocation's `vec4`, and rows one that vectorises a phase.
        let is_vectorised =
            !self.is_one_thread || users.iter().any(|&(phase, _)| self.frames[phase].phase.is_interchanged);
        let (saved, put_back) = if matches!(variable.ty, Type::Scalar(_)) || (is_vectorised && !is_large) {
            self.in_rows(variable)
        } else {
            let place = self.whole(variable);
            (place.load(), vec![Statement::store(place, value_of(&variable.into()))])
        };
        self.frames[home].before.extend(declaration);
        self.frames[home].phase.body.extend(put_back.clone());
        for &(phase, Access { is_live_in, is_written }) in users.iter().filter(|(phase, _)| *phase != home) {
            let frame = &mut self.frames[phase];
            frame.before.push(Statement::Declare(variable.clone(), is_live_in.then(|| saved.clone())));
            frame.phase.body.extend(put_back.iter().filter(|_| is_written).cloned());
        }
    }
}

pub fn run(kernel: &mut Kernel, is_one_thread: bool) {
    let (mut body, mut frames) = (take(&mut kernel.body), Vec::new());
    collect_frames(&mut body, 0, &mut frames);
    let (mut declared, mut users) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for (number, Frame { phase, .. }) in frames.iter_mut().enumerate() {
        declared.extend(take_declarations(phase).into_iter().map(|(variable, value)| (variable, value, number)));
        for (variable, access) in accesses(&phase.body) {
            users.entry(variable).or_default().push((number, access));
        }
    }

    let mut carrier = Carrier { kernel, is_one_thread, frames, moved: HashMap::new() };
    for (variable, first_value, home) in declared {
        carrier.carry(&variable, first_value, home, users.get(&variable).map_or(&[], Vec::as_slice));
    }
    for Frame { phase, before, .. } in carrier.frames {
        rewrite::substitute(&mut phase.body, &carrier.moved);
        phase.body.splice(..0, before);
    }
    kernel.body = body;
}
