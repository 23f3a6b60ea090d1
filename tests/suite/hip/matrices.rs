//! Cooperative matrices through the command: on AMD's matrix units, on a GPU that has none, and by emulation.

use std::fs;

use crossflop::internal::record::Status;

use super::{Card, assert_all};

#[test]
fn the_catalogs_variants_are_right_with_mfma_and_with_wmma() {
    let Some(card) = Card::of("gfx942 gfx1100") else { return };
    assert_all(&card.run("mma -d hip --tier portable -a n=2 -a iterations=2 --mode warm"), 2, Status::Ok, "");
    assert_all(&card.run("gemm -d hip --variant wgsl-cooperative -a n=35 --mode warm"), 2, Status::Ok, "");
}

#[test]
fn the_catalog_skips_them_where_there_are_no_matrix_units() {
    let Some(card) = Card::of("gfx1030") else { return };
    for variant in ["mma --tier portable", "gemm --variant wgsl-cooperative"] {
        card.crossflop(&format!("run {variant} -d hip -d cpu -a n=1 --quick -o r.json")).exits(4);
        assert_all(&card.record().results, 2, Status::Skipped, "has no native cooperative matrices");
    }
}

/// Each sum is 16 × 2 × 2.
const SHADER: &str = "enable f16; enable wgpu_cooperative_matrix;
@group(0) @binding(0) var<storage, read_write> y: array<f32>;
var<workgroup> twos: array<f16, 256>;
@compute @workgroup_size(32) fn main(@builtin(local_invocation_index) t: u32) {
    for (var i = t; i < 256; i += 32) { twos[i] = 2; }
    workgroupBarrier();
    let a = coopLoad<coop_mat16x16<f16, A>>(&twos[0]);
    let b = coopLoad<coop_mat16x16<f16, B>>(&twos[0]);
    coopStore(coopMultiplyAdd(a, b, coop_mat16x16<f32, C>()), &y[0]);
}";

#[test]
fn a_manifest_runs_on_the_cpu_and_is_skipped_on_half_a_wavefront_or_without_matrix_units() {
    let Some(card) = Card::of("gfx942 gfx1030") else { return };
    let manifest = "shader = 'my.wgsl'\n[buffers]\ny = { len = 256, expect = 64 }
        [[dispatch]]\nentry = 'main'\nworkgroups = [1]\n";
    for (file, text) in [("my.toml", manifest), ("my.wgsl", SHADER)] {
        fs::write(card.folder.path().join(file), text).unwrap();
    }
    assert_all(&card.run("my.toml -d cpu --mode warm"), 1, Status::Ok, "");
    for (device, reason) in [("hip:0", "whole subgroups of 64"), ("hip:1", "has no cooperative matrices")] {
        card.crossflop(&format!("run my.toml -d {device} -o r.json")).exits(4);
        assert_all(&card.record().results, 1, Status::Skipped, reason);
    }
}
