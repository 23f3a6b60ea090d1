//! A matrix in a buffer, its tile in workgroup memory, and the ways of copying the one to the other.

use crossflop_backends::Checks;
use itertools::Itertools;

use super::{Extent, random::Random};
use crate::case::Data;

/// The element of a buffer, and the scalars that it holds.
#[derive(Clone, Copy)]
pub struct Source {
    ty: &'static str,
    pub lanes: u32,
}

impl Source {
    pub fn of_halves(random: &mut Random) -> Self {
        let (ty, lanes) = random.pick(&[
            ("f16", 1),
            ("vec2<f16>", 2),
            ("vec4<f16>", 4),
            ("vec4<f16>", 4),
            ("u32", 2),
            ("vec4<u32>", 8),
            ("vec4<u32>", 8),
        ]);
        Self { ty, lanes }
    }

    pub fn of_singles(random: &mut Random) -> Self {
        let (ty, lanes) = random.pick(&[("f32", 1), ("vec2<f32>", 2), ("vec4<f32>", 4), ("vec4<f32>", 4)]);
        Self { ty, lanes }
    }

    fn scalar(self) -> &'static str {
        if self.ty.contains("f32") { "f32" } else { "f16" }
    }

    fn scalar_bytes(self) -> u32 {
        if self.scalar() == "f32" { 4 } else { 2 }
    }

    /// The scalar in a lane of `value`. The lane is a number, or a variable.
    fn lane(self, lane: &str) -> String {
        match (self.ty, lane.parse::<usize>()) {
            _ if self.lanes == 1 => "value".into(),
            ("u32", Ok(at)) => format!("bitcast<vec2<f16>>(value).{}", &"xy"[at..=at]),
            ("u32", _) => format!("bitcast<vec2<f16>>(value)[{lane}]"),
            ("vec4<u32>", Ok(at)) => format!("bitcast<vec2<f16>>(value[{}]).{}", at / 2, &"xy"[at % 2..=at % 2]),
            ("vec4<u32>", _) => format!("bitcast<vec2<f16>>(value[{lane} / 2u])[{lane} % 2u]"),
            (_, Ok(at)) => format!("value.{}", &"xyzw"[at..=at]),
            _ => format!("value[{lane}]"),
        }
    }
}

/// What a copy does where the tile reaches past the matrix.
#[derive(Clone, Copy, PartialEq)]
pub enum Edge {
    /// It reads on. That needs whole tiles, or checks.
    Ignored,
    /// It reads the last row or column again.
    Clamped,
    // These four give zeroes.
    StoreInEachBranch,
    ZeroUnlessInside,
    Selected,
    EarlyReturn,
}

impl Edge {
    pub fn zeroing(random: &mut Random) -> Self {
        random.pick(&[Self::StoreInEachBranch, Self::ZeroUnlessInside, Self::Selected, Self::EarlyReturn])
    }

    /// For a tile in which anything finite may lie past the edge.
    pub fn any(random: &mut Random, is_whole: bool, checks: Checks) -> Self {
        match random.below(4) {
            0 | 1 if is_whole || checks == Checks::On => Self::Ignored,
            2 => Self::Clamped,
            _ => Self::zeroing(random),
        }
    }
}

/// The shape of a tile. Its matrix is row-major, and has the same way up.
#[derive(Clone, Copy)]
pub struct Shape {
    pub source: Source,
    pub rows: u32,
    pub columns: u32,
    pub pitch: u32,
}

impl Shape {
    pub fn new(random: &mut Random, source: Source, [rows, columns]: [u32; 2]) -> Self {
        let spare = random.pick(if source.scalar() == "f16" { &[0, 0, 8, 8, 16] } else { &[0, 0, 4, 4, 1] });
        Self { source, rows, columns, pitch: columns + spare }
    }

    pub fn bytes(self) -> u32 {
        self.rows * self.pitch * self.source.scalar_bytes()
    }
}

pub struct Tile {
    pub name: &'static str,
    pub shape: Shape,
    /// The matrix's rows and columns, and its scalars.
    pub extents: [Extent; 2],
    pub values: Vec<f32>,
    pub edge: Edge,
    pub checks: Checks,
}

/// The text of a copy, by where each part goes.
#[derive(Default)]
pub struct TileCopy {
    pub globals: String,
    pub before_loop: String,
    pub statements: String,
    pub advance: String,
}

impl Tile {
    pub fn at(&self, row: u32, column: u32) -> f32 {
        self.values[(row * self.extents[1].value + column) as usize]
    }

    /// A buffer cannot be empty.
    pub fn input(&self) -> (&'static str, Data) {
        let values = if self.values.is_empty() { &[1.0; 8] } else { &self.values[..] };
        let bytes = |&value: &f32| match self.shape.source.scalar() {
            "f16" => half::f16::from_f32(value).to_le_bytes().to_vec(),
            _ => value.to_le_bytes().to_vec(),
        };
        let mut bytes: Vec<_> = values.iter().flat_map(bytes).collect();
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        (self.name, Data::Storage(bytes))
    }

    /// A cooperative matrix whose corner is at this row and column of the tile.
    pub fn load(&self, ty: &str, is_row_major: bool, row: &str, column: &str) -> String {
        let (name, pitch, order) = (self.name, self.shape.pitch, if is_row_major { "T" } else { "" });
        format!("coopLoad{order}<{ty}>(&{name}_tile[({row}) * {pitch}u + {column}], {pitch}u)")
    }

    fn stores(&self, random: &mut Random, globals: &mut String) -> String {
        let (name, source) = (self.name, self.shape.source);
        let store = |lane: &str| format!("{name}_tile[at + {lane}] = {};", source.lane(lane));
        let stores = match source.lanes {
            1 => format!("{name}_tile[at] = value;"),
            lanes if random.one_in(3) => format!("for (var e = 0u; e < {lanes}u; e++) {{\n{}\n}}", store("e")),
            lanes => (0..lanes).map(|lane| store(&lane.to_string())).join("\n"),
        };
        if !random.one_in(4) {
            return stores;
        }
        *globals += &format!("fn put_{name}(at: u32, value: {}) {{\n{stores}\n}}\n", source.ty);
        format!("put_{name}(at, value);")
    }

    /// Statements that copy the element of the buffer which goes to row `r` and column `c` of the tile.
    fn element(&self, random: &mut Random, globals: &mut String, offset: Option<&str>) -> String {
        let &Self { name, shape: Shape { source: Source { ty, lanes }, pitch, .. }, .. } = self;
        let [rows, columns] = self.extents.each_ref().map(|it| it.name);
        let is_divided_last = random.one_in(2);
        let index = |row: &str, column: &str| match lanes {
            1 => format!("{row} * {columns} + {column}"),
            _ if is_divided_last => format!("({row} * {columns} + {column}) / {lanes}u"),
            _ => format!("{row} * ({columns} / {lanes}u) + {column} / {lanes}u"),
        };
        let at = offset.map_or_else(|| index("row", "column"), |offset| format!("{offset} + {}", index("r", "c")));
        let inside = format!("(row < {rows}) {} (column < {columns})", random.pick(&["&&", "&&", "&"]));
        let stores = self.stores(random, globals);
        let rest = match self.edge {
            Edge::Ignored => format!("let value = {name}[{at}];\n{stores}"),
            Edge::Clamped => {
                let at = index(&format!("min(row, {rows} - 1u)"), &format!("min(column, {columns} - {lanes}u)"));
                format!("let value = {name}[{at}];\n{stores}")
            }
            Edge::StoreInEachBranch => {
                format!(
                    "if {inside} {{\nlet value = {name}[{at}];\n{stores}\n}} else {{\nlet value = {ty}();\n{stores}\n}}"
                )
            }
            Edge::ZeroUnlessInside => {
                format!("var value = {ty}();\nif {inside} {{\nvalue = {name}[{at}];\n}}\n{stores}")
            }
            Edge::Selected => {
                let at = if self.checks == Checks::On { at } else { format!("select(0u, {at}, is_inside)") };
                format!("let is_inside = {inside};\nlet value = select({ty}(), {name}[{at}], is_inside);\n{stores}")
            }
            Edge::EarlyReturn => {
                *globals += &format!(
                    "fn fetch_{name}(row: u32, column: u32) -> {ty} {{
                        if row >= {rows} || column >= {columns} {{\nreturn {ty}();\n}}
                        return {name}[{}];\n}}\n",
                    index("row", "column"),
                );
                format!("let value = fetch_{name}(row, column);\n{stores}")
            }
        };
        format!("let row = top + r;\nlet column = left + c;\nlet at = r * {pitch}u + c;\n{rest}")
    }

    /// Shares out the tile among the invocations, in runs of neighbouring elements of the buffer.
    fn share_out(&self, random: &mut Random, invocations: u32, element: &str) -> String {
        let Shape { source, rows, columns, .. } = self.shape;
        let run = if random.one_in(2) { 16 / source.scalar_bytes() } else { source.lanes };
        let item = match source.lanes {
            lanes if lanes == run => format!("let c = first;\n{element}"),
            lanes if random.one_in(3) => {
                format!("for (var c = first; c < first + {run}u; c += {lanes}u) {{\n{element}\n}}")
            }
            lanes => format!("for (var w = 0u; w < {run}u; w += {lanes}u) {{\nlet c = first + w;\n{element}\n}}"),
        };
        let (across, count) = (columns / run, rows * columns / run);
        let share = count.div_ceil(invocations);
        let nth = format!("let r = i / {across}u;\nlet first = i % {across}u * {run}u;\n{item}");
        let tested = if count % invocations == 0 { nth.clone() } else { format!("if i < {count}u {{\n{nth}\n}}") };
        match random.below(9) {
            0 | 1 => format!("for (var j = 0u; j < {share}u; j++) {{\nlet i = j * WG + t;\n{tested}\n}}"),
            2 => format!("for (var j = 0u; j < {share}u; j++) {{\nlet i = t * {share}u + j;\n{tested}\n}}"),
            3 if share <= 4 => (0..share).map(|j| format!("{{\nlet i = t + {j}u * WG;\n{tested}\n}}")).join("\n"),
            4 if invocations.is_multiple_of(across) => format!(
                "let first = t % {across}u * {run}u;
                for (var r = t / {across}u; r < {rows}u; r += WG / {across}u) {{\n{item}\n}}"
            ),
            5 => format!(
                "for (var r = t / 32u; r < {rows}u; r += WG / 32u) {{
                    for (var first = t % 32u * {run}u; first < {columns}u; first += 32u * {run}u) {{\n{item}\n}}\n}}"
            ),
            6 => format!("for (var j = i32(t); j < {count}; j += i32(WG)) {{\nlet i = u32(j);\n{nth}\n}}"),
            _ => format!("for (var i = t; i < {count}u; i += WG) {{\n{nth}\n}}"),
        }
    }

    /// Copies the tile whose corner is at this row and column. The one that is `near` moves by a tile in each pass.
    pub fn copy(&self, random: &mut Random, invocations: u32, binding: u32, [top, left]: [&str; 2]) -> TileCopy {
        let &Self { name, shape: Shape { source, rows, columns, pitch }, .. } = self;
        let mut copy = TileCopy {
            globals: format!(
                "@group(0) @binding({binding}) var<storage, read> {name}: array<{}>;
                var<workgroup> {name}_tile: array<{}, {}>;\n",
                source.ty,
                source.scalar(),
                rows * pitch,
            ),
            ..TileCopy::default()
        };
        let is_called = random.one_in(3);
        let offset =
            (!is_called && [top, left].contains(&"near") && random.one_in(3)).then(|| format!("{name}_offset"));
        if let Some(offset) = &offset {
            let (width, lanes) = (self.extents[1].name, source.lanes);
            let (first, step) = match top {
                "near" => (left.into(), format!("{rows}u * {width}")),
                _ => (format!("{top} * {width}"), format!("{columns}u")),
            };
            copy.before_loop = format!("var {offset} = {first} / {lanes}u;\n");
            copy.advance = format!("{offset} += {step} / {lanes}u;\n");
        }
        let element = self.element(random, &mut copy.globals, offset.as_deref());
        let all = self.share_out(random, invocations, &element);
        if is_called {
            copy.globals += &format!("fn copy_{name}(t: u32, top: u32, left: u32) {{\n{all}\n}}\n");
            copy.statements = format!("copy_{name}(t, {top}, {left});\n");
        } else {
            copy.statements = format!("{{\nlet top = {top};\nlet left = {left};\n{all}\n}}\n");
        }
        copy
    }
}

impl TileCopy {
    pub fn and(self, other: Self) -> Self {
        Self {
            globals: self.globals + &other.globals,
            before_loop: self.before_loop + &other.before_loop,
            statements: self.statements + &other.statements,
            advance: self.advance + &other.advance,
        }
    }
}
