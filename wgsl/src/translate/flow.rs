//! Writes control flow.
//!
//! Where C has no statement for a jump, it is a `goto` to just past a block, and so passes no declaration.

use naga::{Block, Expression, Handle, Module, Statement, SwitchCase, SwitchValue};

use super::{
    looped::Exit,
    writer::{Writer, bare},
};
use crate::Checks;

/// A longer chain of `else` is written flat, since C parsers limit nesting.
const NESTED_BRANCHES: usize = 8;

/// A statement that `break` leaves. The number is in its labels, or in its flags.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Target {
    Loop(u32),
    Switch(u32),
}

/// The blocks directly inside a statement.
pub(super) fn blocks(statement: &Statement) -> Vec<&Block> {
    match statement {
        Statement::Block(block) => vec![block],
        Statement::If { accept, reject, .. } => vec![accept, reject],
        Statement::Switch { cases, .. } => cases.iter().map(|case| &case.body).collect(),
        Statement::Loop { body, continuing, .. } => vec![body, continuing],
        _ => Vec::new(),
    }
}

/// Whether it may go on to the next pass of the loop around it.
pub(super) fn continues(statement: &Statement) -> bool {
    match statement {
        Statement::Continue => true,
        Statement::Loop { .. } => false,
        _ => blocks(statement).into_iter().flatten().any(continues),
    }
}

fn breaks(statement: &Statement) -> bool {
    match statement {
        Statement::Break => true,
        Statement::Loop { .. } | Statement::Switch { .. } => false,
        _ => blocks(statement).into_iter().flatten().any(breaks),
    }
}

/// Whether the only way out of it is to the next statement.
pub(super) fn stays_inside(statement: &Statement) -> bool {
    let returns = |block: &Block| any(block, &|it| matches!(it, Statement::Return { .. }));
    !breaks(statement) && !continues(statement) && !blocks(statement).into_iter().any(returns)
}

/// Whether a statement at any depth passes the test.
pub(super) fn any(block: &Block, test: &impl Fn(&Statement) -> bool) -> bool {
    block.iter().any(|statement| test(statement) || blocks(statement).into_iter().any(|block| any(block, test)))
}

/// For each function, whether a statement of it passes the test. A function comes after those that
/// it calls, so the test is given their answers.
pub(super) fn functions_with(module: &Module, test: fn(&Statement, &[bool]) -> bool) -> Vec<bool> {
    module.functions.iter().fold(Vec::new(), |mut known, (_, function)| {
        known.push(any(&function.body, &|statement| test(statement, &known)));
        known
    })
}

/// The expressions that a statement gives a value.
fn values(statement: &Statement) -> Vec<Handle<Expression>> {
    match *statement {
        Statement::Emit(ref range) => range.clone().collect(),
        Statement::Call { result, .. } | Statement::Atomic { result, .. } => result.into_iter().collect(),
        Statement::WorkGroupUniformLoad { result, .. }
        | Statement::SubgroupBallot { result, .. }
        | Statement::SubgroupGather { result, .. }
        | Statement::SubgroupCollectiveOperation { result, .. } => vec![result],
        _ => Vec::new(),
    }
}

type Branch<'a> = (Handle<Expression>, &'a Block, &'a Block);

/// The `if` that ends a block.
fn last_branch(block: &Block) -> Option<Branch<'_>> {
    match *block.last()? {
        Statement::If { condition, ref accept, ref reject } => Some((condition, accept, reject)),
        _ => None,
    }
}

pub(super) fn case_value(value: SwitchValue) -> Option<naga::Literal> {
    match value {
        SwitchValue::I32(value) => Some(naga::Literal::I32(value)),
        SwitchValue::U32(value) => Some(naga::Literal::U32(value)),
        SwitchValue::Default => None,
    }
}

impl<'a> Writer<'a> {
    fn head(&self, condition: Handle<Expression>) -> String {
        format!("if ({})", bare(&self.value(condition)))
    }

    /// Writes all of a block but the `if` that ends it.
    fn lead_up(&mut self, block: &'a Block) {
        self.find_prompt_loads(block);
        self.statements(block, 0..block.len() - 1);
    }

    fn flat_chain(&mut self, first: Branch<'a>) {
        let end = format!("chosen{}", self.serial());
        self.nested("", |this| {
            let mut next = Some(first);
            while let Some((condition, accept, reject)) = next {
                this.nested(&this.head(condition), |this| {
                    this.block(accept);
                    this.line(&format!("goto {end};"));
                });
                next = last_branch(reject);
                if next.is_some() { this.lead_up(reject) } else { this.block(reject) }
            }
        });
        self.line(&format!("{end}:;"));
    }

    fn choice(&mut self, branch @ (condition, accept, reject): Branch<'a>) {
        let mut chain = std::iter::successors(Some(branch), |(_, _, reject)| last_branch(reject));
        if chain.nth(NESTED_BRANCHES).is_some() {
            return self.flat_chain(branch);
        }
        if accept.is_empty() {
            return self.nested(&format!("if (!{})", self.value(condition)), |this| this.block(reject));
        }
        self.line(&format!("{} {{", self.head(condition)));
        self.indented(|this| this.block(accept));
        if !reject.is_empty() {
            self.line("} else {");
            self.indented(|this| this.block(reject));
        }
        self.line("}");
    }

    fn switch(&mut self, selector: Handle<Expression>, cases: &'a [SwitchCase]) {
        self.targets.push(Target::Switch(0));
        self.nested(&format!("switch ({})", bare(&self.value(selector))), |this| {
            for case in cases {
                let value = case_value(case.value).map(|value| this.unit.literal(value));
                let label = value.map_or("default:".into(), |value| format!("case {value}:"));
                if case.fall_through && case.body.is_empty() {
                    this.line(&label);
                    continue;
                }
                this.nested(&label, |this| {
                    this.block(&case.body);
                    if !case.fall_through && !case.body.last().is_some_and(Statement::is_terminator) {
                        this.line("break;");
                    }
                });
            }
        });
        self.targets.pop();
    }

    /// WGSL lets `continuing` use only what is declared before the first `continue`. naga does not check that.
    fn repeat(&mut self, body: &'a Block, continuing: &'a Block, break_if: Option<Handle<Expression>>) {
        let serial = self.serial();
        self.targets.push(Target::Loop(serial));
        self.nested("for (;;)", |this| {
            if let Some(guard) = this.unit.dialect.loop_guard.filter(|_| this.unit.checks == Checks::On) {
                this.line(guard);
            }
            this.find_prompt_loads(body);
            let first = body.iter().position(continues);
            this.statements(body, 0..first.unwrap_or(body.len()));
            if let Some(first) = first {
                this.nested("", |this| this.statements(body, first..body.len()));
                this.line(&format!("next{serial}:;"));
                this.bypassed.extend(body[first..].iter().flat_map(values));
            }
            this.block(continuing);
            if let Some(condition) = break_if {
                this.line(&format!("{} break;", this.head(condition)));
            }
        });
        self.targets.pop();
    }

    pub fn innermost_loop(&self) -> u32 {
        let serial = |target: &Target| if let Target::Loop(serial) = *target { Some(serial) } else { None };
        self.targets.iter().rev().find_map(serial).unwrap_or_default()
    }

    fn leave(&mut self, value: Option<Handle<Expression>>) {
        let value = value.map(|value| bare(&self.value(value)).to_owned());
        self.line(&match (&self.exit, value) {
            (None, None) => "return;".to_owned(),
            (None, Some(value)) => format!("return {value};"),
            (Some(Exit { label, .. }), None) => format!("goto {label};"),
            (Some(Exit { label, result }), Some(value)) => format!("{result} = {value};\ngoto {label};"),
        });
    }

    pub fn branch(&mut self, statement: &'a Statement) {
        match *statement {
            Statement::Block(ref block) => self.nested("", |this| this.block(block)),
            Statement::If { condition, ref accept, ref reject } => self.choice((condition, accept, reject)),
            Statement::Switch { selector, ref cases } => self.switch(selector, cases),
            Statement::Loop { ref body, ref continuing, break_if } => self.repeat(body, continuing, break_if),
            Statement::Break => self.line("break;"),
            Statement::Continue => self.line(&format!("goto next{};", self.innermost_loop())),
            Statement::Return { value } => self.leave(value),
            _ => drop(self.unit.refuse("this statement")),
        }
    }
}
