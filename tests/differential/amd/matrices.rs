//! Cooperative matrices under HIP: the instructions that the real hiprtc gives them, and their results on made-up
//! cards, whose lanes are emulated.

use std::{env, process::Command};

use crossflop_backends::translate::{HIP, translate};
use libtest_mimic::{Failed, Trial};

use super::{cards::Card, code::Code, joined, verdict};
use crate::{
    common::{Outcome, sample},
    matrices,
};

pub const INSTRUCTIONS: [(&str, &str); 5] = [
    ("gfx908", "v_mfma_f32_16x16x16f16"),
    ("gfx90a", "v_mfma_f32_16x16x16f16"),
    ("gfx942", "v_mfma_f32_16x16x16_f16"),
    ("gfx1100", "v_wmma_f32_16x16x16_f16"),
    ("gfx1201", "v_wmma_f32_16x16x16_f16"),
];

/// One GPU for each layout of a matrix.
const SAMPLED: [&str; 3] = ["gfx942", "gfx1100", "gfx1201"];

pub fn instruction(gpu: &str) -> &'static str {
    INSTRUCTIONS.iter().find(|(name, _)| *name == gpu).unwrap().1
}

/// The sample has the one case that has every operation.
pub fn get_their_instruction(gpu: &str, instruction: &str) -> Result<(), Failed> {
    let mut cases = matrices::cases(16, true);
    cases.retain(|case| sample::is_exhaustive() || case.name().contains("arithmetic"));
    let mut translations = Vec::new();
    for case in &cases {
        translations.push(translate(&case.program.shader.program_of(&[])?, &HIP, case.program.checks)?);
    }
    let code = Code::compile(&joined(translations.iter().map(|it| (&it.source, &it.kernels[0]))), gpu)?;
    let mut faults = Vec::new();
    for (at, case) in cases.iter().enumerate() {
        if case.program.source().contains("coopMultiplyAdd") {
            faults
                .extend(code.has(&format!("kernel{at}"), instruction).err().map(|it| format!("{} {it}", case.name())));
        }
    }
    assert!(cases.iter().any(|case| case.program.source().contains("coopMultiplyAdd")));
    verdict(&faults)
}

/// Runs this binary's own cases, on a card that is the only GPU which it sees.
fn are_right_on(gpu: &str) {
    let Some(card) = Card::of(gpu) else { return };
    let mut command = Command::new(env::current_exe().unwrap());
    command.envs(card.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    for name in ["CROSSFLOP_TEST_ROCM", "CROSSFLOP_REQUIRE_DRIVERS", "CROSSFLOP_REQUIRE_MATRICES"] {
        command.env_remove(name);
    }
    let outcome = Outcome::of(&mut command, card.folder.path(), "hip::cooperative").exits(0);
    assert!(outcome.stdout.contains(&format!("ok. {} passed", matrices::cases(16, true).len())), "{outcome:?}");
}

pub fn on_emulated_lanes() -> impl Iterator<Item = Trial> {
    INSTRUCTIONS.into_iter().map(|(gpu, _)| {
        let test = Trial::test(format!("emulated_amd::cooperative_matrices_are_right_on_{gpu}"), move || {
            are_right_on(gpu);
            Ok(())
        });
        test.with_ignored_flag(!sample::is_exhaustive() && !SAMPLED.contains(&gpu))
    })
}
