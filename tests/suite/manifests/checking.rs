//! What makes a row of a manifest `ok`, `unchecked`, `wrong` or `skipped`.

use crossflop::internal::record::Checks;
use crossflop::internal::record::{Status, Unit};
use crossflop_backends::Api;

use super::{MANIFEST, Project, SCALE, devices, edited, npy};
use crate::common;

#[test]
fn an_output_is_held_against_its_file_in_each_case() {
    let manifest = edited(MANIFEST, "init = \"random\"", "init = \"x-{n}.npy\"");
    let manifest = edited(&manifest, "y = { len = \"n\"", "y = { expect = \"y-{n}.npy\", tolerance = 1e-5");
    let mut project = Project::new(SCALE, &(manifest + "[work]\nflops = \"n\"\nbytes = \"8 * n\""));
    for n in [100, 65_536] {
        let times =
            |factor: f32| npy("<f4", &format!("({n},)"), &(0..n).map(|i| factor * i as f32).collect::<Vec<_>>());
        project = project.with(&format!("x-{n}.npy"), times(0.5)).with(&format!("y-{n}.npy"), times(1.0));
    }
    project.run("-a n=100,2^16").exits(0);
    project.assert_all(Status::Ok, "");
    let row = project.rows().remove(0);
    let (throughput, median) = (row.throughput.unwrap(), row.time.unwrap().median);
    assert_eq!((throughput.unit, throughput.value, row.checks), (Unit::Flops, 100.0 / median, Some(Checks::On)));
    assert_eq!((row.benchmark.as_str(), row.work["bytes"], row.accuracy.unwrap().error), ("my", 800.0, 0.0));

    let spoilt: Vec<_> = (0..100).map(|i| if i == 97 { 97.01 } else { i as f32 }).collect();
    let project = project.with("y-100.npy", npy("<f4", "(100,)", &spoilt));
    project.run("").exits(3);
    project.assert_all(Status::Wrong, "y[97] is 97.0, not 97.01 (1 of 100");
}

#[test]
fn with_nothing_expected_rows_are_unchecked_and_a_sweep_names_the_best_setting() {
    let project = Project::new(SCALE, MANIFEST);
    let table = project.run("-a WG=32,128 -a n=100,200").exits(0).stdout;
    project.assert_all(Status::Unchecked, "");
    let (rows, others) = (project.rows(), devices().matches(',').count());
    assert!(rows.iter().all(|row| row.throughput.is_none() && row.agreeing == Some(others) && row.settings == ["WG"]));
    for pair in rows.iter().flat_map(|a| rows.iter().map(move |b| [a, b])) {
        let [time, other] = pair.map(|row| row.time.as_ref().unwrap().median);
        if pair[0].device == pair[1].device && pair[0].params["n"] == pair[1].params["n"] && time < other {
            let wanted = format!("{} wgsl n={} WG={}", pair[0].device, pair[0].params["n"], pair[0].params["WG"]);
            assert!(table.split_whitespace().collect::<Vec<_>>().join(" ").contains(&wanted), "{wanted}\n{table}");
        }
    }
}

#[test]
fn an_override_that_sets_the_size_of_the_problem_is_no_setting() {
    let manifest =
        edited(&edited(MANIFEST, "n = 100", "n = 100\nROWS = [1, 2]"), "y = { len = \"n", "y = { len = \"n * ROWS");
    let project = Project::new(&format!("override ROWS = 1u;\n{SCALE}"), &manifest);
    assert!(!project.run("").exits(0).stdout.contains("best setting"));
}

fn with_a_variant_that_errs(manifest: &str, more: &str) -> Project {
    let manifest = format!("{manifest}[[variant]]\nname = \"bad\"\nsource = \"bad.wgsl\"\n{more}");
    Project::new(SCALE, &edited(&manifest, "init = \"random\"", "init = 3"))
        .with("bad.wgsl", edited(SCALE, "x[id.x];", "x[id.x] + f32(id.x == 41);"))
}

#[test]
fn a_disagreement_names_the_buffer_the_index_and_both_values_and_the_larger_side_keeps_its_figures() {
    let Some(device) = common::device(Api::OpenCl).map(|device| device.id.to_string()) else { return };
    let tied = with_a_variant_that_errs(MANIFEST, "");
    let said = tied.run_on(&device, "").exits(3).stdout;
    tied.assert_all(Status::Wrong, "y[41] is ");
    assert!(said.contains(&format!("y[41] is 7.0 here, and 6.0 on {device} (wgsl)")), "{said}");
    assert!(said.contains(&format!("y[41] is 6.0 here, and 7.0 on {device} (bad)")), "{said}");

    // One source file has one vote, under however many names, modes and devices it runs.
    let echoed = with_a_variant_that_errs(MANIFEST, "[[variant]]\nname = \"echo\"\nsource = \"my.wgsl\"");
    echoed.run_on(&device, "").exits(3);
    echoed.assert_all(Status::Wrong, "backends disagree");
    let native = "[[variant]]\nname = 'cl'\nsource = 'k.cl'\n\
        dispatch = [{ entry = 'k', workgroups = [100], workgroup_size = [1], args = ['y'] }]";
    let alone = Project::new(SCALE, &format!("{MANIFEST}{native}"));
    let alone = alone.with("k.cl", "kernel void k(global float *y) { y[get_global_id(0)] = 9; }");
    alone.run("").exits(3);
    alone.assert_all(Status::Wrong, "backends disagree");

    let outvoted = with_a_variant_that_errs(MANIFEST, "[[variant]]\nname = \"good\"\nsource = \"good.wgsl\"")
        .with("good.wgsl", edited(SCALE, "params.factor * x[id.x]", "x[id.x] + x[id.x]"));
    outvoted.run_on(&device, "").exits(3);
    let statuses: Vec<_> = outvoted.rows().iter().map(|row| (row.status, row.time.is_some())).collect();
    assert_eq!(statuses, [(Status::Unchecked, true), (Status::Wrong, false), (Status::Unchecked, true)]);

    for excuse in ["check = false", "tolerance = 0.2"] {
        let excused = with_a_variant_that_errs(&edited(MANIFEST, "y = {", &format!("y = {{ {excuse},")), "");
        excused.run_on(&device, "").exits(0);
    }
}

#[test]
fn an_index_out_of_range_harms_nothing_and_a_grid_past_the_limit_is_skipped() {
    let unguarded = edited(SCALE, "if id.x < params.n", "y[id.x + 4000000000] = 5.0; y[id.x + 100] = 5.0;");
    let manifest = edited(&edited(MANIFEST, "\"random\"", "3"), "y = {", "y = { expect = 6,");
    let project = Project::new(&unguarded, &manifest);
    project.run("").exits(0);
    project.assert_all(Status::Ok, "");

    for grid in ["1, 2^20", "2^40"] {
        let project = Project::new(
            SCALE,
            &edited(MANIFEST, "\"ceil_div(n, WG)\"", &format!("\"{}\"", grid.replace(", ", "\", \""))),
        );
        project.run("").exits(4);
        project.assert_all(Status::Skipped, "the limit");
    }
    for flags in ["-a n=2^44", "-a WG=2^14"] {
        let project = Project::new(SCALE, &edited(MANIFEST, "n = \"n\" }", "n = 1 }"));
        project.run(flags).exits(4);
        project.assert_all(Status::Skipped, "the limit is");
    }
}

const SPIN: &str = "loop { y[0] += 1.0; if y[0] > params.factor { break; } }";

#[test]
fn an_endless_loop_ends_at_the_watchdog() {
    // A real GPU might stay busy with the loop after its process is killed.
    let Some(device) = common::device(Api::OpenCl).filter(|device| !device.kind.is_gpu()) else { return };
    let shader = edited(SCALE, "y[id.x] = params.factor * x[id.x];", SPIN);
    let project = Project::new(&shader, &edited(MANIFEST, "2.0", "1e30"));
    project.run_on(&device.id.to_string(), "--watchdog 5").exits(3);
    project.assert_all(Status::Failed, "--watchdog");
}

#[test]
fn a_long_loop_is_run_to_its_end_or_skipped_and_never_cut_short() {
    let shader = edited(
        SCALE,
        "if id.x < params.n { y[id.x] = params.factor * x[id.x];",
        &format!("if id.x == 0 {{ {SPIN} return;"),
    );
    let project = Project::new(
        &format!("diagnostic(off, derivative_uniformity);\n{shader}\n// The last line has no end."),
        &edited(&edited(MANIFEST, "2.0", "1e5"), "y = { len = \"n\"", "y = { len = 1, expect = 100001"),
    );
    project.run("").exits(0);
    for row in project.rows() {
        assert!(row.status == Status::Ok || row.reason.as_ref().unwrap().contains("ends loops after"), "{row:?}");
    }
}
