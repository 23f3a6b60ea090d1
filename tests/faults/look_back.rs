//! `scan` and `sort` are right however little their workgroups publish.
//!
//! A device that lets every workgroup make progress seldom takes the fall-back, so here chosen tiles
//! keep silent. A variant whose fall-back errs has to be wrong, which shows that it is taken.

use std::{env, process::Command, rc::Rc};

use crossflop::internal::{
    benchmark::{Benchmark, Variant},
    catalog,
    record::Status,
};
use crossflop_backends::{Api, Binding, Device, Dispatch, Step};
use libtest_mimic::Trial;

use crate::{
    PLANTED,
    common::{self, sample},
    every,
    trial::trial,
};

/// The masks say which of every 32 tiles publish.
const DECLARATIONS: &str = "
    struct Silence { totals: u32, prefixes: u32, error: u32 }
    @group(1) @binding(0) var<uniform> silence: Silence;
    fn speaks(mask: u32, tile: u32) -> bool { return ((mask >> (tile % 32)) & 1) == 1; }";

/// This mask leaves out the first tile, single tiles and runs of them.
const PATCHY: u32 = 0x3C0F_5A86;
const ERRING: &str = "erring";

const SILENCES: [(&str, [u32; 3]); 5] = [
    ("patchy", [PATCHY, PATCHY, 0]),
    ("totals-only", [!0, 0, 0]),
    ("prefixes-only", [0, !0, 0]),
    ("mute", [0, 0, 0]),
    (ERRING, [0, 0, 1]),
];

struct Subject {
    benchmark: &'static str,
    case: &'static str,
    /// The statements that publish a tile's total and its prefix.
    publications: [&'static str; 2],
    /// A piece of the fall-back's source, and the same with an error.
    erring: [&'static str; 2],
    /// The constants of an awkward shape, whose tiles are no smaller than the plan's, so some workgroups may get none.
    constants: &'static [(&'static str, u64)],
}

const SUBJECTS: [Subject; 2] = [
    Subject {
        benchmark: "scan",
        case: "-a n=200003",
        publications: [
            "publish(tile, State(TOTAL, total));\n    }\n    let before",
            "publish(tile, State(PREFIX, before + total));",
        ],
        erring: ["atomicAdd(&carry, total)", "atomicAdd(&carry, total + silence.error)"],
        constants: &[("WINDOW", 5), ("VECTORS", 12)],
    },
    Subject {
        benchmark: "sort",
        case: "-a n=30011",
        publications: [
            "atomicStore(&chain.states[state_at(tile + 1, t)], amount + 1);",
            "atomicStore(&chain.states[state_at(tile + 1, t)], PREFIX | (walk.sum + amount));",
        ],
        // Only the last pass errs, so that no later one is sent out of bounds.
        erring: ["walk.sum + counted,", "walk.sum + (counted >> (silence.error * (place / 3))),"],
        // Some invocations have no digit.
        constants: &[("WG", 272), ("KEYS", 20), ("WINDOW", 3)],
    },
];

impl Subject {
    fn silence(&self, dispatch: &mut Dispatch, silence: [u32; 3]) {
        let text = &mut dispatch.shader.files[0].text;
        let [right, wrong] = self.erring;
        if !text.contains(right) {
            return;
        }
        let mut edited = text.replace(right, wrong) + DECLARATIONS;
        for (found, mask) in self.publications.into_iter().zip(["totals", "prefixes"]) {
            assert_eq!(edited.matches(found).count(), 1, "{found}");
            let (statement, rest) = found.split_once(';').unwrap();
            edited = edited.replace(found, &format!("if speaks(silence.{mask}, tile) {{ {statement}; }}{rest}"));
        }
        *text = edited.into();
        for &(name, value) in self.constants {
            // A smaller tile than was planned would need more workgroups.
            let is_tile = |(known, _): &&(String, String)| known == name && ["WG", "KEYS"].contains(&name);
            let planned = dispatch.shader.settings.iter().find(is_tile).map_or(0, |(_, it)| it.parse().unwrap());
            dispatch.shader = dispatch.shader.clone().set(name, value.max(planned));
        }
        dispatch.bindings.push(("silence".into(), Binding::Uniform(bytemuck::bytes_of(&silence).into())));
    }

    fn variant(&'static self, sound: &Variant, (name, silence): (&'static str, [u32; 3])) -> Variant {
        let sound_steps = Rc::clone(&sound.steps);
        let mut variant = sound.clone().named(name);
        variant.steps = Rc::new(move |case, plan| {
            let mut steps = sound_steps(case, plan)?;
            for step in &mut steps {
                if let Step::Dispatch(dispatch) = step {
                    self.silence(dispatch, silence);
                }
            }
            Ok(steps)
        });
        variant
    }
}

/// The catalog, in which each subject has a variant for each silence.
pub fn catalog() -> Vec<Benchmark> {
    let mut catalog = catalog::benchmarks();
    for subject in &SUBJECTS {
        let benchmark = catalog.iter_mut().find(|benchmark| benchmark.name == subject.benchmark).unwrap();
        let sound = benchmark.variants.iter().find(|variant| variant.name == "wgsl").unwrap();
        benchmark.variants = SILENCES.map(|silence| subject.variant(sound, silence)).into();
    }
    catalog
}

fn is_right_unless_its_fall_back_errs(Subject { benchmark, case, .. }: &Subject, device: &Device) {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(PLANTED, format!("None {benchmark} look-back"));
    let rows = every::run(command, benchmark, device, case, 3);
    for row in &rows {
        assert_eq!(row.status, if row.variant == ERRING { Status::Wrong } else { Status::Ok }, "{row:?}");
    }
    assert!(SILENCES.iter().all(|(name, _)| rows.iter().any(|row| row.variant == *name)), "{rows:?}");
}

pub fn trials() -> Vec<Trial> {
    let mut trials = Vec::new();
    let devices = [common::WGPU, Api::OpenCl, Api::Cuda, Api::Cpu].into_iter().filter_map(common::device);
    for (target, device) in devices.filter(|device| device.compiler.is_some()).enumerate() {
        for (position, subject) in SUBJECTS.iter().enumerate() {
            let name = format!("{}::{}::needs_no_other_workgroup_to_make_progress", subject.benchmark, device.id.api);
            let is_sampled = device.kind.is_gpu() || sample::includes(position, (target + 1) % 2, 2);
            let device = device.clone();
            let test = move || is_right_unless_its_fall_back_errs(subject, &device);
            trials.push(trial(name, test).with_ignored_flag(!is_sampled));
        }
    }
    trials
}
