//! `list`: the catalog. It touches no device.

use itertools::Itertools;
use serde_json::json;

use super::console::{print, print_json};
use crate::{
    benchmark::{Axis, Benchmark, Variant},
    engine::Exit,
    report::plain_table,
};

fn table<const N: usize>(header: [&str; N], lines: impl Iterator<Item = [String; N]>) -> String {
    plain_table(header.map(Into::into).into(), lines.map(Into::into).collect(), N)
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
        [axis.name.clone(), axis.defaults.iter().join(",") + &more]
    };
    let all = catalog.iter().flat_map(|benchmark| &benchmark.axes).filter(|axis| axis.name != Axis::SIZE);
    let distinct = all.map(words).unique().sorted_by_key(|[name, ..]| name.clone());
    let line = |known: [String; 2]| {
        let having = catalog.iter().filter(|benchmark| benchmark.axes.iter().any(|axis| words(axis) == known));
        let names = having.map(|benchmark| &*benchmark.name).collect_vec();
        let [name, values] = known;
        [name, names.chunks(5).map(|line| line.join(" ")).join("\n"), values]
    };
    table(["axis", "of", "default"], distinct.map(line))
}

fn described(benchmark: &Benchmark) -> serde_json::Value {
    let variant = |variant: &Variant| json!({ "name": variant.name, "tier": variant.tier, "apis": variant.apis });
    json!({
        "name": benchmark.name,
        "group": benchmark.group,
        "summary": benchmark.summary,
        "work": benchmark.counted,
        "axes": benchmark.axes,
        "variants": benchmark.variants.iter().map(variant).collect::<Vec<_>>(),
    })
}

pub(super) fn show(catalog: &[Benchmark], json: bool) -> Exit {
    if json {
        return print_json(&json!({ "benchmarks": catalog.iter().map(described).collect::<Vec<_>>() }));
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
        table(["variant", "tier", "runs on"], variants.iter().map(reach)),
        axes(catalog),
        "Every benchmark has the axis n, whose default depends on the chip. Every portable variant has checks=off,on.\n".into(),
    ];
    print(&parts.join("\n"))
}
