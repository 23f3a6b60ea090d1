//! WGSL's formulas for the products and built-in functions that mix the lanes of vectors and matrices.

use naga::{BinaryOperator, MathFunction as M, UnaryOperator};

use crate::ir::{Block, Expr, Type, bind};

/// The rows of a named matrix. A vector on the left of a product is one row.
fn rows(matrix: &Expr) -> Vec<Vec<Expr>> {
    let Type::Matrix { columns, rows, .. } = matrix.ty else { return vec![matrix.scalars()] };
    (0..rows).map(|row| (0..columns).map(|column| matrix.part(column).part(row)).collect()).collect()
}

pub fn dot(left: &[Expr], right: &[Expr]) -> Expr {
    left.iter().zip(right).skip(1).fold(&left[0] * &right[0], |sum, (a, b)| sum + a * b)
}

fn length(lanes: &[Expr]) -> Expr {
    match lanes {
        [only] => only.math(M::Abs, &[]),
        _ => dot(lanes, lanes).math(M::Sqrt, &[]),
    }
}

/// Laplace's expansion along the first row.
fn determinant(rows: &[Vec<Expr>]) -> Expr {
    let (first, rest) = (&rows[0], &rows[1..]);
    if rest.is_empty() {
        return first[0].clone();
    }
    let term = |column: usize| {
        let minor: Vec<_> = rest.iter().map(|row| [&row[..column], &row[column + 1..]].concat()).collect();
        &first[column] * determinant(&minor)
    };
    (1..first.len()).fold(term(0), |sum, at| if at % 2 == 0 { sum + term(at) } else { sum - term(at) })
}

pub fn matrix_product(left: &Expr, right: &Expr, before: &mut Block) -> Vec<Expr> {
    let (rows, columns) = (rows(&bind(before, left)), bind(before, right).scalars());
    columns.chunks(rows[0].len()).flat_map(|column| rows.iter().map(move |row| dot(row, column))).collect()
}

pub fn formula(function: M, operands: &[Expr], before: &mut Block) -> Option<Vec<Expr>> {
    let number = |value| Expr::number(value, operands[0].scalar());
    let is_negative = |value: &Expr| value.binary(BinaryOperator::Less, number(0));
    let mut lanes = |at: usize| bind(before, &operands[at]).scalars();
    Some(match function {
        M::Dot => vec![dot(&lanes(0), &lanes(1))],
        M::Length => vec![length(&lanes(0))],
        M::Distance => {
            let pairs = lanes(0).into_iter().zip(lanes(1));
            vec![length(&pairs.map(|(a, b)| bind(before, &(a - b))).collect::<Vec<_>>())]
        }
        M::Normalize => {
            let vector = lanes(0);
            let length = bind(before, &length(&vector));
            vector.iter().map(|lane| lane / &length).collect()
        }
        M::Cross => {
            let (a, b) = (lanes(0), lanes(1));
            [(1, 2), (2, 0), (0, 1)].map(|(i, j)| &a[i] * &b[j] - &a[j] * &b[i]).into()
        }
        M::FaceForward => {
            let (vector, cosine) = (lanes(0), dot(&lanes(1), &lanes(2)));
            let faces = bind(before, &is_negative(&cosine));
            vector.iter().map(|lane| faces.select(lane.clone(), lane.unary(UnaryOperator::Negate))).collect()
        }
        M::Reflect => {
            let (incident, normal) = (lanes(0), lanes(1));
            let twice = bind(before, &(number(2) * dot(&normal, &incident)));
            incident.iter().zip(normal).map(|(incident, normal)| incident - &twice * normal).collect()
        }
        M::Refract => {
            let (incident, normal, ratio) = (lanes(0), lanes(1), &lanes(2)[0]);
            let cosine = bind(before, &dot(&normal, &incident));
            let k = bind(before, &(number(1) - ratio * ratio * (number(1) - &cosine * &cosine)));
            let bend = bind(before, &(ratio * cosine + k.math(M::Sqrt, &[])));
            let refracted = incident.iter().zip(normal).map(|(incident, normal)| ratio * incident - &bend * normal);
            refracted.map(|lane| is_negative(&k).select(number(0), lane)).collect()
        }
        M::Transpose => rows(&bind(before, &operands[0])).concat(),
        M::Determinant => vec![determinant(&rows(&bind(before, &operands[0])))],
        _ => return None,
    })
}
