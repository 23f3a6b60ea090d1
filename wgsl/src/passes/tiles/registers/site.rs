//! Finds the loops that may go over the elements of a matrix.

use crate::ir::{Statement, descendants};

/// An innermost loop, and the statements of its block that come before it.
pub struct Site<'a> {
    pub before: &'a [Statement],
    pub statement: &'a Statement,
    pub body: &'a [Statement],
}

pub fn innermost_loops<'a>(block: &'a [Statement], found: &mut Vec<Site<'a>>) {
    for (at, statement) in block.iter().enumerate() {
        match statement {
            Statement::Loop { body, .. } if !descendants(body).any(|it| matches!(it, Statement::Loop { .. })) => {
                found.push(Site { before: &block[..at], statement, body });
            }
            _ => statement.blocks().into_iter().for_each(|inner| innermost_loops(inner, found)),
        }
    }
}
