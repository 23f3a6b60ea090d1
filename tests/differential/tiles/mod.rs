//! The optimisations for NVIDIA's matrix units leave every result as it was.
//!
//! The tests under `tiles::emulated::` run on the warps of `tests/standin/warps/`, which check each access and wait.
//! Those under `tiles::cuda::` and `tiles::opencl::` run the same programs on a real GPU, and need no other tool.

mod emulator;
mod hand_written;
mod judge;
mod mutants;
mod near_misses;
mod planted;
mod programs;
mod shares;
mod subject;

use std::{env, sync::Arc};

use crossflop_backends::{
    Api, nvrtc,
    translate::{CUDA, OPENCL_NVIDIA},
};
use judge::{Job, Runner};
use libtest_mimic::{Completion, Failed, Trial};
use subject::{Setting, Target};

use crate::{
    common::{self, sample},
    compilers,
    driver::Driver,
};

/// The random programs of an exhaustive run, of the sample, and of a real GPU.
const PROGRAMS: u64 = 48;
const SAMPLED_PROGRAMS: usize = 2;
const PROGRAMS_ON_A_GPU: u64 = 8;

fn emulated(name: String, test: impl FnOnce() -> Result<(), Failed> + Send + 'static) -> Trial {
    Trial::ignorable_test(format!("tiles::emulated::{name}"), move || match common::warps::root() {
        Some(_) => test().map(|()| Completion::Completed),
        None => Ok(Completion::ignored_with("the emulated warps cannot be built")),
    })
}

fn of_the_emulator() -> Vec<Trial> {
    let mut trials = vec![
        emulated("reports::wgmma_on_ampere".into(), planted::ampere_has_no_wgmma),
        emulated("reports::the_line".into(), planted::a_complaint_quotes_its_line),
    ];
    for kernel in hand_written::all() {
        let source = kernel.1.source.text.clone();
        let test = compiling(kernel.0.name().into(), move || Ok(nvrtc::compile(&source, 90).map(drop)?));
        trials.push(test.with_ignored_flag(!sample::is_exhaustive()));
        let name = format!("runs_hand_written::{}", kernel.0.name());
        trials.push(emulated(name, || Runner::Emulator.judge(vec![Job::of_kernel(kernel)])));
    }
    for (position, fault) in planted::FAULTS.into_iter().enumerate() {
        let test = emulated(format!("reports::{}", fault[0]), move || planted::is_reported(fault));
        trials.push(test.with_ignored_flag(!sample::includes(position, 0, 3)));
    }
    for wait in planted::WAITS {
        let name =
            format!("reports::a_translation_without_{}", wait.replace('.', "_").trim_matches(['_', '(', ')', ';']));
        trials.push(
            emulated(name, || planted::is_missed_in_a_translation(wait)).with_ignored_flag(!sample::is_exhaustive()),
        );
    }
    trials
}

/// NVIDIA's compilers take what the emulator ran.
fn compiling(name: String, test: impl FnOnce() -> Result<(), Failed> + Send + 'static) -> Trial {
    Trial::ignorable_test(format!("tiles::compiles::{name}"), move || {
        if nvrtc::version().is_some() && compilers::CLANG.is_some() {
            return test().map(|()| Completion::Completed);
        }
        common::lacking("NVRTC, or clang with ptxas,");
        Ok(Completion::ignored_with("a compiler is missing"))
    })
}

fn compiles(seed: u64) -> Result<(), Failed> {
    let program = programs::subject(seed).program;
    for (setting, launch) in subject::launches(&program, &CUDA, [Target::Hopper, Target::Ampere].map(Setting::full))? {
        nvrtc::compile(&launch.source.text, setting.target.gpu().capability)?;
    }
    let for_opencl = subject::launches(&program, &OPENCL_NVIDIA, [Setting::full(Target::OpenCl)])?;
    for_opencl.iter().try_for_each(|(_, launch)| compilers::source_passes_clang_and_ptxas(&launch.source.text))
}

fn of_random_programs() -> Vec<Trial> {
    let wants_all = sample::is_exhaustive() || env::var_os("CROSSFLOP_TILE_PROGRAMS").is_some();
    let mut trials = vec![Trial::test("tiles::each_optimisation_applies_to_a_fair_share", shares::each_applies_often)];
    for (position, seed) in programs::seeds(PROGRAMS).enumerate() {
        let runner = Runner::Emulator;
        let test = move || runner.judge(vec![runner.job(programs::subject(seed), runner.settings(wants_all))?]);
        let test = emulated(format!("random::program_{seed}"), test);
        trials.push(test.with_ignored_flag(!wants_all && position >= SAMPLED_PROGRAMS));
        trials.push(
            emulated(format!("mutant::of_seed_{seed}"), move || mutants::agrees(seed)).with_ignored_flag(!wants_all),
        );
        trials.push(compiling(format!("program_{seed}"), move || compiles(seed)).with_ignored_flag(!wants_all));
    }
    trials
}

fn of_near_misses() -> Vec<Trial> {
    let name = "tiles::explains::that_the_sound_shaders_are_optimised";
    let mut trials = vec![Trial::test(name, near_misses::the_sound_shaders_are_optimised)];
    let runner = || Runner::Emulator;
    let test = move || {
        runner().judge(vec![runner().job(near_misses::sound_product(), runner().settings(sample::is_exhaustive()))?])
    };
    trials.push(emulated("near_miss::the_sound_product".into(), test));
    for (position, it) in near_misses::ALL.iter().enumerate() {
        trials.extend(
            it.refused.map(|_| Trial::test(format!("tiles::explains::that_{}", it.name), || it.is_explained())),
        );
        let test = move || {
            runner().judge(vec![runner().job_against_plain(it.program(), runner().settings(sample::is_exhaustive()))?])
        };
        let test = emulated(format!("near_miss::{}", it.name), test);
        trials.push(test.with_ignored_flag(!sample::includes(position, 0, 32)));
    }
    trials
}

/// Each test compiles all its kernels at once, on all cores.
fn on_a_gpu(driver: &Arc<Driver>) -> Vec<Trial> {
    let runner = Runner::Gpu(Arc::clone(driver));
    let trial = |name: &str, test: fn(&Runner) -> Result<(), Failed>| {
        let runner = runner.clone();
        Trial::test(format!("tiles::{}::{name}", driver.device.id.api), move || test(&runner))
    };
    let random = trial("random_programs", |runner| {
        let job = |seed| runner.job(programs::subject(seed), runner.settings(true));
        runner.judge_all(programs::seeds(PROGRAMS_ON_A_GPU).collect(), job)
    });
    let near = trial("near_misses", |runner| {
        let job =
            |it: &near_misses::NearMiss| runner.job_against_plain(it.program(), runner.settings(false)[..1].into());
        runner.judge_all(near_misses::ALL.iter().collect(), job)
    });
    let by_hand = trial("hand_written", |runner| runner.judge(hand_written::all().map(Job::of_kernel).into()));
    match runner.targets() {
        [] => Vec::new(),
        [Target::Hopper, ..] => vec![by_hand, random, near],
        _ => vec![random, near],
    }
}

pub fn trials(drivers: &[Arc<Driver>]) -> Vec<Trial> {
    let has_units =
        |it: &&Arc<Driver>| matches!(it.device.id.api, Api::Cuda | Api::OpenCl) && it.device.matrix_side == Some(16);
    let is_nvidia = |it: &&Arc<Driver>| it.device.id.api == Api::Cuda || it.device.driver.starts_with("NVIDIA");
    let on_gpus = drivers.iter().filter(has_units).filter(is_nvidia).flat_map(on_a_gpu);
    on_gpus.chain(of_the_emulator()).chain(of_random_programs()).chain(of_near_misses()).collect()
}
