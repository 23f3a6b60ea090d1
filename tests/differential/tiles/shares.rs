//! Each optimisation applies to a fair share of the random programs. If it did not, their agreement would show little.

use std::collections::BTreeMap;

use crossflop_backends::translate::{CUDA, Optimisation};
use itertools::Itertools;
use libtest_mimic::Failed;

use super::{
    programs::{self, Family},
    subject::{self, Target},
};
use crate::common::sample;

/// The families that each optimisation is for, and the least percentage of their programs in which it has to apply.
/// About half of the cooperative programs have subgroups that share their B in fours.
const LEAST: [(Optimisation, &[Family], usize); 5] = [
    (Optimisation::Registers, &[Family::Attention], 25),
    (Optimisation::AsyncCopy, &[Family::Cooperative, Family::Attention, Family::Scalar], 50),
    (Optimisation::Layout, &[Family::Cooperative, Family::Attention], 40),
    (Optimisation::Wgmma, &[Family::Cooperative], 15),
    (Optimisation::Pipeline, &[Family::Cooperative, Family::Scalar], 25),
];

/// An explanation's words, without its place, its names and its numbers.
fn reason(message: &str) -> String {
    let words = message.lines().next().unwrap_or_default().split_once(": ").map_or("", |it| it.1);
    words.split('`').step_by(2).join("_").replace(char::is_numeric, "")
}

pub fn each_applies_often() -> Result<(), Failed> {
    let explain =
        |seed| subject::explanations(&programs::subject(seed).program, &CUDA, Target::Hopper).map(|it| (seed, it));
    let all: Vec<_> = programs::seeds(if sample::is_exhaustive() { 128 } else { 24 }).map(explain).try_collect()?;
    let mut rare = Vec::new();
    for (optimisation, families, least) in LEAST {
        let (mut count, mut applied, mut reasons) = (0, 0, BTreeMap::<_, Vec<_>>::new());
        for (seed, explanations) in all.iter().filter(|(seed, _)| families.contains(&Family::of(*seed))) {
            let its = explanations.iter().filter(|it| it.optimisation == optimisation);
            (count, applied) = (count + 1, applied + usize::from(its.clone().any(|it| it.is_applied)));
            let unsaid = its.clone().next().is_none().then(|| "nothing is said".into());
            for reason in its.filter(|it| !it.is_applied).map(|it| reason(&it.message)).chain(unsaid).unique() {
                reasons.entry(reason).or_default().push(seed);
            }
        }
        eprintln!("{optimisation} applies in {applied} of {count} programs");
        for (reason, seeds) in reasons.iter().sorted_by_key(|(_, seeds)| usize::MAX - seeds.len()) {
            eprintln!("    {:3} {reason} (programs {})", seeds.len(), seeds.iter().take(6).join(", "));
        }
        rare.extend((100 * applied < least * count).then_some(optimisation));
    }
    if rare.is_empty() { Ok(()) } else { Err(format!("these apply too seldom: {rare:?}").into()) }
}
