//! Steps of attention: scores go to workgroup memory, become weights row by row, and multiply the values.
//!
//! The exponentials are replaced by functions that are exact. A weight is how far a score lies above the greatest so
//! far less [`WINDOW`], and a row's sums are halved whenever that greatest score rises.

use crossflop_backends::Checks;
use itertools::{Itertools, iproduct};

use super::{
    Draft, Extent, Sizes,
    passes::Passes,
    random::Random,
    tile::{Edge, Shape, Source, Tile},
};

const WINDOW: f32 = 6.0;
const MASKED: f32 = -4096.0;
/// The least that any GPU with matrix units gives a workgroup.
const MOST_BYTES: u32 = 96 << 10;

struct Attention {
    subgroups: u32,
    /// The matrices of 16 queries that each subgroup has.
    bands: u32,
    /// The keys of a pass, and the length of a query.
    keys: u32,
    width: u32,
    /// The invocations that share a row.
    sharers: u32,
    is_causal: bool,
    rescales: bool,
    /// What the rows of the three matrices in workgroup memory have to spare.
    spare: [u32; 3],
}

impl Attention {
    fn new(random: &mut Random) -> Self {
        loop {
            let bands = random.pick(&[1, 1, 1, 2]);
            let it = Self {
                subgroups: random.pick(&[1, 2, 3, 4, 4, 4, 4, 8]),
                bands,
                keys: random.pick(&[16, 32, 32, 48, 64, 64]),
                width: random.pick(&[16, 32, 32, 48, 64, 64]),
                sharers: if bands == 1 && !random.one_in(4) { 2 } else { 1 },
                is_causal: random.one_in(3),
                rescales: !random.one_in(4),
                spare: [4, 8, 4].map(|spare| random.pick(&[0, spare])),
            };
            let ([scores, weights, sums], inputs) = (it.pitches(), (it.rows() + 2 * it.keys) * (it.width + 16));
            if it.rows() * (4 * scores + 2 * weights + 4 * sums) + 2 * inputs + 1024 <= MOST_BYTES {
                return it;
            }
        }
    }

    fn rows(&self) -> u32 {
        16 * self.bands * self.subgroups
    }

    fn pitches(&self) -> [u32; 3] {
        [self.keys + self.spare[0], self.keys + self.spare[1], self.width + self.spare[2]]
    }

    /// A statement for each of a subgroup's matrices in so many columns, from its name, its row and its column.
    fn each(&self, name: &str, columns: u32, statement: impl Fn(&str, &str, &str) -> String) -> String {
        let row = |i: u32| format!("subgroup * {}u + {}u", 16 * self.bands, 16 * i);
        let all = iproduct!(0..self.bands, 0..columns / 16);
        all.map(|(i, j)| statement(&format!("{name}{i}{j}"), &row(i), &format!("{}u", 16 * j))).join("\n")
    }

    fn store(&self, name: &str, columns: u32, array: &str, pitch: u32) -> String {
        self.each(name, columns, |sums, row, column| {
            format!(
                "{{\nlet to = &{array}[({row}) * {pitch}u + {column}];
                let it = {sums};\ncoopStoreT(it, to, {pitch}u);\n}}"
            )
        })
    }

    /// A loop over the columns `c` that an invocation has of its row.
    fn over(&self, random: &mut Random, columns: u32, body: &str) -> String {
        let share = columns / self.sharers;
        match random.below(4) {
            _ if self.sharers == 1 => format!("for (var c = 0u; c < {columns}u; c++) {{\n{body}\n}}"),
            0 => format!("for (var c = t % 2u; c < {columns}u; c += 2u) {{\n{body}\n}}"),
            1 => format!("for (var c = t % 2u * {share}u; c < (t % 2u + 1u) * {share}u; c++) {{\n{body}\n}}"),
            _ => format!("for (var e = 0u; e < {share}u; e++) {{\nlet c = t % 2u * {share}u + e;\n{body}\n}}"),
        }
    }

    /// Where an invocation has a whole row, there may be too few rows for all.
    fn if_it_has_a_row(&self, body: &str) -> String {
        if self.sharers * self.bands == 1 { format!("if own < {}u {{\n{body}\n}}", self.rows()) } else { body.into() }
    }

    fn by_rows(&self, random: &mut Random, keys: &str) -> String {
        let [scores, weights, sums] = self.pitches();
        let is_seen =
            format!("near + c < {keys}{}", if self.is_causal { " && near + c <= first_row + own" } else { "" });
        let score = format!("select({MASKED:?}, scores[own * {scores}u + c] * 0.5, {is_seen})");
        let with_other = |statement: &'static str| if self.sharers == 2 { statement } else { "" };
        let greatest = self.over(random, self.keys, &format!("high = max(high, {score});"));
        let weigh = format!(
            "let weight = max({score} - high + {WINDOW:?}, 0.0);\nadded += weight;
            weights[own * {weights}u + c] = f16(weight);"
        );
        let weigh = self.over(random, self.keys, &weigh);
        let rescale = self.over(random, self.width, &format!("partial[own * {sums}u + c] *= factor;"));
        self.if_it_has_a_row(&format!(
            "var high = greatest;\n{greatest}\n{}
            let factor = select(1.0, 0.5, high > greatest);\ngreatest = high;
            var added = 0.0;\n{weigh}\n{}\ntotal = total * factor + added;\n{}",
            with_other("high = max(high, subgroupShuffleXor(high, 1u));"),
            with_other("added += subgroupShuffleXor(added, 1u);"),
            if self.rescales { &rescale } else { "" },
        ))
    }

    fn work(&self, random: &mut Random, [q, k, v]: &[Tile; 3], keys: &str) -> String {
        let [scores, weights, sums] = self.pitches();
        let score = self.each("s", self.keys, |it, row, column| {
            format!(
                "{it} = coopMultiplyAdd({}, {}, {it});",
                q.load("Left", true, row, "k"),
                k.load("Right", false, column, "k")
            )
        });
        let add = self.each("o", self.width, |it, row, column| {
            let left = format!("coopLoadT<Left>(&weights[({row}) * {weights}u + k], {weights}u)");
            format!("{it} = coopMultiplyAdd({left}, {}, {it});", v.load("Right", true, "k", column))
        });
        let reload = |it: &str, row: &str, column: &str| {
            format!("{it} = coopLoadT<Sums>(&partial[({row}) * {sums}u + {column}], {sums}u);")
        };
        let [put, take] = [self.store("o", self.width, "partial", sums), self.each("o", self.width, reload)]
            .map(|text| if self.rescales { text } else { String::new() });
        format!(
            "{}\nfor (var k = 0u; k < {}u; k += 16u) {{\n{score}\n}}\n{}\n{put}
            workgroupBarrier();\n{}\nworkgroupBarrier();
            {take}\nfor (var k = 0u; k < {}u; k += 16u) {{\n{add}\n}}",
            self.each("s", self.keys, |it, _, _| format!("var {it} = Sums();")),
            self.width,
            self.store("s", self.keys, "scores", scores),
            self.by_rows(random, keys),
            self.keys,
        )
    }

    fn expected_row(&self, [q, k, v]: &[Tile; 3], row: u32) -> impl Iterator<Item = Option<f32>> + use<> {
        let (mut greatest, mut total, mut sums) = (MASKED, 0.0, vec![0.0; self.width as usize]);
        let keys = k.extents[0].value;
        for near in (0..keys).step_by(self.keys as usize) {
            let seen = (near..keys.min(near + self.keys)).filter(|&key| !self.is_causal || key <= row);
            let score = |key| 0.5 * (0..self.width).map(|at| q.at(row, at) * k.at(key, at)).sum::<f32>();
            let high = seen.clone().map(score).fold(greatest, f32::max);
            let factor = if high > greatest { 0.5 } else { 1.0 };
            (greatest, total) = (high, total * factor);
            sums.iter_mut().for_each(|it| *it *= if self.rescales { factor } else { 1.0 });
            for key in seen {
                let weight = (score(key) - high + WINDOW).max(0.0);
                total += weight;
                (0..).zip(&mut sums).for_each(|(at, it)| *it += weight * v.at(key, at));
            }
        }
        sums.into_iter().map(move |it| Some(2.0 * it + total + greatest))
    }
}

pub fn draft(random: &mut Random, checks: Checks) -> Draft {
    let it = Attention::new(random);
    let (rows, width, [scores, weights, sums]) = (it.rows(), it.width, it.pitches());
    let (is_ragged, blocks, passes) = (random.one_in(2), 1 + random.below(2), random.pick(&[0, 1, 2, 3, 4, 5, 6]));
    let values = [random.size(blocks, rows, is_ragged, 1), random.size(passes, it.keys, is_ragged, 1), width];
    let sizes = Sizes::new(random, values);
    let [queries, keys, _] = sizes.extents();
    // What lies past the last query is not stored, and what lies past the last key is masked.
    let tiles = [("q", &queries, rows), ("key", &keys, it.keys), ("v", &keys, it.keys)].map(|(name, extent, rows)| {
        let source = Source::of_halves(random);
        let (shape, values) = (Shape::new(random, source, [rows, width]), random.integers(extent.value * width, 1));
        let extents = [extent.clone(), Extent { value: width, name: "WIDTH" }];
        Tile { name, shape, extents, values, edge: Edge::any(random, !is_ragged, checks), checks }
    });
    let [q, k, v] = [(0, "first_row"), (1, "near"), (2, "near")]
        .map(|(at, top)| tiles[at].copy(random, 32 * it.subgroups, 1 + at as u32, [top, "0u"]));
    let (copy, work) = (k.and(v), it.work(random, &tiles, keys.name));
    let passes = Passes { end: &keys, step: it.keys, copies: &copy.statements, work: &work, advances: &copy.advance };
    let finish = format!("out[(first_row + own) * WIDTH + c] = 2.0 * partial[own * {sums}u + c] + total + greatest;");
    let finish = format!("if first_row + own < {} {{\n{}\n}}", queries.name, it.over(random, width, &finish));
    let body = format!(
        "let first_row = group.x * {rows}u;\nlet own = t / {}u;\nvar greatest = {MASKED:?}f;\nvar total = 0.0;
        {}\n{}\n{}\n{}\n{}\nworkgroupBarrier();\n{}",
        it.sharers,
        q.statements,
        it.each("o", width, |it, _, _| format!("var {it} = Sums();")),
        copy.before_loop,
        passes.text(random),
        it.store("o", width, "partial", sums),
        it.if_it_has_a_row(&finish),
    );
    let globals = format!(
        "const WIDTH = {width}u;\n{}{}
        var<workgroup> scores: array<f32, {rows} * {scores}>;
        var<workgroup> weights: array<f16, {rows} * {weights}>;
        var<workgroup> partial: array<f32, {rows} * {sums}>;",
        q.globals, copy.globals,
    );
    let expected = (0..queries.value).flat_map(|row| it.expected_row(&tiles, row)).collect();
    let inputs = tiles.iter().map(Tile::input).collect();
    Draft { globals, body, subgroups: it.subgroups, workgroups: [blocks, 1], sizes, inputs, expected }
}
