//! A manifest's WGSL and `.hip` variants.

use std::fs;

use crossflop::internal::record::Status;

use super::{Card, assert_all, real_rocm};

/// This shader and the kernel below both count the invocations in their subgroup.
const SHADER: &str = "@group(0) @binding(0) var<storage, read_write> y: array<u32>;
@compute @workgroup_size(128) fn main(@builtin(global_invocation_id) id: vec3u) { y[id.x] = subgroupAdd(1u); }";

const KERNEL: &str = "#include <hip/hip_runtime.h>
#include \"beside.h\"
template <int TIMES> __global__ void count(unsigned* y, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x, lanes = __popcll(__ballot(1));
    if (i < n) y[i] = ONE * TIMES * lanes;
}";

fn project(card: &Card, lanes: u32, (old, new): (&str, &str)) {
    let manifest = format!(
        "shader = 'my.wgsl'\n[axes]\nn = 256\n[buffers]\ny = {{ len = 'n', expect = {lanes} }}
        [[dispatch]]\nentry = 'main'\nworkgroups = [2]
        [[variant]]\nname = 'mine'\nsource = 'my.hip'
        [[variant.dispatch]]\nentry = 'count<1>'\nworkgroups = [2]\nworkgroup_size = [128]\nargs = ['y', 'u32(n)']\n"
    );
    for (file, text) in
        [("my.toml", &*manifest), ("my.wgsl", SHADER), ("my.hip", KERNEL), ("beside.h", "#define ONE 1")]
    {
        fs::write(card.folder.path().join(file), text.replace(old, new)).unwrap();
    }
}

#[test]
fn both_variants_run_in_the_wavefronts_of_the_gpu() {
    for (gpu, lanes) in [("gfx942", 64), ("gfx1100", 32)] {
        let Some(card) = Card::of(gpu) else { return };
        project(&card, lanes, ("", ""));
        let rows = card.run("my.toml -d hip");
        assert_all(&rows, 2, Status::Ok, "");
        assert_eq!([&rows[1].variant, &rows[1].tier], ["mine", "tuned"]);
    }
}

#[test]
fn a_launch_past_amds_limits_is_skipped() {
    let Some(card) = Card::of("gfx942") else { return };
    for (edit, limit) in [
        (("[2]\nworkgroup_size", "['2^25']\nworkgroup_size"), "4294967296 invocations along one dimension"),
        (("args", "shared_bytes = 65540\nargs"), "65540 bytes of workgroup memory; the limit is 65536"),
    ] {
        project(&card, 64, edit);
        card.crossflop("run my.toml -d hip --variant mine -o r.json").exits(4);
        assert_all(&card.record().results, 1, Status::Skipped, limit);
    }
}

#[test]
fn the_real_hiprtc_builds_a_variant_and_names_each_mistake_in_one() {
    let Some(card) = real_rocm() else { return };
    let build = "build my.toml -d hip --arch gfx942 --variant mine";
    project(&card, 64, ("", ""));
    card.crossflop(build).exits(0);
    for (edit, reason) in [
        (("* lanes", "* lane"), "my.hip:5:"),
        (("'count<1>'", "'counts'"), "undeclared identifier 'counts'"),
        ((", 'u32(n)'", ""), "`count<1>` was given arguments of [8] bytes"),
        (("'u32(n)'", "'u64(n)'"), "`count<1>` was given arguments of [8, 8] bytes"),
    ] {
        project(&card, 64, edit);
        let said = card.crossflop(build).exits(2).stderr;
        assert!(said.contains(reason), "{said}");
    }
}
