//! The parts of variables that constants name.

use super::{Expr, Op, Variable};

/// A variable, and the numbers of the parts that lead into it.
pub type Path = (Variable, Vec<u32>);

/// Whether one of two paths into a variable leads to the other.
pub fn overlap(this: &[u32], that: &[u32]) -> bool {
    this.iter().zip(that).all(|(this, that)| this == that)
}

impl Expr {
    /// `None` unless this is a variable or a named value, or a part of one that no index chooses.
    pub fn constant_path(&self) -> Option<Path> {
        match &self.op {
            Op::Variable(variable) => Some((variable.clone(), Vec::new())),
            &Op::Part(at) => {
                self.operands[0].constant_path().map(|(variable, path)| (variable, [path, vec![at]].concat()))
            }
            _ => None,
        }
    }

    /// Whether two places may share memory.
    pub fn may_overlap(&self, other: &Self) -> bool {
        let paths = self.constant_path().zip(other.constant_path());
        self.root() == other.root() && paths.is_none_or(|((_, this), (_, that))| overlap(&this, &that))
    }

    /// The variable or the named value, if this is the whole of one.
    pub fn variable(&self) -> Option<&Variable> {
        if let Op::Variable(variable) = &self.op { Some(variable) } else { None }
    }
}
