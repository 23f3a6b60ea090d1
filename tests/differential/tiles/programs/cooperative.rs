//! Products of cooperative matrices, by subgroups in any arrangement, with and without an epilogue.

use crossflop_backends::Checks;
use itertools::{Itertools, iproduct};

use super::{
    Draft,
    product::{Factor, Parts, Product},
    random::Random,
    tile::Source,
};
use crate::case::Data;

fn floats(values: &[f32]) -> Data {
    Data::Storage(bytemuck::cast_slice(values).to_vec())
}

/// How the subgroups share out a tile, in matrices of 16 × 16. Each pair is down, and then across.
struct Arrangement {
    subgroups: [u32; 2],
    matrices: [u32; 2],
    is_down_first: bool,
    /// Whether a subgroup's matrices are every so many of the tile's, and not neighbours.
    is_interleaved: [bool; 2],
}

impl Arrangement {
    /// Half have subgroups that share their B in fours.
    fn new(random: &mut Random) -> Self {
        let is_in_fours = random.one_in(2);
        loop {
            let down = if is_in_fours { random.pick(&[4, 4, 8]) } else { 1 + random.below(8) };
            let subgroups = [down, random.pick(&[1, 1, 2, 2, 3, 4, 5])];
            let matrices = [random.pick(&[1, 1, 2, 2, 3, 4]), random.pick(&[1, 2, 2, 3, 4, 4, 6, 8])];
            let (count, each) = (subgroups[0] * subgroups[1], matrices[0] * matrices[1]);
            if count <= 16 && each <= 16 && (0..2).all(|at| subgroups[at] * matrices[at] <= 8) {
                let is_down_first = is_in_fours || random.one_in(2);
                return Self { subgroups, matrices, is_down_first, is_interleaved: [(); 2].map(|()| random.one_in(4)) };
            }
        }
    }

    fn declarations(&self) -> String {
        match (self.subgroups, self.is_down_first) {
            ([_, 1], true) => "let down = subgroup;\nlet across = 0u;".into(),
            ([count, _], true) => format!("let down = subgroup % {count}u;\nlet across = subgroup / {count}u;"),
            ([_, count], false) => format!("let down = subgroup / {count}u;\nlet across = subgroup % {count}u;"),
        }
    }

    /// The row or the column in the tile at which the subgroup's nth matrix starts.
    fn start(&self, axis: usize, nth: &str) -> String {
        let own = ["down", "across"][axis];
        match self.is_interleaved[axis] {
            true => format!("({nth} * {}u + {own}) * 16u", self.subgroups[axis]),
            false => format!("{own} * {}u + {nth} * 16u", 16 * self.matrices[axis]),
        }
    }

    /// A statement for each matrix of sums, from its name, its row and its column.
    fn each(&self, are_in_array: bool, statement: impl Fn(&str, &str, &str) -> String) -> String {
        let [down, across] = self.matrices;
        let at = |sums: &str, i: &str, j: &str| statement(sums, &self.start(0, i), &self.start(1, j));
        if are_in_array {
            let inner = at(&format!("sums[i * {across}u + j]"), "i", "j");
            return format!(
                "for (var i = 0u; i < {down}u; i++) {{\nfor (var j = 0u; j < {across}u; j++) {{\n{inner}\n}}\n}}"
            );
        }
        iproduct!(0..down, 0..across)
            .map(|(i, j)| at(&format!("s{i}{j}"), &format!("{i}u"), &format!("{j}u")))
            .join("\n")
    }

    /// The products of 16 steps of k, with each factor loaded once.
    fn products(&self, random: &mut Random, [a, b]: &[Factor; 2]) -> String {
        let [down, across] = self.matrices;
        let left = |i| format!("let a{i} = {};\n", a.load(true, &self.start(0, &format!("{i}u"))));
        let right = |j| format!("let b{j} = {};\n", b.load(false, &self.start(1, &format!("{j}u"))));
        let product = |i, j| format!("s{i}{j} = coopMultiplyAdd(a{i}, b{j}, s{i}{j});\n");
        match random.one_in(2) {
            true => (0..across)
                .map(right)
                .chain((0..down).map(|i| left(i) + &(0..across).map(|j| product(i, j)).join("")))
                .collect(),
            false => (0..down)
                .map(left)
                .chain((0..across).map(|j| right(j) + &(0..down).map(|i| product(i, j)).join("")))
                .collect(),
        }
    }
}

pub fn draft(random: &mut Random, checks: Checks) -> Draft {
    let shares = Arrangement::new(random);
    let (subgroups, [height, width]) =
        (shares.subgroups[0] * shares.subgroups[1], [0, 1].map(|at| 16 * shares.subgroups[at] * shares.matrices[at]));
    let sources = [(); 2].map(|()| Source::of_halves(random));
    let product = Product::new(random, checks, subgroups, [height, width], sources, &[16, 32, 32, 48, 64, 64, 96, 128]);
    let ([m, n, _], [padded_m, padded_n], depth) = (product.sizes.values, product.padded(), product.sides[2]);
    let [a, b] = &product.factors;
    let in_array = random.one_in(3);

    let (mut globals, mut inputs) = (String::new(), Vec::new());
    let mut start = shares.declarations() + "\n";
    start += &match in_array {
        true => format!("var sums: array<Sums, {}>;", shares.matrices[0] * shares.matrices[1]),
        false => shares.each(false, |sums, _, _| format!("var {sums} = Sums();")),
    };
    let has_addend = random.one_in(5);
    let addend = random.integers(padded_m * padded_n, if has_addend { 9 } else { 0 });
    if has_addend {
        globals += "@group(0) @binding(3) var<storage, read> addend: array<f32>;\n";
        inputs.push(("addend", floats(&addend)));
        start += &shares.each(in_array, |sums, row, column| {
            let first = format!("(tile_row + {row}) * {padded_n}u + tile_column + {column}");
            format!("\n{sums} = coopLoadT<Sums>(&addend[{first}], {padded_n}u);")
        });
    }
    let sum = |row, column| product.sum(row, column) + addend[(row * padded_n + column) as usize];

    let step = match in_array || random.one_in(4) {
        true => shares.each(in_array, |sums, row, column| {
            format!("{sums} = coopMultiplyAdd({}, {}, {sums});", a.load(true, row), b.load(false, column))
        }),
        false => shares.products(random, &product.factors),
    };
    let work = match random.below(4) {
        0 if depth <= 32 => (0..depth).step_by(16).map(|k| format!("{{\nconst k = {k}u;\n{step}\n}}")).join("\n"),
        1 => format!("for (var part = 0u; part < {}u; part++) {{\nlet k = 16u * part;\n{step}\n}}", depth / 16),
        _ => format!("for (var k = 0u; k < {depth}u; k += 16u) {{\n{step}\n}}"),
    };

    let store = |order: &str, sums: &str, to: String, pitch: u32| {
        format!("{{\nlet to = &{to};\nlet finished = {sums};\ncoopStore{order}(finished, to, {pitch}u);\n}}")
    };
    let (end, expected) = if random.one_in(2) {
        let (order, [down, across]) = random.pick(&[("T", [padded_n, 1]), ("T", [padded_n, 1]), ("", [1, padded_m])]);
        let end = shares.each(in_array, |sums, row, column| {
            let to = format!("out[(tile_row + {row}) * {down}u + (tile_column + {column}) * {across}u]");
            store(order, sums, to, down.max(across))
        });
        let mut expected = vec![None; (padded_m * padded_n) as usize];
        iproduct!(0..m, 0..n)
            .for_each(|(row, column)| expected[(row * down + column * across) as usize] = Some(sum(row, column)));
        (end, expected)
    } else {
        let bias = random.integers(n, 9);
        inputs.push(("bias", floats(&bias)));
        globals += "@group(0) @binding(4) var<storage, read> bias: array<f32>;\n";
        let finish = product.store("max(staged[e] + bias[column], -20.0)");
        let is_whole = a.tile.shape.bytes() + b.tile.shape.bytes() + 4 * height * width <= 64 << 10 && random.one_in(2);
        globals +=
            &format!("var<workgroup> staged: array<f32, {}>;", if is_whole { height * width } else { 256 * subgroups });
        let end = if is_whole {
            let to = |row: &str, column: &str| format!("staged[({row}) * {width}u + {column}]");
            format!(
                "{}\nworkgroupBarrier();\nfor (var e = t; e < {}u; e += WG) {{
                    let row = tile_row + e / {width}u;\nlet column = tile_column + e % {width}u;\n{finish}\n}}
                workgroupBarrier();",
                shares.each(in_array, |sums, row, column| store("T", sums, to(row, column), width)),
                height * width,
            )
        } else {
            shares.each(in_array, |sums, row, column| {
                format!(
                    "{}\nworkgroupBarrier();
                    for (var e = subgroup * 256u + t % 32u; e < subgroup * 256u + 256u; e += 32u) {{
                        let row = tile_row + {row} + e / 16u % 16u;\nlet column = tile_column + {column} + e % 16u;
                        {finish}\n}}\nworkgroupBarrier();",
                    store("T", sums, "staged[subgroup * 256u]".into(), 16),
                )
            })
        };
        (end, product.results(|row, column| (sum(row, column) + bias[column as usize]).max(-20.0)))
    };
    let mut draft = product.draft(random, Parts { globals, start, work, end }, expected);
    draft.inputs.extend(inputs);
    draft
}
