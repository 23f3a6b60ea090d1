//! What `build` compiles with no driver is all that a run with no compiler needs.

#![cfg(target_os = "linux")]

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
};

use crossflop::internal::record::Row;
use tempfile::tempdir;

use crate::{
    common::{Outcome, lacking, sample},
    standin::{Card, toolkit},
};

const STREAM: &str = "copy triad -d cuda --variant wgsl -a n=99";

/// Builds as on a login node, which has the toolkit and no driver.
fn build(card: &Card, cache: &Path, arguments: &str) -> Outcome {
    let mut command = card.command(&[]);
    command.env("CUDA_HOME", toolkit().unwrap()).env("CROSSFLOP_CACHE", cache);
    card.outcome(&mut command, &format!("build {arguments}"))
}

/// How many kernels were built, found, skipped and failed.
fn counts(outcome: &Outcome) -> Vec<usize> {
    let words: Vec<_> = outcome.stdout.lines().nth(1).unwrap().split_whitespace().collect();
    words[words.len() - 4..].iter().map(|word| word.parse().unwrap()).collect()
}

/// Runs as on a compute node, which has the card and a toolkit with no compiler.
fn run(card: &Card, cache: &Path, arguments: &str) -> Vec<Row> {
    let mut command = card.command(&["cuda", "cupti"]);
    card.outcome(command.env("CROSSFLOP_CACHE", cache), &format!("run {arguments} -o r.json")).exits(4);
    card.record().results
}

/// The reasons of the rows whose kernels were not all loaded. Every other row ends later, when the card refuses its
/// data.
fn unloaded(rows: &[Row]) -> Vec<&str> {
    let reasons = rows.iter().map(|row| row.reason.as_deref().unwrap());
    reasons.filter(|reason| !reason.starts_with("locking") && !reason.starts_with("filling")).collect()
}

fn entries(cache: &Path) -> Vec<PathBuf> {
    let within = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    within(&cache.join("kernels/cuda/sm_90")).flat_map(|recipe| within(&recipe)).collect()
}

fn copy(from: &Path, to: &Path) {
    assert!(Command::new("cp").arg("-r").arg(from.join(".")).arg(to).status().unwrap().success());
}

#[test]
fn a_copied_cache_serves_the_whole_catalog_on_any_card_of_the_architecture() {
    let Some(card) = Card::with("loads-only") else { return };
    let (built, copied) = (tempdir().unwrap(), tempdir().unwrap());
    // The sample has kernels whose constants depend on the size, and one that is compiled for Hopper's own
    // instructions.
    let (names, least) = if sample::is_exhaustive() { ("", 41) } else { ("triad dot scan cache gemm", 7) };
    let portable = format!("{names} -d cuda --tier portable");
    let missed = run(&card, copied.path(), &portable);
    assert!(missed.len() >= least && unloaded(&missed).len() == missed.len(), "{missed:?}");
    for (effort, cards) in [("--quick", ["", "large integrated"]), ("", ["large", "integrated"])] {
        let outcome = build(&card, built.path(), &format!("--arch sm_90 {portable} {effort}")).exits(0);
        assert!(
            outcome.stdout.contains(built.path().to_str().unwrap()) && counts(&outcome)[2..] == [0, 0],
            "{outcome:?}"
        );
        copy(built.path(), copied.path());
        for quirks in cards {
            let card = Card::with(&format!("loads-only {quirks}")).unwrap();
            let rows = run(&card, copied.path(), &format!("{portable} {effort}"));
            assert!(rows.len() >= least, "{}", rows.len());
            assert_eq!(unloaded(&rows), [""; 0]);
            let device = card.record().devices.remove(0);
            assert_eq!((device.compiler, &*device.software.built_by[0].name), (None, "NVRTC"));
            assert!(device.software.libraries.iter().all(|library| library.name != "NVRTC"));
        }
    }
}

#[test]
fn several_builds_share_a_cache_and_damage_is_told_of_and_mended() {
    let Some(card) = Card::with("loads-only") else { return };
    let folder = tempdir().unwrap();
    let (cache, arguments) = (folder.path(), &format!("{STREAM} --arch sm_90"));
    let missed = run(&card, cache, STREAM);
    assert!(
        unloaded(&missed).iter().filter(|why| why.contains("`crossflop build -d cuda --arch sm_90`")).count() == 4,
        "{missed:?}"
    );

    thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| build(&card, cache, arguments).exits(0)))));
    assert_eq!(counts(&build(&card, cache, arguments).exits(0)), [0, 4, 0, 0]);
    let [cut, flipped, emptied, _] = &entries(cache)[..] else { panic!("{:?}", entries(cache)) };
    let mut bytes = fs::read(flipped).unwrap();
    bytes[999] ^= 1;
    fs::write(flipped, bytes).unwrap();
    fs::write(cut, &fs::read(cut).unwrap()[..999]).unwrap();
    fs::write(emptied, "").unwrap();
    assert_eq!(
        unloaded(&run(&card, cache, STREAM)).iter().map(|why| why.contains("is damaged")).collect::<Vec<_>>(),
        [true; 3]
    );
    assert_eq!(counts(&build(&card, cache, arguments).exits(0)), [3, 1, 0, 0]);
    assert_eq!(unloaded(&run(&card, cache, STREAM)), [""; 0]);
}

#[test]
fn a_run_needs_no_cache_and_leaves_one_that_is_all_that_the_card_at_hand_needs() {
    let Some(card) = Card::with("loads-only") else { return };
    let folder = tempdir().unwrap();
    let (cache, file) = (folder.path().join("cache"), folder.path().join("file"));
    fs::write(&file, "").unwrap();
    let with_both = |cache: &Path, arguments: &str| {
        let mut command = card.command(&["cuda"]);
        card.outcome(command.env("CUDA_HOME", toolkit().unwrap()).env("CROSSFLOP_CACHE", cache), arguments)
    };
    for cache in [&file, &cache] {
        with_both(cache, &format!("run {STREAM} -o r.json")).exits(4);
        assert_eq!(unloaded(&card.record().results), [""; 0]);
    }
    assert_eq!(counts(&with_both(&cache, &format!("build {STREAM}")).exits(0)), [0, 4, 0, 0]);
    assert!(with_both(&file, &format!("build {STREAM}")).exits(2).stderr.contains("CROSSFLOP_CACHE"));
}

#[test]
fn a_manifest_is_built_with_its_untimed_steps_and_its_includes_and_can_move() {
    const MANIFEST: &str = r#"
        shader = "k.wgsl"
        buffers = { x = { len = 64, expect = 1 } }
        dispatch = [{ entry = "first", workgroups = [1], phase = "setup" }, { entry = "second", workgroups = [1] }]
        variant = [{ name = "own", source = "k.cu", dispatch = [{ entry = "k<1>", workgroups = [1], workgroup_size = [64], args = ["x"] }] }]
    "#;
    const WGSL: &str = "@group(0) @binding(0) var<storage, read_write> x: array<f32>;
        @compute @workgroup_size(1) fn first() { x[0] = 2.0; }
        @compute @workgroup_size(1) fn second() { x[1] = 1.0; }";
    const CUDA: &str = "#include <cuda_fp16.h>\n#include \"one.h\"\ntemplate <int N> __global__ void k(float* x) { x[threadIdx.x] = N * ONE; }";
    let Some(card) = Card::with("loads-only") else { return };
    let [cache, here, there] = [(); 3].map(|()| tempdir().unwrap());
    for (file, text) in [("k.toml", MANIFEST), ("k.wgsl", WGSL), ("k.cu", CUDA), ("one.h", "#define ONE 1")] {
        fs::write(here.path().join(file), text).unwrap();
    }
    copy(here.path(), there.path());
    let [at_login, at_node] = [&here, &there].map(|folder| format!("{}/k.toml -d cuda", folder.path().display()));
    assert_eq!(counts(&build(&card, cache.path(), &format!("{at_login} --arch sm_90")).exits(0)), [3, 0, 0, 0]);
    assert_eq!(unloaded(&run(&card, cache.path(), &at_node)), [""; 0]);

    fs::write(there.path().join("one.h"), "#define ONE undeclared").unwrap();
    assert!(matches!(unloaded(&run(&card, cache.path(), &at_node))[..], [why] if why.contains("lacks this kernel")));
    let refused = build(&card, cache.path(), &format!("{at_node} --arch sm_90")).exits(2);
    assert!(refused.stderr.contains("\"undeclared\" is undefined") && counts(&refused) == [0, 2, 0, 1], "{refused:?}");
}

#[test]
fn what_cannot_be_built_for_is_refused() {
    let (Some(card), cache) = (Card::with(""), tempdir().unwrap()) else { return };
    for (arguments, code, words) in [
        ("--arch sm_91 -d cuda", 2, "NVIDIA has no sm_91"),
        ("--arch sm_90a -d cuda", 2, "named as sm_90 is"),
        ("--arch ../x", 2, "no architecture `../x`"),
        ("--arch gfx942 -d cuda", 2, "no architecture `gfx942`"),
        ("--arch sm_90 -d cuda -d hip", 2, "-d hip: no --arch"),
        ("--arch sm_90 -d vulkan", 2, "vulkan compiles in its driver"),
        ("--arch sm_90 -o r.json", 2, "CROSSFLOP_CACHE"),
        ("--arch sm_70 -d cuda", 4, "has dropped sm_70"),
        ("-d cuda", 4, "With --arch"),
    ] {
        let outcome = build(&card, cache.path(), &format!("copy {arguments}")).exits(code);
        assert!(outcome.stderr.contains(words) && outcome.stdout.is_empty(), "{outcome:?}");
    }
    assert!(card.crossflop("build copy --arch sm_90 -d cuda").exits(4).stderr.contains("NVRTC was not found"));
}

/// hiprtc 6.3 is older than gfx950, and crashes on it.
#[test]
fn a_compiler_that_crashes_on_an_architecture_is_reported_and_the_next_one_is_built() {
    let is_old = |root: &PathBuf| root.join("lib/libhiprtc.so.6").exists();
    let Some(root) = env::var_os("CROSSFLOP_TEST_ROCM").map(PathBuf::from).filter(is_old) else {
        return lacking("hiprtc 6.3");
    };
    let (mut command, cache) = (crate::command(), tempdir().unwrap());
    command.env("ROCM_HOME", &root).env("ROCM_PATH", root).env("CROSSFLOP_CACHE", cache.path());
    let outcome =
        Outcome::of(&mut command, cache.path(), "build copy -d hip --variant wgsl --arch gfx950,gfx942").exits(3);
    assert!(
        outcome.stderr.contains("error: hip gfx950: ") && outcome.stderr.contains("the compiler crashed"),
        "{outcome:?}"
    );
    assert_eq!(counts(&outcome)[..3], [0, 0, 0]);
    assert!(cache.path().join("kernels/hip/gfx942").exists() && !outcome.stderr.contains("gfx942"), "{outcome:?}");
}
