//! The commands that list what can be measured: `devices`, and `list` for the catalog, which touches no device.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::console::{print, print_json, table};
use crate::{
    benchmark::{Axis, AxisValues, Benchmark, Scale, Variant},
    engine::{self, Device, Exit, Inventory},
    record::{DeviceKind, Seed},
    statistics::grouped,
};

fn device_line(device: &Device) -> [String; 6] {
    let kind: &str = DeviceKind::from(device.kind).into();
    let memory = device.memory_bytes.map(|bytes| format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)));
    let Device { id, name, chip, driver, .. } = device.clone();
    [id.to_string(), name, kind.into(), chip, memory.unwrap_or_default(), driver]
}

fn device_listing(inventory: &Inventory) -> String {
    let header = ["device", "name", "kind", "chip", "memory", "driver"];
    let mut text = table(header, inventory.devices.iter().map(device_line));
    if inventory.devices.iter().any(|device| DeviceKind::Emulated == device.kind.into()) {
        text += "An emulator runs only when -d names it, or with -d all.\n";
    }
    for device in &inventory.devices {
        text.extend(device.notes.iter().map(|note| format!("{}: {note}.\n", device.id)));
    }
    text += "\nAbsent:\n";
    for absence in &inventory.absent {
        text += &format!("{:8} {}.\n", absence.api, absence.reason);
        text.extend(absence.remedy.iter().map(|remedy| format!("{:8} {remedy}.\n", "")));
    }
    text
}

pub(super) fn devices(json: bool, watchdog: Option<Duration>) -> Result<Exit> {
    let inventory = engine::all_devices(watchdog);
    let printed = if json { print_json(&inventory) } else { print(&device_listing(&inventory)) };
    engine::admit_toolchains(inventory.absent.iter()).map(|()| printed)
}

/// A line for each axis but the size. Benchmarks that have the same one share it.
fn axes(catalog: &[Benchmark]) -> String {
    let words = |axis: &Axis| {
        let mut others = axis.domain.choices().iter().filter(|&&choice| !axis.defaults.contains(&choice.into()));
        let more = match others.join(", ") {
            _ if axis.domain.choices().is_empty() => format!(" (takes {})", axis.domain),
            others if others.is_empty() => others,
            others => format!("\n(also {others})"),
        };
        [axis.name.clone(), (axis.defaults.iter().join(",") + &more).trim_start().into()]
    };
    let all = catalog.iter().flat_map(|benchmark| benchmark.axes.iter().map(move |axis| (axis, &benchmark.name)));
    let shared = grouped(all.filter(|(axis, _)| axis.name != Axis::SIZE), |(axis, _)| words(axis));
    let line = |having: Vec<(&Axis, &String)>| {
        let [name, values] = words(having[0].0);
        [name, having.chunks(5).map(|line| line.iter().map(|(_, benchmark)| benchmark).join(" ")).join("\n"), values]
    };
    table(["axis", "of", "default"], shared.into_iter().map(line).sorted_by_key(|[name, ..]| name.clone()))
}

/// The names of the inputs and of the outputs of a benchmark's first case.
fn tensor_names(benchmark: &Benchmark) -> [Vec<String>; 2] {
    let cases = benchmark.cases(&AxisValues::default(), Some(Scale::OF_A_LARGE_GPU)).unwrap_or_default();
    let problem = |params| benchmark.problem(&benchmark.case(params, Seed::default()).ok()?, "").ok();
    let tensors = cases.iter().find_map(problem).map(|problem| problem.tensors).unwrap_or_default();
    [false, true]
        .map(|written| tensors.iter().filter(|it| it.is_written() == written).map(|it| it.name.clone()).collect())
}

fn signature(benchmark: &Benchmark) -> String {
    match benchmark.takes_functions {
        true => benchmark.signature.into(),
        false => tensor_names(benchmark).map(|names| names.join(", ")).join(" -> ") + " (takes no function)",
    }
}

fn described(benchmark: &Benchmark) -> serde_json::Value {
    let variant = |variant: &Variant| json!({ "name": variant.name, "tier": variant.tier, "apis": variant.apis });
    let [inputs, outputs] = tensor_names(benchmark);
    json!({
        "name": benchmark.name,
        "group": benchmark.group,
        "summary": benchmark.summary,
        "work": benchmark.counted,
        "inputs": inputs,
        "outputs": outputs,
        "signature": benchmark.takes_functions.then_some(benchmark.signature),
        "axes": benchmark.axes,
        "cases": benchmark.listed_cases.map(|list| list(None)),
        "variants": benchmark.variants.iter().map(variant).collect_vec(),
    })
}

pub(super) fn benchmarks(catalog: &[Benchmark], json: bool) -> Exit {
    if json {
        return print_json(&json!({ "benchmarks": catalog.iter().map(described).collect_vec() }));
    }
    let purpose = |it: &Benchmark| [it.group.map_or("", |group| group.name()), &it.name, it.summary].map(Into::into);
    let means = |it: &Benchmark| [it.name.clone(), it.counted.into(), it.variants.iter().map(|it| &it.name).join(" ")];
    let mut variants: Vec<_> = catalog.iter().flat_map(|benchmark| &benchmark.variants).collect();
    variants.sort_by_key(|variant| (variant.tier, &variant.name));
    variants.dedup_by_key(|variant| &variant.name);
    let reach = |it: &&Variant| [it.name.clone(), it.tier.name().into(), it.apis.iter().join(" ")];
    let parts = [
        table(["group", "benchmark", "computes"], catalog.iter().map(purpose)),
        table(["benchmark", "work", "variants"], catalog.iter().map(means)),
        table(["benchmark", "inputs -> outputs"], catalog.iter().map(|it| [it.name.clone(), signature(it)])),
        table(["variant", "tier", "runs on"], variants.iter().map(reach)),
        axes(catalog),
        "Every benchmark has the axis n, whose default depends on the chip. Every portable variant has checks=off,on.\n\
         The default cases of the group ml are a model's shapes, which `crossflop run ml --dry-run` prints.\n".into(),
    ];
    print(&parts.join("\n"))
}
