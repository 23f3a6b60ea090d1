//! The C dialects, as a compiler sees them.

use std::{fs, process::Command};

use crossflop_backends::{
    Checks, Shader,
    translate::{C, Dialect, OPENACC, OPENMP, translate},
};
use itertools::Itertools;

use super::{OUT, main};
use crate::{common, crossflop};

/// The assembly, or `None` without GCC.
fn compiled(source: &str, dialect: &'static Dialect, flags: &str) -> Option<String> {
    let code = translate(&Shader::new("my.wgsl", source).program_of(&[]).unwrap(), dialect, Checks::Off).unwrap();
    let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
    fs::write(&file, code.source).unwrap();
    let Ok(output) =
        Command::new("gcc").args(["-S", "-o-", "-Werror"]).args(flags.split(' ')).arg(file.path()).output()
    else {
        common::lacking("gcc");
        return None;
    };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8(output.stdout).unwrap())
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn a_loop_of_one_invocations_scalars_is_vectorised_across_the_workgroup() {
    let body = "var x = f32(t); for (var k = 0u; k < out[64]; k++) { x = fma(x, x, 0.25); }\nout[t] = bitcast<u32>(x);";
    let has_wide_fma = |source: &str| {
        let assembly = compiled(source, &C, "-O3 -mavx2 -mfma")?;
        Some(assembly.lines().any(|line| line.contains("vfmadd") && line.contains("%ymm")))
    };
    let source = format!("{OUT}{}", main(body));
    assert_ne!(has_wide_fma(&source), Some(false));
    // Too few to be taken through the loop together.
    assert_ne!(has_wide_fma(&source.replace("workgroup_size(64)", "workgroup_size(7)")), Some(true));
}

#[test]
fn entry_points_that_share_a_function_compile_as_one_file() {
    let others = "var<workgroup> cell: u32;
        fn total() -> u32 { return subgroupAdd(cell); }
        @compute @workgroup_size(1) fn other() { cell = total(); }
        @compute @workgroup_size(1) fn idle() {}";
    let source = format!("{OUT}{others}{}", main("out[t] = total();"));
    for (dialect, flags) in [(&C, "-O0"), (&OPENMP, "-fopenmp"), (&OPENACC, "-fopenacc")] {
        let Some(assembly) = compiled(&source, dialect, flags) else { return };
        for name in ["main_:", "other_:", "idle_:", "main_scratch:"] {
            assert!(assembly.contains(name), "{name} in {}", dialect.name);
        }
    }
}

#[test]
fn barriers_that_double_with_each_call_are_refused() {
    let doubling: String = (1..40).map(|k| format!("fn f{k}() {{ f{0}(); f{0}(); }} ", k - 1)).collect();
    let source = format!("fn f0() {{ workgroupBarrier(); }} {doubling}\n{}", main("f39();"));
    let outcome = translate(&Shader::new("my.wgsl", source).program_of(&[]).unwrap(), &C, Checks::On);
    let message = outcome.unwrap_err().to_string();
    assert!(message.starts_with("my.wgsl:1:") && message.contains("more than 10,000 barriers"), "{message}");
}

#[test]
fn only_a_buffer_that_is_just_written_and_in_order_goes_past_the_caches() {
    let streams = |statement: &str| {
        let declarations = "@group(0) @binding(0) var<storage, read_write> out: array<vec4u>;
            fn first() -> vec4u { return out[0]; }";
        let source = format!("{declarations}\n{}", main(statement));
        let program = Shader::new("my.wgsl", source).program_of(&[]).unwrap();
        translate(&program, &C, Checks::Off).unwrap().source.contains("movntps")
    };
    assert!(streams("out[t + 64] = vec4(t);"));
    assert!(streams("let base = 64 * arrayLength(&out); let at = base + t; out[at] = vec4(t);"));
    assert!(!streams("out[t] = first();"), "a function reads the buffer");
    assert!(!streams("var base = t; out[base + t] = vec4(t);"), "a variable may differ between invocations");
    for other in
        ["out[t] += 1u;", "out[2 * t] = vec4(t);", "out[t + t] = vec4(t);", "out[t].x = t;", "out[0] = vec4(t);"]
    {
        assert!(!streams(other), "{other}");
    }
}

const STRIPS: &str = include_str!("../../differential/cases/wgsl/strips.wgsl");

/// The C of a shader that the differential suite holds to its results.
fn with_strips(loops: &str, vector_bytes: u32) -> String {
    let source = [include_str!("../../differential/cases/wgsl/strips_common.wgsl"), loops].concat();
    let program = Shader::new("my.wgsl", source).program_of(&[]).unwrap();
    translate(&program, Dialect::c_for_vectors(vector_bytes), Checks::On).unwrap().source
}

#[test]
fn uniform_loops_are_run_in_strips_and_near_misses_are_not() {
    let loops_in_strips = |loops, bytes| with_strips(loops, bytes).matches("bool is_unfinished").count();
    for bytes in [16, 32, 64] {
        assert_eq!(loops_in_strips(STRIPS, bytes), STRIPS.matches("// In strips.").count(), "{bytes} bytes");
        let missed = include_str!("../../differential/cases/wgsl/strips_missed.wgsl");
        assert_eq!(loops_in_strips(missed, bytes), 0, "{bytes} bytes");
    }
}

/// The differential suite sees only the width of the processor at hand.
#[test]
fn strips_of_every_width_give_the_same_results() {
    let caller = r#"
        u32 given[1024], out[9 * 64], lengths[] = {1024, 9 * 64}, twelve = 12, grid[] = {1, 1, 1};
        main_state scratch;
        int main(void) {
            for (u32 at = 0; at < 1024; at++) given[at] = (at + 1) * 0x9e3779b9u >> 12;
            u32* buffers[] = {given, out};
            const void* arguments[] = {buffers, lengths, buffers + 1, lengths + 1, &twelve};
            main_(arguments, grid, 0, 1, &scratch);
            for (u32 at = 0; at < 9 * 64; at++) __builtin_printf("%u\n", out[at]);
        }"#;
    let folder = tempfile::tempdir().unwrap();
    let (source, program) = (folder.path().join("strips.c"), folder.path().join("strips.exe"));
    let results = |bytes| {
        fs::write(&source, with_strips(STRIPS, bytes) + caller).unwrap();
        let built = Command::new("gcc").arg(&source).args(["-Werror", "-lm", "-o"]).arg(&program).output().ok()?;
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        Some(String::from_utf8(Command::new(&program).output().unwrap().stdout).unwrap())
    };
    let Some(usual) = results(32) else { return common::lacking("gcc") };
    assert!(usual.lines().unique().count() > 300, "{usual}");
    assert_eq!([results(16), results(64)], [Some(usual.clone()), Some(usual)]);
}

#[test]
fn a_uniform_loop_with_a_barrier_has_no_masks_and_no_counter_for_each_invocation() {
    let scratch = |bound: &str| {
        let body = format!("for (var k = 0u; k < {bound}; k++) {{ out[t] += k; storageBarrier(); }}");
        let program = Shader::new("my.wgsl", format!("{OUT}{}", main(&body))).program_of(&[]).unwrap();
        translate(&program, &C, Checks::On).unwrap().source.matches("state->").count()
    };
    assert_eq!(scratch("arrayLength(&out)"), 0);
    assert_ne!(scratch("out[64]"), 0, "the kernel can write its bound");
}

#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn the_portable_gemm_multiplies_whole_vectors_in_a_loop_that_stores_nothing() {
    let Some(assembly) = compiled(include_str!("../../../shaders/gemm.wgsl"), &C, "-O2 -mavx2 -mfma") else { return };
    let is_product = |line: &&str| line.contains("vfmadd") && line.contains("%ymm");
    let is_store = |line: &str| line.contains("%ymm") && line.ends_with(')');
    // A basic block ends at its jump.
    let blocks = assembly.split("\n.L").flat_map(|text| text.split("\n\tj"));
    let in_registers = blocks.filter(|block| !block.lines().any(is_store)).flat_map(str::lines).filter(is_product);
    assert!(in_registers.count() >= 64, "an invocation has 64 sums");
}

#[test]
fn explain_names_each_loop_that_runs_in_strips_and_the_line_that_stops_each_other() {
    let loops = [
        ("k < 100", "sum += table[k + t];", "applied", 0, "the loop runs"),
        ("k < 100 + t", "sum += table[k + t];", "not applied", 0, "some invocations may"),
        ("k < 100", "sum += table[k * t];", "not applied", 1, "a strip would load neither"),
        ("k < 100", "out[t] = k;", "not applied", 1, "this stores to something other"),
        ("k < 100", "own[k % 4] += table[t];", "not applied", 1, "this index into an invocation's own"),
        ("k < 100", "workgroupBarrier();", "not applied", 0, "the loop has a barrier"),
    ];
    let body = loops.map(|(test, work, ..)| format!("for (var k = 0u; {test}; k++) {{\n{work}\n}}\n")).concat();
    let source = format!(
        "{OUT}@group(0) @binding(1) var<storage> table: array<u32>;\n{}",
        main(&format!("var sum = 0u; var own = array<u32, 4>();\n{body}out[t] = sum + own[1];"))
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("my.wgsl"), &source).unwrap();
    let translate = |flags| crossflop(folder.path(), &format!("translate my.wgsl --to c {flags}")).exits(0).stdout;
    let (said, first) = (translate("--explain"), source.lines().position(|it| it.starts_with("for")).unwrap() + 1);
    for (nth, (_, _, verdict, below, words)) in loops.into_iter().enumerate() {
        let start = format!("strips: {verdict}: my.wgsl:{}:", first + 3 * nth + below);
        assert!(said.lines().any(|line| line.starts_with(&start) && line.contains(words)), "{start} in {said}");
    }
    assert!(translate("--explain --without strips").contains("strips: not applied: it was left out"));
    assert_ne!(translate("--without strips"), translate(""));
}
