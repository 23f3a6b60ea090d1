//! A graph of pure operations on scalars, in which equal operations are one node.
//!
//! Each node stands for a strip of invocations, and is either the same in all of them or varying. A `u32` is kept, as
//! far as it can be, as a base that they share plus a constant for each lane. That is how `t % 16` is seen to be
//! consecutive within a strip, and `t / 16` to be the same. Sums and products of `i32` go through `u32`, which has the
//! same bits.

use std::{collections::HashMap, ops::Index};

use itertools::Itertools;
use naga::{BinaryOperator as B, Literal, MathFunction, Scalar, ScalarKind, UnaryOperator};

use crate::ir::{BuiltIn, Op, Variable};

/// A node's place in its graph, which is after those of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(usize);

#[derive(Clone, Debug)]
pub enum Kind {
    Operation(Op),
    /// `[base]`, plus one of these in each lane.
    Offsets(Vec<u32>),
    /// What a scalar of the variable is as a pass begins, for the invocations from `first` on.
    Held {
        part: usize,
        first: u32,
    },
    /// `[indices...]` into the variable's memory. If the node is varying, its lanes are consecutive there.
    Load {
        strides: Vec<u32>,
        offset: u32,
    },
    /// The variable, which is a value that the host gives.
    Argument,
}

pub struct Node {
    pub kind: Kind,
    pub variable: Option<Variable>,
    pub scalar: Scalar,
    pub operands: Vec<Id>,
    pub is_varying: bool,
    /// For a `u32`, the lowest bits that are sure to be 0.
    pub zeros: u32,
    /// A `u32` is at most this.
    most: u32,
}

/// What tells nodes apart. An [`Op`] cannot be compared, so a kind is known by its text.
type Key = (String, Option<Variable>, Scalar, Vec<Id>, bool);

pub struct Graph {
    pub lanes: u32,
    nodes: Vec<Node>,
    ids: HashMap<Key, Id>,
}

impl Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.0]
    }
}

fn is_word(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::U32 | Scalar::I32)
}

/// An operation on integers of 32 bits or bools, before its result is wrapped.
fn fold(op: &Op, x: &[i64]) -> Option<i64> {
    Some(match (op, x) {
        (Op::Convert | Op::Bitcast, &[a]) => a,
        (Op::Unary(UnaryOperator::LogicalNot), &[a]) => 1 - a,
        (Op::Math(MathFunction::Min), &[a, b]) => a.min(b),
        (Op::Math(MathFunction::Max), &[a, b]) => a.max(b),
        (Op::Binary(op), &[a, b]) => match op {
            B::Add => a + b,
            B::Subtract => a - b,
            B::Multiply => a.wrapping_mul(b),
            B::Divide => a.checked_div(b)?,
            B::Modulo => a.checked_rem(b)?,
            B::Equal => (a == b).into(),
            B::NotEqual => (a != b).into(),
            B::Less => (a < b).into(),
            B::LessEqual => (a <= b).into(),
            B::Greater => (a > b).into(),
            B::GreaterEqual => (a >= b).into(),
            B::And | B::LogicalAnd => a & b,
            B::InclusiveOr | B::LogicalOr => a | b,
            B::ExclusiveOr => a ^ b,
            B::ShiftLeft => a << (b & 31),
            B::ShiftRight => a >> (b & 31),
        },
        _ => return None,
    })
}

impl Graph {
    pub fn new(lanes: u32) -> Self {
        Self { lanes, nodes: Vec::new(), ids: HashMap::new() }
    }

    /// The `zeros` and the `most` of an operation on `u32`.
    fn bounds(&self, kind: &Kind, operands: &[Id]) -> (u32, u32) {
        let known = |at: usize| (self[operands[at]].zeros, self[operands[at]].most);
        let divisor = || self.constant(operands[1]).map_or(1, |it| it as u32);
        match kind {
            &Kind::Operation(Op::Literal(Literal::U32(value))) => (value.trailing_zeros(), value),
            Kind::Offsets(offsets) => offsets.iter().fold((known(0).0, 0), |(zeros, most), &offset| {
                (zeros.min(offset.trailing_zeros()), most.max(known(0).1.saturating_add(offset)))
            }),
            Kind::Operation(Op::Binary(op)) => {
                let ((zeros, most), (right_zeros, right_most)) = (known(0), known(1));
                match op {
                    B::Add => (zeros.min(right_zeros), most.saturating_add(right_most)),
                    B::Subtract => (zeros.min(right_zeros), u32::MAX),
                    B::Multiply => ((zeros + right_zeros).min(32), most.saturating_mul(right_most)),
                    B::Divide => {
                        (zeros.saturating_sub(if divisor().is_power_of_two() { right_zeros } else { 32 }), most)
                    }
                    B::Modulo => (zeros.min(right_zeros), most.min(right_most)),
                    _ => (0, u32::MAX),
                }
            }
            _ => (0, u32::MAX),
        }
    }

    /// A node as it is given. It is varying if `is_varying` says so, or if an operand is.
    pub fn node(&mut self, kind: Kind, variable: Option<&Variable>, scalar: Scalar, x: &[Id], is_varying: bool) -> Id {
        let (variable, is_varying) = (variable.cloned(), is_varying || x.iter().any(|&it| self[it].is_varying));
        let key = (format!("{kind:?}"), variable.clone(), scalar, x.to_vec(), is_varying);
        let (zeros, most) = if scalar == Scalar::U32 { self.bounds(&kind, x) } else { (0, u32::MAX) };
        *self.ids.entry(key).or_insert_with(|| {
            self.nodes.push(Node { kind, variable, scalar, operands: x.to_vec(), is_varying, zeros, most });
            Id(self.nodes.len() - 1)
        })
    }

    fn plain(&mut self, op: Op, scalar: Scalar, operands: &[Id]) -> Id {
        self.node(Kind::Operation(op), None, scalar, operands, false)
    }

    pub fn literal(&mut self, value: Literal) -> Id {
        self.plain(Op::Literal(value), value.scalar(), &[])
    }

    pub fn word(&mut self, value: u32) -> Id {
        self.literal(Literal::U32(value))
    }

    /// The counter of a phase that has so many passes.
    pub fn phase_index(&mut self, count: u32) -> Id {
        let index = self.plain(Op::BuiltIn(BuiltIn::PhaseIndex), Scalar::U32, &[]);
        self.nodes[index.0].most = count - 1;
        index
    }

    pub fn constant(&self, id: Id) -> Option<i64> {
        match self[id].kind {
            Kind::Operation(Op::Literal(Literal::U32(value))) => Some(value.into()),
            Kind::Operation(Op::Literal(Literal::I32(value))) => Some(value.into()),
            Kind::Operation(Op::Literal(Literal::Bool(value))) => Some(value.into()),
            _ => None,
        }
    }

    /// A `u32` as a base that is the same in all lanes, and what each lane adds to it.
    pub fn split(&mut self, id: Id) -> Option<(Id, Vec<u32>)> {
        let all = |offset| vec![offset; self.lanes as usize];
        match (&self[id].kind, self.constant(id).map(|it| all(it as u32))) {
            (Kind::Offsets(offsets), _) => Some((self[id].operands[0], offsets.clone())),
            (_, Some(offsets)) => Some((self.word(0), offsets)),
            _ => (!self[id].is_varying).then(|| (id, all(0))),
        }
    }

    /// The inverse of [`Self::split`].
    pub fn join(&mut self, base: Id, offsets: Vec<u32>) -> Id {
        match (self.constant(base), offsets.iter().all_equal_value().ok()) {
            (_, Some(0)) => base,
            (Some(base), Some(offset)) => self.word(offset.wrapping_add(base as u32)),
            (_, shared) => {
                let is_varying = shared.is_none();
                self.node(Kind::Offsets(offsets), None, Scalar::U32, &[base], is_varying)
            }
        }
    }

    /// Arithmetic on bases, whose result is not split again.
    pub fn on_bases(&mut self, op: B, left: Id, right: Id) -> Id {
        let (a, b) = (self.constant(left), self.constant(right));
        if let Some(value) = a.zip(b).and_then(|(a, b)| fold(&Op::Binary(op), &[a, b])) {
            return self.word(value as u32);
        }
        match (op, a, b) {
            (B::Add | B::Subtract, _, Some(0)) | (B::Multiply | B::Divide, _, Some(1)) => left,
            (B::Add, Some(0), _) | (B::Multiply, _, Some(0)) => right,
            _ => self.plain(Op::Binary(op), Scalar::U32, &[left, right]),
        }
    }

    /// A quotient or a remainder, if no lane's offset carries into the bits that the base may have.
    fn divide(&mut self, op: B, dividend: Id, divisor: u32) -> Option<Id> {
        let (base, offsets) = self.split(dividend)?;
        let mut step = 1_u32 << self[base].zeros.min(31);
        if !step.is_multiple_of(divisor) {
            step = step.min(1 << divisor.trailing_zeros());
        }
        // The base is a multiple of the step, and one of the step and the divisor is a multiple of the other.
        let high = offsets.iter().map(|it| it / step * step).all_equal_value().ok()?;
        let [high, by] = [high, divisor].map(|it| self.word(it));
        let base = self.on_bases(B::Add, base, high);
        let base = if op == B::Modulo && step >= divisor { self.word(0) } else { self.on_bases(op, base, by) };
        let low = |offset: u32| if op == B::Modulo { offset % step % divisor } else { offset % step / divisor };
        Some(self.join(base, offsets.into_iter().map(low).collect()))
    }

    /// An operation on `u32`s, if its result is a base and offsets too.
    fn on_offsets(&mut self, op: B, left: Id, right: Id) -> Option<Id> {
        match (op, self.constant(right).map(|it| it as u32)) {
            (B::Add | B::Subtract, _) => {
                let ((left, ours), (right, theirs)) = (self.split(left)?, self.split(right)?);
                let each = if op == B::Add { u32::wrapping_add } else { u32::wrapping_sub };
                let base = self.on_bases(op, left, right);
                Some(self.join(base, ours.into_iter().zip(theirs).map(|(a, b)| each(a, b)).collect()))
            }
            (B::Multiply, Some(factor)) => {
                let (base, offsets) = self.split(left)?;
                let base = self.on_bases(op, base, right);
                Some(self.join(base, offsets.into_iter().map(|it| it.wrapping_mul(factor)).collect()))
            }
            (B::Multiply, None) if self.constant(left).is_some() => self.on_offsets(op, right, left),
            (B::ShiftLeft, Some(count)) => {
                let factor = self.word(1 << (count % 32));
                self.on_offsets(B::Multiply, left, factor)
            }
            (B::ShiftRight, Some(count)) => self.divide(B::Divide, left, 1 << (count % 32)),
            (B::And, Some(mask)) if mask.wrapping_add(1).is_power_of_two() => self.divide(B::Modulo, left, mask + 1),
            (B::Divide | B::Modulo, Some(divisor @ 1..)) => self.divide(op, left, divisor),
            _ => None,
        }
    }

    /// Converts between `i32` and `u32`.
    pub fn reinterpret(&mut self, id: Id, to: Scalar) -> Id {
        let Node { kind, scalar, operands, .. } = &self[id];
        match (kind, self.constant(id)) {
            _ if *scalar == to => id,
            (_, Some(value)) if to == Scalar::U32 => self.word(value as u32),
            (_, Some(value)) => self.literal(Literal::I32(value as i32)),
            (Kind::Operation(Op::Bitcast), _) if self[operands[0]].scalar == to => operands[0],
            _ => self.plain(Op::Bitcast, to, &[id]),
        }
    }

    /// An operation on integers of 32 bits, through `u32` where that gives the same bits.
    fn on_words(&mut self, op: B, scalar: Scalar, operands: &[Id]) -> Option<Id> {
        let [left, right] = [0, 1].map(|at| self.reinterpret(operands[at], Scalar::U32));
        let depends_on_sign = scalar == Scalar::I32 && matches!(op, B::Divide | B::Modulo | B::ShiftRight);
        if depends_on_sign && self[left].most.max(self[right].most) > i32::MAX as u32 {
            return None;
        }
        let result = match (self.on_offsets(op, left, right), op, self.constant(right).map(|it| it as u32)) {
            (Some(result), ..) => result,
            (_, B::Divide | B::Modulo, Some(divisor)) if divisor.is_power_of_two() => {
                let (op, right) =
                    if op == B::Divide { (B::ShiftRight, divisor.ilog2()) } else { (B::And, divisor - 1) };
                let right = self.word(right);
                self.plain(Op::Binary(op), Scalar::U32, &[left, right])
            }
            (_, B::Divide | B::Modulo, _) => return None,
            _ => self.plain(Op::Binary(op), Scalar::U32, &[left, right]),
        };
        Some(self.reinterpret(result, scalar))
    }

    pub fn select(&mut self, condition: Id, if_true: Id, if_false: Id) -> Id {
        match self.constant(condition) {
            Some(0) => if_false,
            None if if_true != if_false => {
                self.plain(Op::Select, self[if_true].scalar, &[condition, if_true, if_false])
            }
            _ => if_true,
        }
    }

    /// Gives `None` for a division of integers that could trap, or that vectors have no instruction for.
    pub fn apply(&mut self, op: &Op, scalar: Scalar, operands: &[Id]) -> Option<Id> {
        let constants: Option<Vec<_>> = operands.iter().map(|&it| self.constant(it)).collect();
        Some(match (op, constants.and_then(|constants| fold(op, &constants))) {
            (_, Some(value)) if scalar == Scalar::U32 => self.word(value as u32),
            (_, Some(value)) if scalar == Scalar::I32 => self.literal(Literal::I32(value as i32)),
            (_, Some(value)) if scalar == Scalar::BOOL => self.literal(Literal::Bool(value != 0)),
            (Op::Select, _) => self.select(operands[0], operands[1], operands[2]),
            (Op::Convert | Op::Bitcast, _) if is_word(scalar) && is_word(self[operands[0]].scalar) => {
                self.reinterpret(operands[0], scalar)
            }
            (&Op::Binary(binary), _) if scalar.kind != ScalarKind::Float => {
                let is_safe = || !self[operands[0]].is_varying && self.constant(operands[1]).is_some_and(|it| it > 0);
                let is_plain = !matches!(binary, B::Divide | B::Modulo) || is_safe();
                let simplified = is_word(scalar).then(|| self.on_words(binary, scalar, operands)).flatten();
                simplified.or_else(|| is_plain.then(|| self.plain(op.clone(), scalar, operands)))?
            }
            _ => self.plain(op.clone(), scalar, operands),
        })
    }
}
