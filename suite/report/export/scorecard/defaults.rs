//! Each benchmark at its default size, and what translating WGSL costs.

use std::{cmp::Reverse, collections::HashMap};

use itertools::{Itertools, chain};

use super::ratios::{Ratio, Run, Speed, beside_goal, dashed, fastest, throughput};
use crate::{
    record::{Clock, Goal, Reference, Row, SIZE_AXIS, TYPE_AXIS, Tier},
    report::{
        export::markdown::{Document, Table, escaped},
        words,
    },
    statistics::{grouped, mean},
};

/// The rows of the case that a goal is for: the one with the most axes at their defaults, and of those the largest.
fn case<'a>(rows: &[&'a Row], benchmark: &str, ty: &str) -> Vec<&'a Row> {
    let is_wanted = |row: &&Row| row.benchmark == benchmark && row.params.get(TYPE_AXIS) == Some(&ty.into());
    let wanted = rows.iter().copied().filter(is_wanted).filter(|row| row.throughput.is_some());
    let chosen = wanted.clone().max_by_key(|row| (row.defaults.len(), row.size())).map(|row| &row.params);
    wanted.filter(|row| Some(&row.params) == chosen).collect()
}

fn reference(goal: &Goal, model: &str, case: &[&Row], rows: &[&Row]) -> Option<Speed> {
    match goal.reference {
        Reference::Library => fastest(case, Tier::Library, throughput),
        Reference::LibraryOf { benchmark, ty } => {
            let library = fastest(&self::case(rows, benchmark, ty), Tier::Library, throughput)?;
            Some(Speed { name: format!("{}'s {benchmark}", library.name), ..library })
        }
        Reference::Ceiling => case.iter().find_map(|row| row.ceiling).map(|it| Speed::given("ceiling", it.value)),
        Reference::Published { suite, model: its, speed } => (model == its).then(|| Speed::given(suite, speed)),
    }
}

/// A goal's line, from the run whose case is nearest to the default.
fn line(goal: &Goal, runs: &[Run]) -> Option<Vec<String>> {
    let of_run = |run: &Run| {
        let rows = run.checked_rows();
        let case = case(&rows, goal.benchmark, goal.ty);
        let (first, reference) = (case.first()?, reference(goal, run.model(), &case, &rows));
        let unit = first.throughput?.unit;
        let ratio = |tier| Ratio::of(fastest(&case, tier, throughput).as_ref(), reference.as_ref());
        let names = [
            Some(format!("`{}` {}", goal.benchmark, goal.ty)),
            first.params.get(SIZE_AXIS).map(|n| escaped(&n.to_string())),
            reference.as_ref().map(|it| format!("{}, {}", it.name, words::rate(unit, it.value))),
        ];
        let (tuned, portable) = (ratio(Tier::Tuned), ratio(Tier::Portable));
        let cells = chain!(names, beside_goal(tuned, Some(goal.tuned)), beside_goal(portable, goal.portable));
        let nearness = (tuned.is_some(), !run.is_quick(), first.defaults.len(), first.size());
        Some(((Reverse(nearness), Ratio::rank(tuned)), dashed(cells)))
    };
    runs.iter().filter_map(of_run).min_by_key(|(rank, _)| *rank).map(|(_, cells)| cells)
}

/// The speed of translated WGSL over that of the same WGSL under Vulkan: a geometric mean, and the number of benchmarks
/// in it. Each benchmark counts once, however many cases it has.
fn translated_speed(run: &Run, api: &str) -> Option<(f64, usize)> {
    let under = |api: &str| {
        let device = run.devices.iter().find(|device| device.api() == api)?;
        Some(Run { record: run.record, devices: vec![*device] }.checked_rows())
    };
    // A row that the host times measures its API, and not its kernel.
    let seconds = |row: &Row| {
        let time = row.time.as_ref().filter(|time| time.clock == Some(Clock::Device))?;
        (row.tier == Tier::Portable.name()).then_some(time.median)
    };
    let direct: HashMap<_, _> = under("vulkan")?.iter().filter_map(|row| Some((row.name(""), seconds(row)?))).collect();
    let logarithm = |row: &&Row| Some((direct.get(&row.name(""))? / seconds(row)?).ln());
    let benchmarks = grouped(under(api)?, |&row| &row.benchmark);
    let means = benchmarks.iter().filter_map(|rows| mean(rows.iter().filter_map(logarithm))).collect_vec();
    Some((mean(means.iter().copied())?.exp(), means.len()))
}

pub fn write(document: &mut Document, runs: &[Run], goals: &[Goal], translated: f64) {
    let headings = ["benchmark", "n", "against", "tuned", "goal", "portable", "goal"];
    let lines = goals.iter().filter_map(|goal| line(goal, runs));
    document.table(Table::new("At the default size, or else the largest:", &headings, 3..7, lines), usize::MAX);

    for (api, name) in [("cuda", "CUDA"), ("opencl", "OpenCL"), ("hip", "HIP")] {
        let widest = runs.iter().filter_map(|run| translated_speed(run, api)).min_by_key(|(_, count)| Reverse(*count));
        let Some((value, count)) = widest else { continue };
        let (speed, over) =
            (Ratio { value, has_warning: false }.text(Some(translated)), words::counted(count, "benchmark"));
        document.paragraph(&format!(
            "WGSL under {name} has {speed} of its speed under Vulkan, over {over}. The goal is {translated}."
        ));
    }
}
