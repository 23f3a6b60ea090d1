//! The rows that a scorecard takes, and the ratios of their speeds.

use crate::{
    record::{Checks, DeviceEntry, Record, Row, Status, Tier},
    report::export::markdown::escaped,
    statistics::max_by_score,
};

/// One chip in one record, under one API or more.
pub struct Run<'a> {
    pub record: &'a Record,
    pub devices: Vec<&'a DeviceEntry>,
}

impl<'a> Run<'a> {
    pub fn model(&self) -> &'a str {
        &self.devices[0].model
    }

    pub fn is_quick(&self) -> bool {
        self.record.quick == Some(true)
    }

    /// The rows of the catalog that were run in the usual way, whatever came of them.
    pub fn rows(&self) -> impl Iterator<Item = &'a Row> {
        let is_usual =
            |row: &&Row| row.kind.is_some() && row.unusual_mode().is_none() && row.checks != Some(Checks::On);
        let is_here = move |row: &&Row| self.devices.iter().any(|device| device.id == row.device);
        self.record.results.iter().filter(is_usual).filter(is_here)
    }

    pub fn checked_rows(&self) -> Vec<&'a Row> {
        self.rows().filter(|row| row.status == Status::Ok).collect()
    }
}

pub struct Speed {
    pub name: String,
    pub value: f64,
    pub has_warning: bool,
}

impl Speed {
    /// A speed that no row of the record has.
    pub fn given(name: &str, value: f64) -> Self {
        Self { name: name.into(), value, has_warning: false }
    }
}

pub fn throughput(row: &Row) -> Option<f64> {
    Some(row.throughput?.value)
}

/// The fastest of a tier's rows that are right, by some measure of `speed`.
pub fn fastest(case: &[&Row], tier: Tier, speed: impl Fn(&Row) -> Option<f64>) -> Option<Speed> {
    let of_row = |row: &&Row| {
        Some(Speed { name: escaped(&row.variant), value: speed(row)?, has_warning: !row.warnings.is_empty() })
    };
    let rows = case.iter().filter(|row| row.tier == tier.name() && row.status == Status::Ok);
    max_by_score(rows.filter_map(of_row), |speed| Some(speed.value))
}

#[derive(Clone, Copy)]
pub struct Ratio {
    pub value: f64,
    pub has_warning: bool,
}

impl Ratio {
    pub fn of(speed: Option<&Speed>, reference: Option<&Speed>) -> Option<Self> {
        let (speed, reference) = (speed?, reference?);
        Some(Self { value: speed.value / reference.value, has_warning: speed.has_warning || reference.has_warning })
    }

    /// Rounds it down to thousandths, and makes it bold if it misses its goal.
    pub fn text(self, goal: Option<f64>) -> String {
        // A quotient that is whole on paper may come out a hair under.
        let thousandths = (self.value * 1e3 + 1e-9).floor();
        let stress = if goal.is_some_and(|goal| thousandths < (goal * 1e3).round()) { "**" } else { "" };
        format!("{stress}{:.3}{stress}{}", thousandths / 1e3, if self.has_warning { " !" } else { "" })
    }

    /// Orders the runs of one case. The lowest ratio comes first, so that running it again cannot raise its score.
    pub fn rank(ratio: Option<Self>) -> u64 {
        // The bits of positive numbers are in the numbers' order.
        ratio.map_or(u64::MAX, |ratio| ratio.value.to_bits())
    }
}

/// The cell of a ratio, and that of its goal.
pub fn beside_goal(ratio: Option<Ratio>, goal: Option<f64>) -> [Option<String>; 2] {
    [ratio.map(|ratio| ratio.text(goal)), goal.map(|goal| format!("{goal:.2}"))]
}

/// A line of a table, with a dash in each empty cell.
pub fn dashed(cells: impl IntoIterator<Item = Option<String>>) -> Vec<String> {
    cells.into_iter().map(|cell| cell.unwrap_or("–".into())).collect()
}
