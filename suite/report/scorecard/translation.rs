//! How fast translated WGSL is, beside the same WGSL under Vulkan.

use std::collections::BTreeMap;

use crate::record::{Clock, Row};

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// A row that the host times measures its API, and not its kernel.
fn seconds(row: &Row) -> Option<f64> {
    let time = row.time.as_ref().filter(|time| row.tier == "portable" && time.clock == Some(Clock::Device));
    time.map(|time| time.median)
}

/// The geometric mean, and the number of benchmarks in it. Each counts once, however many cases it has.
pub(super) fn speed(translated: &[&Row], vulkan: &[&Row]) -> Option<(f64, usize)> {
    let identity = |row: &Row| format!("{:?}", (&row.benchmark, &row.params, &row.variant));
    let direct: BTreeMap<_, _> = vulkan.iter().filter_map(|row| Some((identity(row), seconds(row)?))).collect();
    let mut logarithms = BTreeMap::<_, Vec<_>>::new();
    for row in translated {
        if let Some((direct, own)) = direct.get(&identity(row)).zip(seconds(row)) {
            logarithms.entry(&row.benchmark).or_default().push((direct / own).ln());
        }
    }
    let means: Vec<_> = logarithms.values().map(|cases| mean(cases)).collect();
    (!means.is_empty()).then(|| (mean(&means).exp(), means.len()))
}
