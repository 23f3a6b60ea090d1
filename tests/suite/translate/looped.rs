//! The C dialects, as a compiler sees them.

use std::{fs, process::Command};

use crossflop_backends::{
    Checks, Shader,
    translate::{C, Dialect, OPENACC, OPENMP, translate},
};

use super::{OUT, main};
use crate::common;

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
