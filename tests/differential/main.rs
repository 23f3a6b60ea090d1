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
mod driver;
mod forms;
mod matrices;
mod numbers;
mod oclgrind;
mod random;
#[allow(dead_code, reason = "the fault tests use the rest")]
#[path = "../faults/specimens/mod.rs"]
mod specimens;

use std::{env, fmt::Write, process::ExitCode, sync::Arc, thread};

use case::Case;
use crossflop::internal::catalog;
use crossflop_backends::{Api, Buffer, Checks, Error, Step, build, hiprtc, nvrtc, target};
use driver::Driver;
use libtest_mimic::{Arguments, Completion, Failed, Trial};

fn gives_what_wgsl_defines(driver: &Driver, case: &Case) -> Result<Completion, Failed> {
    if let Some(reason) = deviations::crash(driver, case.name()) {
        return Ok(Completion::ignored_with(reason));
    }
    let outcome = driver.run(&case.program);
    if let Some(culprit) = driver.lost_in.get().filter(|culprit| outcome.is_err() && *culprit != case.name()) {
        return Ok(Completion::ignored_with(format!("the device was lost in {culprit}: skip that, and run again")));
    }
    let outputs = match outcome {
        Ok(outputs) => outputs,
        // What CUDA and OpenCL lack, the translator has to emulate.
        Err(Error::Unsupported(why)) if driver.device.id.api == common::WGPU => {
            return Ok(Completion::ignored_with(why.lines().next().unwrap_or_default()));
        }
        Err(error) => return Err(format!("on {}: {error}", driver.name()).into()),
    };
    let verdict = case.judge(&outputs);
    assert!(verdict.compared > 0 || !verdict.wrong.is_empty(), "the case compares nothing");
    let mut report = String::new();
    for (expression, wrong) in &verdict.wrong {
        if let Some(reason) = deviations::excuse(driver, case.name(), expression) {
            eprintln!("EXCUSED in {} on {}: `{expression}`: {reason}", case.name(), driver.device.id);
        } else {
            writeln!(report, "`{expression}` is wrong {} times", wrong.len())?;
            wrong.iter().take(3).try_for_each(|how| writeln!(report, "    {how}"))?;
        }
    }
    if report.is_empty() { Ok(Completion::Completed) } else { Err(format!("on {}:\n{report}", driver.name()).into()) }
}

/// The harness tells why tests failed only at the end, which a driver that crashes never reaches.
fn on_a_device(name: String, test: impl FnOnce() -> Result<Completion, Failed> + Send + 'static) -> Trial {
    Trial::ignorable_test(name.clone(), move || {
        test().map_err(|failure| {
            eprintln!("FAILED: {name}: {}", failure.message().unwrap_or_default());
            Failed::without_message()
        })
    })
}

/// Devices take turns, so that the harness's threads do not all wait for the same one.
fn on_devices(drivers: &[Arc<Driver>], cases: &[Arc<Case>], trials: &mut Vec<Trial>) {
    for case in cases {
        for driver in drivers {
            let name = format!("{}::{}", driver.device.id.api, case.name());
            let (driver, case) = (Arc::clone(driver), Arc::clone(case));
            trials.push(on_a_device(name, move || gives_what_wgsl_defines(&driver, &case)));
        }
    }
    for (driver, checks) in drivers.iter().flat_map(|driver| [(driver, Checks::Off), (driver, Checks::On)]) {
        let Some(side) = driver.device.matrix_side else { continue };
        let (driver, case) = (Arc::clone(driver), matrices::case(side as usize, checks));
        let name = format!("{}::{}", driver.device.id.api, case.name());
        trials.push(on_a_device(name, move || gives_what_wgsl_defines(&driver, &case)));
    }
    if drivers.len() < 2 {
        return common::lacking("a second device, to compare random programs on");
    }
    for seed in random::seeds() {
        let drivers = drivers.to_vec();
        let name = format!("random::backends_agree_on_program_{seed}");
        trials
            .push(on_a_device(name, move || random::agrees_everywhere(&drivers, seed).map(|()| Completion::Completed)));
    }
}

/// A trial that asks for its tool only when it runs, so that a filter which leaves it out needs none.
fn with_tool(
    name: String,
    (tool, is_present): (&'static str, fn() -> bool),
    test: impl FnOnce() -> Result<(), Failed> + Send + 'static,
) -> Trial {
    Trial::ignorable_test(name, move || {
        if is_present() {
            return test().map(|()| Completion::Completed);
        }
        common::lacking(tool);
        Ok(Completion::ignored_with(format!("{tool} is missing")))
    })
}

fn on_compilers(cases: &[Arc<Case>], trials: &mut Vec<Trial>) {
    let on_matrix_units = [Checks::Off, Checks::On].map(|checks| Arc::new(matrices::case(16, checks)));
    for case in cases.iter().chain(&on_matrix_units) {
        let (name, program) = (format!("nvrtc::compiles::{}", case.name()), case.program.clone());
        trials
            .push(with_tool(name, ("NVRTC", || nvrtc::version().is_some()), move || compilers::passes_nvrtc(&program)));
        let (name, program) = (format!("clang::compiles_for_nvidia::{}", case.name()), case.program.clone());
        let test = move || compilers::passes_clang_and_ptxas(&program);
        trials.push(with_tool(name, ("clang with ptxas", || compilers::CLANG.is_some()), test));
    }
}

fn for_amd(cases: &[Arc<Case>], trials: &mut Vec<Trial>) {
    let mut add = |name: String, tool, test: Box<dyn FnOnce() -> Result<(), Failed> + Send>| {
        trials.push(with_tool(format!("hiprtc::{name}"), tool, test));
    };
    let compiler: (_, fn() -> bool) = ("hiprtc", || hiprtc::version().is_some());
    let both: (_, fn() -> bool) = ("hiprtc with llvm-objdump", || hiprtc::version().is_some() && amd::TOOLS.is_some());
    for case in cases {
        let program = case.program.clone();
        let test = move || compilers::passes_hiprtc(&program, "gfx942");
        add(format!("compiles_for_gfx942::{}", case.name()), compiler, Box::new(test));
    }
    for gpu in amd::GPUS {
        if gpu != "gfx942" {
            let programs: Vec<_> = cases.iter().map(|case| case.program.clone()).collect();
            let test = move || compilers::all_pass_hiprtc(&programs, gpu);
            add(format!("compiles_every_case_for_{gpu}"), compiler, Box::new(test));
        }
        let test = move || amd::tuned_kernels_are_as_written(gpu);
        add(format!("tuned_kernels_have_their_instructions_and_no_spills_on_{gpu}"), both, Box::new(test));
        for (checks, word) in [(Checks::Off, "off"), (Checks::On, "on")] {
            let test = move || amd::translated_kernels_do_not_spill(gpu, checks);
            add(format!("the_catalogs_shaders_do_not_spill_on_{gpu}_with_checks_{word}"), both, Box::new(test));
        }
    }
    add(
        "spills_and_missing_instructions_are_seen".into(),
        both,
        Box::new(amd::spills_and_missing_instructions_are_seen),
    );
}

/// Fills the cache, for a machine that has this GPU and no compiler that offloads to it.
fn built_ahead(arch: &str, cases: &[Arc<Case>], trials: &mut Vec<Trial>) {
    let random = random::seeds().map(|seed| random::program(seed, true));
    for program in cases.iter().map(|case| case.program.clone()).chain(random) {
        for api in [Api::OpenMp, Api::OpenAcc] {
            let (program, arch) = (program.clone(), arch.to_owned());
            trials.push(Trial::test(format!("ahead::{api}_builds::{}", program.shader.path()), move || {
                let dispatch = driver::dispatch(&program, |_, bytes| Ok(Buffer::NONE.span(0, bytes.len() as u64)))?;
                build(&target(api, &arch)?, &Step::Dispatch(dispatch))?.map(drop).ok_or("nothing was built".into())
            }));
        }
    }
}

fn under_oclgrind(trials: &mut Vec<Trial>) {
    let mut add = |name: String, test: Box<dyn FnOnce() + Send>| {
        trials.push(with_tool(format!("oclgrind::{name}"), ("Oclgrind", || oclgrind::library().is_some()), || {
            test();
            Ok(())
        }));
    };
    let has_shader =
        |it: &&catalog::Benchmark| it.variants.iter().any(|variant| variant.tier == catalog::Tier::Portable);
    // Oclgrind has no matrix units.
    for name in catalog::benchmarks().iter().filter(has_shader).map(|it| it.name).filter(|&name| name != "mma") {
        for (checks, word) in [(Checks::Off, "off"), (Checks::On, "on")] {
            let test = move || oclgrind::finds_nothing_in(name, checks);
            add(format!("finds_nothing_in_{name}_with_checks_{word}"), Box::new(test));
        }
    }
    // Those in which the translator adds accesses or barriers of its own.
    for case in [
        "an_index_out_of_range_harms_nothing",
        "past_the_end_of_a_buffer_nothing_is_stored_and_zero_is_loaded",
        "workgroup_memory_is_zeroed_and_shared",
        "subgroups_work_in_a_partial_subgroup",
        "subgroups_work_after_an_early_return",
        "subgroups_meet_in_any_control_flow",
        "subgroups_work_in_a_loop_that_invocations_leave_in_turn",
    ] {
        add(format!("finds_nothing_in::{case}"), Box::new(move || oclgrind::finds_nothing_in_case(case)));
    }
    for (fault, statement, complaint) in [
        ("a_race", "tile[t] = t; out[t] = tile[7 - t];", "data race"),
        ("an_overrun", "out[t + 4096] = t;", "Invalid write"),
        ("a_divergent_barrier", "if t < 4 { workgroupBarrier(); } out[t] = t;", "divergence"),
    ] {
        add(format!("reports_{fault}"), Box::new(move || oclgrind::reports(statement, complaint)));
    }
}

/// Spreads each list evenly over the whole. hiprtc, like a device, serves one thread at a time.
fn interleaved(lists: [Vec<Trial>; 3]) -> Vec<Trial> {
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
    let drivers: Vec<_> = apis.into_iter().filter_map(Driver::open).map(Arc::new).collect();
    let cases: Vec<_> = cases::all().into_iter().map(Arc::new).collect();

    let [mut run, mut amd, mut rest] = Default::default();
    on_devices(&drivers, &cases, &mut run);
    for_amd(&cases, &mut amd);
    on_compilers(&cases, &mut rest);
    under_oclgrind(&mut rest);
    let mut trials = interleaved([run, amd, rest]);
    env::var("CROSSFLOP_BUILD_FOR").iter().for_each(|arch| built_ahead(arch, &cases, &mut trials));
    trials.push(Trial::test("the_cases_hold_all_that_compute_can_reach", move || coverage::is_complete(&cases)));
    libtest_mimic::run(&arguments, trials).exit_code()
}
