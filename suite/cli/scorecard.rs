//! The command `scorecard`: a record in, and its ratios to the project's goals out.

use std::path::Path;

use super::console::{print, tell};
use crate::{
    engine::{Exit, GOALS, UsageError},
    record,
    report::scorecard,
};

pub(super) fn show(path: &Path) -> Result<Exit, UsageError> {
    let record = record::read(path)?;
    let faults = record.results.iter().filter(|row| row.status.is_fault()).count();
    let doubts = [
        (faults > 0).then(|| format!("wrong or failed: {faults} of {} results", record.results.len())),
        (!record.complete).then(|| "the record is incomplete".into()),
        record.tool.debug.then(|| "it is from a debug build, whose CPU figures are too low".into()),
    ];
    doubts.into_iter().flatten().for_each(|doubt| tell(format_args!("warning: {doubt}")));
    let Some(text) = scorecard(&record, &GOALS)? else {
        tell(format_args!("error: {} has no checked, cold result of a benchmark that has a goal", path.display()));
        return Ok(Exit::Absent);
    };
    Ok(print(&text))
}
