//! What a manifest's buffers start with, and what its steps do to them.

use crossflop::internal::record::Status;

use super::{MANIFEST, Project, SCALE, edited};

const COUNTER: &str = "struct Step { add: u32, times: u32 }
var<immediate> step: Step;
@group(3) @binding(7) var<storage, read> now: array<u32>;
@group(0) @binding(0) var<storage, read_write> next: array<u32>;
@compute @workgroup_size(4) fn advance(@builtin(local_invocation_index) t: u32) { next[t] = now[t] * step.times + step.add; }
";

#[test]
fn steps_run_in_order_from_the_same_start_in_every_sample() {
    // Setup makes a = 3. Three rounds make b = 31, a = 312 and b = 3124. The check adds 5.
    let manifest = r#"shader = "my.wgsl"
        [buffers]
        step = { value = { times = 10 } }
        seed = { len = 4, init = 1 }
        a = { len = 4, expect = 0 }
        b = { len = 4, expect = 3124 }
        kept = { len = 4, expect = 312 }
        verdict = { len = 4, expect = 3129 }
        [[dispatch]]
        phase = "check"
        workgroups = 1
        bind = { now = "b", next = "verdict" }
        set = { step = { times = 1, add = 5 } }
        [[dispatch]]
        phase = "setup"
        workgroups = 1
        bind = { now = "seed", next = "a" }
        set = { step = { times = 2, add = 1 } }
        [[dispatch]]
        workgroups = ["min(1, 3 - i)"]
        repeat = "log2(16)"
        bind = { now = ["a", "b"], next = ["b", "a"] }
        set = { step = { add = "2^i" } }
        [[dispatch]]
        copy = ["a", "kept"]
        [[dispatch]]
        clear = "a"
    "#;
    let project = Project::new(COUNTER, manifest);
    project.run("").exits(0);
    project.assert_all(Status::Ok, "");
    project.run("--mode batch").exits(4);
    project.assert_all(Status::Skipped, "changes its input");
}

#[test]
fn a_kernel_that_only_writes_its_output_has_a_batch_figure_and_runs_once_for_a_profiler() {
    let project = Project::new(SCALE, MANIFEST);
    project.run("--mode batch").exits(0);
    assert!(project.rows().iter().all(|row| row.time.as_ref().unwrap().executions.is_some()));
    let once = crate::crossflop(&project.0, &format!("run my.toml --once -d {}", super::devices())).exits(0);
    assert!(once.stdout.contains("unchecked"), "{}", once.stdout);
}

#[test]
fn a_uniform_can_come_from_an_earlier_step_and_a_shader_from_several_files() {
    let first = "@group(0) @binding(0) var<storage, read_write> made: Params;
        @compute @workgroup_size(1) fn make() { made = Params(7, 100); }";
    let (types, rest) = SCALE.split_once('\n').unwrap();
    let manifest = r#"shader = ["types.wgsl", "my.wgsl"]
        buffers = { params = { check = false }, x = { len = 100, init = 3 }, y = { len = 100, expect = 21 } }
        dispatch = [{ shader = ["types.wgsl", "first.wgsl"], workgroups = 1, bind = { made = "params" } }, { workgroups = 2 }]"#;
    let project = Project::new(rest, manifest).with("types.wgsl", types).with("first.wgsl", first);
    project.run("").exits(0);
    project.assert_all(Status::Ok, "");
}

#[test]
fn axes_set_aliases_and_consts_and_so_does_the_command_line() {
    let shader = "alias T = f32; const SHIFT = 0; override ON = false;
        @group(0) @binding(0) var<storage, read_write> y: array<T>;
        @compute @workgroup_size(1) fn main() { y[0] = T(select(0, 40, ON) + SHIFT) / 4; }";
    let manifest = "shader = 'my.wgsl'\naxes = { T = 'i32', SHIFT = -3 }\nbuffers.y = { len = 1, expect = '(40 * ON + SHIFT) / 4' }
        [[dispatch]]\nworkgroups = 1";
    let project = Project::new(shader, manifest);
    project.run("-a ON=true -a T=i32,f32 --save out").exits(0);
    project.assert_all(Status::Ok, "");
    let saved = project.saved::<u32>("y");
    assert!(saved.iter().all(|(header, y)| y[0] == if header.contains("<i4") { 9 } else { 9.25_f32.to_bits() }));
}

#[test]
fn a_value_is_laid_out_as_wgsl_lays_it_out() {
    let shader = "struct Inner { @size(12) flag: i32, @align(16) turn: mat2x3f }
        struct Params { scale: f32, corner: vec3u, inner: array<Inner, 2>, _pad: u32 }
        struct List { count: u32, items: array<vec2f> }
        @group(0) @binding(0) var<uniform> params: Params;
        @group(0) @binding(1) var<storage, read> list: List;
        @group(0) @binding(2) var<storage, read_write> out: array<f32, 7>;
        @compute @workgroup_size(1) fn main() {
            let inner = params.inner[1];
            out = array(params.scale, f32(params.corner.z), f32(inner.flag), inner.turn[1].y, f32(list.count),
                list.items[2].y, f32(arrayLength(&list.items)));
        }";
    let manifest = r#"shader = "my.wgsl"
        axes.n = 8
        dispatch = [{ workgroups = 1 }]
        [buffers]
        out = {}
        list = { len = 3, init = 0.0, value = { count = "n + 1", items = [[0, 0], [0, 0], [1, 2.5]] } }
        [buffers.params.value]
        scale = "1 / n"
        corner = [1, 2, "n"]
        inner = [{ flag = 0, turn = 0 }, { flag = -4, turn = [[1, 2, 3], [4, 5, 6]] }]
    "#;
    let project = Project::new(shader, manifest);
    project.run("--save out").exits(0);
    assert!(project.saved::<f32>("out").iter().all(|(_, out)| *out == [0.125, 8.0, -4.0, 5.0, 9.0, 2.5, 3.0]));
}

#[test]
fn generated_inputs_have_their_range_and_are_the_same_everywhere() {
    let shader = "@group(0) @binding(0) var<storage, read_write> a: array<f32>;
        @group(0) @binding(1) var<storage> b: array<f32>;
        @group(0) @binding(2) var<storage> random: array<i32>;
        @group(0) @binding(3) var<storage> order: array<u32>;
        @compute @workgroup_size(1) fn main() { a[0] = -1.0; }";
    let manifest = r#"shader = "my.wgsl"
        axes.n = 1000
        dispatch = [{ workgroups = 1 }]
        [buffers]
        a = { len = "n", init = "random" }
        b = { len = "n", init = "Random" }
        random = { len = "n", init = { min = -2, max = "n / 250 - 1" } }
        order = { len = "n", init = "permutation" }
    "#;
    let project = Project::new(shader, manifest);
    project.run("--save out").exits(0);
    let the_same = |buffer| {
        let mut all = project.saved::<u32>(buffer);
        all.dedup();
        assert_eq!(all.len(), 1, "{buffer}");
        all.remove(0).1
    };
    let distinct = |mut values: Vec<u32>| {
        values.sort();
        values.dedup();
        values
    };
    let (before, after, order) = (the_same("a.before"), the_same("a"), the_same("order"));
    assert_eq!((after[0], &after[1..]), ((-1.0_f32).to_bits(), &before[1..]));
    let floats = distinct([before, the_same("b")].concat());
    assert!(
        floats.len() > 1990 && floats.iter().all(|&bits| f32::from_bits(bits) > 0.0 && f32::from_bits(bits) <= 1.0)
    );
    assert_eq!(distinct(the_same("random")), [0, 1, 2, 3, -2, -1].map(|face: i32| face as u32));
    assert!(order.iter().zip(0..).filter(|&(&value, index)| value == index).count() < 10);
    assert_eq!(distinct(order), (0..1000).collect::<Vec<_>>());
}

/// Users' `expect` files depend on these bits, which are those of the first release.
#[test]
fn random_inputs_are_the_same_in_every_release() {
    let shader = "@group(0) @binding(0) var<storage, read> floats: array<vec3f, 2>;
        @group(0) @binding(1) var<storage, read> words: array<u32, 3>;
        @group(0) @binding(2) var<storage, read> ranged: array<i32, 6>;
        @group(0) @binding(3) var<storage, read> order: array<u32, 6>;
        @group(0) @binding(4) var<storage, read_write> sum: f32;
        @compute @workgroup_size(1) fn main() { sum = floats[0].x + f32(words[0] + order[0]) + f32(ranged[0]); }";
    let manifest = r#"shader = "my.wgsl"
        dispatch = [{ workgroups = 1 }]
        [buffers]
        floats = { init = "random" }
        words = { init = "random" }
        ranged = { init = { min = -50, max = 50 } }
        order = { init = "permutation" }
        sum = {}"#;
    let project = Project::new(shader, manifest);
    project.run_on("cpu", "--save out").exits(0);
    let bits = |buffer| project.saved::<u32>(buffer).remove(0).1;
    assert_eq!(bits("floats"), [0x3f4c_af1a, 0x3f25_ed9a, 0x3f6d_9e0f, 0x3e2e_2fb4, 0x3f7d_d726, 0x3f19_347c]);
    assert_eq!(bits("words"), [0x705c_53c9, 0x4e37_50df, 0x7e05_7bba]);
    assert_eq!(bits("ranged"), [-14, -9, 24, -8, -28, 35].map(i32::cast_unsigned));
    assert_eq!(bits("order"), [5, 4, 3, 0, 2, 1]);
}

#[test]
fn saved_buffers_stay_in_their_folder_whatever_the_names() {
    let project = Project::new(SCALE, &format!("name = '../a b'\n{MANIFEST}"));
    project.run("--save out").exits(0);
    for device in project.rows().iter().map(|row| row.device.replace(':', "")) {
        assert!(project.path(&format!("out/.._a_b/WG=64,n=100/{device}-wgsl/y.npy")).exists());
    }
}

#[test]
fn a_plan_of_many_steps_runs_whole() {
    let shader = edited(SCALE, "= params.factor * x[id.x]", "+= params.factor");
    let manifest = edited(MANIFEST, "y = {", "y = { expect = '1499 * 1500 / 2', tolerance = 0,");
    let project = Project::new(&shader, &(manifest + "repeat = 1500\nset.params.factor = 'i'"));
    project.run("").exits(0);
    project.assert_all(Status::Ok, "");
}
