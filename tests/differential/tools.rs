//! The tests that need a tool and no device: the compilers for GPUs, and Oclgrind.

use std::sync::Arc;

use crossflop::internal::{benchmark::Benchmark, catalog, record::Tier};
use crossflop_backends::{Api, Buffer, Checks, Step, build, hiprtc, nvrtc, target};
use libtest_mimic::{Completion, Failed, Trial};

use crate::{
    amd,
    case::{Case, Program},
    common::{self, sample},
    compilers, driver, matrices, oclgrind, random,
};

struct Tool {
    name: &'static str,
    is_present: fn() -> bool,
}

const NVRTC: Tool = Tool { name: "NVRTC", is_present: || nvrtc::version().is_some() };
const CLANG: Tool = Tool { name: "clang with ptxas", is_present: || compilers::CLANG.is_some() };
const HIPRTC: Tool = Tool { name: "hiprtc", is_present: || hiprtc::version().is_some() };
const HIPRTC_AND_OBJDUMP: Tool =
    Tool { name: "hiprtc with llvm-objdump", is_present: || hiprtc::version().is_some() && amd::TOOLS.is_some() };
const OCLGRIND: Tool = Tool { name: "Oclgrind", is_present: || oclgrind::library().is_some() };

/// NVRTC, clang and hiprtc share out the cases.
const COMPILERS: usize = 3;

const CHECKS: [(Checks, &str); 2] = [(Checks::Off, "off"), (Checks::On, "on")];

impl Tool {
    /// The test looks for its tool only when it runs, so that a filter which leaves it out needs none.
    fn trial(self, name: impl Into<String>, test: impl FnOnce() -> Result<(), Failed> + Send + 'static) -> Trial {
        Trial::ignorable_test(name, move || {
            if (self.is_present)() {
                return test().map(|()| Completion::Completed);
            }
            common::lacking(self.name);
            Ok(Completion::ignored_with(format!("{} is missing", self.name)))
        })
    }

    fn compiles(self, prefix: &str, case: &Case, compile: fn(&Program) -> Result<(), Failed>) -> Trial {
        let program = case.program.clone();
        self.trial(format!("{prefix}::{}", case.name()), move || compile(&program))
    }
}

pub fn for_nvidia(cases: &[Arc<Case>]) -> Vec<Trial> {
    let by_both = |case: &Case| {
        [
            NVRTC.compiles("nvrtc::compiles", case, compilers::passes_nvrtc),
            CLANG.compiles("clang::compiles_for_nvidia", case, compilers::passes_clang_and_ptxas),
        ]
    };
    let mut trials = Vec::new();
    for (position, case) in matrices::cases(16, true).iter().enumerate() {
        for (target, test) in by_both(case).into_iter().enumerate() {
            trials.push(test.with_ignored_flag(!sample::includes(position, target, 2)));
        }
    }
    for (position, case) in cases.iter().enumerate() {
        for (target, test) in by_both(case).into_iter().enumerate() {
            trials.push(test.with_ignored_flag(!sample::includes(position, target, COMPILERS)));
        }
    }
    trials
}

pub fn for_amd(cases: &[Arc<Case>]) -> Vec<Trial> {
    let name = "hiprtc::spills_and_missing_instructions_are_seen";
    let mut trials = vec![HIPRTC_AND_OBJDUMP.trial(name, amd::spills_and_missing_instructions_are_seen)];
    for (gpu, instruction) in amd::matrices::INSTRUCTIONS {
        let name = format!("hiprtc::cooperative_matrices_get_their_instruction_on_{gpu}");
        let test = HIPRTC_AND_OBJDUMP.trial(name, move || amd::matrices::get_their_instruction(gpu, instruction));
        // The sample has MFMA in the catalog's shaders.
        trials.push(test.with_ignored_flag(!sample::is_exhaustive() && !instruction.contains("wmma")));
    }
    trials.extend(amd::matrices::on_emulated_lanes());
    for gpu in amd::GPUS {
        let name = format!("hiprtc::tuned_kernels_have_their_instructions_and_no_spills_on_{gpu}");
        trials.push(HIPRTC_AND_OBJDUMP.trial(name, move || amd::tuned_kernels_are_as_written(gpu)));
        for (checks, word) in CHECKS {
            let name = format!("hiprtc::the_catalogs_shaders_do_not_spill_on_{gpu}_with_checks_{word}");
            let test = HIPRTC_AND_OBJDUMP.trial(name, move || amd::translated_kernels_do_not_spill(gpu, checks));
            trials.push(test.with_ignored_flag(!sample::is_exhaustive() && (gpu, checks) != ("gfx942", Checks::Off)));
        }
    }
    for (position, case) in cases.iter().enumerate() {
        let test = HIPRTC.compiles("hiprtc::compiles_for_gfx942", case, |it| compilers::passes_hiprtc(it, "gfx942"));
        trials.push(test.with_ignored_flag(!sample::includes(position, COMPILERS - 1, COMPILERS)));
    }
    // One compilation of many cases is much faster than one of each, though it names no culprit.
    for (target, gpu) in amd::GPUS.into_iter().filter(|&gpu| gpu != "gfx942").enumerate() {
        let sampled = cases.iter().enumerate().filter(|&(position, _)| sample::includes(position, target, 8));
        let programs: Vec<_> = sampled.map(|(_, case)| case.program.clone()).collect();
        let test = move || compilers::all_pass_hiprtc(&programs, gpu);
        trials.push(HIPRTC.trial(format!("hiprtc::compiles_the_cases_for_{gpu}"), test));
    }
    trials
}

/// Fills the cache, for a machine that has this GPU and no compiler that offloads to it.
pub fn built_ahead(arch: &str, cases: &[Arc<Case>]) -> Vec<Trial> {
    let mut trials = Vec::new();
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
    trials
}

/// The cases in which the translator adds accesses or barriers of its own.
const WATCHED_CASES: [&str; 7] = [
    "an_index_out_of_range_harms_nothing",
    "past_the_end_of_a_buffer_nothing_is_stored_and_zero_is_loaded",
    "workgroup_memory_is_zeroed_and_shared",
    "subgroups_work_in_a_partial_subgroup",
    "subgroups_work_after_an_early_return",
    "subgroups_meet_in_any_control_flow",
    "subgroups_work_in_a_loop_that_invocations_leave_in_turn",
];

/// Each fault's name, a statement that has it, and words of Oclgrind's complaint.
const PLANTED_FAULTS: [[&str; 3]; 3] = [
    ["a_race", "tile[t] = t; out[t] = tile[7 - t];", "data race"],
    ["an_overrun", "out[t + 4096] = t;", "Invalid write"],
    ["a_divergent_barrier", "if t < 4 { workgroupBarrier(); } out[t] = t;", "divergence"],
];

fn oclgrind_trial(name: &str, test: impl FnOnce() + Send + 'static) -> Trial {
    OCLGRIND.trial(format!("oclgrind::{name}"), || {
        test();
        Ok(())
    })
}

pub fn under_oclgrind() -> Vec<Trial> {
    let mut trials = Vec::new();
    let has_shader = |it: &Benchmark| it.variants.iter().any(|variant| variant.tier == Tier::Portable);
    // Oclgrind has no matrix units.
    for name in
        catalog::benchmarks().into_iter().filter(has_shader).map(|it| &*it.name.leak()).filter(|&name| name != "mma")
    {
        for (checks, word) in CHECKS {
            let test = move || oclgrind::finds_nothing_in(name, checks);
            let test = oclgrind_trial(&format!("finds_nothing_in_{name}_with_checks_{word}"), test);
            // Checks would hide an access that is out of range.
            trials.push(test.with_ignored_flag(checks == Checks::On && !sample::is_exhaustive()));
        }
    }
    for case in WATCHED_CASES {
        trials
            .push(oclgrind_trial(&format!("finds_nothing_in::{case}"), move || oclgrind::finds_nothing_in_case(case)));
    }
    for [fault, statement, complaint] in PLANTED_FAULTS {
        trials.push(oclgrind_trial(&format!("reports_{fault}"), move || oclgrind::reports(statement, complaint)));
    }
    trials
}
