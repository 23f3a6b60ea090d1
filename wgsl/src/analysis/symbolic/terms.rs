//! Terms: 32-bit integers as polynomials, in a normal form. Two terms that compare equal have the same value.
//!
//! Sums and products wrap, as in WGSL, so the laws of a ring hold exactly. Any other operation on a value that is not
//! a constant is an *atom*, which the polynomials take as a variable. A bool is the integer 0 or 1.

use std::{collections::BTreeMap, hash::Hash, ops::Index};

use itertools::Itertools;
use naga::{BinaryOperator as B, FastHashMap, MathFunction as M, Scalar, UnaryOperator};

use crate::ir::{Expr, Op, Type};

/// A polynomial with more factors than this becomes an atom, so that repeated squaring takes no more than linear time.
const MOST_FACTORS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term {
    /// The monomials that are not constant, as a number in [`Terms::sums`]. The empty sum is 0.
    sum: usize,
    pub offset: u32,
}

impl Term {
    pub const ZERO: Self = Self::constant(0);
    pub const ONE: Self = Self::constant(1);

    pub const fn constant(offset: u32) -> Self {
        Self { sum: 0, offset }
    }

    pub fn as_constant(self) -> Option<u32> {
        (self.sum == 0).then_some(self.offset)
    }

    pub fn plus(self, offset: u32) -> Self {
        Self { offset: self.offset.wrapping_add(offset), ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// A value that nothing is known about, by its number in [`Terms::symbols`].
    Symbol(usize),
    /// The scalar is `i32` where the sign matters, and else `u32`. The only comparisons are `<` and `==`.
    Binary(B, Scalar),
    /// `min` or `max`.
    Extreme(M, Scalar),
    Select,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Atom {
    pub operator: Operator,
    /// Those that the operator does not take are zero.
    pub operands: [Term; 3],
}

/// Atoms by their numbers, in order. The constant term has none.
pub type Monomial = Vec<usize>;

/// Gives each distinct value a number.
pub struct Numbering<T>(Vec<T>, FastHashMap<T, usize>);

impl<T: Clone + Eq + Hash> Numbering<T> {
    pub fn new() -> Self {
        Self(Vec::new(), FastHashMap::default())
    }

    pub fn number(&mut self, value: T) -> usize {
        *self.1.entry(value).or_insert_with_key(|value| {
            self.0.push(value.clone());
            self.0.len() - 1
        })
    }
}

impl<T> Index<usize> for Numbering<T> {
    type Output = T;

    fn index(&self, number: usize) -> &T {
        &self.0[number]
    }
}

pub struct Terms {
    sums: Numbering<Vec<(Monomial, u32)>>,
    pub(super) atoms: Numbering<Atom>,
    pub(super) symbols: Vec<Expr>,
    /// The results of the operations so far.
    results: FastHashMap<Atom, Term>,
    /// The results of substitutions, by the term, the symbol and its value.
    pub(super) substituted: FastHashMap<[Term; 3], Term>,
}

/// `None` where WGSL's result depends on whether its checks are on.
fn fold(operator: Operator, a: u32, b: u32) -> Option<u32> {
    let wide = |word: u32, scalar| if scalar == Scalar::I32 { i64::from(word.cast_signed()) } else { word.into() };
    Some(match operator {
        Operator::Binary(op, scalar) => match (op, wide(a, scalar), wide(b, scalar)) {
            (B::Add, ..) => a.wrapping_add(b),
            (B::Multiply, ..) => a.wrapping_mul(b),
            (B::Divide | B::Modulo, _, ..=0) => return None,
            (B::Divide, a, b) => (a / b) as u32,
            (B::Modulo, a, b) => (a % b) as u32,
            (B::ShiftLeft, ..) => a << (b % 32),
            (B::ShiftRight, a, _) => (a >> (b % 32)) as u32,
            (B::And, ..) => a & b,
            (B::InclusiveOr, ..) => a | b,
            (B::ExclusiveOr, ..) => a ^ b,
            (B::Less, a, b) => (a < b).into(),
            (B::Equal, ..) => (a == b).into(),
            _ => return None,
        },
        Operator::Extreme(M::Min, scalar) => wide(a, scalar).min(wide(b, scalar)) as u32,
        Operator::Extreme(_, scalar) => wide(a, scalar).max(wide(b, scalar)) as u32,
        Operator::Symbol(_) | Operator::Select => return None,
    })
}

/// Whether terms can stand for values of this type.
pub fn is_word(ty: &Type) -> bool {
    matches!(*ty, Type::Scalar(Scalar::U32 | Scalar::I32 | Scalar::BOOL))
}

impl Terms {
    pub fn new() -> Self {
        let mut sums = Numbering::new();
        sums.number(Vec::new());
        Self {
            sums,
            atoms: Numbering::new(),
            symbols: Vec::new(),
            results: FastHashMap::default(),
            substituted: FastHashMap::default(),
        }
    }

    /// A new symbol, which stands for the value of the expression.
    pub fn symbol(&mut self, meaning: Expr) -> Term {
        self.symbols.push(meaning);
        self.atom(Atom { operator: Operator::Symbol(self.symbols.len() - 1), operands: [Term::ZERO; 3] })
    }

    pub(super) fn atom(&mut self, atom: Atom) -> Term {
        let monomial = vec![self.atoms.number(atom)];
        self.polynomial([(monomial, 1)])
    }

    /// The monomials with their coefficients, the constant one last.
    pub(super) fn monomials(&self, term: Term) -> Vec<(Monomial, u32)> {
        let constant = (term.offset != 0).then(|| (Vec::new(), term.offset));
        self.sums[term.sum].iter().cloned().chain(constant).collect()
    }

    pub(super) fn polynomial(&mut self, monomials: impl IntoIterator<Item = (Monomial, u32)>) -> Term {
        let mut sum = BTreeMap::<_, u32>::new();
        for (monomial, coefficient) in monomials {
            let total = sum.entry(monomial).or_default();
            *total = total.wrapping_add(coefficient);
        }
        let offset = sum.remove(&Vec::new()).unwrap_or(0);
        Term { sum: self.sums.number(sum.into_iter().filter(|&(_, coefficient)| coefficient != 0).collect()), offset }
    }

    /// The atom that the term is, if it is just one.
    pub(super) fn as_atom(&self, term: Term) -> Option<Atom> {
        match &self.sums[term.sum][..] {
            [(monomial, 1)] if term.offset == 0 && monomial.len() == 1 => Some(self.atoms[monomial[0]]),
            _ => None,
        }
    }

    fn simplified(&mut self, atom: Atom) -> Term {
        let [a, b, c] = atom.operands;
        let is_small =
            [a, b].iter().flat_map(|it| &self.sums[it.sum]).map(|it| it.0.len()).sum::<usize>() <= MOST_FACTORS;
        match (atom.operator, b.as_constant()) {
            (Operator::Binary(B::Add, _), _) if is_small => {
                self.polynomial([a, b].map(|it| self.monomials(it)).concat())
            }
            (Operator::Binary(B::Multiply, _), _) if is_small => {
                let pairs = self.monomials(a).into_iter().cartesian_product(self.monomials(b));
                self.polynomial(pairs.map(|((x, p), (y, q))| (x.into_iter().merge(y).collect(), p.wrapping_mul(q))))
            }
            (Operator::Binary(B::ShiftLeft, _), Some(by)) => {
                self.binary(B::Multiply, a, Term::constant(1 << (by % 32)))
            }
            (Operator::Binary(B::ShiftRight, Scalar::U32), Some(by)) => {
                self.binary(B::Divide, a, Term::constant(1 << (by % 32)))
            }
            (Operator::Binary(B::Divide, _), Some(1)) => a,
            (Operator::Select, _) => match self.as_atom(a) {
                Some(Atom { operator: Operator::Select, operands: [negated, Term::ZERO, Term::ONE] }) => {
                    self.select(negated, c, b)
                }
                _ => self.atom(atom),
            },
            _ => self.atom(atom),
        }
    }

    pub(super) fn apply(&mut self, operator: Operator, operands: [Term; 3]) -> Term {
        let [a, b, c] = operands;
        match (operator, a.as_constant(), b.as_constant()) {
            (Operator::Select, Some(0), _) => return c,
            (Operator::Select, condition, _) if condition.is_some() || b == c => return b,
            (Operator::Select, ..) if (b, c) == (Term::ONE, Term::ZERO) => return a,
            (Operator::Binary(B::Add, _), Some(offset), _) => return b.plus(offset),
            (Operator::Binary(B::Add, _), _, Some(offset)) => return a.plus(offset),
            (_, Some(a), Some(b)) => {
                if let Some(result) = fold(operator, a, b) {
                    return Term::constant(result);
                }
            }
            _ => {}
        }
        let atom = Atom { operator, operands };
        self.results.get(&atom).copied().unwrap_or_else(|| {
            let result = self.simplified(atom);
            *self.results.entry(atom).or_insert(result)
        })
    }

    /// An operation on unsigned integers.
    pub fn binary(&mut self, op: B, a: Term, b: Term) -> Term {
        self.apply(Operator::Binary(op, Scalar::U32), [a, b, Term::ZERO])
    }

    pub fn minimum(&mut self, a: Term, b: Term) -> Term {
        self.apply(Operator::Extreme(M::Min, Scalar::U32), [a, b, Term::ZERO])
    }

    pub fn subtract(&mut self, a: Term, b: Term) -> Term {
        let negated = self.binary(B::Multiply, b, Term::constant(u32::MAX));
        self.binary(B::Add, a, negated)
    }

    pub fn select(&mut self, condition: Term, if_true: Term, if_false: Term) -> Term {
        self.apply(Operator::Select, [condition, if_true, if_false])
    }

    pub fn not(&mut self, condition: Term) -> Term {
        self.select(condition, Term::ZERO, Term::ONE)
    }

    fn of_binary(&mut self, op: B, scalar: Scalar, a: Term, b: Term) -> Term {
        let mut opposite = |op, a, b| {
            let result = self.of_binary(op, scalar, a, b);
            self.not(result)
        };
        match (op, scalar) {
            (B::LessEqual, _) => opposite(B::Less, b, a),
            (B::GreaterEqual, _) => opposite(B::Less, a, b),
            (B::NotEqual, _) => opposite(B::Equal, a, b),
            (B::Greater, _) => self.of_binary(B::Less, scalar, b, a),
            (B::Subtract, _) => self.subtract(a, b),
            (B::And | B::LogicalAnd, Scalar::BOOL) => self.select(a, b, Term::ZERO),
            (B::InclusiveOr | B::LogicalOr, Scalar::BOOL) => self.select(a, Term::ONE, b),
            (B::Less | B::Divide | B::Modulo | B::ShiftRight, _) => {
                self.apply(Operator::Binary(op, scalar), [a, b, Term::ZERO])
            }
            _ => self.binary(op, a, b),
        }
    }

    /// What an expression gives for these operands. `None` unless it is integer arithmetic of a kind that terms have.
    pub fn operation(&mut self, expression: &Expr, operands: &[Term]) -> Option<Term> {
        if !is_word(&expression.ty) || !expression.operands.iter().all(|operand| is_word(&operand.ty)) {
            return None;
        }
        let scalar = expression.operands.first()?.scalar();
        Some(match (&expression.op, operands) {
            (&Op::Binary(op), &[a, b]) => self.of_binary(op, scalar, a, b),
            (Op::Unary(UnaryOperator::LogicalNot), &[a]) => self.not(a),
            (Op::Unary(UnaryOperator::Negate), &[a]) => self.subtract(Term::ZERO, a),
            (Op::Unary(UnaryOperator::BitwiseNot), &[a]) => self.subtract(Term::constant(u32::MAX), a),
            (Op::Select, &[condition, a, b]) => self.select(condition, a, b),
            (&Op::Math(which @ (M::Min | M::Max)), &[a, b]) => {
                self.apply(Operator::Extreme(which, scalar), [a, b, Term::ZERO])
            }
            (Op::Math(M::Clamp), &[a, low, high]) => {
                let raised = self.apply(Operator::Extreme(M::Max, scalar), [a, low, Term::ZERO]);
                self.apply(Operator::Extreme(M::Min, scalar), [raised, high, Term::ZERO])
            }
            (Op::Convert, &[a]) if expression.scalar() == Scalar::BOOL => {
                self.of_binary(B::NotEqual, scalar, a, Term::ZERO)
            }
            (Op::Convert | Op::Bitcast, &[a]) => a,
            _ => return None,
        })
    }
}
