//! Shaders that differ from a sound one by one edit, after which an optimisation would change their results.
//!
//! Each has to give the results of its plain translation, and the explanation has to name a line that is at fault.

use crossflop_backends::{
    Checks, Shader,
    translate::{CUDA, Optimisation},
};
use itertools::{Itertools, iproduct};
use libtest_mimic::Failed;

use super::subject::{self, Subject, Target};
use crate::case::{Data, Program};

const PRODUCT: &str = include_str!("product.wgsl");
const ROWS: &str = include_str!("rows.wgsl");
/// Six passes, which is more than a pipeline has stages.
const DEPTH: usize = 192;

pub struct NearMiss {
    pub name: &'static str,
    sound: &'static str,
    /// Texts that the sound shader has once, and what replaces each.
    edits: &'static [[&'static str; 2]],
    /// The optimisation that has to be refused, and texts of which the line that it names has one.
    refused: Option<(Optimisation, &'static [&'static str])>,
}

const fn refused(
    name: &'static str,
    optimisation: Optimisation,
    edits: &'static [[&'static str; 2]],
    lines: &'static [&'static str],
) -> NearMiss {
    let sound = if matches!(optimisation, Optimisation::Registers) { ROWS } else { PRODUCT };
    NearMiss { name, sound, edits, refused: Some((optimisation, lines)) }
}

/// An edit under which an optimisation may still apply, if it takes care.
const fn delicate(name: &'static str, sound: &'static str, edits: &'static [[&'static str; 2]]) -> NearMiss {
    NearMiss { name, sound, edits, refused: None }
}

const LOAD_A: &str = "let x = a[(i / 8u * sizes.k + near) / 4u + i % 8u];";
const LOOP_A: &str = "for (var i = t; i < 512u; i += WG) {";
const LOOP_K: &str = "for (var k = 0u; k < 32u; k += 16u) {";
const FIRST: &str = "let first = k * 64u;";
/// naga otherwise refuses a product under a condition that only a subgroup agrees on.
const ANY_CONTROL_FLOW: [&str; 2] = ["alias Left", "diagnostic(off, derivative_uniformity); alias Left"];
const READ_HIGH: &str = "high = max(high, scores[row * 32u + first + c]);";

#[rustfmt::skip]
pub const ALL: &[NearMiss] = {
    use Optimisation::{AsyncCopy, Layout, Pipeline, Registers, Wgmma};
    &[
    refused("a_tile_is_read_before_the_barrier", AsyncCopy, &[["// Copied.", "extra += f32(a_tile[4u * t]);"]], &["extra +="]),
    refused("a_copy_is_overwritten_before_the_barrier", AsyncCopy, &[["// Copied.", "a_tile[4u * t + 1u] = 1h;"]], &["= 1h"]),
    refused("a_copy_changes_its_values", AsyncCopy, &[["= x.y;", "= -x.y;"]], &["x.y"]),
    refused("a_copy_exchanges_its_lanes", AsyncCopy, &[["= x.y;", "= x.z ;"], ["= x.z;", "= x.y;"]], &["x.y"]),
    refused("a_source_is_writable", AsyncCopy, &[
        ["read> b:", "read_write> b:"],
        ["// Multiplied.", "b[(near * 16u + 512u + t) % (sizes.k * 16u)] = vec4(2h);\nstorageBarrier();"],
    ], &["y.x", "let y", "read_write> b", "vec4(2h)"]),
    refused("an_edge_is_not_zero", AsyncCopy, &[[LOAD_A, "var x = vec4(1h);\nif i < 400u { x = a[i + near]; }"]], &["x.x", "vec4(1h)", "i < 400u"]),
    delicate("a_source_is_not_aligned_to_16_bytes", PRODUCT, &[["b[near * 16u + j]", "b[near * 15u + j + sizes.some]"]]),
    delicate("a_destination_is_not_aligned", PRODUCT, &[
        ["a_tile: array<f16, 64 * 32>", "a_tile: array<f16, 64 * 32 + 1>"],
        ["a_tile[4u * i] = x.x;", "a_tile[4u * i + 4u] = x.x; if i == 0u { a_tile[0] = 1h; }"],
    ]),
    delicate("a_copied_value_is_used_again", PRODUCT, &[["= x.w;", "= x.w; extra += f32(x.z);"]]),

    refused("a_tile_is_read_after_the_loop", Pipeline, &[["// End.", "extra = f32(a_tile[t * 7u]);"]], &["extra = f32"]),
    refused("a_tile_is_multiplied_after_the_loop", Pipeline, &[
        ["// End.", "s0 = coopMultiplyAdd(coopLoadT<Left>(&a_tile[0], 32u), coopLoadT<Right>(&b_tile[0], 64u), s0);"],
    ], &["a_tile[0]"]),
    refused("a_tile_is_read_before_it_is_copied_again", Pipeline, &[
        ["// Top.", "if near > 0u { extra += f32(a_tile[t * 7u]); }\nworkgroupBarrier();"],
    ], &["extra +="]),
    refused("a_tile_is_written_by_another_store", Pipeline, &[["// Filled.", "a_tile[t * 9u] = 2h;\nworkgroupBarrier();"]], &["= 2h"]),
    refused("a_guard_has_no_else", Pipeline, &[
        [LOAD_A, "if near + i % 8u * 4u < sizes.k - 16u {\nlet x = a[(i / 8u * sizes.k + near) / 4u + i % 8u];"],
        ["= x.w;", "= x.w; }"],
    ], &["sizes.k - 16u", "x.x"]),
    refused("only_the_first_pass_copies_a_tile", Pipeline, &[
        [LOOP_A, "if near == 0u { for (var i = t; i < 512u; i += WG) {"],
        ["= x.w;", "= x.w; }"],
    ], &["near == 0u", "x.x"]),
    refused("later_passes_copy_less", Pipeline, &[["i < 512u", "i < 512u - near"]], &["512u - near", "x.x"]),
    refused("half_of_a_tile_is_copied_before_the_loop", Pipeline, &[
        ["// Start.", "for (var e = t; e < 1024u; e += WG) { a_tile[1024u + e] = f16(e % 3u); }"],
        ["i < 512u", "i < 256u"],
    ], &["1024u + e", "x.x", "i < 256u"]),
    refused("an_address_depends_on_the_last_tile", Pipeline, &[
        ["// Start.", "var skip = 0u;"],
        ["b[near * 16u + j]", "b[skip * 16u + j]"],
        ["// Multiplied.", "skip = u32(abs(a_tile[5])) * 32u;"],
    ], &["skip", "y.x"]),
    refused("an_address_depends_on_what_a_pass_stored", Pipeline, &[
        ["// Start.", "out[4096u + t] = 0.0;"],
        ["b[near * 16u + j]", "b[u32(out[4096u + t]) * 16u + j]"],
        ["// Multiplied.", "out[4096u + t] = f32(160u - near);"],
    ], &["4096u + t", "y.x"]),
    refused("the_loop_has_a_break", Pipeline, &[
        ["// Start.", "var done = 0u;"],
        ["near < sizes.k;", "near < 2u * sizes.k;"],
        ["// Emptied.", "done += 32u;\nif done == sizes.k { break; }"],
    ], &["break;"]),
    refused("the_loop_has_a_continue", Pipeline, &[["// Top.", "if near == 64u { continue; }"]], &["continue;"]),
    delicate("the_loop_has_a_return", PRODUCT, &[
        ["near < sizes.k;", "near < 2u * sizes.k;"],
        ["// Multiplied.", "let to = &out[subgroup * 1024u]; let it = s1; coopStoreT(it, to, 64u);"],
        ["// Emptied.", "if near + 32u == sizes.k { return; }"],
    ]),
    delicate("a_pass_moves_the_counter", PRODUCT, &[["// Multiplied.", "near += 32u * u32(near == 32u);"]]),
    delicate("a_pass_moves_the_end", PRODUCT, &[
        ["// Start.", "var end = 2u * sizes.k;"],
        ["near < sizes.k;", "near < end;"],
        ["// Multiplied.", "end -= 32u;"],
    ]),
    delicate("a_copy_counts_what_it_does", PRODUCT, &[["= x.w;", "= x.w; extra += 1.0;"], ["// Multiplied.", "extra *= 2.0;"]]),
    delicate("a_copy_writes_a_buffer_too", PRODUCT, &[
        ["// Top.", "out[4096u + t] = f32(near);"],
        ["// Multiplied.", "extra += out[4096u + t] * f32(near);"],
    ]),
    delicate("a_tile_is_copied_twice_in_a_pass", PRODUCT, &[["// Emptied.", "
        for (var e = t; e < 512u; e += WG) {
            let z = b[e];
            b_tile[4u * e] = z.x; b_tile[4u * e + 1u] = z.y; b_tile[4u * e + 2u] = z.z; b_tile[4u * e + 3u] = z.w;
        }
        workgroupBarrier();
        s0 = coopMultiplyAdd(coopLoadT<Left>(&a_tile[subgroup * 512u], 32u), coopLoadT<Right>(&b_tile[0], 64u), s0);
        workgroupBarrier();"]]),
    delicate("passes_fill_the_halves_of_a_tile_in_turn", PRODUCT, &[
        ["// Start.", "var turn = 0u;"],
        [LOOP_A, "for (var i = t + turn; i < select(turn + 256u, 512u, near == 0u); i += WG) {"],
        ["// Multiplied.", "turn = 256u - turn;"],
    ]),

    refused("an_ordinary_load_reads_a_tile", Layout, &[["// Filled.", "extra += f32(b_tile[t * 11u]);"]], &["extra +="]),
    refused("a_tile_is_loaded_with_two_strides", Layout, &[["first + 16u], 64u", "first + 16u], 32u"]], &["first + 16u", "b_tile[first"]),
    delicate("a_matrix_starts_within_16_columns", PRODUCT, &[["first + 16u]", "first + 8u]"]]),
    delicate("a_matrix_starts_within_8_rows", PRODUCT, &[["subgroup * 512u + k", "subgroup * 416u + k"]]),
    delicate("a_matrix_runs_over_the_end_of_its_rows", PRODUCT, &[["first + 48u]", "first / 2u + 56u]"]]),
    delicate("a_matrix_starts_at_a_column_from_a_uniform", PRODUCT, &[["first + 16u]", "first + 8u * sizes.some]"]]),
    delicate("a_tile_is_loaded_in_both_orders", PRODUCT, &[["coopLoadT<Right>(&b_tile[first + 16u]", "coopLoad<Right>(&b_tile[first + 16u]"]]),
    delicate("one_tile_is_both_factors", PRODUCT, &[["&a_tile[subgroup * 512u + k], 32u", "&b_tile[first_of(subgroup) + k], 64u"],
        ["@compute", "fn first_of(subgroup: u32) -> u32 { return subgroup % 2u * 1024u; }\n@compute"]]),

    refused("b_differs_among_four_subgroups", Wgmma, &[[FIRST, "let first = (k + subgroup % 2u * 16u) % 32u * 64u;"]], &["b_tile[first", "let first"]),
    refused("b_differs_in_the_last_subgroup", Wgmma, &[[FIRST, "let first = (k ^ (subgroup / 3u * 16u)) * 64u;"]], &["b_tile[first", "let first"]),
    refused("only_some_subgroups_multiply", Wgmma, &[
        ANY_CONTROL_FLOW,
        [LOOP_K, "if subgroup < sizes.some + 2u {\nfor (var k = 0u; k < 32u; k += 16u) {"],
        ["// Multiplied.", "}"],
    ], &["sizes.some + 2u", "coopMultiplyAdd"]),
    refused("subgroups_multiply_to_different_depths", Wgmma, &[["k < 32u;", "k < 16u + subgroup % 2u * 16u;"]], &["subgroup % 2u", "coopMultiplyAdd"]),
    refused("the_workgroup_has_96_invocations", Wgmma, &[["WG = 128u", "WG = 96u"]], &["coopMultiplyAdd", "fn main", "@compute"]),
    refused("the_workgroup_has_160_invocations", Wgmma, &[
        ["WG = 128u", "WG = 160u"],
        ["subgroup * 512u + k", "subgroup % 4u * 512u + k"],
        ["// End.", "if subgroup == 4u { return; }"],
    ], &["coopMultiplyAdd", "fn main", "@compute"]),
    refused("a_subgroup_returns_before_the_last_product", Wgmma, &[ANY_CONTROL_FLOW, ["// End.", "
        if subgroup == sizes.some { return; }
        let last = coopLoadT<Left>(&a_tile[subgroup * 512u], 32u);
        s0 = coopMultiplyAdd(last, coopLoadT<Right>(&b_tile[0], 64u), s0);"]], &["return;", "(last,"]),
    delicate("subgroups_take_the_rows_of_a_backwards", PRODUCT, &[["subgroup * 512u + k", "(3u - subgroup) * 512u + k"]]),
    delicate("subgroups_share_their_rows_of_a", PRODUCT, &[["subgroup * 512u + k", "k"]]),
    delicate("the_columns_of_b_come_in_another_order", PRODUCT, &[["first + 16u]", "first + 32u ]"], ["first + 32u]", "first + 16u]"]]),
    delicate("a_product_adds_to_another_products_sums", PRODUCT, &[["64u), s1);", "64u), s0);"]]),
    delicate("sums_move_between_variables", PRODUCT, &[["// Multiplied.", "let old = s0; s0 = s3; s3 = old;"]]),
    delicate("sums_are_stored_in_each_pass", PRODUCT, &[
        ["// Multiplied.", "let to = &out[4352u + near * 32u + subgroup * 256u]; let it = s2; coopStoreT(it, to, 16u);"],
    ]),
    delicate("sums_are_cleared_in_one_pass", PRODUCT, &[["// Filled.", "if near == 64u { s1 = Sums(); }"]]),

    refused("an_invocation_reads_another_subgroups_row", Registers, &[[READ_HIGH, "high = max(high, scores[(63u - row) * 32u + first + c]);"]], &["63u - row"]),
    refused("an_invocation_reads_a_column", Registers, &[[READ_HIGH, "high = max(high, scores[(first + c) * 32u + row % 32u]);"]], &["row % 32u"]),
    refused("a_score_is_read_at_a_place_from_a_uniform", Registers, &[["// Weighed.", "extra += scores[t * 3u + sizes.some];"]], &["t * 3u"]),
    refused("a_subgroup_loads_anothers_weights", Registers, &[["weights[own]", "weights[1536u - own]"]], &["1536u - own"]),
    delicate("a_row_is_scanned_in_order", ROWS, &[["= f16(weight);", "= f16(extra % 8.0);"]]),
    delicate("a_row_is_folded_in_order", ROWS, &[["extra += weight;", "extra = (2.0 * extra + weight) % 64.0;"]]),
    delicate("the_halves_of_a_row_keep_their_own_greatest", ROWS, &[["high = max(high, subgroupShuffleXor(high, 1u));", ""]]),
    delicate("the_halves_of_a_row_keep_their_own_totals", ROWS, &[["extra += subgroupShuffleXor(extra, 1u);", ""]]),
    delicate("a_greatest_comes_from_another_row", ROWS, &[["(high, 1u)", "(high, 2u)"]]),
    delicate("a_row_is_read_in_part", ROWS, &[["c < 16u", "c < 15u"]]),
    delicate("a_row_is_left_early", ROWS, &[[READ_HIGH, "high = max(high, scores[row * 32u + first + c]);\nif high > 9.0 { break; }"]]),
    delicate("a_weight_depends_on_its_neighbour", ROWS, &[["- high + 20.0", "- scores[row * 32u + first + (d ^ 3u)]"]]),
    delicate("a_weight_depends_on_its_invocation", ROWS, &[["- high + 20.0", "- high + f32(t % 7u + d)"]]),
    delicate("a_total_counts_the_steps", ROWS, &[["extra += weight;", "extra += weight + 1.0;\nhigh -= 1.0;"]]),
    delicate("weights_go_to_their_row_backwards", ROWS, &[["weights[row * 32u + first + d]", "weights[row * 32u + 31u - first - d]"]]),
    delicate("a_weight_is_kept_from_an_earlier_pass", ROWS, &[["weights[row * 32u + first + d] = f16(weight);",
        "if near == 0u || weight > 0.0 { weights[row * 32u + first + d] = f16(weight); }"]]),
    delicate("scores_are_read_after_the_loop", ROWS, &[["// End.", "extra += scores[row * 32u + first + 3u];"]]),
    ]
};

/// Small integers with no symmetry.
fn element(matrix: usize, at: usize) -> f32 {
    ((at * at * (matrix + 2) + at / 5 + at / 67) % 7) as f32 - 3.0
}

fn program(name: &str, source: &str) -> Program {
    let halves = |matrix| {
        Data::Storage((0..64 * DEPTH).flat_map(|at| half::f16::from_f32(element(matrix, at)).to_le_bytes()).collect())
    };
    let sizes = Data::Value([DEPTH as u32, 1].into_iter().flat_map(u32::to_le_bytes).collect());
    let data = vec![("out", Data::words([0; 4352 + 32 * DEPTH])), ("a", halves(0)), ("b", halves(1)), ("sizes", sizes)];
    Program { shader: Shader::new(name, source), workgroups: [1; 3], data, checks: Checks::Off }
}

pub fn sound_programs() -> [Program; 2] {
    [PRODUCT, ROWS].map(|source| program("sound", source))
}

pub fn sound_product() -> Subject {
    let sum = |(row, column)| (0..DEPTH).map(|k| element(0, row * DEPTH + k) * element(1, k * 64 + column)).sum();
    let mut expected: Vec<_> = iproduct!(0..64, 0..64).map(sum).map(Some).collect();
    expected.resize(4352 + 32 * DEPTH, Some(0.0));
    Subject { program: program("the_sound_product", PRODUCT), expected }
}

/// Otherwise a refusal would show nothing.
pub fn the_sound_shaders_are_optimised() -> Result<(), Failed> {
    use Optimisation::{AsyncCopy, Layout, Pipeline, Registers, Wgmma};
    for (program, wanted) in sound_programs().iter().zip([&[AsyncCopy, Layout, Wgmma, Pipeline][..], &[Registers]]) {
        let all = subject::explanations(program, &CUDA, Target::Hopper)?;
        for optimisation in wanted {
            let its = all.iter().filter(|it| it.optimisation == *optimisation);
            assert!(
                its.map(|it| it.is_applied).dedup().eq([true]),
                "{optimisation} does not apply throughout: {all:#?}"
            );
        }
    }
    Ok(())
}

impl NearMiss {
    pub fn program(&self) -> Program {
        let edit = |text: String, [from, to]: &[&str; 2]| {
            assert_eq!(text.matches(from).count(), 1, "`{from}` in {}", self.name);
            text.replace(from, to)
        };
        program(self.name, &self.edits.iter().fold(self.sound.into(), edit))
    }

    pub fn is_explained(&self) -> Result<(), Failed> {
        let (Some((optimisation, texts)), program) = (self.refused, self.program()) else { return Ok(()) };
        let all = subject::explanations(&program, &CUDA, Target::Hopper)?;
        let line = |message: &str| program.source().lines().nth(message.split(':').nth(1)?.parse::<usize>().ok()? - 1);
        // A loop's copies cannot run ahead if they are not copies, or their tile has other uses.
        let needed = [Optimisation::AsyncCopy, Optimisation::Layout];
        let counts = |it| it == optimisation || optimisation == Optimisation::Pipeline && needed.contains(&it);
        let refusals = all.iter().filter(|it| counts(it.optimisation) && !it.is_applied);
        if refusals.filter_map(|it| line(&it.message)).any(|line| texts.iter().any(|text| line.contains(text))) {
            return Ok(());
        }
        let said = all.iter().map(|it| format!("{} ({}): {}", it.optimisation, it.is_applied, it.message)).join("\n");
        Err(format!("{optimisation} is not refused at a line with one of {texts:?}:\n{said}").into())
    }

    pub fn has_refusal(&self) -> bool {
        self.refused.is_some()
    }
}
