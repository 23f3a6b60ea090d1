//! The lines under a table: reasons, warnings, what the sensors read, and what the marks mean.

use super::{
    table::{case_name, distinct, fell_back, figure, is_noisy},
    transfers::{CONVENTION, is_transfer},
};
use crate::record::{Mode, Record, Row, Status, Telemetry};

/// Why a row has no figure, or why to doubt the one that it has: a label and a text each.
fn remarks(row: &Row) -> impl Iterator<Item = (&'static str, &String)> {
    let reason = row.reason.iter().map(|reason| (row.status.label(), reason));
    reason.chain(row.warnings.iter().map(|warning| ("! warning", &warning.text)))
}

/// Rows of a device with the same remark share a line.
fn remark_lines(rows: &[&Row]) -> String {
    let all = distinct(rows.iter().flat_map(|row| remarks(row).map(|remark| (&row.device, remark))));
    let line = |(device, remark): (&String, (&str, &String))| {
        let rows: Vec<_> =
            rows.iter().filter(|row| row.device == *device && remarks(row).any(|it| it == remark)).collect();
        let others = if rows.len() > 1 { format!(" and {} more", rows.len() - 1) } else { String::new() };
        let first = format!("{} {} ({})", rows[0].benchmark, case_name(rows[0]), rows[0].variant);
        format!("{} on {device}: {first}{others}: {}\n", remark.0, remark.1)
    };
    all.into_iter().map(line).collect()
}

fn sensor_line(rows: &[&Row]) -> String {
    let span = |unit: &str, read: fn(Telemetry) -> Option<f64>| {
        let readings = || rows.iter().filter_map(|row| read(row.telemetry?)).map(f64::round);
        let (least, most) = (readings().reduce(f64::min)?, readings().reduce(f64::max)?);
        Some(if least == most { format!("{most} {unit}") } else { format!("{least} to {most} {unit}") })
    };
    let spans = [
        span("MHz", |sensors| Some(sensors.clock? / 1e6)),
        span("°C", |sensors| sensors.celsius),
        span("W under load", |sensors| Some(sensors.energy?.watts)),
    ];
    let spans: Vec<_> = spans.into_iter().flatten().collect();
    if spans.is_empty() { String::new() } else { format!("Sensors: {}.\n", spans.join(", ")) }
}

pub(super) fn of_chip(rows: &[&Row]) -> String {
    sensor_line(rows) + &remark_lines(rows)
}

pub(super) fn legend(record: &Record) -> String {
    let any = |test: &dyn Fn(&Row) -> bool| record.results.iter().any(|row| figure(row).is_some() && test(row));
    let is_unchecked = |row: &Row| row.status == Status::Unchecked;
    let unchecked = match any(&|row| is_unchecked(row) && row.agreeing.unwrap_or(0) == 0) {
        true => "? Unchecked: no buffer has an `expect`.\n",
        false => "? Unchecked: no buffer has an `expect`. Each output agrees with another backend's or variant's.\n",
    };
    let notes = [
        (
            any(&|row| row.manifest.is_none() && !is_transfer(row)),
            "Medians. G is 10^9. Each byte read and each byte written counts once.\n",
        ),
        (any(&is_transfer), CONVENTION),
        (
            any(&|row| row.manifest.is_some() && row.throughput.is_some()),
            "A manifest's throughput is its [work] over the median time. G is 10^9.\n",
        ),
        (
            any(&|row| row.manifest.is_some() && row.throughput.is_none()),
            "Median times. Count the manifest's [work] to get a throughput.\n",
        ),
        (any(&is_unchecked), unchecked),
        (any(&|row| row.mode == Mode::Batch.name()), "A batch runs back to back with warm caches.\n"),
        (any(&|row| row.mode == Mode::Warm.name()), "A warm case has no flush before it.\n"),
        (any(&|row| row.ceiling.is_some()), "% Of the chip's theoretical bandwidth or arithmetic rate.\n"),
        (any(&is_noisy), "~ The middle half of the samples spans more than 5%.\n"),
        (
            any(&|row| fell_back(row, &record.devices)),
            "* By the host's clock, with launch latency: the device's was missing or unsound.\n",
        ),
    ];
    notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect()
}
