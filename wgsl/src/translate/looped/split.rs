//! Decides where a kernel's statements are cut into phases.

use naga::{Block, Expression, Handle, Statement};

use crate::translate::{
    flow::{Target, blocks, stays_inside},
    writer::Writer,
};

impl<'a> Writer<'a> {
    /// Whether a phase has to end inside it, or is better ended there.
    pub(super) fn is_cut(&self, statement: &'a Statement) -> bool {
        self.meets_in(statement) || self.gains_from_a_cut(statement)
    }

    pub(super) fn gains_from_a_cut(&self, statement: &'a Statement) -> bool {
        match statement {
            Statement::Loop { .. } => self.as_together(statement).is_some(),
            _ => blocks(statement).into_iter().flatten().any(|inner| self.gains_from_a_cut(inner)),
        }
    }

    /// Code that each active invocation runs through on its own.
    pub(super) fn uncut(&mut self, write: impl FnOnce(&mut Self)) {
        self.nested(if self.is_lockstep { "if (active)" } else { "" }, |this| this.unguarded(write));
    }

    /// Goes round for as long as any invocation has to.
    fn repeat_jointly(&mut self, body: &'a Block, continuing: &'a Block, break_if: Option<Handle<Expression>>) {
        let serial = self.serial();
        self.flag(&format!("left{serial}"), "false");
        self.targets.push(Target::Loop(serial));
        self.round_and_round(|this| {
            this.pass_in_lockstep(serial, body, continuing, break_if);
            let anyone = this.vote("active");
            this.once(&format!("if (!{anyone}) break;"));
        });
        self.targets.pop();
        self.line(&format!("active = left{serial};"));
    }

    /// Writes a statement that branches or jumps, where a phase may end.
    pub fn branch_among_phases(&mut self, statement: &'a Statement) {
        let (was_lockstep, meets) = (self.is_lockstep, self.meets_in(statement));
        match (statement, self.as_together(statement)) {
            (Statement::Block(block), _) => return self.block(block),
            (_, Some(shape)) => return self.repeat_together(statement, &shape),
            _ if stays_inside(statement) && !self.is_cut(statement) && !blocks(statement).is_empty() => {
                return if was_lockstep { self.uncut(|this| this.branch(statement)) } else { self.branch(statement) };
            }
            _ => {}
        }
        if !was_lockstep {
            self.line("active = true;");
        }
        self.is_lockstep = true;
        match *statement {
            Statement::Loop { ref body, ref continuing, break_if } if meets => {
                self.repeat_jointly(body, continuing, break_if)
            }
            _ => self.mask_branch(statement),
        }
        self.is_lockstep = was_lockstep || blocks(statement).is_empty() || !stays_inside(statement);
    }
}
