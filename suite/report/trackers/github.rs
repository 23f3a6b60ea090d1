//! The list that github-action-benchmark reads from a custom tool.

use std::collections::BTreeMap;

use serde::Serialize;

use super::series::{Quantity, Series};

#[derive(Serialize)]
struct Benchmark {
    name: String,
    unit: &'static str,
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<String>,
    /// The chart's tooltip.
    #[serde(skip_serializing_if = "String::is_empty")]
    extra: String,
}

fn benchmark(name: &str, is_shared: bool, quantity: Quantity, series: &Series) -> Benchmark {
    let unit = if let Quantity::Rate(unit) = quantity { unit.symbol() } else { "ns" };
    let (point, rows) = (series.pooled(quantity), series.values.len());
    let pooling = (rows > 1).then(|| format!("the middle one of {rows} rows"));
    Benchmark {
        name: if is_shared { format!("{name} in {unit}") } else { name.into() },
        unit,
        value: point.value,
        range: point.bounds.map(|[low, high]| format!("± {}", ((point.value - low).max(high - point.value)) as f32)),
        extra: series.caveats.iter().cloned().chain(pooling).collect::<Vec<_>>().join("\n"),
    }
}

pub(super) fn document(all: &BTreeMap<String, BTreeMap<Quantity, Series>>) -> impl Serialize {
    let benchmarks = all.iter().flat_map(|(name, named)| {
        named.iter().map(move |(&quantity, series)| benchmark(name, named.len() > 1, quantity, series))
    });
    benchmarks.collect::<Vec<_>>()
}
