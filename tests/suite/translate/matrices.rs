//! What the front end and the translator make of cooperative matrices. The differential suite runs them.

use crossflop_backends::{
    Checks, Program, Shader, nvrtc,
    translate::{CUDA, Shading, shade, translate},
};

use super::{Result, is_refused};
use crate::common;

/// The body starts on line 2.
fn program(body: &str) -> Result<Program> {
    let head = "enable f16; enable wgpu_cooperative_matrix; \
        alias Left = coop_mat16x16<f16, A>; alias Sums = coop_mat16x16<f32, C>; \
        @group(0) @binding(0) var<storage, read_write> halves: array<f16>; \
        @group(0) @binding(1) var<storage, read_write> from_floats: array<f32>; \
        @group(0) @binding(2) var<storage, read_write> to_floats: array<f32>; \
        @group(0) @binding(3) var<uniform> pitch: u32; \
        var<workgroup> tile: array<f16, 1024>; var<workgroup> sums: array<f32, 1024>; \
        @compute @workgroup_size(32) fn main() {";
    Shader::new("my.wgsl", format!("{head}\n{body}\n}}")).program_of(&[])
}

const COPY: &str = "coopStoreT(coopLoadT<Sums>(&from_floats[0]), &to_floats[pitch], pitch);";

#[test]
fn a_load_reads_its_buffer_and_a_store_writes_its_own_and_reads_its_stride() {
    let program = program(COPY).unwrap();
    let resources = program.kernel().resources();
    let uses: Vec<_> = resources.iter().map(|it| (&*it.variable.name, it.is_read, it.is_written)).collect();
    assert_eq!(uses, [("from_floats", true, false), ("to_floats", false, true), ("pitch", true, false)]);
}

#[test]
fn metal_evaluates_the_arguments_of_a_store_before_it() {
    let body = "var at = pitch; coopStoreT(Sums(), &to_floats[at], at); at = 0;";
    let source = String::from_utf8(shade(&program(body).unwrap(), Shading::Msl, Checks::Off).unwrap()).unwrap();
    let (before, after) = source.split_once("simdgroup_store(").unwrap();
    assert_eq!([before, after].map(|text| text.matches(" = at;").count()), [2, 0], "{source}");
}

#[test]
fn a_stride_that_is_no_integer_is_refused() {
    is_refused(program("_ = coopLoad<Left>(&halves[0],\n16.0);"), "3:1", "has to be an integer");
    is_refused(program("coopStore(Left(), &halves[0],\nvec2(pitch));"), "3:1", "has to be an integer");
}

#[test]
fn a_factor_that_the_elements_cannot_hold_is_refused() {
    let scaled = |factor: &str| program(&format!("var m = Left(); m *= {factor}; coopStore(m, &halves[0]);"));
    assert!(scaled("6e4").is_ok() && scaled("7e4").is_err() && scaled("2.0f").is_err());
}

#[test]
fn cuda_moves_neighbours_together_and_tests_only_what_it_does_not_know() {
    if nvrtc::version().is_none() {
        return common::lacking("NVRTC");
    }
    let ptx = |body: &str, checks| {
        let source = translate(&program(body).unwrap(), &CUDA, checks).unwrap().source;
        String::from_utf8(nvrtc::compile(&source, 990).unwrap()).unwrap()
    };
    let in_buffers = ptx(COPY, Checks::On);
    assert!(in_buffers.contains("ld.global.v2") && in_buffers.contains("st.global.v2"), "{in_buffers}");
    assert!(ptx("coopStore(coopLoad<Left>(&tile[pitch], pitch), &halves[0]);", Checks::On).contains("ldmatrix"));
    let known = ptx("coopStoreT(coopLoadT<Sums>(&sums[pitch * 16], 24) * 2.0, &sums[512], 16);", Checks::Off);
    assert!(known.contains("ld.shared.v2") && known.contains("st.shared.v2") && !known.contains("bra"), "{known}");
}
