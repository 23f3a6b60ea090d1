//! Carries each invocation's variables from phase to phase.
//!
//! A phase works on copies, which can live in registers. It fetches those that it reads from the
//! state, and puts back those that it changes.

use std::collections::HashMap;

use naga::{Handle, Scalar, Type, TypeInner, proc::TypeResolution};

use super::{
    phases::{Origin, Part, Phase, Phases, Variable},
    words::{Use, uses},
};
use crate::translate::{
    types::{lanes_in, lanes_of, unwrapped},
    unit::Unit,
};

/// A larger variable is not copied.
const MOST_BYTES_COPIED: u32 = 256;
/// Spare elements in a row. Rows that are a power of two apart would compete for the same sets of a cache.
const SKEW: u32 = 16;

/// The lines that go around a phase's statements.
#[derive(Clone, Default)]
pub(super) struct Frame {
    pub before: Vec<String>,
    pub after: Vec<String>,
}

/// Each part of a variable, and its place in the state.
type Places = Vec<(String, String)>;

impl Unit<'_> {
    /// Whether a variable of an invocation's is used where it lies, through a pointer of its name.
    pub fn stays_in_state(&self, ty: Handle<Type>) -> bool {
        self.layouter[ty].size > MOST_BYTES_COPIED
    }

    /// The type that holds a scalar in the state. A byte among words would quadruple the vectors of a loop.
    pub(super) fn stored(&self, scalar: Scalar) -> String {
        self.scalar(if scalar == Scalar::BOOL { Scalar::U32 } else { scalar })
    }

    fn scalars_in(&self, ty: &TypeResolution, whole: &str) -> Vec<(Scalar, String)> {
        let part = |ty, path: String| self.scalars_in(&TypeResolution::Handle(ty), &format!("{whole}{path}"));
        match (ty.inner_with(&self.module.types), ty.handle()) {
            (&TypeInner::Array { base, size, .. }, _) => {
                let element = |at| part(base, format!(".at[{at}]{}", unwrapped(&self.module.types[base].inner)));
                (0..self.length(size).unwrap_or(0)).flat_map(element).collect()
            }
            (TypeInner::Struct { members, .. }, Some(handle)) => {
                let named = members.iter().zip(&self.structs[&handle].1);
                named.flat_map(|(member, name)| part(member.ty, format!(".{name}"))).collect()
            }
            (inner, _) => {
                let scalar = lanes_of(inner).map_or(Scalar::U32, |(scalar, _)| scalar);
                lanes_in(inner, whole).into_iter().map(|lane| (scalar, lane)).collect()
            }
        }
    }

    /// A row for each scalar, so that neighbouring invocations' are neighbours.
    fn in_rows(&self, variable: &Variable, invocations: u32, members: &mut Vec<String>) -> Places {
        let (name, mut rows) = (&variable.name, Vec::<(String, usize)>::new());
        let mut place = |(scalar, part)| {
            let ty = self.stored(scalar);
            let at = rows.iter().position(|(other, _)| *other == ty).unwrap_or_else(|| {
                rows.push((ty.clone(), 0));
                rows.len() - 1
            });
            rows[at].1 += 1;
            (part, format!("state->{name}_{ty}[{}][own]", rows[at].1 - 1))
        };
        let places = self.scalars_in(&variable.ty, name).into_iter().map(&mut place).collect();
        let length = invocations.saturating_add(SKEW);
        members.extend(rows.iter().map(|(ty, count)| format!("{ty} {name}_{ty}[{count}][{length}];")));
        places
    }

    /// Gives a variable its place in the state. Whole values suit a compiler that vectorises one invocation's `vec4`.
    fn lodge(&self, variable: &Variable, has_rows: bool, invocations: u32, members: &mut Vec<String>) -> Places {
        let Variable { name, ty, .. } = variable;
        let is_scalar = matches!(ty.inner_with(&self.module.types), TypeInner::Scalar(_));
        if is_scalar || (has_rows && !ty.handle().is_some_and(|ty| self.stays_in_state(ty))) {
            return self.in_rows(variable, invocations, members);
        }
        members.push(format!("{} {name}[{invocations}];", self.type_name(ty)));
        vec![(name.clone(), format!("state->{name}[own]"))]
    }

    /// Declares a variable in the phases that use it, which are given by their numbers.
    fn carry(
        &self,
        variable: &Variable,
        users: &[(usize, Use)],
        all: &[&Phase],
        frames: &mut [Frame],
        members: &mut Vec<String>,
    ) {
        let Variable { name, ty, origin, home } = variable;
        let (type_name, is_computed) = (self.type_name(ty), matches!(origin, Origin::Computed));
        let is_pointer = matches!(origin, Origin::Initial(_)) && ty.handle().is_some_and(|it| self.stays_in_state(it));
        let start = match origin {
            Origin::Computed => String::new(),
            Origin::Derived(declaration) => declaration.clone(),
            Origin::Initial(value) if is_pointer => format!("{type_name} {name}[1] = {{{value}}};"),
            Origin::Initial(value) => format!("{type_name} {name} = {value};"),
        };
        let is_passed_on = match (origin, users) {
            (Origin::Derived(_), _) => false,
            (Origin::Initial(_), [(only, _)]) if all[*only].nesting == all[*home].nesting => false,
            _ => users.iter().any(|(phase, usage)| phase != home && usage.reads),
        };
        if !is_passed_on {
            return users
                .iter()
                .filter(|_| !is_computed)
                .for_each(|&(phase, _)| frames[phase].before.push(start.clone()));
        }
        let has_rows = self.offload().is_some() || users.iter().any(|&(phase, _)| all[phase].is_together);
        let places = self.lodge(variable, has_rows, all[*home].count, members);
        let put_back = || places.iter().map(|(part, place)| format!("{place} = {part};"));
        if let (true, Origin::Initial(value)) = (is_pointer, origin) {
            frames[*home].before.push(format!("state->{name}[own] = {value};"));
            let pointer = format!("{type_name}* const {name} = &state->{name}[own];");
            return users.iter().for_each(|&(phase, _)| frames[phase].before.push(pointer.clone()));
        }
        frames[*home].before.extend((!is_computed).then_some(start));
        frames[*home].after.extend(put_back());
        for &(phase, Use { reads, may_write }) in users.iter().filter(|(phase, _)| phase != home) {
            let Frame { before, after } = &mut frames[phase];
            before.push(format!("{type_name} {name};"));
            before.extend(places.iter().filter(|_| reads).map(|(part, place)| format!("{part} = {place};")));
            after.extend(put_back().filter(|_| may_write && !is_computed));
        }
    }
}

impl Phases {
    /// One for each phase. Adds the variables that outlive a phase to the state's members.
    pub(super) fn frames(&mut self, unit: &Unit) -> Vec<Frame> {
        let all: Vec<_> =
            self.parts.iter().filter_map(|part| if let Part::Each(it) = part { Some(it) } else { None }).collect();
        let mut users = HashMap::<_, Vec<_>>::new();
        for (number, phase) in all.iter().enumerate() {
            uses(&phase.statements)
                .into_iter()
                .for_each(|(name, usage)| users.entry(name).or_default().push((number, usage)));
        }
        let mut frames = vec![Frame::default(); all.len()];
        for variable in &self.variables {
            if let Some(users) = users.get(&*variable.name) {
                unit.carry(variable, users, &all, &mut frames, &mut self.members);
            }
        }
        frames
    }
}
