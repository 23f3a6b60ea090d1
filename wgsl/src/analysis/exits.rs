//! The jumps by which control may leave a statement, other than to the next one.

use crate::ir::Statement;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exits {
    pub breaks: bool,
    pub continues: bool,
    pub returns: bool,
}

impl Exits {
    pub fn of(statement: &Statement) -> Self {
        let inside = statement.blocks().into_iter().flatten().map(Self::of).fold(Self::default(), |a, b| Self {
            breaks: a.breaks || b.breaks,
            continues: a.continues || b.continues,
            returns: a.returns || b.returns,
        });
        match statement {
            Statement::Break => Self { breaks: true, ..inside },
            Statement::Continue => Self { continues: true, ..inside },
            Statement::Return(_) => Self { returns: true, ..inside },
            Statement::Loop { .. } => Self { breaks: false, continues: false, ..inside },
            Statement::Switch { .. } => Self { breaks: false, ..inside },
            Statement::Inlined(_) => Self { returns: false, ..inside },
            _ => inside,
        }
    }
}

/// Whether the only way out of a statement is to the next one.
pub fn has_single_exit(statement: &Statement) -> bool {
    Exits::of(statement) == Exits::default()
}
