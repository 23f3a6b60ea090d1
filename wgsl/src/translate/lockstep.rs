//! Control flow for a target with no subgroups, whose operations are emulated between barriers.
//!
//! WGSL allows a subgroup operation in divergent code, and no target allows a barrier there. So
//! every invocation of the workgroup walks through every branch that holds one, and round every
//! such loop for as long as any has to. The flag `active` says whether it is really there, as a
//! GPU's execution mask does. Code that needs no company is written as usual, under `if (active)`.

use naga::{Barrier, Block, Expression, Function, Handle, Module, Statement, SwitchCase};

use super::{
    Dialect,
    flow::{Target, any, blocks, case_value, functions_with, stays_inside},
    unit::Unit,
    writer::{Writer, bare},
};

/// What a function that runs in lockstep takes after its own arguments.
pub(super) const HIDDEN_ARGUMENTS: &str = "active, slots";

fn is_subgroup_operation(statement: &Statement) -> bool {
    use Statement as S;
    matches!(
        statement,
        S::SubgroupBallot { .. }
            | S::SubgroupGather { .. }
            | S::SubgroupCollectiveOperation { .. }
            | S::ControlBarrier(Barrier::SUB_GROUP)
    )
}

/// The shader's own barriers count too, so that none is ever under a condition.
fn meets(statement: &Statement, functions: &[bool]) -> bool {
    match statement {
        Statement::Call { function, .. } => functions[function.index()],
        Statement::ControlBarrier(_) | Statement::WorkGroupUniformLoad { .. } => true,
        _ => is_subgroup_operation(statement),
    }
}

/// For each function, whether a workgroup has to run it together. `None` if the target has
/// barriers of its own, and nothing uses subgroups.
pub(super) fn functions(module: &Module, dialect: &Dialect) -> Option<Vec<bool>> {
    let helpers = module.functions.iter().map(|(_, function)| function);
    let mut all = helpers.chain(module.entry_points.iter().map(|point| &point.function));
    let matters = dialect.loops.is_some() || all.any(|function| any(&function.body, &is_subgroup_operation));
    matters.then(|| functions_with(module, meets))
}

impl Unit<'_> {
    /// Whether invocations meet in a function, or in the entry points for `None`, in a module that uses subgroups.
    pub fn has_meetings(&self, function: Option<Handle<Function>>) -> bool {
        self.meeting.as_ref().is_some_and(|functions| function.is_none_or(|it| functions[it.index()]))
    }

    pub fn is_lockstep(&self, function: Option<Handle<Function>>) -> bool {
        self.dialect.subgroups.is_none() && self.has_meetings(function)
    }

    /// Whether a function is written out at each call, because a phase ends in it.
    pub fn is_inlined(&self, function: Handle<Function>) -> bool {
        self.dialect.loops.is_some() && self.has_meetings(Some(function))
    }
}

impl<'a> Writer<'a> {
    /// Writes what every invocation does, active or not.
    pub fn unguarded<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let was = std::mem::replace(&mut self.is_lockstep, false);
        let outcome = write(self);
        self.is_lockstep = was;
        outcome
    }

    pub fn needs_company(&self, block: &Block) -> bool {
        any(block, &|statement| meets(statement, self.unit.meeting.as_deref().unwrap_or_default()))
    }

    pub fn meets_in(&self, statement: &Statement) -> bool {
        meets(statement, self.unit.meeting.as_deref().unwrap_or_default())
            || blocks(statement).into_iter().any(|block| self.needs_company(block))
    }

    fn choice_in_lockstep(&mut self, condition: Handle<Expression>, accept: &'a Block, reject: &'a Block) {
        let waiting = format!("waiting{}", self.serial());
        self.flag(&waiting, &format!("active && !{}", self.value(condition)));
        self.line(&format!("active = active && !{waiting};"));
        self.block(accept);
        if !reject.is_empty() {
            self.line(&format!("{{ const bool done = active; active = {waiting}; {waiting} = done; }}"));
            self.block(reject);
        }
        self.line(&format!("active = active || {waiting};"));
    }

    fn switch_in_lockstep(&mut self, selector: Handle<Expression>, cases: &'a [SwitchCase]) {
        let (unit, serial, selector) = (self.unit, self.serial(), self.settled_lanes(selector).concat());
        let is_chosen = |case: &SwitchCase| Some(format!("{selector} == {}", unit.literal(case_value(case.value)?)));
        let listed: Vec<_> = cases.iter().filter_map(is_chosen).chain(["false".into()]).collect();
        self.flag(&format!("entered{serial}"), "active");
        self.flag(&format!("left{serial}"), "false");
        self.line("active = false;");
        self.targets.push(Target::Switch(serial));
        for case in cases {
            let is_chosen = is_chosen(case).unwrap_or_else(|| format!("!({})", listed.join(" || ")));
            self.line(&format!("active = active || (entered{serial} && {is_chosen});"));
            self.block(&case.body);
            if !case.fall_through {
                self.branch_in_lockstep(&Statement::Break);
            }
        }
        self.targets.pop();
        self.line(&format!("active = left{serial};"));
    }

    /// One pass of the loop that has this serial.
    pub fn pass_in_lockstep(
        &mut self,
        serial: u32,
        body: &'a Block,
        continuing: &'a Block,
        break_if: Option<Handle<Expression>>,
    ) {
        self.flag(&format!("skipped{serial}"), "false");
        self.block(body);
        self.line(&format!("active = active || skipped{serial};"));
        self.block(continuing);
        if let Some(condition) = break_if {
            self.line(&format!("if (active && {}) {{ left{serial} = true; active = false; }}", self.value(condition)));
        }
    }

    fn repeat_in_lockstep(&mut self, body: &'a Block, continuing: &'a Block, break_if: Option<Handle<Expression>>) {
        let serial = self.serial();
        let is_joint = self.needs_company(body) || self.needs_company(continuing);
        let goes_on = if is_joint { format!("{}({HIDDEN_ARGUMENTS})", self.unit.anyone()) } else { "active".into() };
        // PoCL miscompiles nested loops with barriers unless each pass ends in one, and one follows the exit.
        let barrier = if is_joint { self.unit.dialect.workgroup_barrier } else { "" };
        self.flag(&format!("left{serial}"), "false");
        self.targets.push(Target::Loop(serial));
        self.nested(&format!("while ({goes_on})"), |this| {
            this.pass_in_lockstep(serial, body, continuing, break_if);
            this.line(barrier);
        });
        self.line(barrier);
        self.targets.pop();
        self.line(&format!("active = left{serial};"));
    }

    pub fn branch_in_lockstep(&mut self, statement: &'a Statement) {
        let inside = blocks(statement);
        if !inside.is_empty() && stays_inside(statement) && !inside.iter().any(|block| self.needs_company(block)) {
            return self.nested("if (active)", |this| this.unguarded(|this| this.branch(statement)));
        }
        self.mask_branch(statement);
    }

    /// Walks through all of it, with `active` saying who is really there.
    pub fn mask_branch(&mut self, statement: &'a Statement) {
        let leave = |flag: &str, serial: u32| format!("{flag}{serial} = {flag}{serial} || active;\nactive = false;");
        match *statement {
            Statement::Block(ref block) => self.block(block),
            Statement::If { condition, ref accept, ref reject } => self.choice_in_lockstep(condition, accept, reject),
            Statement::Switch { selector, ref cases } => self.switch_in_lockstep(selector, cases),
            Statement::Loop { ref body, ref continuing, break_if } => {
                self.repeat_in_lockstep(body, continuing, break_if)
            }
            Statement::Break => {
                if let Some(&(Target::Loop(serial) | Target::Switch(serial))) = self.targets.last() {
                    self.line(&leave("left", serial));
                }
            }
            Statement::Continue => self.line(&leave("skipped", self.innermost_loop())),
            Statement::Return { value } => {
                if let Some(value) = value {
                    let result = self.exit.as_ref().map_or("result", |exit| &exit.result);
                    self.act(&format!("{result} = {};", bare(&self.value(value))));
                }
                self.line("active = false;");
            }
            _ => drop(self.unit.refuse("this statement")),
        }
    }
}
