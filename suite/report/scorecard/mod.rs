//! A record's kernels against the project's goals, as Markdown. Every ratio is within one chip of one run.

mod translation;

use crate::record::{Checks, DeviceKind};

use super::{
    figures::{prefix, significant},
    markdown::{Column, Document, counted, text},
    table::distinct,
};
use crate::{
    record::Value,
    record::{DeviceEntry, Goal, Goals, Mode, Record, Reference, Row, Status},
};

const NOTHING: &str = "–";

const LEGEND: &str = "A ratio is of the tier's fastest row under any API, and is rounded down. \
    A bold one misses its goal, and one with `!` rests on a row that has a warning.";

/// The rows of the catalog that were checked and measured in the usual way, on these devices.
fn rows_of<'a>(record: &'a Record, devices: &[&DeviceEntry]) -> Vec<&'a Row> {
    let is_usual = |row: &&Row| {
        (row.status, &*row.mode, &row.manifest) == (Status::Ok, Mode::Cold.name(), &None)
            && row.checks != Some(Checks::On)
            && devices.iter().any(|device| device.id == row.device)
    };
    record.results.iter().filter(is_usual).collect()
}

fn speed(row: &Row) -> Option<f64> {
    row.throughput.map(|throughput| throughput.value)
}

/// Those of one case: the one with the most axes at their defaults, and of those the largest.
fn case<'a>(rows: &[&'a Row], benchmark: &str, ty: &str) -> Vec<&'a Row> {
    let is_wanted = |row: &&Row| {
        row.benchmark == benchmark && row.params.get("type") == Some(&ty.into()) && row.throughput.is_some()
    };
    let wanted = || rows.iter().copied().filter(is_wanted);
    let size = |row: &Row| if let Some(&Value::Integer(n)) = row.params.get("n") { n } else { 0 };
    let chosen = wanted().max_by_key(|row| (row.defaults.len(), size(row))).map(|row| &row.params);
    wanted().filter(|row| Some(&row.params) == chosen).collect()
}

fn fastest<'a>(case: &[&'a Row], tier: &str) -> Option<&'a Row> {
    let speed = |row| speed(row).unwrap_or_default();
    case.iter().copied().filter(|row| row.tier == tier).max_by(|a, b| speed(a).total_cmp(&speed(b)))
}

struct Standard {
    name: String,
    speed: f64,
    has_warning: bool,
}

fn standard(goal: &Goal, model: &str, case: &[&Row], rows: &[&Row]) -> Option<Standard> {
    let measured = |row: &Row, name| Some(Standard { name, speed: speed(row)?, has_warning: !row.warnings.is_empty() });
    let given = |name: &str, speed| Standard { name: name.into(), speed, has_warning: false };
    match goal.reference {
        Reference::Library => fastest(case, "library").and_then(|row| measured(row, text(&row.variant))),
        Reference::LibraryOf { benchmark, ty } => fastest(&self::case(rows, benchmark, ty), "library")
            .and_then(|row| measured(row, format!("{}'s {benchmark}", text(&row.variant)))),
        Reference::Ceiling => case.iter().find_map(|row| row.ceiling).map(|ceiling| given("ceiling", ceiling.value)),
        Reference::Published { suite, model: its, speed } => (model == its).then(|| given(suite, speed)),
    }
}

fn ratio(value: f64, goal: Option<f64>) -> String {
    // In thousandths. A quotient that is whole on paper may come out a hair under.
    let whole = (value * 1e3 + 1e-9).floor();
    let shown = format!("{:.3}", whole / 1e3);
    if goal.is_some_and(|goal| whole < (goal * 1e3).round()) { format!("**{shown}**") } else { shown }
}

fn line(goal: &Goal, model: &str, rows: &[&Row]) -> Option<Vec<String>> {
    let case = case(rows, goal.benchmark, goal.ty);
    let (first, standard) = (case.first()?, standard(goal, model, &case, rows));
    let unit = first.throughput?.unit.symbol();
    let against = standard.as_ref().map_or(NOTHING.into(), |Standard { name, speed, .. }| {
        let (prefix, factor) = prefix(*speed);
        format!("{name}, {} {prefix}{unit}", significant(speed / factor))
    });
    let size = first.params.get("n").map_or(NOTHING.into(), |n| text(&n.to_string()));
    let mut line = vec![format!("`{}` {}", goal.benchmark, goal.ty), size, against];
    for (tier, goal) in [("tuned", Some(goal.tuned)), ("portable", goal.portable)] {
        let reached = fastest(&case, tier).zip(standard.as_ref()).and_then(|(row, standard)| {
            let mark = if standard.has_warning || !row.warnings.is_empty() { " !" } else { "" };
            Some(ratio(speed(row)? / standard.speed, goal) + mark)
        });
        line.extend([reached, goal.map(|goal| format!("{goal:.2}"))].map(|cell| cell.unwrap_or(NOTHING.into())));
    }
    Some(line)
}

/// Whether the chip had anything to show.
fn write_chip(document: &mut Document, record: &Record, devices: &[&DeviceEntry], goals: &Goals) -> bool {
    let (rows, DeviceEntry { model, chip, .. }) = (rows_of(record, devices), devices[0]);
    let of_chip = if devices[0].api() == "cpu" { goals.cpu } else { goals.gpu };
    let lines: Vec<_> = of_chip.iter().filter_map(|goal| line(goal, model, &rows)).collect();
    if lines.is_empty() {
        return false;
    }
    let title = format!("**{}** ({})", text(model), text(chip));
    let words = ["benchmark", "n", "against"].map(Column::Left);
    let figures = ["tuned", "goal", "portable", "goal"].map(Column::Right);
    document.table(&title, &[&words[..], &figures].concat(), lines, document.room());

    let under = |api| devices.iter().find(|device| device.api() == api).map(|device| rows_of(record, &[device]));
    for (api, name) in [("cuda", "CUDA"), ("opencl", "OpenCL"), ("hip", "HIP")] {
        let both = under(api).zip(under("vulkan"));
        if let Some((speed, count)) = both.and_then(|(own, vulkan)| translation::speed(&own, &vulkan)) {
            let (speed, goal) = (ratio(speed, Some(goals.translated)), goals.translated);
            let over = counted(count, "benchmark");
            document.paragraph(&format!(
                "WGSL under {name} has {speed} of its speed under Vulkan, over {over}. The goal is {goal}."
            ));
        }
    }
    true
}

/// `None` if the record has no row that a goal is for.
pub fn scorecard(record: &Record, goals: &Goals) -> Result<Option<String>, super::Unavailable> {
    let real = || record.devices.iter().filter(|device| device.kind != Some(DeviceKind::Emulated));
    let (mut document, mut has_any) = (Document::with_footer(LEGEND), false);
    for chip in distinct(real().map(|device| &device.chip)) {
        has_any |=
            write_chip(&mut document, record, &real().filter(|device| device.chip == *chip).collect::<Vec<_>>(), goals);
    }
    Ok(has_any.then(|| document.finish()))
}
