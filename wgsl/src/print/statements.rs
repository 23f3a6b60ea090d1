//! Spells statements.
//!
//! Where C has no statement for a jump, it is a `goto` to just past a block, and so passes no declaration.

use std::iter;

use itertools::Itertools;
use naga::Barrier;

use super::{expressions::Scope, memory, operands::Operands, subgroups, text::braces, types};
use crate::{
    analysis::is_left_by,
    ir::{Case, Expr, Space, Statement, Variable},
};

/// A longer chain of `else` is written flat, since C parsers limit nesting.
const NESTED_BRANCHES: usize = 8;

/// An `if`: its condition, and the blocks for true and for false.
type Branch<'a> = (&'a Expr, &'a [Statement], &'a [Statement]);

fn last_branch(block: &[Statement]) -> Option<Branch<'_>> {
    let Statement::If { condition, accept, reject } = block.last()? else { return None };
    Some((condition, accept, reject))
}

pub struct Body<'a> {
    scope: &'a Scope<'a>,
    continue_label: &'a str,
    return_label: Option<&'a str>,
}

impl<'a> Body<'a> {
    pub fn new(scope: &'a Scope) -> Self {
        Self { scope, continue_label: "", return_label: None }
    }

    fn declaration(&self, variable: &Variable, value: Option<&Expr>) -> String {
        let unit = self.scope.unit;
        let qualifier = match variable.space {
            Space::Value => "const ",
            Space::Workgroup => unit.dialect.workgroup_variable,
            _ => "",
        };
        let aligned = variable.alignment.map(|bytes| format!(" {}", (unit.dialect.aligned)(bytes))).unwrap_or_default();
        let value = value.map(|value| format!(" = {}", self.scope.bare(value))).unwrap_or_default();
        format!("{qualifier}{} {}{aligned}{value};", types::name(unit, &variable.ty), unit.variable(variable))
    }

    fn barrier(&self, barrier: Barrier) -> String {
        let unit = self.scope.unit;
        match barrier {
            Barrier::WORK_GROUP => unit.dialect.workgroup_barrier.into(),
            Barrier::SUB_GROUP if unit.dialect.subgroups.is_some() => {
                format!("{}({}());", subgroups::wait(unit), subgroups::active_lanes(unit))
            }
            _ => unit.dialect.storage_barrier.into(),
        }
    }

    fn head(&self, condition: &Expr) -> String {
        format!("if ({})", self.scope.bare(condition))
    }

    fn flat_chain(&self, first: Branch) -> String {
        let (end, mut lines, mut next) = (self.scope.unit.label("chosen"), Vec::new(), Some(first));
        while let Some((condition, accept, reject)) = next {
            lines.push(braces(&self.head(condition), &format!("{}\ngoto {end};", self.block(accept))));
            next = last_branch(reject);
            lines.push(self.block(&reject[..reject.len() - usize::from(next.is_some())]));
        }
        format!("{}\n{end}:;", braces("", &lines.join("\n")))
    }

    fn choice(&self, branch @ (condition, accept, reject): Branch) -> String {
        let mut chain = iter::successors(Some(branch), |(_, _, reject)| last_branch(reject));
        match (accept, reject) {
            _ if chain.nth(NESTED_BRANCHES).is_some() => self.flat_chain(branch),
            ([], [_, ..]) => self.choice((&!condition.clone(), reject, accept)),
            ([only @ (Statement::Store { .. } | Statement::Evaluate(_) | Statement::Break)], []) => {
                format!("{} {}", self.head(condition), self.statement(only))
            }
            (_, []) => braces(&self.head(condition), &self.block(accept)),
            _ => braces(&self.head(condition), &self.block(accept)) + &braces(" else", &self.block(reject)),
        }
    }

    fn case(&self, Case { values, body }: &Case) -> String {
        let label = |value: &Option<_>| {
            value.map_or("default:".into(), |it| format!("case {}:", types::literal(self.scope.unit, it)))
        };
        let has_jump = matches!(body.last(), Some(Statement::Break | Statement::Continue | Statement::Return(_)));
        braces(&values.iter().map(label).join(" "), &(self.block(body) + if has_jump { "" } else { "\nbreak;" }))
    }

    fn repeat(&self, body: &[Statement], continuing: &[Statement]) -> String {
        let body = match body.iter().position(|statement| is_left_by(statement, &Statement::Continue)) {
            None => self.block(body),
            Some(first) => {
                let (before, label) = (self.block(&body[..first]), self.scope.unit.label("next"));
                let skippable = Body { continue_label: &label, ..*self }.block(&body[first..]);
                format!("{before}\n{}\n{label}:;", braces("", &skippable))
            }
        };
        braces("for (;;)", &format!("{body}\n{}", self.block(continuing)))
    }

    fn inlined(&self, body: &[Statement]) -> String {
        let label = self.scope.unit.label("done");
        format!("{}\n{label}:;", braces("", &Body { return_label: Some(&label), ..*self }.block(body)))
    }

    pub fn statement(&self, statement: &Statement) -> String {
        let scope = self.scope;
        match statement {
            Statement::Declare(variable, value) => self.declaration(variable, value.as_ref()),
            Statement::Store { place, value } if memory::is_plain_store(place) => {
                format!("{} = {};", scope.bare(place), scope.bare(value))
            }
            Statement::Store { place, value } => {
                memory::store(scope.unit, place, &scope.address(place), &scope.expression(value)) + ";"
            }
            Statement::Evaluate(operation) => scope.bare(operation) + ";",
            Statement::Barrier(barrier) => self.barrier(*barrier),
            Statement::Block(body) => braces("", &self.block(body)),
            Statement::If { condition, accept, reject } => self.choice((condition, accept, reject)),
            Statement::Switch { selector, cases } => {
                let head = format!("switch ({})", scope.bare(selector));
                braces(&head, &cases.iter().map(|case| self.case(case)).join("\n"))
            }
            Statement::Loop { body, continuing } => self.repeat(body, continuing),
            Statement::Break => "break;".into(),
            Statement::Continue => format!("goto {};", self.continue_label),
            Statement::Return(Some(value)) => format!("return {};", scope.bare(value)),
            Statement::Return(None) => self.return_label.map_or("return;".into(), |label| format!("goto {label};")),
            Statement::Inlined(body) => self.inlined(body),
            Statement::WorkgroupLoop(_) | Statement::Vote(..) | Statement::Phase(_) => {
                unreachable!("only the outermost statements of a looped kernel are the whole workgroup's")
            }
        }
    }

    pub fn block(&self, block: &[Statement]) -> String {
        block.iter().map(|statement| self.statement(statement)).join("\n")
    }
}
