//! Each check of the emulated warps fires on a fault that is planted in a sound kernel.

use crossflop_backends::{Launch, Source, translate::CUDA};
use itertools::Itertools;
use libtest_mimic::Failed;

use super::{
    emulator, hand_written, near_misses,
    subject::{self, Setting, Subject, Target},
};

/// A fault's name, the text of `sound.cu` that it replaces and with what, and words of the complaint.
pub const FAULTS: [[&str; 4]; 22] = [
    ["no_wait_for_a_copy", "cp.async.wait_group 0;", "", "cp.async that has not been waited for"],
    ["a_wait_for_too_few_copies", "cp.async.wait_group 0;", "cp.async.wait_group 1;", "has not been waited for"],
    ["no_commit_of_a_copy", "cp.async.commit_group;", "", "has not been waited for"],
    ["no_proxy_fence", "fence.proxy.async.shared::cta;", "", "no fence.proxy.async"],
    ["a_proxy_fence_before_the_wait", "cp.async.wait_group 0;", LATE_WAIT, "no fence.proxy.async"],
    ["no_barrier_before_a_product", "__syncthreads(); // Filled.", "", "a wgmma at byte"],
    ["no_barrier_after_a_product", "__syncthreads(); // Emptied.", "", "races with"],
    ["no_barrier_before_loads", "__syncthreads(); // Staged.", "", "of `staged` races with"],
    ["no_wait_for_a_product", "wgmma.wait_group.sync.aligned 0;", "", "what a running wgmma reads"],
    ["no_commit_of_a_product", "wgmma.commit_group.sync.aligned;", "", "what a running wgmma reads"],
    ["no_fence_before_a_product", "wgmma.fence.sync.aligned;", "", "no wgmma.fence"],
    [
        "sums_used_before_the_wait",
        COMMIT,
        "s[1] *= 1.0f + step / 2; asm(\"wgmma.commit_group.sync.aligned;\");",
        "is NaN",
    ],
    ["warps_that_disagree", "squares + other / 16", "squares + (t < 96 ? other : to) / 16", "disagree on descriptors"],
    ["lanes_that_disagree", "squares + other / 16", "squares + (t % 2 ? other : to) / 16", "lanes of a warp disagree"],
    ["a_warp_that_stays_out", "for (unsigned step = 0;", "for (unsigned step = t / 96 * 2;", "left out a wgmma"],
    ["a_lane_that_stays_out", COMMIT, "if (t != 5) asm(\"wgmma.commit_group.sync.aligned;\");", "meet here"],
    ["a_misaligned_source", "a + 128 * step + t", "(const char *)(a + t) + 8", "not aligned to 16"],
    ["a_misaligned_destination", "to + 16 * t", "to + 16 * t + 8", "not aligned to 16"],
    ["a_copy_from_past_the_end", "a + 128 * step + t", "a + 129 * step + t", "outside every buffer"],
    ["a_load_past_the_end", "b[16 * step + t]", "b[17 * step + t]", "outside every buffer"],
    ["a_store_past_a_variable", "if (t < 16)", "if (t < 17)", "outside every variable"],
    ["an_unknown_instruction", "cp.async.commit_group;", "cp.async.bulk.commit_group;", "is not known"],
];

const COMMIT: &str = "asm volatile(\"wgmma.commit_group.sync.aligned;\");";
/// It leaves the real fence to the comment of the line that follows.
const LATE_WAIT: &str = "fence.proxy.async.shared::cta; cp.async.wait_group 0;\"); if (false) //";

fn complaint(subject: &Subject, launch: &Launch, target: Target, text: String) -> Option<String> {
    let launch = Launch { source: Source::new("", text), ..launch.clone() };
    emulator::run(&launch, target, &subject.program.data).and_then(|out| subject.judge(&out)).err()
}

pub fn is_reported([_, sound, faulty, words]: [&str; 4]) -> Result<(), Failed> {
    let (subject, launch) = hand_written::sound();
    assert_eq!(launch.source.text.matches(sound).count(), 1);
    match complaint(&subject, &launch, Target::Hopper, launch.source.text.replace(sound, faulty)) {
        Some(complaint) if complaint.contains(words) => Ok(()),
        other => Err(format!("the emulator says {other:?}").into()),
    }
}

pub fn ampere_has_no_wgmma() -> Result<(), Failed> {
    let (subject, launch) = hand_written::sound();
    let complaint = complaint(&subject, &launch, Target::Ampere, launch.source.text.to_string());
    assert!(complaint.unwrap().contains("is not known on sm_80"));
    Ok(())
}

pub fn a_complaint_quotes_its_line() -> Result<(), Failed> {
    is_reported(["", "b[16 * step + t]", "b[17 * step + t]", "line 18: if (t < 16) right[t] = b[17 * step + t];"])
}

/// What an optimised product cannot do without.
pub const WAITS: [&str; 7] = [
    "__syncthreads()",
    "cp.async.commit_group;",
    "cp.async.wait_group",
    "fence.proxy.async",
    "wgmma.fence",
    "wgmma.commit_group",
    "wgmma.wait_group",
];

/// Deletes every statement of one kind from the translation of a product.
pub fn is_missed_in_a_translation(wait: &str) -> Result<(), Failed> {
    let subject = near_misses::sound_product();
    let launch = subject::launch(&subject.program, &CUDA, Setting::full(Target::Hopper))?;
    let mut pieces = launch.source.text.split(wait);
    let first = pieces.next().unwrap();
    let rest =
        pieces.map(|piece| if wait.ends_with([';', ')']) { piece } else { piece.split_once(';').unwrap().1 }).join("");
    assert!(!rest.is_empty(), "the translation has no `{wait}`");
    match complaint(&subject, &launch, Target::Hopper, format!("{first}{rest}")) {
        // Any other status would be that of a source which no longer compiles.
        Some(complaint) if complaint.starts_with("exit status: 1") => Ok(()),
        other => Err(format!("the emulator says {other:?}").into()),
    }
}
