//! What all products by tiles share: their factors, their sizes, and the loops around the work of one pass.

use crossflop_backends::Checks;
use itertools::iproduct;

use super::{
    Draft, Sizes,
    passes::Passes,
    random::Random,
    tile::{Edge, Shape, Source, Tile},
};

/// Two tiles of this size leave room for an epilogue in the 48 KiB of NVIDIA's OpenCL.
const MOST_TILE_BYTES: u32 = 44 << 10;

/// A, or B.
pub struct Factor {
    pub tile: Tile,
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

    pub fn load(&self, is_left: bool, outer: &str) -> String {
        let [row, column] = Self::place(self.is_along_k, outer, "k");
        self.tile.load(if is_left { "Left" } else { "Right" }, self.is_along_k == is_left, row, column)
    }

    pub fn scalar(&self, outer: &str) -> String {
        let [row, column] = Self::place(self.is_along_k, outer, "k");
        format!("{}_tile[({row}) * {}u + {column}]", self.tile.name, self.tile.shape.pitch)
    }
}

/// What both families share. A workgroup makes the tile of the result whose corner is `tile_row` and `tile_column`.
pub struct Product {
    subgroups: u32,
    /// A tile's height, width and depth.
    pub sides: [u32; 3],
    pub sizes: Sizes,
    pub factors: [Factor; 2],
}

/// The statements that tell a family's kernels apart.
pub struct Parts {
    pub globals: String,
    pub start: String,
    pub work: String,
    pub end: String,
}

impl Product {
    pub fn new(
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
    pub fn padded(&self) -> [u32; 2] {
        [0, 1].map(|at| self.sizes.values[at].next_multiple_of(self.sides[at]))
    }

    pub fn sum(&self, row: u32, column: u32) -> f32 {
        (0..self.sizes.values[2]).map(|k| self.factors[0].at(row, k) * self.factors[1].at(column, k)).sum()
    }

    /// The result, row by row.
    pub fn results(&self, result: impl Fn(u32, u32) -> f32) -> Vec<Option<f32>> {
        iproduct!(0..self.sizes.values[0], 0..self.sizes.values[1])
            .map(|(row, column)| Some(result(row, column)))
            .collect()
    }

    /// A statement that stores `value` at `row` and `column` of the result, if it has them.
    pub fn store(&self, value: &str) -> String {
        let [m, n, _] = self.sizes.extents().map(|it| it.name);
        format!("if row < {m} && column < {n} {{\nout[row * {n} + column] = {value};\n}}")
    }

    pub fn draft(&self, random: &mut Random, parts: Parts, expected: Vec<Option<f32>>) -> Draft {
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
