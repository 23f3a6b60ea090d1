//! The passes for NVIDIA's matrix units reach the example and the catalog, and the command says so.
//! `tests/differential/tiles/` holds them to their results.

use std::{fs, process::Command};

use crossflop_backends::{
    Checks, Shader,
    translate::{CUDA, NvidiaGpu, Optimisation, Options, Translation, translate_with},
};

use crate::{
    common::{Outcome, lacking, sample},
    crossflop,
    kernels::with_its_start,
};

const DENSE: &str = include_str!("../../../examples/dense/dense.wgsl");
const SMALL: &str = "examples/dense/dense.wgsl -a TILE_M=64 -a TILE_N=32";
const FOR_PRODUCTS: [Optimisation; 4] =
    [Optimisation::AsyncCopy, Optimisation::Layout, Optimisation::Wgmma, Optimisation::Pipeline];

fn for_hopper(shader: &Shader, checks: Checks) -> Translation {
    let options = Options { checks, gpu: Some(NvidiaGpu::under_cuda(90)), ..Options::default() };
    translate_with(&shader.program_of(&[]).unwrap(), &CUDA, &options).unwrap()
}

fn applied(translation: &Translation, optimisation: Optimisation) -> bool {
    translation.explanations.iter().any(|it| it.optimisation == optimisation && it.is_applied)
}

fn translate(flags: &str) -> Outcome {
    crossflop(env!("CARGO_MANIFEST_DIR"), &format!("translate {flags}"))
}

#[test]
fn the_example_is_short_and_keeps_its_passes_under_other_names_and_with_another_tile() {
    assert!(DENSE.lines().count() < 100);
    let names =
        [("_tile", "_block"), ("sums", "acc"), ("thread", "me"), ("TILE_", "B"), ("sizes", "p"), ("fn main", "fn go")];
    let renamed = names.iter().fold(DENSE.to_owned(), |text, (old, new)| text.replace(old, new));
    let shader = Shader::new("other.wgsl", renamed).set("BM", 64).set("BN", 96).set("BK", 32);
    let translation = for_hopper(&shader, Checks::On);
    assert_eq!(FOR_PRODUCTS.map(|it| applied(&translation, it)), [true; 4], "{:?}", translation.explanations);
    assert!(translation.source.contains("m64n96k16") && !translation.source.contains("mma.sync"));
    assert_eq!(translation.source, for_hopper(&shader, Checks::On).source, "a cache needs the same text each time");
}

/// The stages of 128 × 256 fill the card's 227 KiB, and three of 128 × 128 fill half of it.
#[test]
fn products_run_on_only_where_the_copies_stay_two_passes_ahead() {
    for ([rows, columns], stages, runs_on) in [([128, 256], 4, true), ([128, 128], 3, false), ([64, 64], 6, true)] {
        let shader = Shader::new("dense.wgsl", DENSE).set("TILE_M", rows).set("TILE_N", columns);
        let Translation { source, .. } = for_hopper(&shader, Checks::Off);
        let ahead = stages - 1 - u32::from(runs_on);
        assert!(source.contains(&format!("cp.async.wait_group {};", ahead - 1)), "{rows} × {columns}");
        assert_eq!(source.contains("wgmma.wait_group.sync.aligned 1;"), runs_on);
        // A loop with no passes has to go round the last wait.
        let after_last_wait = source.rsplit_once("wgmma.wait_group").unwrap().1.lines().nth(2).unwrap();
        assert_eq!(after_last_wait.trim() == "} else {", runs_on, "{after_last_wait}");
    }
}

#[test]
fn explain_names_each_pass_with_its_line() {
    let line_of = |text: &str| DENSE.lines().position(|line| line.contains(text)).unwrap() + 1;
    let said = translate(&format!("{SMALL} --to cuda --explain")).exits(0).stdout;
    let expected = [
        ("async-copy: applied", "x_tile[i] = x["),
        ("layout: applied", "w_tile[i] = w["),
        ("wgmma: applied", "coopMultiplyAdd"),
        ("pipeline: applied", "x_tile[i] = x["),
        ("registers: not applied", "y[row"),
    ];
    for (verdict, text) in expected {
        assert!(said.contains(&format!("{verdict}: examples/dense/dense.wgsl:{}:", line_of(text))), "{said}");
    }
    for (flags, words) in [
        ("--to cuda --arch sm_80", "wgmma: not applied: it needs sm_90"),
        ("--to opencl", "wgmma: not applied: it needs sm_90, under CUDA"),
        ("--to cuda --arch SM_75", "layout: not applied: it needs sm_80"),
        ("--to cuda --without Pipeline", "pipeline: not applied: it was left out"),
    ] {
        let said = translate(&format!("{SMALL} --explain {flags}")).exits(0).stdout;
        assert!(said.contains(words), "{said}");
    }
}

#[test]
fn only_a_named_gpu_gets_its_own_instructions() {
    let has = |flags: &str| {
        let code = translate(&format!("{SMALL} {flags}")).exits(0).stdout;
        ["mma.sync", "cp.async", "wgmma", "bytes of dynamic shared memory"].map(|text| code.contains(text))
    };
    assert_eq!(has("--to cuda"), [true, false, false, false]);
    assert_eq!(has("--to opencl --arch sm_90"), [true, true, false, false]);
    assert_eq!(has("--to cuda --arch sm_90 --without wgmma"), [true, true, false, true]);
    assert_eq!(has("--to cuda --arch sm_90"), [false, true, true, true]);
    for (flags, words) in [
        ("--to hip --explain", "only --to cuda, --to opencl and --to c have"),
        ("--to c --arch sm_90", "needs --to cuda or --to opencl"),
        ("--to c --without layout", "the passes are strips"),
        ("--to cuda --arch gfx942", "name one of NVIDIA's GPUs"),
        ("--to cuda --without layout", "needs --arch"),
        ("--to cuda --explain --without unroll", "the passes are registers, async-copy"),
    ] {
        let outcome = translate(&format!("{SMALL} {flags}")).exits(2);
        assert!(outcome.stderr.contains(words), "{outcome:?}");
    }
}

#[test]
fn workgroup_memory_past_what_a_kernel_can_declare_comes_from_the_launch() {
    let body = "big[t * 400] = t;\nsmall[t] = 1.0;\nworkgroupBarrier();\nout[t] = big[t] + u32(small[0]);";
    let source = format!(
        "{}var<workgroup> big: array<u32, 25601>;\nvar<workgroup> small: array<f32, 64>;\n{}",
        super::OUT,
        super::main(body)
    );
    assert_eq!(for_hopper(&Shader::new("my.wgsl", source), Checks::On).kernels[0].shared_bytes, 4 * (25_601 + 64));
}

/// The assembler only remarks on a `wgmma` that it has had to serialise, and on a spill.
#[test]
fn the_catalogs_shaders_assemble_with_their_sums_in_registers() {
    if Command::new("nvcc").arg("--version").output().is_err() {
        return lacking("nvcc");
    }
    let shaders = [
        with_its_start("attention_cooperative.wgsl").set("KEYS", 128),
        with_its_start("linear_cooperative.wgsl").set("IS_TRANSPOSED", true),
        with_its_start("gemm_cooperative.wgsl"),
    ];
    for shader in &shaders[..if sample::is_exhaustive() { 3 } else { 1 }] {
        let (translation, folder) = (for_hopper(shader, Checks::Off), tempfile::tempdir().unwrap());
        assert_eq!(FOR_PRODUCTS.map(|it| applied(&translation, it)), [true; 4], "{:?}", translation.explanations);
        assert_eq!(applied(&translation, Optimisation::Registers), shader.path().contains("attention"));
        fs::write(folder.path().join("k.cu"), &translation.source).unwrap();
        let outcome =
            Outcome::of(&mut Command::new("nvcc"), folder.path(), "-cubin -arch=sm_90a -w -Xptxas -v k.cu").exits(0);
        assert!(
            outcome.stderr.contains(" 0 bytes stack frame") && !outcome.stderr.contains("serialized"),
            "{outcome:?}"
        );
    }
}
