//! The public API, as another crate uses it: in this process, with a Rust reference.
//!
//! Only one test loads drivers, since they crash when several threads start them at the same time.

#![allow(clippy::unwrap_used, reason = "a test reports by panicking")]

#[allow(dead_code, reason = "the other test binaries use the rest")]
mod common;

use std::{cell::Cell, path::Path, process::ExitCode, rc::Rc, sync::Mutex};

use crossflop::{Bench, Case, Event, Exit, Failure, Row, RunSpec, Status, Tier};
use crossflop_backends::Api;

const SHADER: &str = "@group(0) @binding(0) var<storage, read_write> points: array<vec3i>;
    @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { points[id.x] = points[id.x].zxy; }";

/// The shader runs once as setup, and once timed.
const MANIFEST: &str = "shader = 'turn.wgsl'\naxes.n = [5, 9]\nbuffers.points.len = 'n'
    dispatch = [{ phase = 'setup', workgroups = 'n' }, { workgroups = 'n' }]";

fn turn() -> Bench {
    let points = |case: &Case| Ok((0..3 * case.axis::<i32>("n")?).collect());
    Bench::from_text("turn", MANIFEST).source("turn.wgsl", SHADER).init("points", points)
}

fn turned(case: &Case) -> Result<Vec<i32>, Failure> {
    Ok(case.input::<i32>("points")?.chunks(3).flat_map(|it| [it[2], it[0], it[1]]).collect())
}

fn measure(bench: Bench, folder: &Path, more: &[&str]) -> (ExitCode, Vec<Row>) {
    let devices = [common::WGPU, Api::Cuda, Api::Hip, Api::OpenCl].into_iter().filter_map(common::device);
    let mut flags: Vec<_> = devices.map(|device| format!("--device={}", device.id)).collect();
    let record = tempfile::tempdir_in(folder).unwrap().keep().join("r.json");
    flags.extend(
        ["--bench", "--quick", "--timeout=0.01", "-o", record.to_str().unwrap()]
            .iter()
            .chain(more)
            .map(ToString::to_string),
    );
    let exit = crossflop::bench_with([bench], flags);
    (exit, if record.exists() { common::read_record(record).results } else { Vec::new() })
}

#[test]
fn a_rust_reference_judges_every_row() {
    let folder = tempfile::tempdir().unwrap();
    let ends_so = |bench, code: u8, status, reason: &str| {
        let (exit, rows) = measure(bench, folder.path(), &[]);
        assert!(exit == code.into() && !rows.is_empty(), "{exit:?} {rows:?}");
        assert!(
            rows.iter().all(|row| row.status == status && row.reason.as_deref().unwrap_or("").contains(reason)),
            "{rows:?}"
        );
        rows.len()
    };
    let calls = Rc::new(Cell::new(0));
    let counted = Rc::clone(&calls);
    let reference = move |case: &Case| turned(case).inspect(|_| counted.set(counted.get() + 1));
    assert_eq!(ends_so(turn().expect("points", reference), 0, Status::Ok, ""), calls.get());

    ends_so(turn(), 0, Status::Unchecked, "");
    ends_so(turn().expect("points", |case| case.input::<i32>("points")), 3, Status::Wrong, "points[0][0] is 1, not 2");
    ends_so(turn().expect("points", |_| Ok(vec![0; 3])), 2, Status::Failed, "it has 1 elements");
    ends_so(turn().expect("points", |case| case.input::<f32>("points")), 2, Status::Failed, "holds i32, and not f32");
    ends_so(turn().expect::<i32>("points", |_| panic!("no answer")), 2, Status::Failed, "no answer");

    assert_eq!(measure(turn().expect("pionts", turned), folder.path(), &[]), (2.into(), Vec::new()));
    assert_eq!(measure(Bench::from_file("none.toml"), folder.path(), &[]), (2.into(), Vec::new()));
    assert_eq!(measure(turn(), folder.path(), &["another"]), (0.into(), Vec::new()));
}

fn on_the_cpu(benchmarks: &[&str]) -> RunSpec {
    let mut spec = RunSpec::new(benchmarks.iter().copied());
    (spec.devices, spec.quick) = (vec!["cpu".into()], true);
    spec
}

#[test]
fn a_spec_gives_the_record_that_it_saves_and_a_listener_sees_each_row() {
    let (folder, mut spec, seen) = (tempfile::tempdir().unwrap(), on_the_cpu(&["copy", "add"]), Mutex::new(Vec::new()));
    (spec.axes, spec.tiers) = (vec!["n=99,2^50".into(), "type=f32".into()], vec![Tier::Tuned]);
    (spec.seed, spec.outputs) = (Some(7), vec![folder.path().join("r.json")]);
    let listener = |event: Event| {
        if let Event::Row(index, row) = event {
            seen.lock().unwrap().push((index, row.status));
        }
    };
    let outcome = crossflop::run_with(&spec, &listener).unwrap();
    let statuses = [Status::Ok, Status::Skipped, Status::Ok, Status::Skipped];
    assert_eq!(seen.into_inner().unwrap(), statuses.into_iter().enumerate().collect::<Vec<_>>());
    assert_eq!((outcome.exit, outcome.error, outcome.record.seed.unwrap().0), (Exit::Fine, None, 7));
    assert_eq!(common::read_record(outcome.saved[0].as_ref().unwrap()), outcome.record);
}

#[test]
fn a_wrong_answer_is_a_row_and_a_bad_spec_is_an_error() {
    let mut spec = on_the_cpu(&[]);
    spec.add(turn().expect("points", |case| case.input::<i32>("points"))).unwrap();
    let statuses: Vec<_> = crossflop::run(&spec).unwrap().results.iter().map(|row| row.status).collect();
    assert_eq!(statuses, [Status::Wrong; 2]);
    assert_eq!(crossflop::run_with(&spec, &|_: Event| {}).unwrap().exit, Exit::Fault);

    let refusal = |spec: &RunSpec| crossflop::run(spec).unwrap_err().to_string();
    assert!(refusal(&on_the_cpu(&["traid"])).ends_with("Did you mean triad?"));
    spec.sampling.min_samples = Some(0);
    assert!(refusal(&spec).contains("from 1 to 100000"));
    spec.sampling.min_samples = None;
    spec.add(turn()).unwrap();
    assert!(refusal(&spec).contains("two benchmarks are named turn"));
}
