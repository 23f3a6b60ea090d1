//! Products of matrices in every order and from each kind of memory.

use crossflop_backends::Checks;

use super::{element, halves};
use crate::{
    case::{Case, Data, Program},
    numbers::Number,
};

/// Each array holds its matrix from this index on, with more than its side from row to row.
const FIRST: usize = 16;
const STRIDE: usize = 24;
const LEN: usize = FIRST + 16 * STRIDE;

const SHADER: &str = "enable wgpu_cooperative_matrix;
@group(0) @binding(0) var<storage> given: array<i32>;
@group(0) @binding(1) var<storage> far_a: array<f16>;
@group(0) @binding(2) var<storage> far_b: array<f16>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;
var<workgroup> near_a: array<f16, LEN>;
var<workgroup> near_b: array<f16, LEN>;
var<workgroup> near_c: array<f32, LEN>;

@compute @workgroup_size(64)
fn main(@builtin(local_invocation_index) t: u32, @builtin(subgroup_id) subgroup: u32) {
    for (var i = t; i < LEN; i += 64) {
        near_a[i] = far_a[i];
        near_b[i] = far_b[i];
        near_c[i] = f32(given[i]);
    }
    workgroupBarrier();
";

/// The orders and the memory of one product. Each bit of the product's number chooses one of them.
struct Choice {
    is_row_major: [bool; 4],
    memory: &'static str,
}

impl Choice {
    fn of(product: usize) -> Self {
        let [a, b, c, is_near] = [0, 1, 2, 3].map(|bit| product >> bit & 1 == 1);
        Self { is_row_major: [a, b, c, a != c], memory: if is_near { "near" } else { "far" } }
    }

    /// The place of an element in A, B, C or the result, which `matrix` numbers from 0.
    fn index(&self, matrix: usize, row: usize, column: usize) -> usize {
        FIRST + if self.is_row_major[matrix] { row * STRIDE + column } else { column * STRIDE + row }
    }
}

const PRODUCTS: usize = 16;

pub fn case(side: usize, checks: Checks) -> Case {
    let product = |number| {
        let Choice { is_row_major, memory } = Choice::of(number);
        let [a, b, c, d] = is_row_major.map(|it| if it { "T" } else { "" });
        format!(
            "{{ let sums = coopMultiplyAdd(
                coopLoad{a}<coop_mat{side}x{side}<f16, A>>(&{memory}_a[{FIRST}], {STRIDE}u),
                coopLoad{b}<coop_mat{side}x{side}<f16, B>>(&{memory}_b[{FIRST}], {STRIDE}u),
                coopLoad{c}<coop_mat{side}x{side}<f32, C>>(&near_c[{FIRST}], {STRIDE}u));
            if subgroup == 0 {{ coopStore{d}(sums, &out[{number} * LEN + {FIRST}], {STRIDE}u); }} }}\n"
        )
    };
    let source = format!("{SHADER}{}}}\nconst LEN = {LEN}u;", (0..PRODUCTS).map(product).collect::<String>());
    let data = vec![
        ("given", Data::words((0..LEN).map(|at| element(2, at)))),
        ("far_a", halves((0..LEN).map(|at| element(0, at)))),
        ("far_b", halves((0..LEN).map(|at| element(1, at)))),
        ("out", Data::words([0; PRODUCTS * LEN])),
    ];
    let name = format!("cooperative_matrices_in_each_order_with_checks_{checks:?}").to_lowercase();
    Case::new(Program { checks, ..Program::new(&name, &source, data) }, move |outputs, verdict| {
        let out: Vec<f32> = bytemuck::pod_collect_to_vec(&outputs["out"]);
        for (number, found) in out.chunks(LEN).enumerate() {
            let (choice, mut expected) = (Choice::of(number), [0; LEN]);
            let of = |matrix, row, column| element(matrix, choice.index(matrix, row, column));
            for (row, column) in (0..side * side).map(|at| (at / side, at % side)) {
                let product: i32 = (0..side).map(|k| of(0, row, k) * of(1, k, column)).sum();
                expected[choice.index(3, row, column)] = product + of(2, row, column);
            }
            for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
                let found = Number::Int(found.round() as i128);
                verdict.compare(&format!("product {number}"), at, i128::from(expected).into(), found);
            }
        }
    })
}
