//! The kernels of `hip/` are right at awkward sizes on a made-up card of each of their targets, whose
//! lanes and matrix instructions are emulated. The mistakes that only such a card can show are caught there.

use std::{env, process::Command, rc::Rc};

use crossflop::internal::{
    benchmark::{Benchmark, Variant},
    catalog,
    record::Status,
};
use crossflop_backends::{Argument, Launch, Step};
use libtest_mimic::Trial;

use crate::{
    PLANTED,
    amd::Card,
    common::{Outcome, sample},
    trial::trial,
};

pub const ORDER: &str = "tuned-hip";

const GPUS: [&str; 3] = ["gfx90a", "gfx942", "gfx1100"];

/// Benchmarks, their cases, and how many of those run on each of [`GPUS`], all variants together.
const AWKWARD: [(&str, [usize; 3]); 6] = [
    ("copy mul add triad nstream -a n=1,4095,4096,4097,10007", [50; 3]),
    ("dot reduce -a n=1,8191,8192,8193,100003", [20; 3]),
    // 19 iterations reach both loops.
    ("fma -a n=1,4095,4097 -a iterations=19", [12; 3]),
    ("transpose -a n=1,63,64,65,128,197", [6; 3]),
    ("gemm -a n=1,16,33,127,128,257", [18, 18, 12]),
    ("mma -a n=1,14 -a iterations=1,3", [12, 20, 12]),
];

/// The same for the group `ml`, with a name for each list. A list has as many cases on each GPU.
///
/// The made-up cards have one compute unit, and there these shapes get the tiles that their names say. A k that is no
/// multiple of 128 has no case in int4.
const LAYERS: [(&str, &str, usize); 5] = [
    ("linear_in_small_tiles", "linear -a m=1,17 -a n=35 -a k=1,515,640 -a type=f16,bf16,fp8,int4", 20),
    ("linear_in_middle_tiles", "linear -a m=53 -a n=229 -a k=131,256 -a type=f16,bf16,fp8,int4", 7),
    ("linear_in_large_tiles", "linear -a m=243 -a n=227 -a k=35,128 -a type=f16,bf16,fp8,int4", 7),
    (
        "attention",
        "attention -a batch=1 -a heads=1 -a n=1,64,197 -a width=64,128 -a causal=false,true -a type=bf16",
        12,
    ),
    ("attention_in_bands", "attention -a batch=3 -a heads=3 -a n=131 -a width=64,128 -a causal=true -a type=f16", 2),
];

#[derive(Clone, Copy)]
enum Change {
    Text(&'static str, &'static str),
    /// A sum's first pass gets three workgroups, so that each goes round its loop.
    FewWorkgroups,
}

struct Edit {
    name: &'static str,
    /// The benchmark, its variant, and the flags of a case.
    subject: [&'static str; 3],
    change: Change,
    /// The status that the edited kernel has to get on each of these GPUs.
    outcomes: &'static [(&'static str, Status)],
}

const WRONG_ON_CDNA: &[(&str, Status)] = &[("gfx942", Status::Wrong)];
const WRONG_ON_RDNA: &[(&str, Status)] = &[("gfx1100", Status::Wrong)];
const ONE_GEMM: &str = "-a n=67 -a type=f16";
const ONE_SUM: [&str; 3] = ["dot", "hip", "-a n=100003 -a type=f32"];

const EDITS: [Edit; 11] = [
    Edit {
        name: "sums-laid-out-as-for-f64",
        subject: ["gemm", "hip-mfma", ONE_GEMM],
        change: Change::Text("4 * group + r", "group + 4 * r"),
        outcomes: WRONG_ON_CDNA,
    },
    Edit {
        name: "sums-laid-out-as-on-rdna4",
        subject: ["gemm", "hip-wmma", ONE_GEMM],
        change: Change::Text("2 * r + group", "r + 8 * group"),
        outcomes: WRONG_ON_RDNA,
    },
    Edit {
        name: "depth-dealt-out-to-the-wrong-lanes",
        subject: ["mma", "hip-mfma", "-a n=1 -a iterations=2 -a type=i8"],
        change: Change::Text("threadIdx.x / SIDE % PARTS", "threadIdx.x % PARTS"),
        outcomes: WRONG_ON_CDNA,
    },
    Edit {
        name: "fp8-with-the-usual-bias",
        subject: ["mma", "hip-mfma", "-a n=1 -a iterations=2 -a type=fp8"],
        change: Change::Text("Fnuz, 4)", "Fnuz, 1)"),
        outcomes: WRONG_ON_CDNA,
    },
    Edit {
        name: "unsigned-bytes",
        subject: ["mma", "hip-wmma", "-a n=1 -a iterations=2 -a type=i8"],
        change: Change::Text("(true, a, true, b,", "(false, a, false, b,"),
        outcomes: WRONG_ON_RDNA,
    },
    Edit {
        name: "f32-cut-to-tf32",
        subject: ["gemm", "hip-mfma", "-a n=67 -a type=f32"],
        change: Change::Text("OnMatrixUnits<F32>", "OnMatrixUnits<Xf32>"),
        outcomes: WRONG_ON_CDNA,
    },
    Edit {
        name: "no-barrier-before-the-next-slice",
        subject: ["gemm", "hip", "-a n=67"],
        change: Change::Text("__syncthreads();\n    a.stash", "a.stash"),
        outcomes: WRONG_ON_CDNA,
    },
    Edit {
        name: "no-barrier-before-the-values-are-read",
        subject: ["attention", "hip-mfma", "-a batch=1 -a heads=1 -a n=67 -a width=64 -a causal=false -a type=f16"],
        change: Change::Text("these.stash(values);\n    __syncthreads();", "these.stash(values);"),
        outcomes: WRONG_ON_CDNA,
    },
    Edit {
        name: "wavefronts-taken-for-warps",
        subject: ONE_SUM,
        change: Change::Text("apart = warpSize / 2", "apart = 16"),
        outcomes: &[("gfx942", Status::Wrong), ("gfx1100", Status::Ok)],
    },
    // These two reach, at a size that can be emulated, what only large cases do.
    Edit {
        name: "several-bands-and-tiles-to-a-die",
        subject: ["gemm", "hip", "-a n=263"],
        change: Change::Text("DIES = 8, BAND = 8", "DIES = 4, BAND = 2"),
        outcomes: &[("gfx942", Status::Ok)],
    },
    Edit {
        name: "several-tiles-to-a-workgroup",
        subject: ONE_SUM,
        change: Change::FewWorkgroups,
        outcomes: &[("gfx942", Status::Ok)],
    },
];

impl Change {
    fn make(self, launches: &mut [&mut Launch]) {
        match (self, launches) {
            (Self::Text(right, wrong), [Launch { source, .. }, ..]) => {
                assert_eq!(source.text.matches(right).count(), 1, "{right}");
                source.text = source.text.replace(right, wrong).into();
            }
            (Self::FewWorkgroups, [first, second]) => {
                first.grid[0] = 3;
                *second.arguments.last_mut().unwrap() = Argument::value(3_u64);
            }
            _ => panic!("the plan has changed"),
        }
    }
}

/// The catalog, with one more variant for each edit.
pub fn catalog() -> Vec<Benchmark> {
    let mut catalog = catalog::benchmarks();
    for Edit { name, subject: [benchmark, variant, _], change, .. } in EDITS {
        let variants = &mut catalog.iter_mut().find(|it| it.name == benchmark).unwrap().variants;
        let sound = variants.iter().find(|it| it.name == variant).unwrap().clone();
        let sound_steps = Rc::clone(&sound.steps);
        variants.push(Variant {
            steps: Rc::new(move |case, plan| {
                let mut steps = sound_steps(case, plan)?;
                let launches =
                    steps.iter_mut().filter_map(|it| if let Step::Launch(it) = it { Some(it) } else { None });
                change.make(&mut launches.collect::<Vec<_>>());
                Ok(steps)
            }),
            ..sound.named(name)
        });
    }
    catalog
}

/// `--once` executes and checks each case, and gives it a line.
fn are_right(gpu: &str, cases: &str, count: usize) {
    let Some(card) = Card::of(gpu) else { return };
    let outcome = card.crossflop(&format!("run {cases} -d hip --tier tuned --mode warm --once")).exits(0);
    assert_eq!(outcome.stdout.lines().filter(|line| line.ends_with(" ok")).count(), count, "{outcome:?}");
}

fn comes_out(edit: &Edit, gpu: &str, status: Status) {
    let Some(card) = Card::of(gpu) else { return };
    let (mut command, [benchmark, _, case]) = (Command::new(env::current_exe().unwrap()), edit.subject);
    command.env(PLANTED, ORDER).envs(card.command().get_envs().filter_map(|(name, value)| Some((name, value?))));
    let manner = "--mode warm --quick --min-samples 1 --timeout 0 -o r.json";
    let arguments = format!("run {benchmark} -d hip --variant {} {case} {manner}", edit.name);
    Outcome::of(&mut command, card.folder.path(), &arguments).exits(if status == Status::Ok { 0 } else { 3 });
    assert_eq!(card.record().results.iter().map(|row| row.status).collect::<Vec<_>>(), [status]);
}

fn other_chips_are_told_what_they_lack() {
    let Some(card) = Card::of("gfx90a gfx1201") else { return };
    card.crossflop("run mma -d hip --tier tuned -a n=1 -a type=fp8 --quick -o r.json").exits(4);
    let reasons: Vec<_> = card.record().results.into_iter().map(|row| row.reason.unwrap()).collect();
    let expected = [
        "gfx90a has no MFMA for fp8",
        "gfx90a lacks the WMMA of RDNA3 (gfx11)",
        "gfx1201 lacks the MFMA of CDNA2 or CDNA3 (gfx90a, gfx942)",
        "gfx1201 lacks the WMMA of RDNA3 (gfx11)",
    ];
    assert_eq!(reasons, expected);
}

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    for (position, (cases, counts)) in AWKWARD.into_iter().enumerate() {
        let benchmarks = cases.split_once(" -a").unwrap().0.replace(' ', "_");
        let differs_by_gpu = ["gemm", "mma"].contains(&&*benchmarks);
        for (target, (gpu, count)) in GPUS.into_iter().zip(counts).enumerate() {
            let test =
                trial(format!("tuned_hip::{gpu}::awkward_sizes::{benchmarks}"), move || are_right(gpu, cases, count));
            trials.push(test.with_ignored_flag(!differs_by_gpu && !sample::includes(position, target, GPUS.len())));
        }
    }
    for (position, (name, cases, count)) in LAYERS.into_iter().enumerate() {
        for (target, gpu) in GPUS.into_iter().enumerate() {
            let test = trial(format!("tuned_hip::{gpu}::awkward_sizes::{name}"), move || are_right(gpu, cases, count));
            trials.push(test.with_ignored_flag(!sample::includes(position, target, GPUS.len())));
        }
    }
    for edit in &EDITS {
        for &(gpu, status) in edit.outcomes {
            trials.push(trial(format!("tuned_hip::{gpu}::{}", edit.name), move || comes_out(edit, gpu, status)));
        }
    }
    trials.push(trial("tuned_hip::other_chips_are_told_what_they_lack", other_chips_are_told_what_they_lack));
    trials
}
