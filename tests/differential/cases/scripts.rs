//! Statements, variables and declarations. The shaders in `wgsl/` hold their own expected values.

use crossflop_backends::Checks;

use crate::{
    case::{Case, Data, Program, words},
    forms::script::script,
    numbers::{I32, I64, Number, Scalar, U32, U64},
};

fn value(words: impl IntoIterator<Item = i32>) -> Data {
    Data::Value(words.into_iter().flat_map(i32::to_le_bytes).collect())
}

fn with(mut case: Case, change: impl FnOnce(Program) -> Program) -> Case {
    case.program = change(case.program);
    case
}

fn bindings(name: &str) -> Case {
    // `triples` and `grid` end part of the way through an element, which does not count.
    let data = vec![
        ("bare", Data::words(0..7)),
        ("triples", Data::words(0..14)),
        ("grid", Data::words(0..24)),
        ("tail", Data::words(0..8)),
        ("large", value(0..2048)),
        ("small", value(0..2)),
    ];
    script(name, include_str!("wgsl/bindings.wgsl"), data)
}

fn out_of_range() -> Case {
    let mut data = Vec::from(["bare", "tail", "fixed"].map(|name| (name, Data::words([7; 4]))));
    data.push(("rows", value([7; 8])));
    script("an_index_out_of_range_harms_nothing", include_str!("wgsl/out_of_range.wgsl"), data)
}

fn past_the_end() -> Case {
    let data =
        [("words", 4), ("cells", 16), ("tail", 4), ("pairs", 4)].map(|(name, words)| (name, Data::words(0..words)));
    script(
        "past_the_end_of_a_buffer_nothing_is_stored_and_zero_is_loaded",
        include_str!("wgsl/past_the_end.wgsl"),
        data.into(),
    )
}

fn workgroups() -> Case {
    let data = vec![("dirt", Data::words([0])), ("mail", Data::Poisoned(3 * 70 * 4))];
    let case = script("workgroup_memory_is_zeroed_and_shared", include_str!("wgsl/workgroups.wgsl"), data);
    with(case, |program| Program { workgroups: [3, 1, 1], ..program })
}

/// The C dialect writes a buffer of this size past the caches. The grid is larger still.
fn large_output() -> Case {
    const VECTORS: usize = (1 << 20) + 3;
    let text = "@group(0) @binding(0) var<storage, read_write> out: array<vec4i>;
        @compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.x < arrayLength(&out) { out[id.x] = 4 * i32(id.x) + vec4(0, 1, 2, 3); }
        }";
    let program = Program::new("a_large_output_is_written_whole", text, vec![("out", Data::Poisoned(16 * VECTORS))]);
    Case::new(Program { workgroups: [VECTORS.div_ceil(256) as u32, 1, 1], ..program }, |outputs, verdict| {
        let right = (0..).zip(words(&outputs["out"])).filter(|(at, word)| at == word).count();
        verdict.compare("words", format_args!("in place"), (4 * VECTORS as i128).into(), Number::Int(right as i128));
    })
}

fn overrides() -> Case {
    let case = script("overrides_set_values_and_sizes", include_str!("wgsl/overrides.wgsl"), Vec::new());
    with(case, |program| Program {
        shader: program.shader.set("WIDTH", 5).set("GAIN", 2.5).set("OFFSET", -3).set("FAST", true),
        ..program
    })
}

fn contention(int: Scalar, space: &str) -> Case {
    let text = include_str!("wgsl/contention.wgsl").replace("COUNTERS", &format!("in_{space}"));
    let data = vec![("in_storage", Data::Storage(vec![0; 9 * int.bytes()]))];
    script(&format!("no_atomic_update_of_{int}_is_lost_in_{space}"), &format!("{text}alias T = {int};"), data)
}

fn else_if_chain(length: i32) -> Case {
    let arms: String = (1..=length).map(|arm| format!("else if x == {arm} {{ r = {}; }}\n", arm * arm)).collect();
    let text = format!(
        "fn squared(x: i32) -> i32 {{ var r = -1; if x == 0 {{ r = 0; }} {arms} return r; }}
         @compute @workgroup_size(1) fn main() {{
             var sum = 0;
             for (var x = n(0); x < n({length} + 2); x++) {{ sum += squared(x); }}
             check(sum) == {};
         }}",
        length * (length + 1) * (2 * length + 1) / 6 - 1
    );
    script(&format!("one_arm_is_taken_of_{length}_else_ifs"), &text, Vec::new())
}

pub fn cases() -> Vec<Case> {
    let names = vec![("constant", Data::words([0, 0])), ("half", value([11])), ("長さ", Data::words([12, 13]))];
    let decorated = vec![("seen_by_all", Data::Poisoned(32)), ("never_cached", Data::Poisoned(32))];
    let (body, sums) = (vec![("stored", Data::Poisoned(48))], vec![("sums", Data::words([0, 0]))]);
    let mut cases = vec![
        script("branches_take_the_right_arm", include_str!("wgsl/branches.wgsl"), Vec::new()),
        script("loops_continue_and_break", include_str!("wgsl/loops.wgsl"), Vec::new()),
        script("loops_are_left_together_or_in_turn", include_str!("wgsl/long_loops.wgsl"), Vec::new()),
        script("variables_outlast_a_barrier", include_str!("wgsl/carried.wgsl"), Vec::new()),
        script("side_effects_happen_in_order", include_str!("wgsl/order.wgsl"), Vec::new()),
        script("values_are_built_indexed_and_copied", include_str!("wgsl/values.wgsl"), Vec::new()),
        script("literals_keep_every_bit_in_any_width", include_str!("wgsl/wide_literals.wgsl"), Vec::new()),
        script("pointers_reach_their_variables", include_str!("wgsl/pointers.wgsl"), body),
        script("pointer_arguments_may_point_into_a_variable", include_str!("wgsl/inner_pointers.wgsl"), Vec::new()),
        script("coherent_and_volatile_buffers_work", include_str!("wgsl/decorations.wgsl"), decorated),
        script("any_name_will_do", include_str!("wgsl/names.wgsl"), names),
        script("no_atomic_update_of_f32_is_lost", include_str!("wgsl/float_contention.wgsl"), sums),
        bindings("buffers_bind_in_any_group_and_know_their_length"),
        out_of_range(),
        past_the_end(),
        workgroups(),
        overrides(),
        large_output(),
        else_if_chain(60),
        // More than the 256 levels of braces that clang takes, were each `else` to open one.
        else_if_chain(300),
    ];
    // These stay in range, divide by no zero and read no workgroup memory before they write it.
    let unchecked = [
        script("values_need_no_checks", include_str!("wgsl/values.wgsl"), Vec::new()),
        script("pointers_need_no_checks", include_str!("wgsl/pointers.wgsl"), vec![("stored", Data::Poisoned(48))]),
        bindings("buffers_need_no_checks"),
    ];
    cases.extend(unchecked.map(|case| with(case, |program| Program { checks: Checks::Off, ..program })));
    for int in [I32, U32, I64, U64] {
        cases.extend(["storage", "workgroup"].map(|space| contention(int, space)));
    }
    cases
}
