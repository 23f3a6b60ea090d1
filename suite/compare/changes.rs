//! What else differs between two runs, and may explain a verdict.

use std::collections::BTreeMap;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::Serialize;

use crate::record::{Clock, DeviceEntry, Record, Row, Status, Value};

/// Facts about a run, by name. What a record does not tell is left out, and is then no change.
pub(super) type Facts = BTreeMap<String, String>;

pub(super) const REVISION: &str = "revision";
const CONSTANTS: &str = "constants";

/// A clock that moves by less than this fraction has only wandered.
const CLOCK_STEP: f64 = 0.02;

/// Something besides the figure that differs from the baseline, such as a driver or a constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash, derive_more::Display, Serialize, JsonSchema)]
#[display("{what}: {base} → {new}")]
pub struct Change {
    pub what: String,
    pub base: String,
    pub new: String,
}

impl Change {
    pub fn is_of_the_kernel(&self) -> bool {
        [REVISION, CONSTANTS].contains(&&*self.what)
    }
}

fn known<'a>(facts: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Facts {
    facts.into_iter().filter_map(|(what, value)| Some((what.into(), value?))).collect()
}

pub(super) fn of_device(record: &Record, device: &DeviceEntry) -> Facts {
    let (tool, api) = (&record.tool, device.api());
    let commit = tool.commit.as_ref().map(|commit| format!(" ({commit})")).unwrap_or_default();
    let (driver, compiler) = (format!("{api} driver"), format!("{api} compiler"));
    let general = [
        ("crossflop", Some(format!("{}{commit}{}", tool.version, if tool.debug { ", a debug build" } else { "" }))),
        ("rustc", tool.compiler.clone().filter(|_| api == "cpu")),
        ("system", record.host.os.clone()),
        ("system's kernel", record.host.kernel.clone()),
        (&*driver, device.driver.clone()),
        (&*compiler, device.compiler.clone()),
    ];
    let software = device.software.libraries.iter().chain(&device.software.built_by);
    known(general.into_iter().chain(software.map(|it| (&*it.name, it.version.clone()))))
}

pub(super) fn of_row(row: &Row) -> Facts {
    let or_none = |text: String| Some(if text.is_empty() { "none".into() } else { text });
    let clock = row.time.as_ref().and_then(|time| time.clock);
    let work = row.work.iter().map(|(unit, amount)| format!("{amount} {unit}")).join(", ");
    let answer = if row.status == Status::Ok { "checked" } else { "unchecked" };
    known([
        (REVISION, row.revision.clone()),
        (CONSTANTS, or_none(Value::list(&row.constants, " "))),
        ("defaults", or_none(row.defaults.join(" "))),
        ("work", (!work.is_empty()).then_some(work)),
        ("answer", row.status.is_measured().then(|| answer.into())),
        ("timer", clock.map(|clock| if clock == Clock::Host { "the host's" } else { "the device's" }.into())),
        ("warnings", or_none(row.warnings.iter().map(|it| &*it.kind).join(" "))),
    ])
}

pub(super) fn between<'a>(base: &'a Facts, new: &'a Facts) -> impl Iterator<Item = Change> + 'a {
    base.iter().filter_map(|(what, base)| {
        let new = new.get(what).filter(|new| *new != base)?;
        Some(Change { what: what.clone(), base: base.clone(), new: new.clone() })
    })
}

/// Each side has the clock of the cores and that of the memory, in Hz.
pub(super) fn of_clocks(base: [Option<f64>; 2], new: [Option<f64>; 2]) -> impl Iterator<Item = Change> {
    ["clock", "memory clock"].into_iter().zip(base.into_iter().zip(new)).filter_map(|(what, (base, new))| {
        let [base, new] = Some([base?, new?]).filter(|[base, new]| (new / base - 1.0).abs() > CLOCK_STEP)?;
        let [base, new] = [base, new].map(|hertz| format!("{:.0} MHz", hertz / 1e6));
        Some(Change { what: what.into(), base, new })
    })
}
