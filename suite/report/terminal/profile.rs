//! A profiled row as text: its steps, how they bear out its figure, and what limits it.

use itertools::Itertools;

use super::table::{case_name, plain_table};
use crate::{
    record::{Activity, Counters, Profile, Resources, Row, Unit},
    report::words::Scale,
    statistics::{max_by_score, sorted_by_score},
};

/// A kernel that keeps no unit this busy is waiting, and not working.
const SATURATED_PERCENT: f64 = 60.0;
/// Filling and draining a GPU takes a few microseconds.
const SHORT_SECONDS: f64 = 10e-6;
/// A library's C++ symbols run to hundreds of characters. The record has them whole.
const NAME_CHARACTERS: usize = 40;

fn microseconds(seconds: f64) -> String {
    format!("{:.1}", seconds * 1e6)
}

fn bytes(count: f64) -> String {
    let scale = Scale::decimal("B", count);
    if scale.factor > 1.0 { scale.text(count) } else { format!("{count:.0} B") }
}

fn name(step: &Activity) -> String {
    let mut name: String = step.name.chars().take(NAME_CHARACTERS).collect();
    name.extend((name.len() < step.name.len()).then_some('…'));
    name
}

fn extent(sides: [u32; 3]) -> String {
    let used = sides.iter().rposition(|&side| side > 1).unwrap_or(0);
    sides[..=used].iter().join("×")
}

fn line(step: &Activity) -> Vec<String> {
    let mut line = vec![name(step), microseconds(step.seconds)];
    if let Some(Resources { grid, block, registers, shared_bytes, local_bytes }) = step.resources {
        let size = |count: u32| format!("{count} B");
        line.extend([extent(grid), extent(block), registers.to_string(), size(shared_bytes), size(local_bytes)]);
    }
    if let Some(counters) = &step.counters {
        let traffic = [counters.dram_read_bytes, counters.dram_write_bytes].map(|count| count.map(bytes));
        let shares = [counters.l1_hit_percent, counters.l2_hit_percent, counters.occupancy_percent]
            .map(|share| share.map(|percent| format!("{percent:.0}%")));
        line.extend(traffic.into_iter().chain(shares).map(Option::unwrap_or_default));
    }
    line
}

fn units(counters: &Counters) -> Vec<(&str, f64)> {
    sorted_by_score(counters.busy_percent.iter().map(|(unit, &percent)| (unit.as_str(), percent)), |unit| -unit.1)
}

fn limiter(step: &Activity, counters: &Counters) -> Option<String> {
    let &(unit, percent) = units(counters).first()?;
    let occupancy = counters.occupancy_percent.map(|percent| format!(", at an occupancy of {percent:.0}%"));
    let limit = match unit {
        _ if percent < SATURATED_PERCENT => {
            let cause = if step.seconds < SHORT_SECONDS { "its own shortness" } else { "latency" };
            return Some(format!("{cause}: no unit is over {percent:.0}% busy{}", occupancy.unwrap_or_default()));
        }
        "DRAM" => "DRAM bandwidth".into(),
        "L2" => "the L2 cache's bandwidth".into(),
        "L1" => "the bandwidth of L1 and shared memory".into(),
        "issue" => "the rate at which instructions issue".into(),
        pipe => format!("the {pipe} pipe"),
    };
    Some(format!("{limit}, at {percent:.0}% of its peak"))
}

/// Sets the row's time and its count of bytes against what the profiler saw.
fn comparisons(row: &Row, steps: &[Activity]) -> Option<String> {
    let time = row.time.as_ref()?;
    let excess = |ours: f64, theirs: f64| format!("{:+.1}%", 100.0 * (ours / theirs - 1.0));
    let traced: f64 = steps.iter().map(|step| step.seconds).sum();
    let [timed, seen] = [time.median, traced].map(microseconds);
    let mut text = format!("Timed cold: {timed} µs, against {seen} µs traced ({}).\n", excess(time.median, traced));

    let traffic =
        |step: &Activity| step.counters.as_ref().and_then(|it| Some(it.dram_read_bytes? + it.dram_write_bytes?));
    let moved = steps.iter().map(traffic).sum::<Option<f64>>().filter(|&moved| moved > 0.0);
    if let Some((moved, throughput)) = moved.zip(row.throughput.filter(|it| it.unit == Unit::Bytes)) {
        let counted = throughput.value * time.median;
        let ([ours, theirs], excess) = ([counted, moved].map(bytes), excess(counted, moved));
        text += &format!("Counted: {ours}, against {theirs} of DRAM traffic ({excess}).\n");
    }
    Some(text)
}

pub(super) fn of_row(row: &Row) -> String {
    let Some(Profile { steps, no_counters }) = &row.profile else { return String::new() };
    let mut header = vec!["step", "µs", "grid", "block", "registers", "shared", "local"];
    header.extend(["DRAM read", "written", "L1 hits", "L2 hits", "occupancy"]);
    let lines: Vec<_> = steps.iter().map(line).collect();
    header.truncate(lines.iter().map(Vec::len).max().unwrap_or(0));
    let checks = row.unusual_checks().map(|checks| format!(", {checks}")).unwrap_or_default();
    let mut text = format!("\n{} {} ({}{checks}) on {}\n", row.benchmark, case_name(row), row.variant, row.device);
    text += &plain_table(header, lines, 1);
    text.extend(comparisons(row, steps));
    text.extend(no_counters.iter().map(|why| format!("No counters: {why}.\n")));

    let counted = steps.iter().filter_map(|step| Some((step, step.counters.as_ref()?)));
    if let Some((longest, counters)) = max_by_score(counted, |(step, _)| Some(step.seconds)) {
        let busy = units(counters).iter().map(|(unit, percent)| format!("{unit} {percent:.0}%")).join(", ");
        let name = name(longest);
        text.extend(limiter(longest, counters).map(|limit| format!("Busy: {busy}.\n{name} is limited by {limit}.\n")));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limited(seconds: f64, busy: &[(&str, f64)]) -> Option<String> {
        let busy_percent = busy.iter().map(|&(unit, percent)| (unit.into(), percent)).collect();
        let counters = Counters { busy_percent, occupancy_percent: Some(12.0), ..Counters::default() };
        limiter(&Activity { name: "k".into(), seconds, resources: None, counters: None }, &counters)
    }

    #[test]
    fn the_busiest_unit_is_the_limit_only_if_it_is_near_its_peak() {
        assert_eq!(limited(1e-3, &[("DRAM", 91.2), ("L2", 70.0)]).unwrap(), "DRAM bandwidth, at 91% of its peak");
        assert_eq!(limited(1e-3, &[("DRAM", 3.0), ("FP64", 97.0)]).unwrap(), "the FP64 pipe, at 97% of its peak");
        let idle = [("DRAM", 20.0), ("issue", 31.0)];
        assert_eq!(limited(1e-3, &idle).unwrap(), "latency: no unit is over 31% busy, at an occupancy of 12%");
        assert!(limited(3e-6, &idle).unwrap().starts_with("its own shortness"));
        assert_eq!(limited(1e-3, &[]), None);
    }
}
