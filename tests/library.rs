//! The public API, as another crate uses it: in this process, with a Rust reference.
//!
//! It is one test, since drivers crash when several threads start them at the same time.

#![allow(clippy::unwrap_used, reason = "a test reports by panicking")]

#[allow(dead_code, reason = "the other test binaries use the rest")]
mod common;

use std::{cell::Cell, path::Path, process::ExitCode, rc::Rc};

use crossflop::{
    Bench, Case, Failure,
    internal::record::{Row, Status},
};
use crossflop_backends::Api;

const SHADER: &str = "@group(0) @binding(0) var<storage, read_write> points: array<vec3i>;
    @compute @workgroup_size(1) fn main(@builtin(workgroup_id) id: vec3u) { points[id.x] = points[id.x].zxy; }";

/// It runs once as setup, and once timed.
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
