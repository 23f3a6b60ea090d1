//! What the spelling of an operation needs of its scope.

use super::{text::bare, unit::Unit};
use crate::ir::Expr;

/// Spells operands. The files that spell one family of operations ask through this, and so need not know of the others.
pub trait Operands {
    fn unit(&self) -> &Unit;
    /// A value, or a place as an lvalue.
    fn expression(&self, expression: &Expr) -> String;
    fn address(&self, place: &Expr) -> String;
    /// An operation that needs only the texts of its operands, where a place is given by its address.
    fn operation(&self, expression: &Expr, texts: Vec<String>) -> String;

    /// An expression without the parentheses that make it safe as an operand.
    fn bare(&self, expression: &Expr) -> String {
        bare(&self.expression(expression)).into()
    }
}
