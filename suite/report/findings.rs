//! A record's findings in words.

use super::{
    figures::{prefix, significant},
    table::distinct,
};
use crate::record::{Finding, Record, binary_size};

pub(super) fn phrase(finding: &Finding) -> String {
    let rate = |value: f64, unit: &str| {
        let (prefix, factor) = prefix(value);
        format!("{} {prefix}{unit}", significant(value / factor))
    };
    let parts = [
        Some(finding.name.clone()),
        finding.intensity.map(|intensity| format!("at {intensity:.1} FLOP/B, between")),
        finding.bandwidth.map(|bandwidth| rate(bandwidth, "B/s")),
        finding.peak.map(|peak| format!("and {}", rate(peak, "FLOP/s"))),
        finding.latency.map(|seconds| format!("{} ns", significant(seconds * 1e9))),
        finding
            .bytes
            .zip(finding.exceeded_at)
            .map(|(held, next)| format!("({} to {})", binary_size(held), binary_size(next))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

/// A line for each sweep on each device of a chip.
pub(super) fn of_chip(record: &Record, chip: &str) -> String {
    let is_on_chip = |it: &&Finding| record.devices.iter().any(|device| device.id == it.device && device.chip == chip);
    let found: Vec<_> = record.findings.iter().filter(is_on_chip).collect();
    let mut sweeps = distinct(found.iter().map(|it| (&it.benchmark, &it.device)));
    sweeps.sort_by_key(|(benchmark, _)| *benchmark);
    let line = |(benchmark, device)| {
        let of_sweep = found.iter().filter(|it| (&it.benchmark, &it.device) == (benchmark, device));
        format!("{benchmark} on {device}: {}.\n", of_sweep.map(|it| phrase(it)).collect::<Vec<_>>().join(", "))
    };
    sweeps.into_iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn row(benchmark: &str, params: Value, work: Value, seconds: f64) -> Value {
        json!({
            "benchmark": benchmark, "params": params, "device": "vulkan:0", "tier": "portable", "variant": "wgsl",
            "mode": "warm", "status": "ok", "work": work, "time": { "median": seconds, "samples": [seconds] },
        })
    }

    /// A made-up chip with caches of 64 KiB and 4 MiB. Only an API that ran nothing tells the second.
    fn rows() -> Vec<Value> {
        let level = |log: u32| usize::from(log > 16) + usize::from(log > 22);
        let sets = (13..=25).rev().flat_map(|log| {
            let n = || json!({ "n": 1 << (log - 2) });
            [
                row("cache", n(), json!({ "bytes": 1e9 }), [1e-3, 4e-3, 1e-2][level(log)]),
                row("latency", n(), json!({ "hops": 1000 }), [2e-5, 1e-4, 3e-4][level(log)]),
            ]
        });
        let intensities = [1_u32, 4, 16, 64, 256].map(|intensity| {
            let flops = 1e9 * f64::from(intensity);
            let (params, work) = (json!({ "n": 9, "intensity": intensity }), json!({ "bytes": 1e9, "flops": flops }));
            row("roofline", params, work, (flops / 2e12).max(1e-2))
        });
        sets.chain(intensities).collect()
    }

    fn lines(rows: Vec<Value>) -> String {
        let record = json!({
            "format": 1, "tool": { "version": "0" }, "host": { "name": "h" }, "started": "", "complete": true,
            "devices": [
                { "id": "vulkan:0", "name": "a", "model": "a", "chip": "1" },
                { "id": "cuda:0", "name": "a", "model": "a", "chip": "1", "cache_bytes": 4 << 20 },
            ],
            "results": rows,
        });
        let mut record: Record = serde_json::from_value(record).unwrap();
        record.upgrade();
        record.derive_findings();
        assert_eq!(of_chip(&record, "another"), "");
        of_chip(&record, "1")
    }

    #[test]
    fn each_sweep_gets_a_line() {
        assert_eq!(
            lines(rows()),
            "cache on vulkan:0: L1 1000 GB/s (64 KiB to 128 KiB), L2 250.0 GB/s (4 MiB to 8 MiB), memory 100.0 GB/s.\n\
             latency on vulkan:0: L1 20.00 ns (64 KiB to 128 KiB), L2 100.0 ns (4 MiB to 8 MiB), memory 300.0 ns.\n\
             roofline on vulkan:0: knee at 20.0 FLOP/B, between 100.0 GB/s and 2000 GFLOP/s.\n"
        );
    }

    #[test]
    fn rows_that_are_wrong_or_a_users_own_show_nothing() {
        for (field, value) in [("status", "wrong"), ("manifest", "cache.toml")] {
            let mut rows = rows();
            rows.iter_mut().for_each(|row| row[field] = value.into());
            assert_eq!(lines(rows), "");
        }
    }

    #[test]
    fn rows_with_runtime_checks_are_not_mixed_in() {
        let mut checked = rows();
        for row in &mut checked {
            (row["checks"], row["time"]["median"]) = ("on".into(), 1.0.into());
        }
        assert_eq!(lines([rows(), checked].concat()), lines(rows()));
    }
}
