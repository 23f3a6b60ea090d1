//! What the plans take from `ptx/` assembles for the cards that it names, and fits their launches.

use std::{
    collections::{BTreeSet, HashMap},
    env, fs,
    path::Path,
    process::Command,
};

use crossflop::internal::{
    benchmark::Benchmark,
    catalog,
    engine::measure::unbound_steps,
    record::{Group, Params, Tier, Value},
};
use crossflop_backends::{Api, Argument, Checks, Error, Launch, Step};

use crate::{
    common::{lacking, sample},
    files,
};

fn target(ptx: &str) -> &str {
    ptx.lines().find_map(|line| line.strip_prefix(".target ")).unwrap().trim()
}

fn assemble(ptxas: &Path, gpu: fn(&str) -> &str) {
    if Command::new(ptxas).arg("--version").output().is_err() {
        return lacking(&ptxas.display().to_string());
    }
    let folder = tempfile::tempdir().unwrap();
    // The product on Hopper has a text of its own for each case. By default, two of those stand for each entry.
    let mut seen = HashMap::<_, BTreeSet<_>>::new();
    for launch in plans().into_iter().flat_map(|(_, plans)| plans.concat()) {
        seen.entry(launch.entry).or_default().insert(launch.source.text.to_string());
    }
    let most = if sample::is_exhaustive() { usize::MAX } else { 2 };
    let launched = seen.into_values().flat_map(|texts| {
        let step = if texts.iter().all(|text| target(text) == "sm_90a") { texts.len().div_ceil(most) } else { 1 };
        texts.into_iter().step_by(step)
    });
    let own = files("backends/src/cuda", "ptx").into_iter().map(|file| fs::read_to_string(file).unwrap());
    for text in launched.chain(own).collect::<BTreeSet<_>>() {
        let (file, mut command) = (folder.path().join("module.ptx"), Command::new(ptxas));
        fs::write(&file, &text).unwrap();
        command.current_dir(&folder).args(["-arch", gpu(target(&text)), "--warning-as-error"]);
        let output = command.arg(&file).output().unwrap();
        // A `wgmma` that ptxas has had to serialise gets only a remark, and no warning.
        let remarks = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && remarks.is_empty(), "{remarks}in {text:.900}");
    }
}

#[test]
fn every_kernel_assembles_for_an_h100() {
    assemble(Path::new("ptxas"), |target| if target.ends_with('a') { target } else { "sm_90" });
}

/// CUDA 13 knows no card before sm_75.
#[test]
fn cuda_12_assembles_every_kernel_for_its_oldest_card() {
    assemble(Path::new(&env::var_os("CROSSFLOP_TEST_OLD_PTXAS").unwrap_or("ptxas-12".into())), |target| target);
}

/// The cases at a round size and an odd one, in each type. Listed cases are taken whole, and with each side one less.
fn cases(benchmark: &Benchmark) -> Vec<Params> {
    if let Some(list) = benchmark.listed_cases {
        let less = |(axis, value): (String, Value)| match value {
            Value::Integer(side @ 2..) if ["m", "n", "length"].contains(&&*axis) => (axis, Value::Integer(side - 1)),
            other => (axis, other),
        };
        return list(None).into_iter().flat_map(|case| [case.clone(), case.into_iter().map(less).collect()]).collect();
    }
    benchmark.axes.iter().fold(vec![Params::new()], |cases, axis| {
        let values = match (&*benchmark.name, &*axis.name) {
            (_, "n") => [4096, 4095].map(Value::Integer).into(),
            ("fft", "length") => (4..=12).map(|power| Value::Integer(1 << power)).collect(),
            _ => axis.defaults.clone(),
        };
        let with = |case: &Params, value: &Value| {
            case.clone().into_iter().chain([(axis.name.to_string(), value.clone())]).collect()
        };
        cases.iter().flat_map(|case| values.iter().map(move |value| with(case, value))).collect()
    })
}

/// For each case of each benchmark, the launches of each PTX variant.
fn plans() -> Vec<(String, Vec<Vec<Launch>>)> {
    let (device, mut all) = (crossflop_backends::target(Api::Cuda, "sm_90").unwrap(), Vec::new());
    for benchmark in catalog::benchmarks() {
        let tuned = || benchmark.variants.iter().filter(|it| it.tier == Tier::Tuned && it.apis == [Api::Cuda]);
        for params in cases(&benchmark).into_iter().filter(|_| tuned().next().is_some()) {
            if benchmark.problem(&benchmark.case(&params, Default::default()).unwrap(), "").is_err() {
                continue;
            }
            let plans = tuned().filter(|it| (it.takes)(&params)).filter_map(|variant| {
                let steps =
                    match unbound_steps((&benchmark, variant), &params, &device, Checks::Off, &Default::default()) {
                        Err(Error::Unsupported(_)) => return None,
                        steps => steps.unwrap().into_iter(),
                    };
                Some(
                    steps
                        .filter_map(|step| if let Step::Launch(launch) = step { Some(launch) } else { None })
                        .collect(),
                )
            });
            let name = if benchmark.group == Some(Group::Ml) { "ml " } else { "" }.to_owned() + &benchmark.name;
            all.push((format!("{name} {}", params.get("type").map_or("f32".into(), Value::plain)), plans.collect()));
        }
    }
    all
}

/// The bytes of a parameter such as `.param .u32 n` or `.param .align 64 .b8 map[128]`.
fn bytes(parameter: &str) -> usize {
    let number = |text: &str| text.trim_end_matches(|c: char| !c.is_ascii_digit()).parse::<usize>().unwrap();
    let scalar = || number(&parameter.split_whitespace().nth(1).unwrap()[2..]) / 8;
    parameter.split_once('[').map_or_else(scalar, |(_, count)| number(count))
}

#[test]
fn every_launch_fits_its_entry() {
    let launches: Vec<_> = plans().into_iter().flat_map(|(_, plans)| plans.concat()).collect();
    assert!(launches.iter().any(|launch| launch.entry == "gemm_f16"));
    for Launch { source, entry, block, arguments, .. } in launches {
        let (_, head) = source.text.split_once(&format!(".entry {entry}(")).unwrap_or_else(|| panic!("no {entry}"));
        let (parameters, bounds) = head.split_once('{').unwrap().0.split_once(')').unwrap();
        let given = arguments.iter().map(|argument| match argument {
            Argument::Value(bytes) => bytes.len(),
            Argument::TensorMap(_) => 128,
            Argument::Pointer(_) | Argument::Constant(_) => 8,
        });
        assert!(parameters.split(',').map(bytes).eq(given), "{entry}");
        let threads: u32 = bounds.split([' ', ',', '\n']).find_map(|word| word.parse().ok()).unwrap();
        let takes_fewer =
            ["copy", "softmax", "rmsnorm", "decode", "merge", "linear_int4"].iter().any(|name| entry.starts_with(name));
        assert!(block[0] == threads || takes_fewer && block[0] < threads, "{entry}: {block:?}");
    }
}

/// A card of sm_70 has no matrix units for `mma`'s other types. The group `ml` is for sm_80, and its fp8 for sm_89.
#[test]
fn whatever_is_tuned_has_a_variant_that_loads_on_sm_70_or_on_the_first_card_with_its_types() {
    for (case, plans) in plans().into_iter().filter(|(case, _)| !case.starts_with("mma") || case == "mma f16") {
        let oldest = match &*case {
            "ml linear fp8" => "sm_89",
            _ if case.starts_with("ml ") => "sm_80",
            _ => "sm_70",
        };
        assert!(plans.iter().any(|plan| plan.iter().all(|it| target(&it.source.text) <= oldest)), "{case}");
    }
}
