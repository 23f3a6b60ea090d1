//! Scalarising: turns each operation on vectors and matrices into operations on their lanes.
//!
//! The targets' vector types lack most of WGSL's operators, or give them other results. After this pass a vector or a
//! matrix is only loaded, stored, named, passed, composed or taken apart, and each lane has WGSL's own formula. An
//! operand that a formula repeats is named first, and so is a large one, so that the text stays in step with the
//! shader's and within the nesting that a C parser allows. Naming an operand is sound because operands are pure.
//!
//! Loads and stores stay as wide as they are, and the target's compiler may put lanes together again.

mod geometry;
mod packing;

use naga::{BinaryOperator as B, MathFunction as M, Scalar, ScalarKind, UnaryOperator};

use crate::{
    dialect::Dialect,
    ir::{Block, Expr, Op, Type, bind, rewrite},
};

/// An operand with more nodes than this gets a name.
const LARGE: u32 = 28;

/// The operands that belong to these lanes, operand by operand. A scalar operand is the same in every lane.
fn select_lanes(operands: &[Vec<Expr>], lanes: &[usize]) -> Vec<Vec<Expr>> {
    operands.iter().map(|operand| lanes.iter().map(|lane| operand[lane % operand.len()].clone()).collect()).collect()
}

fn on_lane(expression: &Expr, operands: &[Vec<Expr>], lane: usize) -> Expr {
    let operands = select_lanes(operands, &[lane]).concat();
    Expr::new(expression.op.clone(), Type::Scalar(expression.scalar()), operands)
}

fn lane_count(expression: &Expr) -> usize {
    Expr::zero(&expression.ty).scalars().len()
}

fn lanewise(expression: &Expr) -> Vec<Expr> {
    let operands: Vec<_> = expression.operands.iter().map(Expr::scalars).collect();
    (0..lane_count(expression)).map(|lane| on_lane(expression, &operands, lane)).collect()
}

/// Keeps two lanes of f16 together in each operation.
fn pairwise(expression: &Expr, before: &mut Block) -> Vec<Expr> {
    let (count, pair) = (lane_count(expression), Type::Vector(2, Scalar::F16));
    let operands: Vec<_> = expression.operands.iter().map(|operand| bind(before, operand).scalars()).collect();
    let mut lanes = Vec::new();
    for lane in (0..count - 1).step_by(2) {
        let pairs = select_lanes(&operands, &[lane, lane + 1]).into_iter();
        let pairs: Vec<_> = pairs.map(|lanes| Expr::new(Op::Compose, pair.clone(), lanes)).collect();
        lanes.extend(bind(before, &Expr::new(expression.op.clone(), pair.clone(), pairs)).scalars());
    }
    lanes.extend((count % 2 == 1).then(|| on_lane(expression, &operands, count - 1)));
    lanes
}

/// A lane of a vector or a column of a matrix, chosen by selects so that the value need not go through memory.
fn pick(base: &Expr, index: &Expr, before: &mut Block) -> Vec<Expr> {
    let (base, index) = (bind(before, base), bind(before, index));
    let last = base.ty.part_count().unwrap_or(1) - 1;
    (0..last).rev().fold(base.part(last).scalars(), |later, at| {
        let is_chosen = index.binary(B::Equal, Expr::number(at as u8, index.scalar()));
        base.part(at).scalars().into_iter().zip(later).map(|(this, later)| is_chosen.select(this, later)).collect()
    })
}

/// The two members of what `modf` or `frexp` gives for one lane.
fn decompose(function: M, x: &Expr) -> [Expr; 2] {
    let scalar = x.scalar();
    if function == M::Modf {
        let whole = x.math(M::Trunc, &[]);
        return [x - &whole, whole];
    }
    let wide = if scalar == Scalar::F16 { x.convert(Scalar::F32) } else { x.clone() };
    let fraction = Expr::new(Op::Frexp, wide.ty.clone(), [wide.clone()]);
    let exponent = Expr::new(Op::Frexp, Type::Scalar(Scalar::I32), [wide]);
    // naga gives the exponent the width of the float.
    [fraction.convert(scalar), exponent.convert(Scalar { kind: ScalarKind::Sint, ..scalar })]
}

fn is_matrix_product(operands: &[Expr]) -> bool {
    operands.iter().any(|it| matches!(it.ty, Type::Matrix { .. }))
        && !operands.iter().any(|it| matches!(it.ty, Type::Scalar(_)))
}

fn formula(expression: &Expr, before: &mut Block, dialect: &Dialect) -> Option<Vec<Expr>> {
    let (x, has_lanes) = (&expression.operands, expression.ty.part_count().is_some());
    let is_paired = dialect.has_ptx && has_lanes && expression.ty.scalar() == Some(Scalar::F16);
    Some(match expression.op {
        Op::Compose if expression.ty.scalar().is_some() => x.iter().flat_map(Expr::scalars).collect(),
        Op::Swizzle(ref pattern) => select_lanes(&[x[0].scalars()], pattern).concat(),
        Op::Index if !x[0].is_place() && x[0].ty.scalar().is_some() => pick(&x[0], &x[1], before),
        Op::FoldLanes(op) => vec![x[0].scalars().into_iter().reduce(|all, lane| all.binary(op, lane))?],
        Op::Bitcast => packing::bitcast(&x[0], expression.scalar(), before, dialect.has_ptx),
        Op::Binary(B::Multiply) if is_matrix_product(x) => geometry::matrix_product(&x[0], &x[1], before),
        Op::Unary(UnaryOperator::Negate) | Op::Binary(B::Add | B::Subtract | B::Multiply) | Op::Math(M::Fma)
            if is_paired =>
        {
            pairwise(expression, before)
        }
        Op::Math(function @ (M::Modf | M::Frexp)) => {
            let pairs: Vec<_> = bind(before, &x[0]).scalars().iter().map(|lane| decompose(function, lane)).collect();
            [0, 1].iter().flat_map(|&member| pairs.iter().map(move |pair| pair[member].clone())).collect()
        }
        Op::Math(function) => geometry::formula(function, x, before)
            .or_else(|| packing::formula(function, x, before))
            .unwrap_or_else(|| lanewise(expression)),
        Op::Convert => x[0].scalars().iter().map(|lane| lane.convert(expression.scalar())).collect(),
        Op::Unary(_) | Op::Binary(_) | Op::Select if has_lanes => lanewise(expression),
        // An exchange through memory takes a whole vector.
        Op::Subgroup(_) if has_lanes && !dialect.is_looped => {
            lanewise(expression).iter().map(|lane| bind(before, lane)).collect()
        }
        _ => return None,
    })
}

pub fn run(body: &mut Block, dialect: &Dialect) {
    rewrite::expressions(body, &mut |expression, before| {
        // An array that is indexed at run time has to lie in memory, once for all the lanes that come from it.
        let is_indexed = |operand: &Expr| matches!((&expression.op, &operand.op), (Op::Index, Op::Compose));
        let named = |operand: &Expr| {
            if operand.size > LARGE || is_indexed(operand) { bind(before, operand) } else { operand.clone() }
        };
        let expression = expression.with_operands(expression.operands.iter().map(named).collect());
        match formula(&expression, before, dialect) {
            Some(scalars) => Expr::from_scalars(&expression.ty, &mut scalars.into_iter()),
            None => expression,
        }
    });
}
