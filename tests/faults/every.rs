//! The tests that every benchmark has, on each API that is here, from its fixture.

use std::{collections::BTreeSet, env, process::Command};

use crossflop::internal::{
    benchmark::Benchmark,
    catalog,
    record::{Row, Status, Tier},
};
use crossflop_backends::{Api, Device};
use libtest_mimic::Trial;
use tempfile::tempdir;

use crate::{
    PLANTED,
    common::{self, Outcome, read_record, sample},
    fixtures,
    plant::Fault,
    trial::trial,
};

/// Words of the reasons for which a small case may be skipped because a device or the machine lacks something.
const LACKS: [&str; 5] = ["has no ", "lacks", "the PTX is for", "was not found", NO_MATRICES];
const NO_MATRICES: &str = "cooperative matrices";

/// Words of the reasons that hold on any device: the limits of wgpu, and of the mode `batch`.
const LIMITS: [&str; 2] = ["wgpu has no ", "a batch would not repeat"];

/// Fails unless the device has a right to skip this row. CI's devices lack only matrix units.
fn assert_may_skip(device: &Device, row: &Row) {
    let gives = |words: &str| row.reason.as_ref().unwrap().contains(words);
    let is_allowed = if gives(NO_MATRICES) {
        !common::requires_matrices()
    } else {
        let has_everything = common::requires_drivers() && !device.kind.is_gpu();
        LIMITS.into_iter().any(gives) || !has_everything && LACKS.into_iter().any(gives)
    };
    assert!(is_allowed, "{} should not have skipped {row:?}", device.id);
}

/// The rows that ran, of which there is at least one. No test asserts a speed, so each row takes one sample, with no flush
/// unless the flags name a mode.
pub fn run(mut command: Command, benchmark: &str, device: &Device, flags: &str, code: i32) -> Vec<Row> {
    let folder = tempdir().unwrap();
    let mode = if flags.contains("--mode") { "" } else { "--mode warm" };
    let arguments =
        format!("run {benchmark} -d {} {flags} {mode} --quick --min-samples 1 --timeout 0 -o r.json", device.id);
    let outcome = Outcome::of(&mut command, folder.path(), &arguments);
    assert!(folder.path().join("r.json").exists(), "{outcome:?}");
    let rows = read_record(folder.path().join("r.json")).results;
    let (skipped, ran): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.status == Status::Skipped);
    skipped.iter().for_each(|row| assert_may_skip(device, row));
    assert!(!ran.is_empty(), "nothing ran of `{arguments}`: {outcome:?}");
    outcome.exits(code);
    ran
}

fn is_right_at_awkward_sizes(benchmark: &str, device: &Device, tiers: &str) {
    let fixture = fixtures::of(benchmark);
    let with_checks_in_a_batch = format!("{} -a checks=on --mode batch", fixture.minimal);
    for flags in fixture.awkward.iter().copied().chain([&*with_checks_in_a_batch]) {
        let command = Command::new(env!("CARGO_BIN_EXE_crossflop"));
        for row in run(command, benchmark, device, &format!("{flags} {tiers}"), 0) {
            assert_eq!(row.status, Status::Ok, "{row:?}");
        }
    }
}

fn faults(benchmark: &str, api: Api) -> Vec<Fault> {
    let mut faults = vec![Fault::None, Fault::SkippedLast, Fault::MiddleOffByOne, Fault::PastTheEnd];
    // What these try is the same on every API.
    if api == Api::Cpu || api == common::WGPU {
        faults.extend([Fault::BeforeTheStart, Fault::Zeroed]);
        faults.extend((!["dot", "reduce"].contains(&benchmark)).then_some(Fault::Shifted));
    }
    faults.extend((api == Api::Cpu).then_some(Fault::Stale));
    faults
}

fn catches(faults: &[Fault], benchmark: &str, device: &Device, tiers: &str) {
    let names: Vec<_> = faults.iter().map(|fault| format!("{fault:?}")).collect();
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(PLANTED, format!("{} {benchmark} side-by-side", names.join(",")));
    let mut untried: BTreeSet<_> = names.into_iter().collect();
    for row in run(command, benchmark, device, &format!("{} {tiers}", fixtures::of(benchmark).case), 3) {
        let planted = row.variant.rsplit('+').next().unwrap();
        untried.remove(planted);
        let is_sound = planted == "None";
        let expected = (if is_sound { Status::Ok } else { Status::Wrong }, is_sound);
        assert_eq!((row.status, row.throughput.is_some() || row.latency.is_some()), expected, "{row:?}");
        let blames_a_guard = row.reason.as_ref().is_some_and(|reason| reason.starts_with("the kernel wrote"));
        assert!(
            planted.starts_with("mutation") || blames_a_guard == ["PastTheEnd", "BeforeTheStart"].contains(&planted),
            "{row:?}"
        );
    }
    assert!(untried.is_empty(), "no row ran with {untried:?}");
}

/// Both tests of a benchmark's variants in these tiers. `label` names the device, and the tiers if they are not all.
fn both_tests(benchmark: &'static str, device: &Device, label: &str, tiers: &'static str) -> [Trial; 2] {
    let (faults, [first, second]) = (faults(benchmark, device.id.api), [device.clone(), device.clone()]);
    let name = format!("{benchmark}::{label}");
    [
        trial(format!("{name}::awkward_sizes"), move || is_right_at_awkward_sizes(benchmark, &first, tiers)),
        trial(format!("{name}::planted_faults"), move || catches(&faults, benchmark, &second, tiers)),
    ]
}

/// The CPU's own kernels need no compiler, so they are always tested. Its shaders are in the sample.
fn on_the_cpu(benchmark: &Benchmark, device: &Device, is_sampled: bool) -> Vec<Trial> {
    let tiers: Vec<_> = benchmark.variants.iter().filter(|it| it.apis.contains(&Api::Cpu)).map(|it| it.tier).collect();
    let (name, mut trials) = (&*benchmark.name.clone().leak(), Vec::new());
    if tiers.iter().any(|&tier| tier != Tier::Portable) {
        trials.extend(both_tests(name, device, "cpu::native", "--tier tuned --tier library"));
    }
    if tiers.contains(&Tier::Portable) && device.compiler.is_some() {
        let [awkward_sizes, _] = both_tests(name, device, "cpu::wgsl", "--tier portable");
        trials.push(awkward_sizes.with_ignored_flag(!is_sampled));
    }
    // A fault in a shader is the same fault on any API, so the CPU repeats those of one benchmark only.
    if name == "triad" && device.compiler.is_some() {
        let (faults, device) = ([Fault::None, Fault::SkippedLast, Fault::PastTheEnd, Fault::Shifted], device.clone());
        let test = move || catches(&faults, name, &device, "--tier portable");
        trials.push(trial("triad::cpu::wgsl::planted_faults", test));
    }
    trials
}

/// Whether the device can run anything of the benchmark.
fn runs_on(benchmark: &Benchmark, device: &Device) -> bool {
    let mut variants = benchmark.variants.iter().filter(|variant| variant.apis.contains(&device.id.api));
    let has_matrices = device.matrix_side.is_some() || common::requires_matrices();
    variants.any(|variant| match variant.tier {
        Tier::Portable => device.compiler.is_some() && (has_matrices || benchmark.name != "mma"),
        // A GPU's libraries come with its compiler.
        Tier::Library => device.compiler.is_some() || device.id.api == Api::Cpu,
        Tier::Tuned | Tier::Function => true,
    })
}

pub fn trials() -> Vec<Trial> {
    let devices: Vec<_> =
        [common::WGPU, Api::OpenCl, Api::Cuda, Api::Cpu].into_iter().filter_map(common::device).collect();
    for device in devices.iter().filter(|device| device.compiler.is_none()) {
        common::lacking(&format!("a compiler for {}", device.id));
    }
    let mut trials = Vec::new();
    for (position, benchmark) in catalog::benchmarks().iter().enumerate() {
        // A real GPU gets every test. The other devices share them, but the CPU plants no faults in shaders.
        let (gpus, others): (Vec<_>, Vec<_>) =
            devices.iter().filter(|device| runs_on(benchmark, device)).partition(|device| device.kind.is_gpu());
        let emulators = others.iter().filter(|device| device.id.api != Api::Cpu).count();
        for device in gpus {
            let [awkward_sizes, planted_faults] =
                both_tests(benchmark.name.clone().leak(), device, &device.id.api.to_string(), "");
            trials.push(awkward_sizes);
            // Some faults are planted by a shader.
            trials.extend(device.compiler.is_some().then_some(planted_faults));
        }
        for (target, device) in others.iter().enumerate() {
            let is_sampled = sample::includes(position, target, others.len());
            if device.id.api == Api::Cpu {
                trials.extend(on_the_cpu(benchmark, device, is_sampled));
                continue;
            }
            let [awkward_sizes, planted_faults] =
                both_tests(benchmark.name.clone().leak(), device, &device.id.api.to_string(), "");
            trials.push(awkward_sizes.with_ignored_flag(!is_sampled));
            trials.push(planted_faults.with_ignored_flag(!sample::includes(position, target, emulators)));
        }
    }
    trials
}
