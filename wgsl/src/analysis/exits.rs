//! The jumps by which control may leave a statement, other than to the next one.

use crate::ir::Statement as S;

/// Whether a `Break`, a `Continue` or a `Return`, whichever `jump` is, may leave the statement.
pub fn is_left_by(statement: &S, jump: &S) -> bool {
    match (statement, jump) {
        (S::Break, S::Break) | (S::Continue, S::Continue) | (S::Return(_), S::Return(_)) => true,
        (S::Loop { .. }, S::Break | S::Continue) | (S::Switch { .. }, S::Break) | (S::Inlined(_), S::Return(_)) => {
            false
        }
        _ => statement.blocks().into_iter().flatten().any(|inner| is_left_by(inner, jump)),
    }
}

/// Whether the only way out of a statement is to the next one.
pub fn has_single_exit(statement: &S) -> bool {
    ![S::Break, S::Continue, S::Return(None)].iter().any(|jump| is_left_by(statement, jump))
}
