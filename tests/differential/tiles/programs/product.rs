//! Products of two matrices by tiles: with cooperative matrices, or with ordinary loads of f32.

use crossflop_backends::Checks;
use itertools::{Itertools, iproduct};

use super::{
    Draft, Sizes,
    passes::Passes,
    random::Random,
    tile::{Edge, Shape, Source, Tile},
};
use crate::case::Data;

/// Two tiles of this size leave room for an epilogue in the 48 KiB of NVIDIA's OpenCL.
const MOST_TILE_BYTES: u32 = 44 << 10;

/// A, or B.
struct Factor {
    tile: Tile,
    /// Whether its rows in memory run along k.
    is_along_k: bool,
}

impl Factor {
    /// A row and a column in memory, from a place along its outer side and one along k.
    fn place<T>(is_along_k: bool, outer: T, k: T) -> [T; 2] {
        if is_along_k { [outer, k] } else { [k, outer] }
    }

    fn at(&self, outer: u32, k: u32) -> f32 {
        let [row, column] = Self::place(self.is_along_k, outer, k);
        self.tile.at(row, column)
    }

    fn load(&self, is_left: bool, outer: &str) -> String {
        let [row, column] = Self::place(self.is_along_k, outer, "k");
        self.tile.load(if is_left { "Left" } else { "Right" }, self.is_along_k == is_left, row, column)
    }

    fn scalar(&self, outer: &str) -> String {
        let [row, column] = Self::place(self.is_along_k, outer, "k");
        format!("{}_tile[({row}) * {}u + {column}]", self.tile.name, self.tile.shape.pitch)
    }
}

/// What both families share. A workgroup makes the tile of the result whose corner is `tile_row` and `tile_column`.
struct Product {
    subgroups: u32,
    /// A tile's height, width and depth.
    sides: [u32; 3],
    sizes: Sizes,
    factors: [Factor; 2],
}

/// The statements that tell a family's kernels apart.
struct Parts {
    globals: String,
    start: String,
    work: String,
    end: String,
}

impl Product {
    fn new(
        random: &mut Random,
        checks: Checks,
        subgroups: u32,
        outer: [u32; 2],
        sources: [Source; 2],
        depths: &[u32],
    ) -> Self {
        let along_k = [!random.one_in(3), random.one_in(2)];
        let (depth, shapes) = loop {
            let depth = random.pick(depths);
            let shapes = [0, 1].map(|at| Shape::new(random, sources[at], Factor::place(along_k[at], outer[at], depth)));
            if shapes[0].bytes() + shapes[1].bytes() <= MOST_TILE_BYTES {
                break (depth, shapes);
            }
        };
        let sides = [outer[0], outer[1], depth];
        let tiles = [1 + random.below(2), 1 + random.below(2), random.pick(&[0, 1, 2, 2, 3, 4, 5, 6, 7, 9])];
        // A row in memory is a whole number of the buffer's elements.
        let unit = |at: usize, is_k: bool| if along_k[at] == is_k { sources[at].lanes } else { 1 };
        let units = [unit(0, false), unit(1, false), unit(0, true).max(unit(1, true))];
        let is_ragged = !random.one_in(3);
        let values = [0, 1, 2].map(|at| random.size(tiles[at], sides[at], is_ragged, units[at]));
        let sizes = Sizes::new(random, values);
        let extents = sizes.extents();
        // Past the end of k, one factor has to be zero. With checks on, so are the rows past a buffer's end.
        let zeroed = is_ragged.then(|| random.below(2) as usize);
        let factors = [0, 1].map(|at| {
            let edge = match zeroed == Some(at) {
                true if checks == Checks::On && !along_k[at] && random.one_in(2) => Edge::Ignored,
                true => Edge::zeroing(random),
                false => Edge::any(random, !is_ragged, checks),
            };
            let values = random.integers(values[at] * values[2], 3);
            let extents = Factor::place(along_k[at], extents[at].clone(), extents[2].clone());
            let tile = Tile { name: ["a", "b"][at], shape: shapes[at], extents, values, edge, checks };
            Factor { tile, is_along_k: along_k[at] }
        });
        Self { subgroups, sides, sizes, factors }
    }

    /// The height and the width of whole tiles that cover the result.
    fn padded(&self) -> [u32; 2] {
        [0, 1].map(|at| self.sizes.values[at].next_multiple_of(self.sides[at]))
    }

    fn sum(&self, row: u32, column: u32) -> f32 {
        (0..self.sizes.values[2]).map(|k| self.factors[0].at(row, k) * self.factors[1].at(column, k)).sum()
    }

    /// The result, row by row.
    fn results(&self, result: impl Fn(u32, u32) -> f32) -> Vec<Option<f32>> {
        iproduct!(0..self.sizes.values[0], 0..self.sizes.values[1])
            .map(|(row, column)| Some(result(row, column)))
            .collect()
    }

    /// A statement that stores `value` at `row` and `column` of the result, if it has them.
    fn store(&self, value: &str) -> String {
        let [m, n, _] = self.sizes.extents().map(|it| it.name);
        format!("if row < {m} && column < {n} {{\nout[row * {n} + column] = {value};\n}}")
    }

    fn draft(&self, random: &mut Random, parts: Parts, expected: Vec<Option<f32>>) -> Draft {
        let (Parts { globals, start, work, end }, [height, width, depth]) = (parts, self.sides);
        let [a, b] = [(0, "tile_row"), (1, "tile_column")].map(|(at, outer)| {
            let Factor { tile, is_along_k } = &self.factors[at];
            tile.copy(random, 32 * self.subgroups, 1 + at as u32, Factor::place(*is_along_k, outer, "near"))
        });
        let (copy, [_, _, k]) = (a.and(b), self.sizes.extents());
        let passes = Passes { end: &k, step: depth, copies: &copy.statements, work: &work, advances: &copy.advance };
        let tile = format!("{start}\n{}\n{}\n{end}", copy.before_loop, passes.text(random));
        let [down, across] = [self.padded()[0] / height, self.padded()[1] / width];
        let (body, workgroups) = if random.one_in(4) {
            let corner =
                format!("let tile_row = nth / {across}u * {height}u;\nlet tile_column = nth % {across}u * {width}u;");
            let head = format!("for (var nth = group.x; nth < {}u; nth += groups.x)", down * across);
            (format!("{head} {{\n{corner}\n{tile}\n}}"), [(down * across).div_ceil(3), 1])
        } else {
            (
                format!("let tile_row = group.y * {height}u;\nlet tile_column = group.x * {width}u;\n{tile}"),
                [across, down],
            )
        };
        let inputs = self.factors.iter().map(|it| it.tile.input()).collect();
        let (globals, subgroups, sizes) = (copy.globals + &globals, self.subgroups, self.sizes);
        Draft { globals, body, subgroups, workgroups, sizes, inputs, expected }
    }
}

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

pub fn cooperative(random: &mut Random, checks: Checks) -> Draft {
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
            format!("\n{sums} = coopLoadT<Sums>(&addend[(tile_row + {row}) * {padded_n}u + tile_column + {column}], {padded_n}u);")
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

/// Each invocation sums a few rows by a few columns.
pub fn scalar(random: &mut Random, checks: Checks) -> Draft {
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
