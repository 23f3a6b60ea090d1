//! Every backend gives WGSL's own results: on cases whose answers the specification fixes, and on
//! random programs, where the backends have to agree.
//!
//! The binary holds all its shaders, so it can be copied to a machine that has a GPU and no Rust.

#![allow(clippy::unwrap_used, reason = "a test reports by panicking")]
#![allow(clippy::print_stderr, reason = "a test says what it skipped")]

mod accuracy;
mod amd;
mod case;
mod cases;
#[allow(dead_code, reason = "the other test binaries use the rest")]
#[path = "../common/mod.rs"]
mod common;
mod compilers;
mod coverage;
mod deviations;
mod devices;
mod driver;
#[allow(dead_code, reason = "the fault tests use the rest")]
#[path = "../faults/fixtures/mod.rs"]
mod fixtures;
mod forms;
mod matrices;
mod numbers;
mod oclgrind;
mod random;
mod tiles;
mod tools;

use std::{env, process::ExitCode, sync::Arc, thread};

use crossflop_backends::Api;
use driver::Driver;
use libtest_mimic::{Arguments, Trial};

/// Spreads each list evenly over the whole. hiprtc, like a device, serves one thread at a time.
fn interleaved(lists: [Vec<Trial>; 5]) -> Vec<Trial> {
    let mut placed = Vec::new();
    for list in lists {
        let len = list.len() as f64;
        placed.extend(list.into_iter().enumerate().map(|(at, trial)| (at as f64 / len, trial)));
    }
    placed.sort_by(|a, b| a.0.total_cmp(&b.0));
    placed.into_iter().map(|(_, trial)| trial).collect()
}

fn main() -> ExitCode {
    if let Ok(statement) = env::var(oclgrind::PLANTED) {
        oclgrind::run_planted(&statement);
        return ExitCode::SUCCESS;
    }
    if let Some(root) = env::var_os("CROSSFLOP_TEST_ROCM") {
        for name in ["ROCM_HOME", "ROCM_PATH"] {
            // SAFETY: there is no other thread yet.
            unsafe { env::set_var(name, &root) };
        }
    }
    let mut arguments = Arguments::from_args();
    // Some threads are always waiting for their turn.
    arguments.test_threads.get_or_insert(thread::available_parallelism().unwrap().get() + 2);
    let apis = [common::WGPU, Api::OpenCl, Api::Cuda, Api::Hip, Api::OpenMp, Api::OpenAcc, Api::Cpu];
    // Opening a device can take seconds, and the tests of tiles name the only one that they need.
    let of_tiles = arguments.filter.as_ref().and_then(|filter| filter.strip_prefix("tiles::"));
    let is_needed = |api: &Api| {
        of_tiles.is_none_or(|rest| {
            matches!(api, Api::Cuda | Api::OpenCl) && (rest.is_empty() || rest.starts_with(&api.to_string()))
        })
    };
    let drivers: Vec<_> = apis.into_iter().filter(is_needed).filter_map(Driver::open).map(Arc::new).collect();
    if of_tiles.is_some() {
        return libtest_mimic::run(&arguments, tiles::trials(&drivers)).exit_code();
    }
    let cases: Vec<_> = cases::all().into_iter().map(Arc::new).collect();

    let mut trials = interleaved([
        devices::trials(&drivers, &cases),
        tools::for_amd(&cases),
        tools::for_nvidia(&cases),
        tools::under_oclgrind(),
        tiles::trials(&drivers),
    ]);
    trials.extend(env::var("CROSSFLOP_BUILD_FOR").iter().flat_map(|arch| tools::built_ahead(arch, &cases)));
    let excused = cases.clone();
    trials.extend([
        Trial::test("the_cases_hold_all_that_compute_can_reach", move || coverage::is_complete(&cases)),
        Trial::test("each_excuse_names_a_case_and_an_expression", move || {
            deviations::each_names_a_case_and_an_expression(&excused);
            Ok(())
        }),
        Trial::test("an_excuse_expires_only_where_its_fault_is_certain", || {
            deviations::an_excuse_expires_only_where_its_fault_is_certain();
            Ok(())
        }),
    ]);
    libtest_mimic::run(&arguments, trials).exit_code()
}
