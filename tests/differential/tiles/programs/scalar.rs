//! Products of tiles of f32, which ordinary loads read.

use crossflop_backends::Checks;

use super::{
    Draft,
    product::{Parts, Product},
    random::Random,
    tile::Source,
};

/// Each invocation sums a few rows by a few columns.
pub fn draft(random: &mut Random, checks: Checks) -> Draft {
    let [down, across] = random.pick(&[[4, 8], [8, 8], [12, 8], [16, 8], [8, 16], [16, 16]]);
    let [rows, columns] = [(); 2].map(|()| random.pick(&[1, 2, 4]));
    let sources = [(); 2].map(|()| Source::of_singles(random));
    let product =
        Product::new(random, checks, down * across / 32, [down * rows, across * columns], sources, &[8, 16, 32, 48]);
    let [a, b] = &product.factors;
    let (row, column) = (format!("t / {across}u * {rows}u + i"), format!("j * {across}u + t % {across}u"));
    let each = |statement: String| {
        format!("for (var i = 0u; i < {rows}u; i++) {{\nfor (var j = 0u; j < {columns}u; j++) {{\n{statement}\n}}\n}}")
    };
    let step = each(format!("sums[i][j] += {} * {};", a.scalar(&row), b.scalar(&column)));
    let parts = Parts {
        globals: String::new(),
        start: format!("var sums: array<array<f32, {columns}>, {rows}>;"),
        work: format!("for (var k = 0u; k < {}u; k++) {{\n{step}\n}}", product.sides[2]),
        end: each(format!(
            "let row = tile_row + {row};\nlet column = tile_column + {column};\n{}",
            product.store("sums[i][j]")
        )),
    };
    product.draft(random, parts, product.results(|row, column| product.sum(row, column)))
}
