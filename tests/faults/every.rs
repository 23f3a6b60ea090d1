//! The tests that every benchmark has, on each API that is here, from its specimen.

use std::{env, process::Command};

use crossflop::internal::{
    catalog::{self, Benchmark, Tier, Variant},
    record::{Row, Status},
};
use crossflop_backends::{Api, Device};
use tempfile::tempdir;

use crate::{
    PLANTED,
    common::{self, Outcome, read_record},
    plant::Fault,
    specimens,
};

/// Words of the only reasons for which a small case may be skipped: what a device or the machine lacks.
const LACKS: [&str; 6] =
    ["has no ", "lacks", "the PTX is for", "was not found", "cooperative matrices", "a batch would not repeat"];

/// The rows that ran. No test asserts a speed, so each takes one sample, with no flush unless the flags name a mode.
pub fn run(mut command: Command, benchmark: &str, device: &Device, flags: &str, code: i32) -> Vec<Row> {
    let folder = tempdir().unwrap();
    let mode = if flags.contains("--mode") { "" } else { "--mode warm" };
    let arguments =
        format!("run {benchmark} -d {} {flags} {mode} --quick --min-samples 1 --timeout 0 -o r.json", device.id);
    let outcome = Outcome::of(&mut command, folder.path(), &arguments);
    assert!(folder.path().join("r.json").exists(), "{outcome:?}");
    let rows = read_record(folder.path().join("r.json")).results;
    let (skipped, ran): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| row.status == Status::Skipped);
    for row in skipped {
        let gives = |words: &str| row.reason.as_ref().unwrap().contains(words);
        assert!(LACKS.into_iter().any(gives), "{row:?}");
        assert!(!gives("cooperative matrices") || env::var_os("CROSSFLOP_REQUIRE_MATRICES").is_none(), "{row:?}");
    }
    if ran.is_empty() {
        common::say_skipped(&format!("{} can run no {benchmark} {flags}", device.id));
    }
    outcome.exits(if ran.is_empty() { 4 } else { code });
    ran
}

fn is_right_at_awkward_sizes(benchmark: &str, device: &Device) {
    let specimen = specimens::of(benchmark);
    let otherwise = format!("{} -a checks=on --mode batch", specimen.watched);
    for flags in specimen.awkward.iter().copied().chain([&*otherwise]) {
        for row in run(Command::new(env!("CARGO_BIN_EXE_crossflop")), benchmark, device, flags, 0) {
            assert_eq!(row.status, Status::Ok, "{row:?}");
        }
    }
}

fn faults(benchmark: &Benchmark, api: Api) -> Vec<Fault> {
    let mut faults = vec![Fault::None, Fault::SkippedLast, Fault::MiddleOffByOne, Fault::PastTheEnd];
    // What these try is the same on every API.
    if api == Api::Cpu || api == common::WGPU {
        faults.extend([Fault::BeforeTheStart, Fault::Zeroed]);
        faults.extend((!["dot", "reduce"].contains(&benchmark.name)).then_some(Fault::Shifted));
    }
    faults.extend((api == Api::Cpu).then_some(Fault::Stale));
    faults
}

fn catches(faults: &[Fault], benchmark: &str, device: &Device, tiers: &str) {
    let names: Vec<_> = faults.iter().map(|fault| format!("{fault:?}")).collect();
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(PLANTED, format!("{} {benchmark} side-by-side", names.join(",")));
    for row in run(command, benchmark, device, &format!("{} {tiers}", specimens::of(benchmark).case), 3) {
        let planted = row.variant.rsplit('+').next().unwrap();
        let is_sound = planted == "None";
        let expected = (if is_sound { Status::Ok } else { Status::Wrong }, is_sound);
        assert_eq!((row.status, row.throughput.is_some() || row.latency.is_some()), expected, "{row:?}");
        let blames_a_guard = row.reason.as_ref().is_some_and(|reason| reason.starts_with("the kernel wrote"));
        assert!(
            planted.starts_with("slip") || blames_a_guard == ["PastTheEnd", "BeforeTheStart"].contains(&planted),
            "{row:?}"
        );
    }
}

pub fn trials(add: &mut impl FnMut(&str, Box<dyn FnOnce() + Send>)) {
    for device in [common::WGPU, Api::OpenCl, Api::Cuda, Api::Cpu].into_iter().filter_map(common::device) {
        let api = device.id.api;
        let runs_here = |benchmark: &Benchmark| benchmark.variants.iter().any(|variant| variant.apis.contains(&api));
        for benchmark in catalog::benchmarks().into_iter().filter(runs_here) {
            let (name, faults, [first, second]) =
                (benchmark.name, faults(&benchmark, api), [device.clone(), device.clone()]);
            add(&format!("{name}::{api}::awkward_sizes"), Box::new(move || is_right_at_awkward_sizes(name, &first)));
            // A fault in a shader is the same fault on any API, so the CPU repeats those of one benchmark only.
            let is_native = |variant: &Variant| variant.tier != Tier::Portable && variant.apis.contains(&api);
            if api != Api::Cpu || benchmark.variants.iter().any(is_native) {
                let tiers = if api == Api::Cpu { "--tier tuned --tier library" } else { "" };
                add(
                    &format!("{name}::{api}::planted_faults"),
                    Box::new(move || catches(&faults, name, &second, tiers)),
                );
            }
        }
        if api == Api::Cpu {
            let faults = [Fault::None, Fault::SkippedLast, Fault::PastTheEnd, Fault::Shifted];
            let test = move || catches(&faults, "triad", &device, "--tier portable");
            add("triad::cpu::planted_faults_in_wgsl", Box::new(test));
        }
    }
}
