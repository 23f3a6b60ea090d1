//! `init` and `translate`, which start from a bare shader.

use std::fs;

use crossflop::internal::record::Status;

use super::{Project, SCALE, edited, examples::EXAMPLES};
use crate::{command, crossflop};

fn initialised(shader: &str) -> Project {
    let project = Project::new(shader, "");
    fs::remove_file(project.path("my.toml")).unwrap();
    crossflop(&project.0, "init my.wgsl").exits(0);
    project
}

#[test]
fn init_writes_a_manifest_that_runs_and_does_the_shaders_work() {
    let project = initialised(EXAMPLES[0].shader());
    project.run("--save out").exits(0);
    project.assert_all(Status::Unchecked, "");
    let [x, before, after] = ["x", "y.before", "y"].map(|buffer| project.saved::<f32>(buffer).remove(0).1);
    assert!(x.len() >= 1 << 10 && (0..x.len()).all(|at| after[at] == x[at] + before[at] && x[at] > 0.0));

    let text = fs::read_to_string(project.path("my.toml")).unwrap();
    assert!(text.contains("WG = [256]") && text.contains("ceil_div(n, WG)"), "{text}");
    assert!(crossflop(&project.0, "init my.wgsl").exits(2).stderr.contains("my.toml exists"));
    assert_eq!(fs::read_to_string(project.path("my.toml")).unwrap(), text);
}

#[test]
fn init_copes_with_every_kind_of_binding() {
    let varied = "enable subgroups;
        struct Body { position: vec3f, kind: u32 }
        struct Bodies { numBodies: u32, all: array<Body> }
        struct Camera { view: mat4x4f, planes: array<vec4f, 6>, pad0: f32 }
        override GAIN: f32; override SIDE: u32; override ON: bool;
        var<immediate> échelle: f32;
        @group(0) @binding(0) var<storage> bodies: Bodies;
        @group(1) @binding(0) var<uniform> camera: Camera;
        @group(1) @binding(1) var<uniform> table: array<vec4f, 256>;
        @group(2) @binding(0) var<storage, read_write> bins: array<atomic<u32>, 16>;
        @group(2) @binding(1) var<storage, read_write> seen: array<vec4f>;
        @group(2) @binding(2) var unused: texture_2d<f32>;
        @compute @workgroup_size(SIDE) fn place(@builtin(global_invocation_id) id: vec3u) {
            if id.x >= bodies.numBodies || !ON { return; }
            seen[id.x] = camera.view * vec4(bodies.all[id.x].position, GAIN) * échelle + table[id.x % 256];
        }
        @compute @workgroup_size(1) fn count(@builtin(global_invocation_id) id: vec3u) {
            atomicAdd(&bins[bodies.all[id.x].kind % 16], u32(seen[id.x].x > 0));
        }
        @fragment fn paint() -> @location(0) vec4f { return textureLoad(unused, vec2(0), 0); }";
    let fixed = "@group(0) @binding(0) var<storage, read_write> cube: array<f32, 512>;
        @compute @workgroup_size(4, 4, 4) fn main(@builtin(global_invocation_id) id: vec3u) { cube[id.x + 8 * id.y + 64 * id.z] *= 2; }";
    for shader in [varied, fixed, EXAMPLES[1].shader()] {
        let project = initialised(shader);
        project.run("").exits(0);
        project.assert_all(Status::Unchecked, "");
    }
}

/// A shader with these members of a uniform `p`, and this body.
fn with_members(members: &str, body: &str) -> String {
    format!(
        "struct P {{ {members} }} @group(0) @binding(0) var<uniform> p: P;
        @group(0) @binding(1) var<storage, read_write> x: array<f32>;
        @group(0) @binding(2) var<storage, read_write> y: array<f32>;
        @compute @workgroup_size(1) fn pad() {{ x[arrayLength(&x) - 1] = 0; }}
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {{ let i = id.x; {body} }}"
    )
}

#[test]
fn init_improves_guesses_that_leave_the_kernel_idle_or_its_inputs_zero() {
    for (members, guard) in [
        ("first: u32, last: u32", "i >= p.first && i < p.last"),
        ("particles: u32, paused: u32", "i < p.particles"),
        ("paused: u32", "p.paused == 0"),
        ("a: u32, b: u32", "i < min(p.a, p.b)"),
        ("cutoff: f32", "x[i] > p.cutoff"),
    ] {
        let project = initialised(&with_members(members, &format!("if {guard} {{ y[i] = 2 * x[i]; }}")));
        project.run_on("cpu", "--mode warm --save out").exits(0);
        let y = project.saved::<f32>("y").remove(0).1;
        assert!(3 * y.iter().filter(|&&number| number > 0.0).count() > y.len(), "{guard}");
    }
}

#[test]
fn init_keeps_a_kernel_with_three_extents_short() {
    let body = "if i < p.rows { for (var k = 0u; k < p.cols * p.depth; k++) { y[i] += x[i * p.cols * p.depth + k]; } }";
    let project = initialised(&with_members("rows: u32, cols: u32, depth: u32", body));
    project.run_on("cpu", "--mode warm --save out").exits(0);
    let side = project.rows()[0].params["n"].plain().parse::<usize>().unwrap();
    assert!(side <= 64 && project.saved::<f32>("x")[0].1.len() == side.pow(3));
}

#[test]
fn init_says_what_to_fill_in_where_no_guess_works() {
    let shader = edited(SCALE, "id.x < params.n", "params.n == 12345");
    let project = Project::new(&shader, "");
    fs::remove_file(project.path("my.toml")).unwrap();
    let said = crossflop(&project.0, "init my.wgsl").exits(0).stderr;
    assert!(said.contains("changed no buffer") && said.contains("`factor`, `n`"), "{said}");
    project.run_on("cpu", "").exits(3);
}

#[test]
fn init_writes_nothing_for_a_shader_with_a_mistake() {
    let project = Project::new(SCALE, "").with("bad.wgsl", edited(SCALE, "params.n", "param.n"));
    assert!(crossflop(&project.0, "init bad.wgsl").exits(2).stderr.contains("bad.wgsl:7:15: "));
    assert!(!project.path("bad.toml").exists());
}

#[test]
fn translate_prints_each_language_with_the_settings_given() {
    let project = Project::new(&format!("{SCALE}@compute @workgroup_size(1) fn other() {{}}"), "");
    let translated = |flags: &str| crossflop(&project.0, &format!("translate my.wgsl {flags}")).exits(0).stdout;
    for (language, mark) in
        [("cuda", "__global__"), ("HIP", "__global__"), ("opencl", "kernel"), ("msl", "metal"), ("hlsl", "numthreads")]
    {
        let source = translated(&format!("--to {language}"));
        assert!(source.contains(mark) && source.contains("other"), "{source}");
    }
    let source = translated("--to cuda --entry main -a WG=96 -a checks=off");
    let head: Vec<_> = source.lines().take_while(|line| line.starts_with("//")).collect();
    let order = ["without", "96 x 1 x 1", "`params`", "`x`", "`y`"]
        .map(|it| head.iter().position(|line| line.contains(it)).unwrap());
    assert!(order.is_sorted() && !source.contains("other"), "{source}");

    let binary = command().current_dir(&project.0).args(["translate", "my.wgsl", "--to", "spirv"]).output().unwrap();
    assert!(binary.status.success() && binary.stdout.starts_with(&0x0723_0203_u32.to_le_bytes()));
    for (flags, cause) in
        [("-a WG=1,2", "one value"), ("-a wq=1", "no axis"), ("--entry none", "no entry point `none`")]
    {
        let outcome = crossflop(&project.0, &format!("translate my.wgsl --to cuda {flags}")).exits(2);
        assert!(outcome.stderr.contains(cause) && outcome.stdout.is_empty(), "{}", outcome.stderr);
    }
}
