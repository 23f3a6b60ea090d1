//! Bencher Metric Format: for each benchmark, a metric under each of its measures.

use std::collections::BTreeMap;

use serde::Serialize;

use super::series::{Quantity, Series};
use crate::record::Unit;

#[derive(Serialize)]
struct Metric {
    value: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    lower_value: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upper_value: Option<f64>,
}

/// A measure has one unit. Bencher's own `latency` is in nanoseconds, and its `throughput` would call bytes operations.
fn measure(quantity: Quantity) -> &'static str {
    match quantity {
        Quantity::Nanoseconds => "latency",
        Quantity::Rate(Unit::Bytes) => "bytes-per-second",
        Quantity::Rate(Unit::Flops) => "flops-per-second",
        Quantity::Rate(Unit::Operations) => "operations-per-second",
        Quantity::Rate(Unit::Items) => "items-per-second",
    }
}

pub(super) fn document(all: &BTreeMap<String, BTreeMap<Quantity, Series>>) -> impl Serialize {
    let metric = |(&quantity, series): (&Quantity, &Series)| {
        let point = series.pooled(quantity);
        let [lower_value, upper_value] = point.bounds.map_or([None; 2], |bounds| bounds.map(Some));
        (measure(quantity), Metric { value: point.value, lower_value, upper_value })
    };
    let benchmarks = all.iter().map(|(name, named)| (name, named.iter().map(metric).collect::<BTreeMap<_, _>>()));
    benchmarks.collect::<BTreeMap<_, _>>()
}
