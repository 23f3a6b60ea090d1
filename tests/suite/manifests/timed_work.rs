//! A manifest's row has a figure only if the timed steps did the work, each time, and the count of it is possible.

use std::fs;

use crossflop::internal::record::Status;
use crossflop_backends::Api;

use super::{MANIFEST, Project, SCALE, edited, npy};
use crate::common;

fn on_the_cpu(shader: &str, manifest: &str, code: i32) -> Project {
    let project = Project::new(shader, manifest);
    project.run_on("cpu", "--mode warm").exits(code);
    project
}

fn with_y(manifest: &str, keys: &str) -> String {
    edited(manifest, "y = {", &format!("y = {{ {keys},"))
}

#[test]
fn a_kernel_that_changes_nothing_is_wrong_unless_its_outputs_are_expected_so() {
    let idle = edited(MANIFEST, "n = \"n\" }", "n = 0 }");
    on_the_cpu(SCALE, &idle, 3).assert_all(Status::Wrong, "changed no buffer");
    on_the_cpu(SCALE, &with_y(&idle, "init = 5"), 3).assert_all(Status::Wrong, "changed no buffer");
    on_the_cpu(SCALE, &edited(&idle, "init = \"random\"", "init = 1, expect = 1"), 3)
        .assert_all(Status::Wrong, "no buffer");
    on_the_cpu(SCALE, &with_y(&idle, "expect = 0"), 0).assert_all(Status::Ok, "");
}

#[test]
fn an_expect_on_an_input_does_not_make_a_row_checked() {
    on_the_cpu(SCALE, &edited(MANIFEST, "init = \"random\"", "init = 1, expect = 1"), 0)
        .assert_all(Status::Unchecked, "");
}

#[test]
fn outputs_that_are_all_nan_are_wrong_unless_that_is_expected() {
    let (all, some) = (edited(SCALE, "params.factor * x[id.x]", "sqrt(-x[id.x])"), "sqrt(x[id.x] - 0.5)");
    on_the_cpu(&all, MANIFEST, 3).assert_all(Status::Wrong, "in y is NaN");
    on_the_cpu(&all, &with_y(MANIFEST, "expect = nan"), 0).assert_all(Status::Ok, "");
    on_the_cpu(&edited(SCALE, "params.factor * x[id.x]", some), MANIFEST, 0).assert_all(Status::Unchecked, "");
}

#[test]
fn no_untimed_step_can_make_a_variants_answer() {
    let manifest = with_y(&edited(MANIFEST, "\"random\"", "3"), "expect = 6");
    let early = "[[variant]]\nname = 'early'\nsource = 'my.wgsl'\n";
    for phase in ["setup", "check"] {
        let steps = format!("dispatch = [{{ workgroups = [2], phase = '{phase}' }}, {{ workgroups = [1] }}]");
        let said = Project::new(SCALE, &format!("{manifest}{early}{steps}")).run_on("cpu", "").exits(2).stderr;
        assert!(said.contains("my.toml:15:") && said.contains("own steps are timed"), "{said}");
    }
    let prepared = format!("{manifest}[[dispatch]]\nphase = 'setup'\nworkgroups = [2]\n");
    on_the_cpu(SCALE, &prepared, 3).assert_all(Status::Wrong, "a setup step, which is not timed, made y");
}

#[test]
fn len_counts_in_the_type_of_the_timed_steps() {
    let manifest = edited(
        MANIFEST,
        "[[dispatch]]",
        "[[dispatch]]\nphase = 'setup'\nshader = 'fill.wgsl'\nworkgroups = [400]\n[[dispatch]]",
    );
    let filler = "@group(0) @binding(0) var<storage, read_write> x: array<f32>;
        @compute @workgroup_size(1) fn main(@builtin(global_invocation_id) id: vec3u) { x[id.x] = 3; }";
    let project = Project::new(&SCALE.replace("array<f32>", "array<vec4f>"), &with_y(&manifest, "expect = 6"));
    project.with("fill.wgsl", filler).run_on("cpu", "--mode warm").exits(0);
}

#[test]
fn huge_outputs_hide_no_error_in_small_ones_and_the_row_has_its_worst_error() {
    let shader = edited(SCALE, "params.factor * x[id.x]", "select(1e30, params.factor * x[id.x], id.x < 20)");
    let project = Project::new(&shader, &with_y(&edited(MANIFEST, "\"random\"", "1"), "expect = 'y.npy'"));
    let expecting = |small: f32| {
        let all: Vec<_> = (0..100).map(|at| if at < 20 { small } else { 1e30 }).collect();
        fs::write(project.path("y.npy"), npy("<f4", "(100,)", &all)).unwrap();
        project.run_on("cpu", "--mode warm")
    };
    expecting(2.01).exits(3);
    project.assert_all(Status::Wrong, "y[0] is 2.0, not 2.01 (20 of 100");
    expecting(2.0 + 1.0 / 8192.0).exits(0);
    let accuracy = project.rows()[0].accuracy.unwrap();
    assert_eq!((accuracy.error, accuracy.allowed), (1.0 / 8192.0, 4e-4));

    let manifest = fs::read_to_string(project.path("my.toml")).unwrap();
    fs::write(project.path("my.toml"), with_y(&manifest, "absolute_tolerance = 0.02")).unwrap();
    expecting(2.01).exits(0);
}

#[test]
fn a_file_of_another_type_than_a_structs_members_or_an_archive_is_refused() {
    let shader = edited(&edited(SCALE, "x: array<f32>", "x: array<Point>"), "x[id.x];", "x[id.x].a;");
    let given = |name: &str, bytes: Vec<u8>| {
        let manifest = edited(MANIFEST, "len = \"n\", init = \"random\"", &format!("init = '{name}'"));
        let project = Project::new(&format!("struct Point {{ a: f32, id: u32 }}\n{shader}"), &manifest);
        project.with(name, bytes).run_on("cpu", "--mode warm")
    };
    let (floats, doubles) = ([1.0_f32; 200], [1.0_f64; 100]);
    for (dtype, shape) in [("<f4", "(100, 2)"), ("<i4", "(200,)"), ("|u1", "(800,)")] {
        given("x.npy", npy(dtype, shape, &floats)).exits(0);
    }
    let said = given("x.npy", npy("<f8", "(100,)", &doubles)).exits(2).stderr;
    assert!(said.contains("float64") && said.contains("f32"), "{said}");
    assert!(given("x.npy", npy(">f4", "(200,)", &floats)).exits(2).stderr.contains("big-endian float32"));
    for name in ["x.npz", "x.npy"] {
        assert!(given(name, b"PK\x03\x04 and the rest".into()).exits(2).stderr.contains("a zip archive of arrays"));
    }
}

/// The kernel counts its executions in a variable that nothing restores. OpenCL 1.2 has none, so assembly declares it.
#[test]
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
fn a_later_execution_is_held_to_the_expectation_or_else_to_the_first() {
    let Some(device) = common::device(Api::OpenCl).filter(|device| !device.kind.is_gpu()) else { return };
    let outcome = |keys: &str, values: [&str; 2], code| {
        let manifest = format!(
            "buffers.y = {{ len = 2, type = 'f32', {keys} }}\n[[variant]]\nname = 'cl'\nsource = 'k.cl'\n\
             dispatch = [{{ entry = 'k', workgroups = [1], workgroup_size = [1], args = ['y'] }}]"
        );
        let kernel = format!(
            r#"kernel void k(global float *y) {{
                int executions;
                __asm__ volatile(".ifndef count\n.lcomm count, 4\n.endif\nincl count(%%rip)\nmovl count(%%rip), %0" : "=r"(executions));
                bool odd = executions == 40; y[0] = {}; y[1] = {};
            }}"#,
            values[0], values[1]
        );
        let project = Project::new("", &manifest).with("k.cl", kernel);
        project.run_on(&device.id.to_string(), "--mode warm --min-samples 80").exits(code).stdout
    };
    assert!(
        outcome("expect = 7", ["odd ? 8 : 7", "7"], 3)
            .contains("in execution 40, after others had passed: y[0] is 8.0")
    );
    assert!(outcome("init = 0", ["odd ? 8 : 7", "7"], 3).contains("y[0] is 8.0, and was 7.0 in the first"));
    // Rounding that varies, another order, and scratch are no faults.
    outcome("expect = 7", ["7 + 1e-6f * executions", "7"], 0);
    outcome("init = 0", ["odd ? 1 : 2", "odd ? 2 : 1"], 0);
    outcome("check = false", ["executions", "7"], 0);
}

#[test]
fn work_that_no_kernel_could_have_done_gives_no_throughput() {
    let counting = |work: &str| on_the_cpu(SCALE, &format!("{MANIFEST}[work]\n{work}"), 0).rows().remove(0);
    for work in ["bytes = 1e18", "flops = 1e18", "items = 'n'\nbytes = 1e18"] {
        let row = counting(work);
        assert!(
            row.throughput.is_none() && row.latency.is_none() && row.warnings[0].text.contains("could do"),
            "{row:?}"
        );
    }
    assert!(counting("bytes = '80 * n'").warnings[0].text.contains("more bytes than the timed steps' buffers"));
    assert!(counting("bytes = '8 * n'").warnings.iter().all(|warning| warning.kind != "above-ceiling"));
}
