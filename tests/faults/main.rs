//! The checks pass every variant at awkward sizes, and they bite: a fault planted in any benchmark
//! gives `wrong` and exit status 3.
//!
//! Each test starts this same program again, which then acts as `crossflop` or as `cargo bench`,
//! over a catalog that has the fault.

#![allow(clippy::unwrap_used, reason = "a test reports by panicking")]

#[allow(dead_code, reason = "the suite uses the rest")]
#[path = "../common/amd.rs"]
mod amd;
#[path = "../common/mod.rs"]
mod common;
mod every;
mod fixtures;
#[path = "../../suite/benches/harness.rs"]
mod harness;
mod look_back;
mod plant;
#[cfg(target_os = "linux")]
mod survival;
mod together;
mod transfers;
mod trial;
mod tuned_hip;
mod tuned_ptx;
mod tuning;

use std::{
    env,
    path::Path,
    process::{Command, ExitCode},
    thread,
};

use common::{Outcome, read_record};
use crossflop::internal::{cli, record::Status};
use libtest_mimic::{Arguments, Trial};
use plant::Fault;
use tempfile::tempdir;
use trial::trial;

const PLANTED: &str = "CROSSFLOP_PLANTED";

fn planted(fault: Fault, benchmark: &str, front: &str) -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(PLANTED, format!("{fault:?} {benchmark} {front}"));
    command
}

fn statuses(record: &Path) -> Vec<Status> {
    read_record(record).results.iter().map(|row| row.status).collect()
}

fn the_rest_run_after(fault: Fault, status: Status) {
    let folder = tempdir().unwrap();
    let arguments = "run mul add -d cpu --tier tuned -a n=99 -a type=f32 --quick -o r.json";
    Outcome::of(&mut planted(fault, "mul", "cli"), folder.path(), arguments).exits(3);
    assert_eq!(statuses(&folder.path().join("r.json")), [status, Status::Ok]);
}

fn is_caught(fault: Fault, benchmark: &str, reason: &str) {
    let folder = tempdir().unwrap();
    let arguments = format!("run {benchmark} -d cpu --tier tuned -a n=99999 -a type=f32 --mode warm --quick -o r.json");
    let table = Outcome::of(&mut planted(fault, benchmark, "cli"), folder.path(), &arguments).exits(3).stdout;
    assert!(table.contains(reason) && statuses(&folder.path().join("r.json")) == [Status::Wrong], "{table}");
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
    let table = bench(Fault::Slowing, folder.path(), "n=99 type=f32", "^mul/.*/simd/").exits(0).stdout;
    assert!(table.contains("still rising: try a longer --measurement-time"), "{table}");
}

fn bench_fails_on(fault: Fault, status: Status) {
    let folder = tempdir().unwrap();
    bench(fault, folder.path(), "n=99 type=f32", "^(mul|add)/.*/simd/").exits(3);
    assert_eq!(statuses(&folder.path().join("r.json")), [status, Status::Ok]);
}

fn trials() -> Vec<Trial> {
    let mut trials = vec![
        trial("the_rest_run_after_a_wrong_answer", || the_rest_run_after(Fault::Zeroed, Status::Wrong)),
        trial("the_rest_run_after_a_panic", || the_rest_run_after(Fault::Panic, Status::Failed)),
        trial("the_rest_run_after_a_crash", || the_rest_run_after(Fault::Crash, Status::Failed)),
        trial("one_wrong_execution_is_caught", || is_caught(Fault::WrongOnce, "mul", "in execution 3")),
        trial("a_memorised_answer_is_caught", || is_caught(Fault::Memorised, "mul", "after its inputs changed")),
        trial("dropped_terms_cannot_cancel", || is_caught(Fault::CancellingTerms, "reduce", "is 99997, not 99999")),
        trial("bench_filters_keeps_baselines_and_skips", bench_filters_keeps_baselines_and_skips),
        trial("bench_answers_a_drift_with_criterions_flag", bench_answers_a_drift_with_criterions_flag),
        trial("bench_fails_on_a_wrong_answer", || bench_fails_on(Fault::MiddleOffByOne, Status::Wrong)),
        trial("bench_fails_on_a_wrong_last_sample", || bench_fails_on(Fault::Stale, Status::Wrong)),
        trial("bench_fails_on_a_crash", || bench_fails_on(Fault::Crash, Status::Failed)),
    ];
    // These mostly wait, so they come early, while other tests have work for the cores.
    #[cfg(target_os = "linux")]
    trials.extend(survival::trials());
    let families =
        [tuning::trials, every::trials, look_back::trials, transfers::trials, tuned_hip::trials, tuned_ptx::trials];
    trials.extend(together::trials());
    trials.extend(families.into_iter().flat_map(|family| family()));
    trials
}

fn main() -> ExitCode {
    let Ok(order) = env::var(PLANTED) else {
        let mut arguments = Arguments::from_args();
        arguments.test_threads.get_or_insert(thread::available_parallelism().unwrap().get() + 1);
        return libtest_mimic::run(&arguments, trials()).exit_code();
    };
    let words: Vec<_> = order.split(' ').collect();
    let fault = |name| Fault::ALL.into_iter().find(|fault| format!("{fault:?}") == name).unwrap();
    let catalog = match words[..] {
        [together::ORDER] => return together::main(),
        [tuning::ORDER] => tuning::catalog(),
        [tuned_hip::ORDER] => tuned_hip::catalog(),
        [tuned_ptx::ORDER] => tuned_ptx::catalog(),
        [faults, benchmark, "side-by-side"] => {
            let faults: Vec<_> = faults.split(',').map(fault).collect();
            plant::side_by_side(&faults, fixtures::of(benchmark).mutations, benchmark)
        }
        [_, _, "look-back"] => look_back::catalog(),
        _ => plant::catalog(fault(words[0]), words[1]),
    };
    if words.last() == Some(&"bench") { harness::main(&catalog) } else { cli::main_with(&catalog) }.into()
}
