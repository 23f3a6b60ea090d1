//! The plain text that ends a run: each chip's tables, and the notes under them.

mod kernels;
mod profile;
mod table;
mod transfers;

use itertools::Itertools;
use table::{case_name, fell_back, is_noisy};
pub use table::{columns, plain_table};
use transfers::{CONVENTION, is_transfer};

use crate::{
    record::{Finding, Highlights, Mode, Pass, Record, Row, Status, Telemetry},
    report::{
        token_time::{self, CAVEAT, NAMES, Timing},
        words::{self, applying, first_few},
    },
    statistics::{grouped, range},
};

pub fn table(record: &Record, highlights: &Highlights) -> String {
    let mut text = String::new();
    for (chip, model) in record.devices.iter().map(|device| (&device.chip, &device.model)).unique() {
        let is_on_chip = |id: &str| record.device(id).is_some_and(|device| device.chip == *chip);
        let rows = record.results.iter().filter(|row| is_on_chip(&row.device)).collect_vec();
        if !rows.is_empty() {
            let findings = findings(record.findings.iter().filter(|finding| is_on_chip(&finding.device)));
            let (copies, others): (Vec<&Row>, _) = rows.iter().partition(|row| is_transfer(row));
            let mut tables = kernels::tables(record, others);
            tables.extend((!copies.is_empty()).then(|| transfers::grid(record, &copies)));
            tables.extend(token_times(&highlights.passes, &rows));
            text += &format!("{model} ({chip})\n{}{findings}{}{}\n", tables.join("\n"), sensors(&rows), remarks(&rows));
        }
    }
    text + &transfers::overview(record) + &legend(record) + &record.results.iter().map(profile::of_row).join("")
}

fn token_times(passes: &[Pass], rows: &[&Row]) -> Option<String> {
    let timings = rows.iter().filter(|row| row.status == Status::Ok).filter_map(|&row| {
        Some(Timing { row, seconds: row.time.as_ref()?.median, has_warning: !row.warnings.is_empty(), source: () })
    });
    let lines = Some(token_time::lines(passes, &timings.collect_vec())).filter(|lines| !lines.is_empty())?;
    let table = plain_table(token_time::headings(), lines, NAMES);
    Some(format!("The least time a token:\n{table}{}\nAn HTML report shows the terms.\n", CAVEAT.replace(". ", ".\n")))
}

fn findings<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    let sweeps = grouped(findings.sorted_by_key(|it| &it.benchmark), |&it| (&it.benchmark, &it.device));
    let line = |found: Vec<&Finding>| {
        let Finding { benchmark, device, .. } = found[0];
        format!("{benchmark} on {device}: {}.\n", found.into_iter().map(words::finding).join(", "))
    };
    sweeps.into_iter().map(line).collect()
}

/// Says why rows have no figure, or why to doubt the one that they have. A device's rows with one remark share a line.
fn remarks(rows: &[&Row]) -> String {
    let all = rows.iter().flat_map(|&row| {
        let reason = row.reason.iter().map(|reason| (row.status.label(), reason));
        reason.chain(row.warnings.iter().map(|warning| ("! warning", &warning.text))).map(move |remark| (row, remark))
    });
    let line = |alike: Vec<(&Row, (&str, &String))>| {
        let (row, (label, text)) = alike[0];
        let names = alike.iter().map(|(row, _)| format!("{} {} ({})", row.benchmark, case_name(row), row.variant));
        format!("{label} on {}: {}: {text}\n", row.device, first_few(names, 1))
    };
    grouped(all, |&(row, remark)| (&row.device, remark)).into_iter().map(line).collect()
}

fn sensors(rows: &[&Row]) -> String {
    let span = |unit: &str, read: fn(Telemetry) -> Option<f64>| {
        let [least, most] = range(rows.iter().filter_map(|row| read(row.telemetry?)).map(f64::round))?;
        Some(if least == most { format!("{most} {unit}") } else { format!("{least} to {most} {unit}") })
    };
    let spans = [
        span("MHz", |sensors| Some(sensors.clock? / 1e6)),
        span("°C", |sensors| sensors.celsius),
        span("W under load", |sensors| Some(sensors.energy?.watts)),
    ];
    let spans = spans.into_iter().flatten().join(", ");
    if spans.is_empty() { spans } else { format!("Sensors: {spans}.\n") }
}

fn legend(record: &Record) -> String {
    let any = |test: &dyn Fn(&Row) -> bool| record.results.iter().any(|row| row.figure().is_some() && test(row));
    let is_unchecked = |row: &Row| row.status == Status::Unchecked;
    let unchecked = match any(&|row| is_unchecked(row) && row.agreeing.unwrap_or(0) == 0) {
        true => "? Unchecked: no buffer has an `expect`.\n",
        false => "? Unchecked: no buffer has an `expect`. Each output agrees with another backend's or variant's.\n",
    };
    let catalog = "Medians. G is 10^9. Each byte read and each byte written counts once.\n";
    let counted = "Your own kernel's throughput is the work that you counted over the median time. G is 10^9.\n";
    let uncounted = "Median times. For a throughput, count a manifest's [work], or give `bench` flops or bytes.\n";
    let host_clock = "* By the host's clock, with launch latency: the device's was missing or unsound.\n";
    String::from_iter(applying([
        (any(&|row| row.kind.is_some() && !is_transfer(row)), catalog),
        (any(&is_transfer), CONVENTION),
        (any(&|row| row.kind.is_none() && row.throughput.is_some()), counted),
        (any(&|row| row.kind.is_none() && row.throughput.is_none()), uncounted),
        (any(&is_unchecked), unchecked),
        (any(&|row| row.mode == Mode::Batch.name()), "A batch runs back to back with warm caches.\n"),
        (any(&|row| row.mode == Mode::Warm.name()), "A warm case has no flush before it.\n"),
        (any(&|row| row.ceiling.is_some()), "% Of the chip's theoretical bandwidth or arithmetic rate.\n"),
        (any(&is_noisy), "~ The middle half of the samples spans more than 5%.\n"),
        (any(&|row| fell_back(record, row)), host_clock),
    ]))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::record::DeviceEntry;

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
        let device = |id: &str| DeviceEntry { id: id.into(), ..DeviceEntry::default() };
        let devices = vec![device("vulkan:0"), DeviceEntry { cache_bytes: Some(4 << 20), ..device("cuda:0") }];
        let mut record = Record { devices, results: serde_json::from_value(rows.into()).unwrap(), ..Record::default() };
        record.upgrade();
        record.derive_findings();
        findings(record.findings.iter())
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
