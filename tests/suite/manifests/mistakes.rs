//! A mistake in a manifest or a shader ends in status 2, with its place and its cause, before anything runs.

use super::{MANIFEST, Project, SCALE, edited};
use crate::crossflop;

#[track_caller]
fn assert_refused(project: &Project, place: &str, cause: &str) {
    let outcome = project.run_on("cpu", "").exits(2);
    assert!(
        outcome.stderr.starts_with(&format!("error: {place}")) && outcome.stderr.contains(cause),
        "{}",
        outcome.stderr
    );
    assert!(outcome.stdout.is_empty() && !project.path("r.json").exists());
}

#[test]
fn in_a_manifest() {
    let (grid, entry) = ("[\"ceil_div(n, WG)\"]", "entry = \"main\"");
    let deep = format!("{}1{}", "[".repeat(100_000), "]".repeat(100_000));
    for (old, new, line, cause) in [
        ("workgroups", "workgroup", 11, "unknown key `workgroup`"),
        ("init =", "inti =", 7, "unknown key `inti`"),
        ("[buffers]", "[buffer]", 5, "unknown key `buffer`"),
        ("[[dispatch]]", "[dispatch]", 9, "expected a sequence"),
        ("n = 100", "n = 2^20", 3, ""),
        ("n = 100", "n = []", 3, "an axis needs a value"),
        ("n = 100", "n = '2^64'", 3, "64 bits"),
        ("n = 100", "n = 100\ni = 3", 4, "`i` is the index"),
        ("n = 100", "n = '1..2^40:+1'", 3, "at most 1000 values"),
        ("n = 100", &format!("n = {deep}"), 3, "recursion"),
        ("WG = 64", "wg = 64", 11, "no axis `WG`. Did you mean wg?"),
        ("my.wgsl", "mine.wgsl", 1, "cannot read mine.wgsl"),
        ("shader = \"my.wgsl\"", "", 9, "no `shader`"),
        ("shader =", "name = '..'\nshader =", 1, "a letter or a digit"),
        ("x = {", "xs = {", 9, "no buffer `x`. Did you mean xs?"),
        ("x = {", "z = { len = 1 }\nx = {", 7, "nothing uses this buffer"),
        ("y = { len = \"n\" }", "y = {}", 8, "needs a `len`"),
        ("y = { len = \"n\" }", "y = 'n'", 8, "expected a table"),
        ("y = { len = \"n\" }", "y = { len = 'n - 100' }", 8, "it is 0"),
        ("y = { len = \"n\" }", "y = { len = 'n - 101' }", 8, "-1 is no u64"),
        ("y = { len = \"n\" }", "y = { len = 'n^n' }", 8, "overflows"),
        ("y = { len = \"n\" }", "y = { len = '2^63' }", 8, "overflows"),
        ("y = { len", "y = { type = 'u32', len", 8, "its type from the shader"),
        ("y = { len", "y = { tolerance = -1, len", 8, "from 0"),
        ("y = { len", "y = { expect = 1, check = false, len", 8, "both `expect` and `check = false`"),
        ("y = { len", "y = { expect = 'none.npy', len", 8, "none.npy"),
        ("\"random\"", "\"randon\"", 7, "Did you mean random?"),
        ("\"random\"", "{ min = 2, max = 1 }", 7, "no range from 2 to 1"),
        ("\"random\"", "{ min = 2, mxa = 3 }", 7, "`min` and `max`"),
        ("\"random\"", "1e39", 7, "is no f32"),
        ("factor = 2.0, ", "", 6, "`params.factor` has no value"),
        ("factor =", "factr =", 6, "Did you mean factor?"),
        ("n = \"n\" }", "n = 0.5 }", 6, "`params.n`: 0.5 is no u32"),
        ("{ factor = 2.0, n = \"n\" }", "3", 6, "give a table of factor, n"),
        ("{ value = { factor = 2.0, n = \"n\" } }", "{}", 9, "`params` needs a `value`"),
        ("\"main\"", "\"mian\"", 10, "Did you mean main?"),
        (grid, "[1, 1, 1, 1]", 11, "one, two or three"),
        (grid, "['n / 1000']", 9, "nothing runs"),
        (grid, "['ceil_div(n; WG)']", 11, "found `;`"),
        (entry, "phase = 'warmup'", 10, "no phase `warmup`"),
        (entry, "phase = 'setup'", 1, "nothing to time"),
        (entry, "repeat = '2^62'", 9, "the limit is 10000"),
        (entry, "bind = { x = 'y' }", 9, "bound to both"),
        (entry, "bind = { z = 'y' }", 10, "no variable `z`"),
        (entry, "bind = { x = ['x', 'w'] }", 10, "no buffer `w`"),
        (entry, "set = { x = 1 }", 10, "`x` is storage"),
        (entry, "args = ['x']", 9, "takes no `args`"),
        (entry, "clear = 'y'", 9, "takes no `workgroups`"),
        (entry, "copy = ['y']\n[[dispatch]]", 10, "copy = ["),
        (entry, "copy = ['params', 'y']\n[[dispatch]]", 10, "8 bytes into a buffer of 400"),
        ("[axes]", "[work]\nbites = 1\n[axes]", 3, "Did you mean bytes"),
        ("[axes]", "[work]\nbytes = 0\n[axes]", 3, "above 0"),
        ("[axes]", "[[variant]]\nname = 'wgsl'\nsource = 'my.wgsl'\n[axes]", 3, "already"),
        ("[axes]", "[[variant]]\nname = 'other'\nsource = 'my.toml'\n[axes]", 4, "ends in .wgsl"),
    ] {
        assert_refused(&Project::new(SCALE, &edited(MANIFEST, old, new)), &format!("my.toml:{line}:"), cause);
    }
}

#[test]
fn an_axis_that_misses_its_override_is_refused_and_one_that_nothing_uses_is_reported() {
    let manifest = MANIFEST.replace("WG", "wg");
    assert_refused(
        &Project::new(SCALE, &manifest),
        "my.toml:4:1: ",
        "`wg` sets nothing in the shader. Did you mean WG?",
    );
    let project = Project::new(SCALE, &edited(MANIFEST, "WG = 64", "WG = 64\nunroll = [1, 2]"));
    assert!(project.run("--dry-run").exits(0).stderr.contains("nothing uses the axis unroll"));
}

#[test]
fn in_a_shader() {
    let textured = "@group(1) @binding(0) var image: texture_2d<f32>;\n";
    for (shader, place, cause) in [
        (edited(SCALE, "x[id.x];", "x[id.x]"), "my.wgsl:7:", "expected `;`"),
        (edited(SCALE, "params.factor", "params.n"), "my.wgsl:7:", ""),
        (edited(SCALE, "x[id.x]", "textureLoad(image, id.xy, 0).x") + textured, "my.wgsl:9:23: ", "textures"),
        (edited(SCALE, "x[id.x]", "x[OFFSET]") + "override OFFSET: u32;", "my.wgsl:9:", "`OFFSET` has no value"),
        ("fn helper() {}".into(), "my.wgsl: ", "no `@compute` entry point"),
    ] {
        assert_refused(&Project::new(&shader, MANIFEST), place, cause);
    }
    let project = Project::new(SCALE, &edited(MANIFEST, "WG = 64", "WG = [64, 0.5]"));
    assert_refused(&project, "my.wgsl:2:", "(with WG=0.5 n=100)");
}

#[test]
fn past_a_limit() {
    let axes: String = ('a'..='h').map(|name| format!("{name} = '1..1000:+1'\n")).collect();
    assert_refused(&Project::new(SCALE, &edited(MANIFEST, "n = 100\n", &(axes + "n = 100\n"))), "", "more than 20000");
    let axes: String = (0..30_000).map(|at| format!("a{at} = '1..1000:+1'\n")).collect();
    assert_refused(&Project::new(SCALE, &edited(MANIFEST, "n = 100\n", &axes)), "my.toml:67:", "the limit is 64");
    assert_refused(&Project::new(SCALE, &"#".repeat(2 << 20)), "cannot read my.toml", "1 MiB");
    assert_refused(&Project::new(&" ".repeat(5 << 20), MANIFEST), "my.toml:1:", "4 MiB");
    assert_refused(&Project::new(SCALE, "").with("my.toml", b"\xff\xfes\0h\0"), "cannot read my.toml", "UTF-8");
}

#[test]
fn on_the_command_line() {
    let project = Project::new(SCALE, MANIFEST).with("dot.toml", MANIFEST);
    for (arguments, cause) in [
        ("run none.toml", "cannot read none.toml"),
        ("run my.wgsl", "`crossflop init`"),
        ("run dot dot.toml", "two benchmarks are named dot"),
        ("run my.toml -a WGS=3", "Did you mean WG?"),
        ("run my.toml --variant cuda", "no variant `cuda`"),
        ("run dot -d cpu --save out", "--save"),
        ("run my.toml -d cpu --save my.wgsl", "--save"),
    ] {
        let said = crossflop(&project.0, arguments).exits(2).stderr;
        assert!(said.contains(cause), "{arguments}: {said}");
    }
}
