//! Large sizes run, or are skipped with the limit, on each API that is here.

use crossflop::internal::record::{Row, Status};
use crossflop_backends::{Api, Device};
use tempfile::tempdir;

use crate::{
    common::{self, sample},
    crossflop,
};

fn rows(device: &Device, arguments: &str) -> Vec<Row> {
    let folder = tempdir().unwrap();
    crossflop(&folder, &format!("run --quick -o r.json -d {} {arguments}", device.id)).exits(0);
    common::read_record(folder.path().join("r.json")).results
}

/// Sizes that need just over 65,535 workgroups, which is more than one row of a grid holds.
fn large(device: &Device) -> Vec<String> {
    let invocations = 65_535 * if device.kind.is_gpu() { 256 } else { 64 };
    let streams = ["copy", "mul", "add", "triad", "nstream", "dot", "reduce"];
    let streams = streams.map(|name| format!("{name} -a type=f32 -a n={}", 4 * invocations + 3));
    streams.into_iter().chain([format!("fma -a type=f32 -a iterations=1 -a n={}", 8 * invocations + 3)]).collect()
}

/// A GPU runs every benchmark, and the other devices share them out. The APIs take turns, since each needs up to 2 GiB.
#[test]
fn a_grid_of_more_than_one_row_of_workgroups_is_right() {
    let devices: Vec<_> =
        [common::WGPU, Api::OpenCl, Api::Cuda, Api::Cpu].into_iter().filter_map(common::device).collect();
    for (target, device) in devices.iter().enumerate() {
        let is_sampled = |position| device.kind.is_gpu() || sample::includes(position, target, devices.len());
        for (_, case) in large(device).iter().enumerate().filter(|&(position, _)| is_sampled(position)) {
            for row in rows(device, &format!("{case} --mode warm --min-samples 1 --timeout 0")) {
                let lacks_toolkit =
                    device.id.api == Api::Cuda && device.compiler.is_none() && row.status == Status::Skipped;
                assert!(row.status == Status::Ok || lacks_toolkit, "{row:?}");
            }
        }
    }
}

#[test]
fn a_size_that_no_device_holds_is_skipped_with_the_limit_and_the_rest_run() {
    for device in [common::WGPU, Api::OpenCl, Api::Cuda, Api::Cpu].into_iter().filter_map(common::device) {
        let rows = rows(&device, "triad gemm -a type=f32 -a n=2^45,18446744073709551615,5");
        let (small, huge): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.params["n"].to_string() == "5");
        assert!(small.iter().any(|row| row.status == Status::Ok) && huge.len() == 2 * small.len(), "{rows:?}");
        for row in huge {
            let reason = row.reason.as_deref().unwrap();
            assert_eq!((row.status, row.throughput), (Status::Skipped, None));
            assert!(["the limit is", "up to 32768"].iter().any(|limit| reason.contains(limit)), "{reason}");
        }
    }
}

#[test]
fn a_loop_longer_than_the_driver_allows_is_skipped_and_never_called_wrong() {
    let Some(device) = common::device(common::WGPU) else { return };
    let rows = rows(&device, "fma -a type=f32 -a n=8 -a iterations=64,2^22");
    let is_capped = rows[1].reason.as_ref().is_some_and(|reason| reason.contains("ends loops after"));
    assert!(rows[1].status == Status::Ok || is_capped && rows[1].status == Status::Skipped, "{:?}", rows[1]);
}

#[test]
fn contended_adds_that_would_take_minutes_are_skipped_with_the_limit() {
    let Some(device) = common::device(common::WGPU) else { return };
    let rows = rows(&device, "atomics -a space=storage -a addresses=2 -a n=64,2^24");
    assert_eq!((rows[0].status, rows[1].status), (Status::Ok, Status::Skipped));
    assert!(rows[1].reason.as_ref().unwrap().contains("the limit is 2147483648 adds"), "{:?}", rows[1]);
}
