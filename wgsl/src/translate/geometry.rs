//! Built-in functions and products that mix the lanes of vectors and matrices, by WGSL's formulas.

use naga::{BinaryOperator as B, Expression, Handle, MathFunction as M, Scalar, TypeInner, UnaryOperator};

use super::{
    unit::Unit,
    writer::{Spelling, Writer},
};

/// The rows of a matrix whose columns of `rows` lanes follow each other.
fn rows_of(lanes: &[String], rows: usize) -> Vec<Vec<String>> {
    (0..rows).map(|row| lanes.iter().skip(row).step_by(rows).cloned().collect()).collect()
}

impl Unit<'_> {
    pub fn dot(&self, scalar: Scalar, left: &[String], right: &[String]) -> String {
        let products = left.iter().zip(right).map(|(a, b)| self.binary(B::Multiply, scalar, a, b));
        products.reduce(|sum, product| self.binary(B::Add, scalar, &sum, &product)).unwrap_or_default()
    }

    /// By Laplace's expansion along the first row.
    fn determinant(&self, scalar: Scalar, rows: &[Vec<String>]) -> String {
        let [first, rest @ ..] = rows else { return String::new() };
        let term = |column: usize| {
            let without = |row: &Vec<String>| [&row[..column], &row[column + 1..]].concat();
            let minor = self.determinant(scalar, &rest.iter().map(without).collect::<Vec<_>>());
            if rest.is_empty() { first[0].clone() } else { self.binary(B::Multiply, scalar, &first[column], &minor) }
        };
        (1..first.len()).fold(term(0), |sum, at| self.binary([B::Add, B::Subtract][at % 2], scalar, &sum, &term(at)))
    }
}

impl Writer<'_> {
    /// The lanes in a column of a matrix. A vector on the left of a product is a row, whose columns have one.
    fn rows(&self, operand: Handle<Expression>) -> usize {
        if let TypeInner::Matrix { rows, .. } = *self.inner(operand) { rows as usize } else { 1 }
    }

    pub fn matrix_product(&mut self, left: Handle<Expression>, right: Handle<Expression>) -> Spelling {
        let (unit, scalar) = (self.unit, self.scalar(left));
        let (rows, columns) = (rows_of(&self.settled_lanes(left), self.rows(left)), self.settled_lanes(right));
        let column = |column| rows.iter().map(move |row| unit.dot(scalar, row, column));
        Spelling::Lanes(columns.chunks(rows[0].len()).flat_map(column).collect())
    }

    pub fn geometry(&mut self, function: M, operands: &[Handle<Expression>]) -> Vec<String> {
        let (unit, scalar) = (self.unit, self.scalar(operands[0]));
        let x: Vec<_> = operands.iter().map(|&operand| self.settled_lanes(operand)).collect();
        let [add, subtract, multiply, divide, less] = [B::Add, B::Subtract, B::Multiply, B::Divide, B::Less]
            .map(|op| move |a: &str, b: &str| unit.binary(op, scalar, a, b));
        let (number, root) = (|value| unit.number(value, scalar), |a: &str| unit.float_math(M::Sqrt, scalar, &[a]));
        let choose = |condition: &str, a: &str, b: &str| unit.exact(scalar, format!("({condition} ? {a} : {b})"));
        let length = |a: &[String]| match a {
            [only] => unit.float_math(M::Abs, scalar, &[only]),
            _ => root(&unit.dot(scalar, a, a)),
        };
        let pairs = || x[0].iter().zip(&x[1]);
        match function {
            M::Dot => vec![unit.dot(scalar, &x[0], &x[1])],
            M::Length => vec![length(&x[0])],
            M::Distance => {
                vec![length(&pairs().map(|(a, b)| self.temporary(scalar, &subtract(a, b))).collect::<Vec<_>>())]
            }
            M::Normalize => {
                let length = self.temporary(scalar, &length(&x[0]));
                x[0].iter().map(|a| divide(a, &length)).collect()
            }
            M::Cross => [(1, 2), (2, 0), (0, 1)]
                .map(|(i, j)| subtract(&multiply(&x[0][i], &x[1][j]), &multiply(&x[0][j], &x[1][i])))
                .into(),
            M::FaceForward => {
                let faces = self.temporary(Scalar::BOOL, &less(&unit.dot(scalar, &x[1], &x[2]), &number(0)));
                x[0].iter().map(|a| choose(&faces, a, &unit.unary(UnaryOperator::Negate, scalar, a))).collect()
            }
            M::Reflect => {
                let twice = self.temporary(scalar, &multiply(&number(2), &unit.dot(scalar, &x[1], &x[0])));
                pairs().map(|(incident, normal)| subtract(incident, &multiply(&twice, normal))).collect()
            }
            M::Refract => {
                let (ratio, cosine) = (&x[2][0], self.temporary(scalar, &unit.dot(scalar, &x[1], &x[0])));
                let sine_squared = subtract(&number(1), &multiply(&cosine, &cosine));
                let k =
                    self.temporary(scalar, &subtract(&number(1), &multiply(&multiply(ratio, ratio), &sine_squared)));
                let bend = self.temporary(scalar, &add(&multiply(ratio, &cosine), &root(&k)));
                let refracted = |(incident, normal): (&String, &String)| {
                    subtract(&multiply(ratio, incident), &multiply(&bend, normal))
                };
                pairs().map(|pair| choose(&less(&k, &number(0)), &number(0), &refracted(pair))).collect()
            }
            M::Transpose => rows_of(&x[0], self.rows(operands[0])).concat(),
            M::Determinant => vec![unit.determinant(scalar, &rows_of(&x[0], self.rows(operands[0])))],
            _ => vec![unit.refuse("this built-in function")],
        }
    }
}
