//! Structured statements, and the means to walk through them.

use std::{iter, rc::Rc, slice};

use naga::{Barrier, Literal};

use super::{Expr, Op, Type, Variable};

pub type Block = Vec<Statement>;

#[derive(Clone, Debug)]
pub enum Statement {
    /// Names a value, or makes a variable, for the rest of the block. A variable with no value starts undefined.
    Declare(Variable, Option<Expr>),
    Store {
        place: Expr,
        value: Expr,
    },
    Evaluate(Expr),
    Barrier(Barrier),

    Block(Block),
    If {
        condition: Expr,
        accept: Block,
        reject: Block,
    },
    /// No case falls through to the next.
    Switch {
        selector: Expr,
        cases: Vec<Case>,
    },
    /// `continuing` follows each pass through `body`, and sees what that declares before its first `Continue`.
    Loop {
        body: Block,
        continuing: Block,
    },
    Break,
    Continue,
    /// Leaves the innermost [`Statement::Inlined`], or else the function.
    Return(Option<Expr>),
    /// The body of a function, at the place of its call.
    Inlined(Block),

    /// A loop that all invocations of the workgroup go round together. Only a `Vote` directly inside ends it.
    WorkgroupLoop(Block),
    /// Ends the workgroup's loop, unless the condition holds for the quorum of its invocations.
    Vote(Quorum, Expr),
    Phase(Phase),
}

#[derive(Clone, Debug)]
pub struct Case {
    /// The selector's values that choose this case. `None` is the default.
    pub values: Vec<Option<Literal>>,
    pub body: Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quorum {
    All,
    Any,
    /// The condition is known to be the same in all invocations.
    Uniform,
}

/// A loop over a workgroup's invocations, strips or subgroups, whose passes may run in any order, or all at once.
#[derive(Clone, Debug)]
pub struct Phase {
    pub count: u32,
    pub body: Block,
    /// Whether the body is that of a shader's loop, which was interchanged with this one so that it can be vectorised.
    pub is_interchanged: bool,
}

/// Defines a pair of methods with one body, which lists some fields by shared and by mutable reference.
macro_rules! fields {
    ($(#[$doc:meta])* $shared:ident, $mutable:ident: $field:ty = |$this:ident| $body:expr) => {
        $(#[$doc])*
        pub fn $shared(&$this) -> Vec<&$field> {
            $body
        }

        $(#[$doc])*
        pub fn $mutable(&mut $this) -> Vec<&mut $field> {
            $body
        }
    };
}

impl Statement {
    pub fn store(place: impl Into<Expr>, value: impl Into<Expr>) -> Self {
        Self::Store { place: place.into(), value: value.into() }
    }

    pub fn zeroed(variable: &Variable) -> Self {
        Self::Declare(variable.clone(), Some(Expr::zero(&variable.ty)))
    }

    pub fn effect(op: Op, operands: impl Into<Rc<[Expr]>>) -> Self {
        Self::Evaluate(Expr::new(op, Type::Void, operands))
    }

    pub fn when(self, condition: Expr) -> Self {
        Self::If { condition, accept: vec![self], reject: Vec::new() }
    }

    fields! {
        /// The statement's own expressions, which it evaluates before anything else.
        expressions, expressions_mut: Expr = |self| match self {
            Self::Store { place, value } => vec![place, value],
            Self::Declare(_, Some(it))
            | Self::Evaluate(it)
            | Self::If { condition: it, .. }
            | Self::Switch { selector: it, .. }
            | Self::Return(Some(it))
            | Self::Vote(_, it) => vec![it],
            _ => Vec::new(),
        }
    }

    fields! {
        blocks, blocks_mut: Block = |self| match self {
            Self::Block(body) | Self::Inlined(body) | Self::WorkgroupLoop(body) => vec![body],
            Self::Phase(Phase { body, .. }) => vec![body],
            Self::If { accept, reject, .. } => vec![accept, reject],
            Self::Switch { cases, .. } => IntoIterator::into_iter(cases).map(|Case { body, .. }| body).collect(),
            Self::Loop { body, continuing } => vec![body, continuing],
            _ => Vec::new(),
        }
    }

    /// The operation whose result the statement names or drops.
    pub fn operation(&self) -> Option<&Op> {
        match self {
            Self::Declare(_, Some(expression)) | Self::Evaluate(expression) => Some(&expression.op),
            _ => None,
        }
    }

    pub fn any(&self, test: impl Fn(&Self) -> bool) -> bool {
        descendants(slice::from_ref(self)).any(test)
    }

    pub fn evaluates(&self, test: impl Fn(&Expr) -> bool) -> bool {
        self.expressions().into_iter().any(|expression| expression.any(&test))
    }
}

/// The statements of a block and those at any depth inside them, in the order of the text.
pub fn descendants(block: &[Statement]) -> impl Iterator<Item = &Statement> {
    let mut pending: Vec<_> = block.iter().rev().collect();
    iter::from_fn(move || {
        let statement = pending.pop()?;
        pending.extend(statement.blocks().into_iter().flatten().rev());
        Some(statement)
    })
}
