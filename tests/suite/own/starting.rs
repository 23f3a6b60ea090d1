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
    assert!(x.len() == 1 << 20 && (0..x.len()).all(|at| after[at] == x[at] + before[at] && x[at] > 0.0));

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
    for shader in [varied, fixed, "@compute @workgroup_size(1) fn main() {}", EXAMPLES[1].shader()] {
        let project = initialised(shader);
        project.run("").exits(0);
        project.assert_all(Status::Unchecked, "");
    }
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
