//! Sweeps name what they find: the levels of memory, and the roofline's knee.

mod knee;
mod levels;

use crossflop_backends::Checks;

use super::{
    figures::{binary_size, prefix, significant},
    table::distinct,
};
use crate::{
    catalog::{Axis, Value},
    record::{Concern, DeviceEntry, Finding, Record, Row, Status},
};

const CACHE: &str = "cache";
const LATENCY: &str = "latency";
const ROOFLINE: &str = "roofline";
const INTENSITY: &str = "intensity";

/// Of the working sets of `cache` and `latency`.
const ELEMENT_BYTES: u64 = 4;

fn count(row: &Row, axis: &str) -> Option<u64> {
    if let Value::Integer(count) = row.params.get(axis)? { Some(*count) } else { None }
}

/// The seconds for one unit of a row's `work`.
fn cost(row: &Row, work: &str) -> Option<f64> {
    Some(row.time.as_ref()?.median / row.work.get(work)?).filter(|cost| cost.is_normal() && *cost > 0.0)
}

/// The most rows that differ only in `axis`, in its order. Of equals, the one with no runtime checks
/// and the largest n.
fn sweep<'a>(record: &'a Record, device: &str, benchmark: &str, axis: &str) -> Vec<&'a Row> {
    let is_sound = |row: &Row| {
        row.status == Status::Ok && row.warnings.iter().all(|warning| warning.kind != Concern::AboveCeiling.name())
    };
    let is_wanted = |row: &Row| row.device == device && row.benchmark == benchmark && row.manifest.is_none();
    let rows: Vec<_> = record.results.iter().filter(|row| is_wanted(row) && is_sound(row)).collect();
    let rest = |row: &'a Row| {
        let params: Vec<_> = row.params.iter().filter(|(name, _)| *name != axis).collect();
        (params, &row.variant, &row.mode, row.checks)
    };
    let sweeps = distinct(rows.iter().map(|row| rest(row))).into_iter();
    let sweeps = sweeps.map(|same| rows.iter().copied().filter(|row| rest(row) == same).collect::<Vec<_>>());
    let merit = |rows: &Vec<&Row>| (rows.len(), rows[0].checks != Some(Checks::On), count(rows[0], Axis::SIZE));
    let mut longest = sweeps.max_by_key(merit).unwrap_or_default();
    longest.sort_by_key(|row| count(row, axis));
    longest
}

fn named(row: &Row, name: String) -> Finding {
    let (device, benchmark, variant) = (row.device.clone(), row.benchmark.clone(), row.variant.clone());
    Finding { device, benchmark, variant, name, ..Finding::default() }
}

fn of_device(record: &Record, device: &DeviceEntry) -> Vec<Finding> {
    let views = record.devices.iter().filter(|view| view.chip == device.chip);
    let last_cache = views.filter_map(|view| view.cache_bytes).max();
    let is_cpu = device.kind.is_some_and(|kind| !kind.is_gpu());
    let mut found = Vec::new();
    for (benchmark, work) in [(CACHE, "bytes"), (LATENCY, "hops")] {
        let rows = sweep(record, &device.id, benchmark, Axis::SIZE);
        let point = |row: &&Row| {
            Some(levels::Point { bytes: count(row, Axis::SIZE)?.checked_mul(ELEMENT_BYTES)?, cost: cost(row, work)? })
        };
        let points: Vec<_> = rows.iter().filter_map(point).collect();
        let known = levels::Known { last_cache, is_cpu, overlaps: benchmark == CACHE };
        found.extend(levels::find(&points, known).into_iter().map(|level| Finding {
            bytes: level.bytes,
            exceeded_at: level.bytes.and_then(|held| points.iter().map(|it| it.bytes).find(|&bytes| bytes > held)),
            bandwidth: (benchmark == CACHE).then(|| level.cost.recip()),
            latency: (benchmark == LATENCY).then_some(level.cost),
            ..named(rows[0], level.name.to_string())
        }));
    }
    let rows = sweep(record, &device.id, ROOFLINE, INTENSITY);
    let rates =
        |row: &&Row| Some(knee::Rates { bytes: cost(row, "bytes")?.recip(), flops: cost(row, "flops")?.recip() });
    found.extend(knee::roofs(&rows.iter().filter_map(rates).collect::<Vec<_>>()).map(|roofs| Finding {
        bandwidth: Some(roofs.bytes),
        peak: Some(roofs.flops),
        intensity: Some(roofs.flops / roofs.bytes),
        ..named(rows[0], "knee".into())
    }));
    found
}

/// What the record's rows show of each device.
pub fn findings(record: &Record) -> Vec<Finding> {
    record.devices.iter().flat_map(|device| of_device(record, device)).collect()
}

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
                row(CACHE, n(), json!({ "bytes": 1e9 }), [1e-3, 4e-3, 1e-2][level(log)]),
                row(LATENCY, n(), json!({ "hops": 1000 }), [2e-5, 1e-4, 3e-4][level(log)]),
            ]
        });
        let intensities = [1_u32, 4, 16, 64, 256].map(|intensity| {
            let flops = 1e9 * f64::from(intensity);
            let (params, work) = (json!({ "n": 9, "intensity": intensity }), json!({ "bytes": 1e9, "flops": flops }));
            row(ROOFLINE, params, work, (flops / 2e12).max(1e-2))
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
        record.findings = findings(&record);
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
    fn the_h100s_record_has_the_findings_that_its_rows_give() {
        let record = crate::record::read(concat!(env!("CARGO_MANIFEST_DIR"), "/results/h100.json").as_ref()).unwrap();
        let anew = Record { findings: findings(&record), ..record.clone() };
        let chip = &record.devices[0].chip;
        assert_eq!(of_chip(&record, chip), of_chip(&anew, chip));
        assert_eq!(of_chip(&anew, chip).matches("L2").count(), 6);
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
