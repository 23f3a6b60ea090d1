//! A manifest's own OpenCL, CUDA and PTX variants get the same buffers and the same check.

use crossflop::internal::record::Status;
use crossflop_backends::Api;

use super::{MANIFEST, Project, SCALE, edited};
use crate::common;

const OPENCL: &str = "typedef struct { float factor; uint n; } Params;
kernel void scale(global float* x, global float* y, float factor, uint n) {
    const uint i = get_global_id(0);
    if (i < n) y[i] = factor * x[i];
}
kernel void by_value(Params it, global const Params* at, global float* x, global float* y, global ulong* spare) {
    const uint i = get_global_id(0);
    if (i < at->n && get_local_size(0) == WG && ++spare[i] == 1) y[i] = it.factor * x[i];
}
";

const CUDA: &str = "struct Params { float factor; unsigned n; };
__global__ void scale(float* x, float* y, float factor, unsigned n) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = factor * x[i];
}
extern \"C\" __global__ void by_value(Params it, const Params* at, float* x, float* y, unsigned long long* spare) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < at->n && blockDim.x == WG && ++spare[i] == 1) y[i] = it.factor * x[i];
}
";

const ARGUMENTS: &str = "['x', 'y', 'f32(2)', 'u32(n)']";

fn manifest(file: &str) -> String {
    let defines = if file.ends_with("ptx") { "" } else { "defines = ['WG']" };
    edited(&edited(MANIFEST, "\"random\"", "3"), "y = {", "y = { expect = 6,")
        + &format!(
            "[[variant]]\nname = 'mine'\nsource = '{file}'\n{defines}\n[[variant.dispatch]]\nentry = 'scale'
            workgroups = ['ceil_div(n, WG)']\nworkgroup_size = ['WG']\nargs = {ARGUMENTS}\n"
        )
}

/// Each C-like language that a device here takes: the device, a file's name, and its text.
fn languages() -> impl Iterator<Item = (String, &'static str, &'static str)> {
    let all = [(Api::OpenCl, "k.cl", OPENCL), (Api::Cuda, "k.cu", CUDA), (Api::Hip, "k.hip", CUDA)].into_iter();
    all.filter_map(|(api, file, text)| {
        Some((common::device(api).filter(|it| it.compiler.is_some())?.id.to_string(), file, text))
    })
}

#[test]
fn a_native_kernel_takes_buffers_numbers_uniforms_macros_and_scratch_of_its_own() {
    for (device, file, text) in languages() {
        let other = edited(&manifest(file), ARGUMENTS, "['params', '&params', 'x', 'y', 'spare']")
            .replace("'scale'", "'by_value'");
        for manifest in [manifest(file), edited(&other, "x = {", "spare = { len = 'n', type = 'u64' }\nx = {")] {
            let project = Project::new(SCALE, &manifest).with(file, text);
            let table = project.run_on(&device, "").exits(0).stdout;
            project.assert_all(Status::Ok, "");
            let tiers: Vec<_> = project.rows().into_iter().map(|row| row.tier + " " + &row.variant).collect();
            assert!(tiers == ["portable wgsl", "tuned mine"] && table.contains("mine"), "{table}");
        }
    }
}

#[test]
fn a_native_kernel_that_errs_overruns_or_changes_an_input_is_wrong() {
    for (device, file, text) in languages() {
        for (old, new, reason) in [
            ("i < n)", "i < n - 1)", "y[99] is 0.0, not 6.0"),
            ("i < n)", "i <= n)", "wrote past the end of y"),
            ("y[i] = factor * x[i];", "{ y[i] = 6; x[i] = 0; }", "changed an input: x[0] is 0.0, not 3.0"),
        ] {
            let project = Project::new(SCALE, &manifest(file)).with(file, edited(text, old, new));
            project.run_on(&device, "--variant mine").exits(3);
            project.assert_all(Status::Wrong, reason);
        }
    }
}

#[test]
fn what_only_a_driver_can_refuse_fails_that_row_and_is_bad_input() {
    for (device, file, text) in languages() {
        for (manifest, text, reason) in [
            (manifest(file), edited(text, "x[i];", "z[i];"), "z"),
            (edited(&manifest(file), "'scale'", "'scales'"), text.into(), "scales"),
            (edited(&manifest(file), ", 'u32(n)'", ""), text.into(), "was given"),
            (edited(&manifest(file), "'u32(n)'", "'u64(n)'"), text.into(), "argument"),
        ] {
            let project = Project::new(SCALE, &manifest).with(file, text);
            project.run_on(&device, "").exits(2);
            let rows = project.rows();
            let said = rows[1].reason.as_ref().unwrap();
            assert_eq!([rows[0].status, rows[1].status], [Status::Ok, Status::Failed]);
            assert!(said.contains(file) && said.contains(reason), "{said}");
        }
    }
}

#[test]
fn ptx_runs_on_cuda() {
    let Some(device) = common::device(Api::Cuda).map(|device| device.id.to_string()) else { return };
    let (ptx, manifest) = (include_str!("scale.ptx"), manifest("k.ptx") + "shared_bytes = 60000");
    let project = Project::new(SCALE, &manifest).with("k.ptx", ptx);
    project.run_on(&device, "--variant mine").exits(0);
    project.assert_all(Status::Ok, "");
    let project = project.with("k.ptx", edited(ptx, "mul.f32", "mull.f32"));
    project.run_on(&device, "--variant mine").exits(2);
    project.assert_all(Status::Failed, "line 25");
}

#[test]
fn mistakes_in_a_variant_are_found_with_no_device_and_one_with_no_device_is_left_out() {
    for (old, new, cause) in [
        ("'u32(n)'", "'n'", "as in \"u32(n)\""),
        ("'u32(n)'", "'int(n)'", "written with its type"),
        ("'u32(n)'", "'u32(n - 101)'", "-1 is no u32"),
        ("workgroup_size = ['WG']", "", "needs `workgroup_size`"),
        ("defines = ['WG']", "defines = ['TILE']", "no axis `TILE`"),
    ] {
        let project = Project::new(SCALE, &edited(&manifest("k.hip"), old, new)).with("k.hip", CUDA);
        let said = project.run_on("cpu", "").exits(2).stderr;
        assert!(said.contains("my.toml:") && said.contains(cause), "{said}");
    }
    let project = Project::new(SCALE, &manifest("k.hip")).with("k.hip", CUDA);
    assert!(project.run("--dry-run").exits(0).stderr.contains("my (mine) is left out, since it runs only on hip"));
}
