//! Holds records' kernels against the project's goals, in Markdown. Every ratio is within one chip of one run.

mod defaults;
mod ratios;
mod sizes;

use itertools::Itertools;
use ratios::Run;

use super::markdown::{Document, escaped};
use crate::{
    record::{DeviceKind, Goals, Record},
    report::{Unavailable, words::first_few},
    statistics::grouped,
};

const LEGEND: &str = "A ratio is of the tier's fastest row under any API, and is rounded down. \
    A bold one misses its goal, and one with `!` rests on a row that has a warning.";

/// Each chip of a record, with its place among the record's chips of that model.
fn chips(record: &Record) -> impl Iterator<Item = (usize, Run<'_>)> {
    let real = record.devices.iter().filter(|device| device.kind != Some(DeviceKind::Emulated));
    let runs = grouped(real, |&device| &device.chip).into_iter().map(|devices| Run { record, devices });
    grouped(runs, Run::model).into_iter().flat_map(|runs| runs.into_iter().enumerate())
}

/// Returns whether the chip had anything to show.
fn write_chip(document: &mut Document, runs: &[Run], goals: &Goals) -> bool {
    let is_cpu = runs[0].devices[0].api() == "cpu";
    let of_defaults = if is_cpu { goals.cpu } else { goals.gpu };
    let cases = sizes::cases(runs, goals.sizes, of_defaults);
    if cases.is_empty() {
        return false;
    }
    let names = first_few(runs.iter().map(|run| &run.devices[0].chip).unique(), 3);
    document.paragraph(&format!("**{}** ({})", escaped(runs[0].model()), escaped(&names)));
    defaults::write(document, runs, of_defaults, goals.translated);
    sizes::write(document, &cases, if is_cpu { &[] } else { goals.sizes });
    true
}

/// Gives `None` if no record has a row that a goal is for. A chip's address may differ from machine to machine, so the
/// records' first chips of a model share their tables, and so do their second ones.
pub fn scorecard(records: &[Record], goals: &Goals) -> Result<Option<String>, Unavailable> {
    let all = records.iter().filter(|record| record.imported.is_none()).flat_map(chips);
    let (mut document, mut has_any) = (Document::without_limit(LEGEND), false);
    for runs in grouped(all, |(place, run)| (*place, run.model())) {
        has_any |= write_chip(&mut document, &runs.into_iter().map(|(_, run)| run).collect_vec(), goals);
    }
    Ok(has_any.then(|| document.finish()))
}
