//! The translator keeps WGSL's meaning, and refuses what it cannot keep.

use std::sync::Mutex;

use crossflop_backends::{
    Api, Binding, Checks, Dispatch, Plan, Run, Shader, Step, nvrtc, open,
    translate::{CUDA, OPENCL, translate},
};

use crate::common;

fn rules() -> Shader {
    Shader::new("translate.wgsl", include_str!("translate.wgsl")).set("WIDTH", 4)
}

/// Worked out by hand from the WGSL specification.
const EXPECTED: [i32; 16] = [5, 1, i32::MIN, -7, 0, i32::MIN, -1, -14, -4, 30 + 500 + 6000 + 1, 120, 50, 33, 21, 12, 5];

/// The first 16 elements of `out`, of which the shader is given `bound`.
fn results(api: Api, shader: Shader, bound: u64) -> Option<[i32; 16]> {
    let device = common::device(api).filter(|device| device.compiler.is_some())?;
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let mut backend = open(&device).unwrap();
    let (out, given) = (backend.alloc(4096).unwrap(), backend.alloc(4096).unwrap());
    backend.write(out, 0, &[0; 4096]).unwrap();
    backend.write(given, 0, bytemuck::cast_slice(&[-7, 2, 0, 33, i32::MIN])).unwrap();
    let settings = [0.5_f32.to_bits(), 9, 9, 9, 10, 20, 30, 40, 500, 9, 9, 6000];
    let bindings = vec![
        ("out".into(), Binding::Storage(out.span(0, 4 * bound))),
        ("given".into(), Binding::Storage(given.span(0, 20))),
        ("settings".into(), Binding::Uniform(bytemuck::cast_slice(&settings).to_vec())),
    ];
    let dispatch = Dispatch {
        shader,
        entry: "main".into(),
        workgroups: [1; 3],
        bindings,
        checks: Checks::On,
        loop_iterations: None,
    };
    backend.load(&Plan { restore: Vec::new(), steps: vec![Step::Dispatch(dispatch)] }).unwrap();
    // Twice, so that workgroup memory has been dirtied.
    backend.run(Run::bare()).and_then(|_| backend.run(Run::bare())).unwrap();
    let mut found = [0; 16];
    backend.read(out, 0, bytemuck::cast_slice_mut(&mut found)).unwrap();
    Some(found)
}

#[test]
fn every_api_gives_the_results_that_wgsl_defines() {
    for api in [common::WGPU, Api::OpenCl, Api::Cuda] {
        if let Some(found) = results(api, rules(), 16) {
            assert_eq!(found, EXPECTED, "{api}");
        }
    }
}

#[test]
fn with_checks_on_a_store_out_of_bounds_stays_in_its_binding() {
    let source = "@group(0) @binding(0) var<storage, read_write> out: array<i32>;
        @compute @workgroup_size(32) fn main(@builtin(local_invocation_index) t: u32) { out[t] = 1; }";
    for api in [common::WGPU, Api::OpenCl, Api::Cuda] {
        if let Some(found) = results(api, Shader::new("overrun.wgsl", source), 12) {
            assert_eq!(found, [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0], "{api}");
        }
    }
}

#[test]
fn those_rules_compile_as_cuda() {
    if nvrtc::version().is_none() {
        return common::lacking("NVRTC");
    }
    let code = translate(&rules().program_of(&[]).unwrap(), &CUDA, Checks::On).unwrap();
    assert_eq!(nvrtc::compile(&code.source, 90).map(drop), Ok(()));
}

#[test]
fn the_source_for_triad_reads_as_before() {
    let kernel = Shader::new("triad.wgsl", include_str!("../../shaders/triad.wgsl")).program_of(&[]).unwrap();
    insta::assert_snapshot!("triad.cu", translate(&kernel, &CUDA, Checks::Off).unwrap().source);
    insta::assert_snapshot!("triad.cl", translate(&kernel, &OPENCL, Checks::Off).unwrap().source);
}
