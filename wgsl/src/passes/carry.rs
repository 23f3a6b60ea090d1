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
    analysis::access::{Access, accesses},
    ir::{Block, BuiltIn, Expr, Kernel, Op, Phase, Space, Statement, Type, Variable, rewrite},
};

/// A larger variable is not copied.
const MOST_BYTES_COPIED: u32 = 256;
/// Spare elements in a row. Rows that are a power of two apart would compete for the same sets of a cache.
const SKEW: u32 = 16;

/// Where a variable or a named value gets its first value.
enum Origin {
    /// The phase that declares it computes it, and it never changes.
    Computed,
    /// Any phase can compute it by this expression, and it never changes.
    Recomputed(Expr),
    /// The variable starts as this constant.
    Initial(Expr),
}

/// A phase, with the statements that will go around its body.
struct Frame<'a> {
    phase: &'a mut Phase,
    /// How many of the workgroup's loops are around the phase.
    nesting: usize,
    before: Block,
    after: Block,
}

fn collect_frames<'a>(block: &'a mut Block, nesting: usize, frames: &mut Vec<Frame<'a>>) {
    for statement in block {
        match statement {
            Statement::Phase(phase) => frames.push(Frame { phase, nesting, before: Block::new(), after: Block::new() }),
            Statement::Loop { body, .. } => collect_frames(body, nesting + 1, frames),
            _ => {}
        }
    }
}

/// Lists what a phase declares for those that follow, and removes the declarations that another phase can repeat.
fn take_declarations(phase: &mut Phase) -> Vec<(Variable, Origin)> {
    let needs_more = |it: &Expr| !matches!(it.op, Op::BuiltIn(_) | Op::Literal(_) | Op::Compose | Op::Binary(_));
    let mut declared = Vec::new();
    phase.body.retain(|statement| {
        let Statement::Declare(variable, Some(value)) = statement else { return true };
        let (origin, stays) = match variable.space {
            Space::Value if value.any(&needs_more) => (Origin::Computed, true),
            Space::Value => (Origin::Recomputed(value.clone()), false),
            _ => (Origin::Initial(value.clone()), false),
        };
        declared.push((variable.clone(), origin));
        stays
    });
    declared
}

/// The whole of a variable or of a named value, as a value.
fn value_of(variable: &Variable) -> Expr {
    if variable.space == Space::Value { variable.into() } else { Expr::from(variable).load() }
}

struct Carrier<'a> {
    invocations: u32,
    is_one_thread: bool,
    frames: Vec<Frame<'a>>,
    scratch: &'a mut Vec<Variable>,
    /// The large variables, and the places where they lie.
    moved: HashMap<Variable, Expr>,
}

impl Carrier<'_> {
    /// A new array in the scratch, named after a variable.
    fn allocate(&mut self, variable: &Variable, element: Type, length: u32) -> Expr {
        let array = Variable::new(variable.name.with_suffix("saved"), Type::array(element, length), Space::Workgroup);
        self.scratch.push(array.clone());
        (&array).into()
    }

    /// The invocation's element of a new array of whole values.
    fn whole(&mut self, variable: &Variable) -> Expr {
        self.allocate(variable, variable.ty.clone(), self.invocations).index(BuiltIn::PhaseIndex.into())
    }

    /// Gives each scalar of a variable a row, so that neighbouring invocations' are neighbours. Returns the value
    /// that the rows hold, and the statements that store the variable there.
    fn in_rows(&mut self, variable: &Variable) -> (Expr, Block) {
        // A byte among words would quadruple the vectors of a loop.
        let stored = |lane: &Expr| if lane.scalar() == Scalar::BOOL { Scalar::U32 } else { lane.scalar() };
        let (lanes, length) = (Expr::from(variable).scalars(), self.invocations.saturating_add(SKEW));
        let (mut tables, mut loads, mut stores) = (HashMap::new(), Vec::new(), Block::new());
        for lane in &lanes {
            let scalar = stored(lane);
            let (table, used) = tables.entry(scalar).or_insert_with(|| {
                let rows = lanes.iter().filter(|other| stored(other) == scalar).count();
                (self.allocate(variable, Type::array(Type::Scalar(scalar), length), rows as u32), 0)
            });
            let place = table.part(*used).index(BuiltIn::PhaseIndex.into());
            *used += 1;
            loads.push(place.load().convert(lane.scalar()));
            stores.push(Statement::store(
                place,
                if lane.is_place() { lane.load() } else { lane.clone() }.convert(scalar),
            ));
        }
        (Expr::from_scalars(&variable.ty, &mut loads.into_iter()), stores)
    }

    /// Declares a variable in each phase that uses it. `home` is the phase that had its declaration.
    fn carry(&mut self, variable: &Variable, origin: Origin, home: usize, users: &[(usize, Access)]) {
        let outlives_phase = match (&origin, users) {
            (Origin::Recomputed(_), _) => false,
            // A declaration can move to its only user, unless a loop would then repeat it.
            (Origin::Initial(_), [(only, _)]) if self.frames[*only].nesting == self.frames[home].nesting => false,
            _ => users.iter().any(|(phase, access)| *phase != home && access.is_live_in),
        };
        let first_value = match origin {
            Origin::Computed => None,
            Origin::Recomputed(value) | Origin::Initial(value) => Some(value),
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
            (place.load(), vec![Statement::store(place, value_of(variable))])
        };
        self.frames[home].before.extend(declaration);
        self.frames[home].after.extend(put_back.clone());
        for &(phase, Access { is_live_in, is_written }) in users.iter().filter(|(phase, _)| *phase != home) {
            let frame = &mut self.frames[phase];
            frame.before.push(Statement::Declare(variable.clone(), is_live_in.then(|| saved.clone())));
            frame.after.extend(put_back.iter().filter(|_| is_written).cloned());
        }
    }
}

pub fn run(kernel: &mut Kernel, is_one_thread: bool) {
    let (invocations, mut frames) = (kernel.invocations(), Vec::new());
    collect_frames(&mut kernel.body, 0, &mut frames);
    let (mut declared, mut users) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for (number, Frame { phase, .. }) in frames.iter_mut().enumerate() {
        declared.extend(take_declarations(phase).into_iter().map(|(variable, origin)| (variable, origin, number)));
        for (variable, access) in accesses(&phase.body) {
            users.entry(variable).or_default().push((number, access));
        }
    }

    let mut carrier =
        Carrier { invocations, is_one_thread, frames, scratch: &mut kernel.scratch, moved: HashMap::new() };
    for (variable, origin, home) in declared {
        carrier.carry(&variable, origin, home, users.get(&variable).map_or(&[], Vec::as_slice));
    }
    for Frame { phase, before, after, .. } in carrier.frames {
        rewrite::substitute(&mut phase.body, &carrier.moved);
        phase.body = [before, take(&mut phase.body), after].into_iter().flatten().collect();
    }
}
