//! The checks bite: a fault planted in any benchmark gives `wrong` and exit status 3.
//!
//! Each test starts this same program again, which then acts as `crossflop` or as `cargo bench`,
//! over a catalog that has the fault.

#![allow(clippy::unwrap_used, reason = "a test reports by panicking")]

#[path = "../common/mod.rs"]
mod common;
#[path = "../../suite/benches/harness.rs"]
mod harness;
mod plant;
#[cfg(target_os = "linux")]
mod survival;

use std::{
    env,
    path::Path,
    process::{Command, ExitCode},
};

use common::{Outcome, read_record};
use crossflop::internal::{catalog, cli, record::Status};
use crossflop_backends::{Api, DeviceId};
use libtest_mimic::{Arguments, Trial};
use plant::Fault;
use tempfile::tempdir;

const PLANTED: &str = "CROSSFLOP_PLANTED";

fn planted(fault: Fault, benchmark: &str, front: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(PLANTED, format!("{fault:?} {benchmark} {front}"));
    command
}

fn applies(fault: Fault, benchmark: &str, api: Api) -> bool {
    let is_sum = matches!(benchmark, "dot" | "reduce");
    match fault {
        Fault::None | Fault::SkippedLast | Fault::MiddleOffByOne | Fault::PastTheEnd => true,
        Fault::DroppedIteration => benchmark == "fma" || api != Api::Cpu && (is_sum || benchmark == "gemm"),
        // What these try is the same on every API.
        Fault::BeforeTheStart | Fault::Zeroed | Fault::Stale => api == Api::Cpu,
        Fault::Shifted => api == Api::Cpu && !is_sum,
        Fault::Slowing | Fault::Panic | Fault::Crash | Fault::Hang => false,
    }
}

fn is_caught(fault: Fault, benchmark: &str, device: DeviceId) {
    let folder = tempdir().unwrap();
    let case = match benchmark {
        "gemm" => "-a n=263".into(),
        "fma" => format!("-a n=10007 -a iterations={}", plant::ITERATIONS),
        _ => "-a n=1000003".into(),
    };
    let tier = if fault == Fault::DroppedIteration && benchmark != "fma" { "--tier portable" } else { "" };
    let tier = if fault == Fault::Stale { "--tier tuned" } else { tier };
    let arguments = format!("run {benchmark} -d {device} {case} {tier} --quick -o r.json");
    let (code, status) = if fault == Fault::None { (0, Status::Ok) } else { (3, Status::Wrong) };
    Outcome::of(&mut planted(fault, benchmark, "cli"), folder.path(), &arguments).exits(code);

    // A device may lack f64 or a library, but the exit status shows that some row ran.
    for row in read_record(folder.path().join("r.json")).results.iter().filter(|row| row.status != Status::Skipped) {
        assert_eq!((row.status, row.throughput.is_some()), (status, status == Status::Ok), "{row:?}");
        let blames_a_guard = row.reason.as_ref().is_some_and(|reason| reason.starts_with("the kernel wrote"));
        assert_eq!(blames_a_guard, matches!(fault, Fault::PastTheEnd | Fault::BeforeTheStart), "{row:?}");
    }
}

fn statuses(record: &Path) -> Vec<Status> {
    read_record(record).results.iter().map(|row| row.status).collect()
}

fn the_rest_run_after(fault: Fault, status: Status) {
    let folder = tempdir().unwrap();
    let arguments = "run mul add -d cpu -a n=99 -a type=f32 --quick -o r.json";
    Outcome::of(&mut planted(fault, "mul", "cli"), folder.path(), arguments).exits(3);
    assert_eq!(statuses(&folder.path().join("r.json")), [status, Status::Ok]);
}

fn bench(fault: Fault, folder: &Path, sizes: &str, arguments: &str) -> Outcome {
    let mut command = planted(fault, "mul", "bench");
    command.envs([("CROSSFLOP_DEVICE", "cpu"), ("CROSSFLOP_AXIS", sizes), ("CROSSFLOP_OUTPUT", "r.json")]);
    let samples = if fault == Fault::Slowing { 60 } else { 10 };
    let arguments = format!("--bench --noplot --measurement-time 0.1 --sample-size {samples} {arguments}");
    Outcome::of(command.env("CRITERION_HOME", folder.join("criterion")), folder, &arguments)
}

fn bench_filters_keeps_baselines_and_skips() {
    let folder = tempdir().unwrap();
    let (folder, filter) = (folder.path(), "add/cpu:0/simd/.*f64");
    assert!(
        bench(Fault::None, folder, "n=99", "--list")
            .exits(0)
            .stdout
            .contains("add/cpu:0/simd/n=99,type=f64: benchmark")
    );
    bench(Fault::None, folder, "n=99,2^50", &format!("{filter} --save-baseline before")).exits(0);
    assert_eq!(statuses(&folder.join("r.json")), [Status::Ok, Status::Skipped]);
    assert!(
        bench(Fault::None, folder, "n=99", &format!("{filter} --baseline before")).exits(0).stdout.contains("change:")
    );
    bench(Fault::None, folder, "n=99", "no-such-benchmark").exits(4);
}

fn bench_answers_a_drift_with_criterions_flag() {
    let folder = tempdir().unwrap();
    let table = bench(Fault::Slowing, folder.path(), "n=99 type=f32", "^mul/").exits(0).stdout;
    assert!(table.contains("still rising: try a longer --measurement-time"), "{table}");
}

fn bench_fails_on(fault: Fault, status: Status) {
    let folder = tempdir().unwrap();
    bench(fault, folder.path(), "n=99 type=f32", "^(mul|add)/").exits(3);
    assert_eq!(statuses(&folder.path().join("r.json")), [status, Status::Ok]);
}

fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    let mut add = |name: &str, test: Box<dyn FnOnce() + Send>| {
        trials.push(Trial::test(name, || {
            test();
            Ok(())
        }));
    };
    for id in
        [common::WGPU, Api::OpenCl, Api::Cuda, Api::Cpu].into_iter().filter_map(common::device).map(|device| device.id)
    {
        for name in catalog::benchmarks().iter().map(|benchmark| benchmark.name) {
            for fault in Fault::ALL.into_iter().filter(|&fault| applies(fault, name, id.api)) {
                add(&format!("{}::{name}::{fault:?}", id.api), Box::new(move || is_caught(fault, name, id)));
            }
        }
    }
    add("the_rest_run_after_a_wrong_answer", Box::new(|| the_rest_run_after(Fault::Zeroed, Status::Wrong)));
    add("the_rest_run_after_a_panic", Box::new(|| the_rest_run_after(Fault::Panic, Status::Failed)));
    add("the_rest_run_after_a_crash", Box::new(|| the_rest_run_after(Fault::Crash, Status::Failed)));
    add("bench_filters_keeps_baselines_and_skips", Box::new(bench_filters_keeps_baselines_and_skips));
    add("bench_answers_a_drift_with_criterions_flag", Box::new(bench_answers_a_drift_with_criterions_flag));
    add("bench_fails_on_a_wrong_answer", Box::new(|| bench_fails_on(Fault::MiddleOffByOne, Status::Wrong)));
    add("bench_fails_on_a_wrong_last_sample", Box::new(|| bench_fails_on(Fault::Stale, Status::Wrong)));
    add("bench_fails_on_a_crash", Box::new(|| bench_fails_on(Fault::Crash, Status::Failed)));
    #[cfg(target_os = "linux")]
    survival::trials(&mut add);
    trials
}

fn main() -> ExitCode {
    let Ok(order) = env::var(PLANTED) else {
        return libtest_mimic::run(&Arguments::from_args(), trials()).exit_code();
    };
    let words: Vec<_> = order.split(' ').collect();
    let fault = Fault::ALL.into_iter().find(|fault| format!("{fault:?}") == words[0]).unwrap();
    let catalog = plant::catalog(fault, words[1]);
    if words[2] == "bench" { harness::main(&catalog) } else { cli::main(&catalog, env::args_os()) }.into()
}
