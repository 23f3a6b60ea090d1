//! The sources of `ptx/` that need no special instruction are right at awkward sizes, with no NVIDIA card: under
//! their own plans, on a made-up card whose 32 lanes are emulated.
//!
//! There a lane runs alone until it needs the others, so the atomics of `sort` come in the worst order.

use std::{env, fs, process::Command, rc::Rc};

use crossflop::internal::{
    benchmark::{Benchmark, PlanBuilder, Variant},
    catalog,
    record::Status,
};
use crossflop_backends::{Api, Language, Source, Step};
use libtest_mimic::Trial;

use crate::{PLANTED, amd::Card, common::Outcome, trial::trial};

pub const ORDER: &str = "tuned-ptx";

/// Each benchmark, its cases, and how many those are.
const AWKWARD: [(&str, &str, usize); 13] = [
    ("dot", "-a n=1,8191,8192,8193,30011", 10),
    ("reduce", "-a n=1,16383,16384,16385,50003", 10),
    ("scan", "-a n=1,2,8191,8192,8193,30011", 6),
    ("sort", "-a n=1,1543,9216,19997", 4),
    ("histogram", "-a n=1,17,65535,200003", 4),
    ("transpose", "-a n=1,4,8,57,58,131,136", 7),
    ("gemv", "-a n=1,3,4,31,36", 5),
    ("softmax", "-a n=1,5001,5004 -a length=1,100,4096", 9),
    ("rmsnorm", "-a n=3 -a length=1,11,1024,1031,32777 -a type=f16,bf16", 10),
    ("stencil", "-a n=1,2,4,9,33,36", 6),
    ("fft", "-a n=4096 -a length=16..4096:x2", 9),
    ("spmv", "-a n=1,2,97,257,5003", 5),
    ("nbody", "-a n=1,3,4,9,515,1031", 6),
];

/// Where a statement in PTX begins and ends, and the same in C++.
const IN_CPP: [[&str; 3]; 6] = [
    [
        "asm volatile(\"{ .reg .pred has;",
        "\"r\"(apart));",
        "value += __shfl_up_sync(ALL, value, apart) * (__lane_id() >= apart);",
    ],
    ["#pragma once", "\n", ""],
    ["struct F16 {", "0xffff0000)};\n  }\n};", ""],
    ["asm(\"ex2.approx", "f));", "x = expf(x);"],
    ["asm(\"rsqrt.approx", "(x));", "x = rsqrtf(x);"],
    ["asm volatile(\"ld.global.nc.L1::no_allocate.b32", "(from));", "__builtin_memcpy(&bits, from, 4);"],
];

fn source(file: &str) -> String {
    let text = fs::read_to_string(format!("{}/ptx/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let line = |line: &str| line.strip_prefix("#include ").map_or(line.into(), |name| source(name.trim_matches('"')));
    let mut text = text.lines().map(line).collect::<Vec<_>>().join("\n");
    for [start, end, cpp] in IN_CPP {
        if let Some(from) = text.find(start) {
            text.replace_range(from..from + text[from..].find(end).unwrap() + end.len(), cpp);
        }
    }
    text
}

fn emulated(sound: &Variant, text: &str) -> Variant {
    let (sound_steps, text) = (Rc::clone(&sound.steps), [include_str!("../standin/cuda_words.h"), text].concat());
    let steps = Rc::new(move |case: &_, plan: &mut dyn PlanBuilder| {
        let mut steps = sound_steps(case, plan)?;
        for step in &mut steps {
            if let Step::Launch(launch) = step {
                (launch.language, launch.source) = (Language::Hip, Source::new("the emulation", &*text));
            }
        }
        Ok(steps)
    });
    Variant { apis: &[Api::Hip], steps, ..sound.clone() }
}

pub fn catalog() -> Vec<Benchmark> {
    let mut catalog = catalog::benchmarks();
    for (name, ..) in AWKWARD {
        let variants = &mut catalog.iter_mut().find(|it| it.name == name).unwrap().variants;
        let sound = variants.iter().find(|it| it.name == "ptx").unwrap().clone();
        let text = source(&format!("{}.cu", if ["dot", "reduce"].contains(&name) { "sum" } else { name }));
        *variants = vec![emulated(&sound, &text)];
        let unmended = || emulated(&sound, &text.replace("mend(shared.ordered, size, place);", "")).named("unmended");
        variants.extend((name == "sort").then(unmended));
    }
    catalog
}

fn run(flags: &str) -> Option<Outcome> {
    let card = Card::of("gfx1100")?;
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(PLANTED, ORDER).envs(card.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    Some(Outcome::of(&mut command, card.folder.path(), &format!("run {flags} -d hip --mode warm")))
}

/// The outputs are poisoned between executions, and the totals are not cleared.
fn histogram_is_right_again() {
    let Some(outcome) = run("histogram --variant ptx -a n=70001 --quick") else { return };
    outcome.exits(0);
}

fn come_out(flags: &str, count: usize, status: Status) {
    let Some(outcome) = run(&format!("{flags} --once")) else { return };
    let (code, word) = if status == Status::Ok { (0, " ok") } else { (3, " WRONG") };
    let outcome = outcome.exits(code);
    assert_eq!(outcome.stdout.lines().filter(|line| line.contains(word)).count(), count, "{outcome:?}");
}

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (name, cases, count) in AWKWARD {
        let test = move || come_out(&format!("{name} --variant ptx {cases}"), count, Status::Ok);
        trials.push(trial(format!("tuned_ptx::{name}::awkward_sizes"), test));
    }
    let test = || come_out("fft --variant ptx -a n=768 -a length=16..256:x2", 5, Status::Ok);
    trials.push(trial("tuned_ptx::fft::a_warp_may_be_part_empty", test));
    trials.push(trial("tuned_ptx::histogram::leaves_its_totals_at_zero", histogram_is_right_again));
    let test = || come_out("sort --variant unmended -a n=1543", 1, Status::Wrong);
    trials.push(trial("tuned_ptx::sort::is_wrong_there_unless_it_mends_its_order", test));
    trials
}
