//! Functions of whole vectors, and matrices of every shape.

use crate::{
    accuracy::Interval,
    case::Case,
    forms::table::{Operand, Table},
    numbers::{FLOATS, Number, Scalar},
};

type Vector = Vec<Interval>;

fn dot(a: &[Interval], b: &[Interval]) -> Interval {
    a.iter().zip(b).map(|(&a, &b)| a * b).reduce(|sum, term| sum + term).unwrap()
}

fn length(a: &[Interval]) -> Interval {
    dot(a, a).sqrt()
}

fn zip(a: &[Interval], b: &[Interval], function: impl Fn(Interval, Interval) -> Interval) -> Vector {
    a.iter().zip(b).map(|(&a, &b)| function(a, b)).collect()
}

fn refract(incident: &[Interval], normal: &[Interval], ratio: Interval) -> Vector {
    let (one, cosine) = (ratio.constant(1.0), dot(normal, incident));
    let k = one - ratio * ratio * (one - cosine * cosine);
    let lane = |incident, normal| ratio * incident - (ratio * cosine + k.sqrt()) * normal;
    if k.high < 0.0 { vec![one.constant(0.0); normal.len()] } else { zip(incident, normal, lane) }
}

fn vectors(float: Scalar) -> Case {
    let mut table = Table::default();
    // Quarters, so that sums of products are exact in whatever order they are added.
    let x = Operand::floats(float, &[0.5, -1.25, 2.0, 0.0, 0.75, 3.0, -0.25, -2.5, 1.0]);
    let mut add = |expression, operands: &[&Operand], width, formula: fn(&[Vector]) -> Vector| {
        table.whole(expression, operands, float.vector(width), move |given| {
            let exact = |lanes: &Vec<Number>| lanes.iter().map(|lane| Interval::point(float, lane.float())).collect();
            formula(&Vec::from_iter(given.iter().map(exact)))
        });
    };
    for width in 1..=4 {
        let v = &x.vector(width);
        add("length(a)", &[v], 1, |v| vec![length(&v[0])]);
        add("distance(a, b)", &[v, v], 1, |v| vec![length(&zip(&v[0], &v[1], |a, b| a - b))]);
        if width == 1 {
            continue;
        }
        add("dot(a, b)", &[v, v], 1, |v| vec![dot(&v[0], &v[1])]);
        add("normalize(a)", &[v], width, |v| v[0].iter().map(|&lane| lane / length(&v[0])).collect());
        add("faceForward(a, b, c)", &[v, v, v], width, |v| {
            v[0].iter().map(|&lane| if dot(&v[1], &v[2]).high < 0.0 { lane } else { -lane }).collect()
        });
        add("reflect(a, b)", &[v, v], width, |v| zip(&v[0], &v[1], |a, b| a - a.constant(2.0) * dot(&v[0], &v[1]) * b));
        let ratios = &Operand::floats(float, &[0.5, 1.0, 1.5]);
        add("refract(a, b, c)", &[v, v, ratios], width, |v| refract(&v[0], &v[1], v[2][0]));
    }
    add("cross(a, b)", &[&x.vector(3), &x.vector(3)], 3, |v| {
        [(1, 2), (2, 0), (0, 1)].map(|(j, k)| v[0][j] * v[1][k] - v[0][k] * v[1][j]).to_vec()
    });
    table.case(&format!("vector_functions_are_accurate_in_{float}"))
}

/// `a` times `b`, each given column by column, where `a` has `inner` columns.
fn product(a: &[Number], b: &[Number], inner: usize) -> Vec<f64> {
    let rows = a.len() / inner;
    let element =
        |column: &[Number], row: usize| (0..inner).map(|k| a[k * rows + row].float() * column[k].float()).sum();
    b.chunks(inner).flat_map(|column| (0..rows).map(move |row| element(column, row))).collect()
}

/// The determinant, by expansion along the first column.
fn determinant(matrix: &[Number]) -> f64 {
    let side = matrix.len().isqrt();
    let term = |row: usize| {
        let minor: Vec<_> = (side..matrix.len()).filter(|at| at % side != row).map(|at| matrix[at]).collect();
        [1.0, -1.0][row % 2] * matrix[row].float() * determinant(&minor)
    };
    if side == 0 { 1.0 } else { (0..side).map(term).sum() }
}

fn matrices(float: Scalar, columns: usize) -> Case {
    let mut table = Table::default();
    // The values are so small that every result is exact, even a determinant in f16.
    let x = &Operand::ints(float, &[1, -2, 3, 0, 2, 2, -1, -3, 1, 0, 3, -2, -1, 1, 2, -3, 0]);
    for rows in 2..=4 {
        let (m, shape) = (&x.matrix(columns, rows), float.matrix(columns, rows));
        for (expression, sign) in [("a + b", 1.0), ("a - b", -1.0)] {
            table.whole(expression, &[m, m], shape, move |v| {
                v[0].iter().zip(&v[1]).map(|(a, b)| a.float() + sign * b.float()).collect()
            });
        }
        for expression in ["a * b", "b * a"] {
            table.whole(expression, &[m, x], shape, |v| product(&v[0], &v[1], 1));
        }
        table.whole("a * b", &[m, &x.vector(columns)], float.vector(rows), move |v| product(&v[0], &v[1], columns));
        table.whole("b * a", &[m, &x.vector(rows)], float.vector(columns), move |v| product(&v[1], &v[0], rows));
        for others in 2..=4 {
            let result = float.matrix(others, rows);
            table.whole("a * b", &[m, &x.matrix(others, columns)], result, move |v| product(&v[0], &v[1], columns));
        }
        table.whole("transpose(a)", &[m], float.matrix(rows, columns), move |v| {
            (0..rows * columns).map(|at| v[0][at % columns * rows + at / columns]).collect()
        });
    }
    table.whole("determinant(a)", &[&x.matrix(columns, columns)], float, |v| vec![determinant(&v[0])]);
    table.case(&format!("matrices_of_{columns}_columns_are_exact_in_{float}"))
}

pub fn cases() -> Vec<Case> {
    let of_float = |float| (2..=4).map(move |columns| matrices(float, columns)).chain([vectors(float)]);
    FLOATS.into_iter().flat_map(of_float).collect()
}
