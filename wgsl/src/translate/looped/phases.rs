//! Gathers a kernel's text: the phases, what runs once between them, and each invocation's variables.

use naga::{Scalar, TypeInner, proc::TypeResolution};

use crate::translate::writer::Writer;

/// Stops functions that call each other twice over from filling the memory as they are written out.
const MOST_PHASES: usize = 10_000;

pub(super) struct Phase {
    pub statements: String,
    /// The passes of its loop: the invocations, or the subgroups.
    pub count: u32,
    /// How many of the workgroup's loops are around it.
    pub nesting: usize,
    /// Whether it was made a phase only so that it can be vectorised.
    pub is_together: bool,
}

pub(super) enum Part {
    /// A line that runs once for the workgroup, and its nesting.
    Once(String, usize),
    Each(Phase),
}

pub(super) enum Origin {
    /// Its phase declares it, and it never changes.
    Computed,
    /// Any phase can have it by this declaration, and it never changes.
    Derived(String),
    /// It starts with this value.
    Initial(String),
}

/// Something of which each invocation has its own.
pub(super) struct Variable {
    pub name: String,
    pub ty: TypeResolution,
    pub origin: Origin,
    /// The number of the phase in which it begins.
    pub home: usize,
}

#[derive(Default)]
pub struct Phases {
    pub(super) parts: Vec<Part>,
    pub(super) variables: Vec<Variable>,
    /// Declarations of the state's other members.
    pub(super) members: Vec<String>,
    pub(super) invocations: u32,
    ended: usize,
    nesting: usize,
    pub(super) is_together: bool,
    /// Whether any store goes past the caches.
    pub(super) streams: bool,
}

impl Phases {
    pub(super) fn new(invocations: u32) -> Self {
        Self { invocations, ..Self::default() }
    }
}

impl Writer<'_> {
    /// Whether a phase could end here: this is a looped kernel, and no brace of the phase's is open.
    pub fn can_split(&self) -> bool {
        self.is_kernel && self.unit.dialect.loops.is_some() && self.depth == 0
    }

    pub fn keep(&mut self, name: &str, ty: &TypeResolution) {
        self.add_variable(name, ty, Origin::Computed);
    }

    pub(super) fn add_variable(&mut self, name: &str, ty: &TypeResolution, origin: Origin) {
        let home = self.phases.ended;
        self.phases.variables.push(Variable { name: name.into(), ty: ty.clone(), origin, home });
    }

    /// Declares one of the flags that say where an invocation is.
    pub fn flag(&mut self, name: &str, value: &str) {
        if !self.can_split() {
            return self.line(&format!("bool {name} = {value};"));
        }
        self.add_variable(
            name,
            &TypeResolution::Value(TypeInner::Scalar(Scalar::BOOL)),
            Origin::Initial("false".into()),
        );
        self.line(&format!("{name} = {value};"));
    }

    pub(super) fn end_loop_of(&mut self, count: u32) {
        let Phases { parts, ended, nesting, is_together, .. } = &mut self.phases;
        let statements = std::mem::take(&mut self.text);
        parts.push(Part::Each(Phase { statements, count, nesting: *nesting, is_together: *is_together }));
        *ended += 1;
    }

    /// Every invocation does what has been written before any does more.
    pub fn end_phase(&mut self) {
        self.end_loop_of(self.phases.invocations);
    }

    pub(super) fn has_room(&self) -> bool {
        let has_room = self.phases.ended < MOST_PHASES;
        if !has_room {
            self.unit.refuse("a kernel with more than 10,000 barriers and subgroup operations, call by call,");
        }
        has_room
    }

    /// It comes before the phase that is being written.
    pub(super) fn once(&mut self, line: &str) {
        self.phases.parts.push(Part::Once(line.into(), self.phases.nesting));
    }

    /// A loop of the whole workgroup's. A `break` between its phases ends it.
    pub(super) fn round_and_round(&mut self, inside: impl FnOnce(&mut Self)) {
        self.end_phase();
        self.once("for (;;) {");
        self.phases.nesting += 1;
        inside(self);
        self.end_phase();
        self.phases.nesting -= 1;
        self.once("}");
    }

    /// Ends the phase, and gives a condition that says whether this one held for any invocation.
    pub(super) fn vote(&mut self, condition: &str) -> String {
        let votes = format!("votes{}", self.serial());
        if self.unit.offload().is_some() {
            self.phases.members.push(format!("u32 {votes};"));
            self.once(&format!("state->{votes} = 0u;"));
            self.line(&format!("if ({condition}) state->{votes} = 1u;"));
            self.end_phase();
            return format!("state->{votes}");
        }
        self.once(&format!("u32 {votes} = 0u;"));
        self.line(&format!("{votes} |= {condition};"));
        self.end_phase();
        votes
    }
}
