//! Holds a record's kernels against the project's goals, in Markdown. Every ratio is within one chip of one run.

use std::collections::HashMap;

use itertools::Itertools;

use super::markdown::{Document, Table, escaped};
use crate::{
    record::{
        Checks, Clock, DeviceEntry, DeviceKind, Goal, Goals, Record, Reference, Row, SIZE_AXIS, Status, TYPE_AXIS, Tier,
    },
    report::{Unavailable, words},
    statistics::{grouped, max_by_score, mean},
};

const NOTHING: &str = "–";

const LEGEND: &str = "A ratio is of the tier's fastest row under any API, and is rounded down. \
    A bold one misses its goal, and one with `!` rests on a row that has a warning.";

/// The rows of the catalog that were checked and measured in the usual way, on these devices.
fn usual_rows<'a>(record: &'a Record, devices: &[&DeviceEntry]) -> Vec<&'a Row> {
    let is_usual = |row: &&Row| row.kind.is_some() && row.unusual_mode().is_none() && row.checks != Some(Checks::On);
    let rows = record.results.iter().filter(|row| row.status == Status::Ok).filter(is_usual);
    rows.filter(|row| devices.iter().any(|device| device.id == row.device)).collect()
}

/// The rows of the case that a goal is for: the one with the most axes at their defaults, and of those the largest.
fn case<'a>(rows: &[&'a Row], benchmark: &str, ty: &str) -> Vec<&'a Row> {
    let is_wanted = |row: &&Row| row.benchmark == benchmark && row.params.get(TYPE_AXIS) == Some(&ty.into());
    let wanted = rows.iter().copied().filter(is_wanted).filter(|row| row.throughput.is_some());
    let chosen = wanted.clone().max_by_key(|row| (row.defaults.len(), row.size())).map(|row| &row.params);
    wanted.filter(|row| Some(&row.params) == chosen).collect()
}

struct Speed {
    name: String,
    value: f64,
    has_warning: bool,
}

fn fastest(case: &[&Row], tier: Tier) -> Option<Speed> {
    let of_row = |row: &&Row| {
        Some(Speed { name: escaped(&row.variant), value: row.throughput?.value, has_warning: !row.warnings.is_empty() })
    };
    max_by_score(case.iter().filter(|row| row.tier == tier.name()).filter_map(of_row), |speed| Some(speed.value))
}

fn reference(goal: &Goal, model: &str, case: &[&Row], rows: &[&Row]) -> Option<Speed> {
    let given = |name: &str, value| Speed { name: name.into(), value, has_warning: false };
    match goal.reference {
        Reference::Library => fastest(case, Tier::Library),
        Reference::LibraryOf { benchmark, ty } => {
            let library = fastest(&self::case(rows, benchmark, ty), Tier::Library)?;
            Some(Speed { name: format!("{}'s {benchmark}", library.name), ..library })
        }
        Reference::Ceiling => case.iter().find_map(|row| row.ceiling).map(|ceiling| given("ceiling", ceiling.value)),
        Reference::Published { suite, model: its, speed } => (model == its).then(|| given(suite, speed)),
    }
}

/// Rounds a ratio down to thousandths, and makes it bold if it misses its goal.
fn ratio(value: f64, goal: Option<f64>) -> String {
    // A quotient that is whole on paper may come out a hair under.
    let thousandths = (value * 1e3 + 1e-9).floor();
    let shown = format!("{:.3}", thousandths / 1e3);
    if goal.is_some_and(|goal| thousandths < (goal * 1e3).round()) { format!("**{shown}**") } else { shown }
}

fn line(goal: &Goal, model: &str, rows: &[&Row]) -> Option<Vec<String>> {
    let case = case(rows, goal.benchmark, goal.ty);
    let (first, reference) = (case.first()?, reference(goal, model, &case, rows));
    let unit = first.throughput?.unit;
    let mut cells = vec![
        Some(format!("`{}` {}", goal.benchmark, goal.ty)),
        first.params.get(SIZE_AXIS).map(|n| escaped(&n.to_string())),
        reference.as_ref().map(|it| format!("{}, {}", it.name, words::rate(unit, it.value))),
    ];
    for (tier, goal) in [(Tier::Tuned, Some(goal.tuned)), (Tier::Portable, goal.portable)] {
        let reached = fastest(&case, tier).zip(reference.as_ref()).map(|(speed, reference)| {
            let mark = if reference.has_warning || speed.has_warning { " !" } else { "" };
            ratio(speed.value / reference.value, goal) + mark
        });
        cells.extend([reached, goal.map(|goal| format!("{goal:.2}"))]);
    }
    Some(cells.into_iter().map(|cell| cell.unwrap_or(NOTHING.into())).collect())
}

/// The speed of translated WGSL over that of the same WGSL under Vulkan: a geometric mean, and the number of benchmarks
/// in it. Each benchmark counts once, however many cases it has.
fn translated_speed(translated: &[&Row], vulkan: &[&Row]) -> Option<(f64, usize)> {
    // A row that the host times measures its API, and not its kernel.
    let seconds = |row: &Row| {
        let time = row.time.as_ref().filter(|time| time.clock == Some(Clock::Device))?;
        (row.tier == Tier::Portable.name()).then_some(time.median)
    };
    let direct: HashMap<_, _> = vulkan.iter().filter_map(|row| Some((row.name(""), seconds(row)?))).collect();
    let logarithm = |row: &&Row| Some((direct.get(&row.name(""))? / seconds(row)?).ln());
    let benchmarks = grouped(translated.iter().copied(), |&row| &row.benchmark);
    let means = benchmarks.iter().filter_map(|rows| mean(rows.iter().filter_map(logarithm))).collect_vec();
    Some((mean(means.iter().copied())?.exp(), means.len()))
}

/// Returns whether the chip had anything to show.
fn write_chip(document: &mut Document, record: &Record, devices: &[&DeviceEntry], goals: &Goals) -> bool {
    let (rows, DeviceEntry { model, chip, .. }) = (usual_rows(record, devices), devices[0]);
    let of_chip = if devices[0].api() == "cpu" { goals.cpu } else { goals.gpu };
    let lines = of_chip.iter().filter_map(|goal| line(goal, model, &rows)).collect_vec();
    if lines.is_empty() {
        return false;
    }
    let title = format!("**{}** ({})", escaped(model), escaped(chip));
    let headings = ["benchmark", "n", "against", "tuned", "goal", "portable", "goal"];
    document.table(Table::new(&title, &headings, 3..7, lines.into_iter()), usize::MAX);

    let under = |api| devices.iter().find(|device| device.api() == api).map(|device| usual_rows(record, &[device]));
    for (api, name) in [("cuda", "CUDA"), ("opencl", "OpenCL"), ("hip", "HIP")] {
        let both = under(api).zip(under("vulkan"));
        let Some((speed, count)) = both.and_then(|(rows, vulkan)| translated_speed(&rows, &vulkan)) else { continue };
        let (goal, over) = (goals.translated, words::counted(count, "benchmark"));
        let speed = ratio(speed, Some(goal));
        document.paragraph(&format!(
            "WGSL under {name} has {speed} of its speed under Vulkan, over {over}. The goal is {goal}."
        ));
    }
    true
}

/// Gives `None` if the record has no row that a goal is for.
pub fn scorecard(record: &Record, goals: &Goals) -> Result<Option<String>, Unavailable> {
    let real = record.devices.iter().filter(|device| device.kind != Some(DeviceKind::Emulated));
    let (mut document, mut has_any) = (Document::with_footer(LEGEND), false);
    for devices in grouped(real, |&device| &device.chip) {
        has_any |= write_chip(&mut document, record, &devices, goals);
    }
    Ok(has_any.then(|| document.finish()))
}
