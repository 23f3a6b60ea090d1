//! Expressions: immutable typed trees, which are cheap to clone, and the means to build them.

use std::{iter, ops, rc::Rc};

use naga::{BinaryOperator as B, Literal, MathFunction, Scalar, Span, UnaryOperator};

use super::{AtomicOp, BuiltIn, FunctionId, Name, Space, StripOp, SubgroupOp, TileOp, Type, Variable};

/// What an expression does with its operands, which are listed in brackets. Arithmetic has WGSL's results, but
/// integer division and indexing are unchecked.
#[derive(Clone, Debug)]
pub enum Op {
    Literal(Literal),
    /// The zero of an array, a struct or a cooperative matrix.
    Zero,
    /// A constant array or struct that lies outside the functions, so that no invocation builds a copy to index it.
    Table(Name, Rc<Expr>),
    /// A named value, or the place that is a whole variable.
    Variable(Variable),
    BuiltIn(BuiltIn),

    /// A value from its `[parts...]`. Before scalarising, a vector's parts may be shorter vectors.
    Compose,
    /// A lane, column, element or member of a `[value or place]`.
    Part(u32),
    /// A part that is chosen at run time: `[value or place, index]`.
    Index,
    /// A vector of these lanes of a `[scalar or vector]`.
    Swizzle(Vec<usize>),

    Unary(UnaryOperator),
    /// On bools, an and or an or evaluates its right operand only if the left one does not decide.
    Binary(B),
    /// Combines the lanes of a `[vector]`, as `all` and `any` do.
    FoldLanes(B),
    /// `[condition, if true, if false]`. Only the chosen operand is evaluated.
    Select,
    Math(MathFunction),
    /// One result of `frexp` for a `[scalar]`: the exponent if the expression is an integer, and else the fraction.
    Frexp,
    /// Converts a `[value]` to the expression's type. A float saturates to an integer.
    Convert,
    /// Converts a `[float]` that is known to be in the range of the expression's integer type.
    ConvertInRange,
    Bitcast,
    /// The low (0) or high (1) half of a `[u32]`.
    HalfWord(usize),
    /// Gives its `[u32]`, and hides that fact from the target's compiler.
    Opaque,

    Load,
    /// `[place, values...]`. Gives the place's old value.
    Atomic(AtomicOp),
    /// `[element of a buffer, value, length of the buffer]`. Bypasses the caches if the buffer is large.
    StreamingStore,
    /// `[variable, first, step]`. Zeroes every `step`th word of the variable, from `first` on.
    Clear,
    /// Does nothing, but keeps the target's compiler from deleting the loop around it.
    KeepLoop,
    /// The span is where the shader has the call.
    Call(FunctionId, Span),

    /// Masking adds operands: whether the invocation is active, and the first [`Type::SubgroupSlot`] if slots are used.
    Subgroup(SubgroupOp),
    /// The mask of the subgroup's invocations that are here together.
    ActiveLanes,
    /// Waits for the invocations in a `[mask]`.
    WaitForLanes,
    /// `[is active, first slot]`. Whether any invocation of the workgroup is active. All of them must come here.
    AnyActive,
    /// `[first operand, first flag, count]`. Replaces a subgroup's operands in memory by the operation's results.
    SubgroupInMemory(SubgroupOp),

    /// `[array, first index, stride]`. Bounds checking adds the number of elements that may be touched.
    CooperativeLoad {
        row_major: bool,
    },
    /// `[array, first index, stride, matrix]`. Bounds checking adds the same number as for a load.
    CooperativeStore {
        row_major: bool,
    },
    /// `[a, b, c]`, for a × b + c.
    CooperativeMultiplyAdd,

    Strip(StripOp),
    Tile(TileOp),
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub op: Op,
    /// For a place, the type of what it holds.
    pub ty: Type,
    pub operands: Rc<[Expr]>,
    /// The number of nodes in the tree, where only the largest part of a composition counts.
    pub size: u32,
    /// Where the shader has it, if it does.
    pub span: Span,
}

impl Expr {
    pub fn new(op: Op, ty: Type, operands: impl Into<Rc<[Self]>>) -> Self {
        let operands = operands.into();
        let sizes = operands.iter().map(|operand| operand.size);
        let below = sizes.fold(0, if matches!(op, Op::Compose) { u32::max } else { u32::saturating_add });
        Self { op, ty, operands, size: below.saturating_add(1), span: Span::UNDEFINED }
    }

    pub fn at(self, span: Span) -> Self {
        Self { span, ..self }
    }

    pub fn with_operands(&self, operands: Vec<Self>) -> Self {
        let changed = match self.op {
            Op::Part(at) => operands[0].part(at),
            _ => Self::new(self.op.clone(), self.ty.clone(), operands),
        };
        changed.at(self.span)
    }

    /// A small whole number, in any scalar type.
    pub fn number(value: u8, scalar: Scalar) -> Self {
        Literal::new(value, scalar).expect("lowering admits only scalars that have literals").into()
    }

    /// An `i32`, a `u32` or a bool, from its 32 bits.
    pub fn word(bits: u32, scalar: Scalar) -> Self {
        match scalar {
            Scalar::BOOL => (bits != 0).into(),
            Scalar::I32 => Literal::I32(bits.cast_signed()).into(),
            _ => bits.into(),
        }
    }

    pub fn zero(ty: &Type) -> Self {
        match ty.scalar() {
            Some(scalar) => Self::from_scalars(ty, &mut iter::repeat(Self::number(0, scalar))),
            None => Self::new(Op::Zero, ty.clone(), []),
        }
    }

    /// Puts a value together from as many scalars as it has, in the order of [`Self::scalars`].
    pub fn from_scalars(ty: &Type, scalars: &mut impl Iterator<Item = Self>) -> Self {
        let Some(count) = ty.part_count() else { return scalars.next().expect("a scalar for each lane") };
        let parts: Vec<_> = (0..count).map(|at| Self::from_scalars(&ty.part(at), scalars)).collect();
        Self::new(Op::Compose, ty.clone(), parts)
    }

    /// Every scalar of a value or a place, in the order of memory. Each of them may repeat the whole expression.
    pub fn scalars(&self) -> Vec<Self> {
        match self.ty.part_count() {
            Some(count) => (0..count).flat_map(|at| self.part(at).scalars()).collect(),
            None => vec![self.clone()],
        }
    }

    pub fn part(&self, at: u32) -> Self {
        match self.op {
            Op::Compose if self.ty.part_count() == Some(self.operands.len() as u32) => {
                self.operands[at as usize].clone()
            }
            Op::Zero => Self::zero(&self.ty.part(at)),
            _ => Self::new(Op::Part(at), self.ty.part(at), [self.clone()]),
        }
    }

    pub fn index(&self, index: Self) -> Self {
        Self::new(Op::Index, self.ty.part(0), [self.clone(), index])
    }

    pub fn load(&self) -> Self {
        let ty = if let Type::Atomic(scalar) = self.ty { Type::Scalar(scalar) } else { self.ty.clone() };
        Self::new(Op::Load, ty, [self.clone()])
    }

    pub fn unary(&self, op: UnaryOperator) -> Self {
        Self::new(Op::Unary(op), self.ty.clone(), [self.clone()])
    }

    pub fn binary(&self, op: B, right: impl Into<Self>) -> Self {
        let compares = matches!(op, B::Equal | B::NotEqual | B::Less | B::LessEqual | B::Greater | B::GreaterEqual);
        let ty = if compares { Type::BOOL } else { self.ty.clone() };
        Self::new(Op::Binary(op), ty, [self.clone(), right.into()])
    }

    pub fn select(&self, if_true: Self, if_false: Self) -> Self {
        Self::new(Op::Select, if_true.ty.clone(), [self.clone(), if_true, if_false])
    }

    pub fn math(&self, function: MathFunction, others: &[Self]) -> Self {
        Self::new(Op::Math(function), self.ty.clone(), [std::slice::from_ref(self), others].concat())
    }

    pub fn convert(&self, to: Scalar) -> Self {
        if self.scalar() == to { self.clone() } else { Self::new(Op::Convert, Type::Scalar(to), [self.clone()]) }
    }

    pub fn bitcast(&self, to: Scalar) -> Self {
        if self.scalar() == to { self.clone() } else { Self::new(Op::Bitcast, Type::Scalar(to), [self.clone()]) }
    }

    /// A strip with this scalar in each lane, or the expression itself if it is a strip already.
    pub fn in_lanes(&self, lanes: u32) -> Self {
        let Type::Scalar(scalar) = self.ty else { return self.clone() };
        Self::new(Op::Compose, Type::Strip(lanes, scalar), vec![self.clone(); lanes as usize])
    }

    /// The type of each lane. The expression must be a scalar, a vector or a matrix.
    pub fn scalar(&self) -> Scalar {
        self.ty.scalar().expect("lowering admits arithmetic only on scalars, vectors and matrices")
    }

    /// The variable or named value of which this is the whole or a part.
    pub fn root(&self) -> Option<&Variable> {
        match &self.op {
            Op::Variable(variable) => Some(variable),
            Op::Part(_) | Op::Index => self.operands[0].root(),
            _ => None,
        }
    }

    /// The address space of a place, or [`Space::Value`] for any other expression.
    pub fn space(&self) -> Space {
        self.root().map_or(Space::Value, |variable| variable.space)
    }

    pub fn is_place(&self) -> bool {
        self.space() != Space::Value
    }

    pub fn is_constant(&self) -> bool {
        !self.any(&|it| !matches!(it.op, Op::Literal(_) | Op::Zero | Op::Table(..) | Op::Compose))
    }

    /// The expression and all that it is made of, each before its operands.
    pub fn nodes(&self) -> impl Iterator<Item = &Self> {
        let mut pending = vec![self];
        iter::from_fn(move || pending.pop().inspect(|node| pending.extend(node.operands.iter().rev())))
    }

    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || self.operands.iter().any(|operand| operand.any(test))
    }
}

impl From<Literal> for Expr {
    fn from(literal: Literal) -> Self {
        Self::new(Op::Literal(literal), Type::Scalar(literal.scalar()), [])
    }
}

impl From<u32> for Expr {
    fn from(value: u32) -> Self {
        Literal::U32(value).into()
    }
}

impl From<bool> for Expr {
    fn from(value: bool) -> Self {
        Literal::Bool(value).into()
    }
}

impl From<BuiltIn> for Expr {
    fn from(which: BuiltIn) -> Self {
        Self::new(Op::BuiltIn(which), Type::U32, [])
    }
}

impl From<&Variable> for Expr {
    fn from(variable: &Variable) -> Self {
        Self::new(Op::Variable(variable.clone()), variable.ty.clone(), [])
    }
}

impl From<&Expr> for Expr {
    fn from(expression: &Self) -> Self {
        expression.clone()
    }
}

impl ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(if self.scalar() == Scalar::BOOL { UnaryOperator::LogicalNot } else { UnaryOperator::BitwiseNot })
    }
}

/// Lets a pass write a formula on scalars with Rust's operators.
macro_rules! operators {
    ($($name:ident::$method:ident => $op:ident),*) => {$(
        operators!(Expr, $name::$method => $op);
        operators!(&Expr, $name::$method => $op);
    )*};
    ($left:ty, $name:ident::$method:ident => $op:ident) => {
        impl<Right: Into<Expr>> ops::$name<Right> for $left {
            type Output = Expr;

            fn $method(self, right: Right) -> Expr {
                self.binary(B::$op, right)
            }
        }
    };
}

operators!(Add::add => Add, Sub::sub => Subtract, Mul::mul => Multiply, Div::div => Divide, Rem::rem => Modulo);
operators!(BitAnd::bitand => And, BitOr::bitor => InclusiveOr, BitXor::bitxor => ExclusiveOr);
operators!(Shl::shl => ShiftLeft, Shr::shr => ShiftRight);
