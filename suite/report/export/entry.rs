//! A row with its record and its device, for the formats that list every row.

use itertools::chain;

use crate::{
    record::{DeviceEntry, Record, Row, Statistic, Status, Time},
    report::words::credit,
};

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub record: &'a Record,
    pub device: &'a DeviceEntry,
    pub row: &'a Row,
}

pub(super) fn entries(record: &Record) -> impl Iterator<Item = Entry<'_>> {
    record.results.iter().filter_map(move |row| Some(Entry { record, device: record.device(&row.device)?, row }))
}

impl<'a> Entry<'a> {
    /// The row, if it has a figure. A wrong answer may have a time, which no report may show.
    pub fn measured(self) -> Option<&'a Row> {
        self.row.figure().map(|_| self.row)
    }

    pub fn time(self) -> Option<&'a Time> {
        self.measured()?.time.as_ref()
    }

    /// The host's name, which an imported record does not know.
    pub fn host(self) -> Option<&'a str> {
        self.record.imported.is_none().then_some(&self.record.host.name)
    }

    /// Names the one of the row's times that its figure comes from.
    pub fn statistic(self) -> Option<&'static str> {
        Some(self.measured()?.source.as_ref().map_or(Statistic::Median, |source| source.statistic).into())
    }

    pub fn credit(self) -> Option<String> {
        self.record.imported.as_ref().map(credit)
    }

    pub fn warnings(self) -> impl Iterator<Item = &'a str> {
        let is_debug = self.record.tool.debug && self.record.imported.is_none() && self.device.api() == "cpu";
        let debug = is_debug.then_some("it is from a debug build, whose CPU figures are too low");
        self.row.warnings.iter().map(|warning| &*warning.text).chain(debug)
    }

    /// What a reader has to know before trusting the figure, a line each.
    pub fn caveats(self) -> impl Iterator<Item = String> {
        let statistic = self.statistic().filter(|&name| name != "median");
        chain!(
            self.credit(),
            statistic.map(|name| format!("of the {name} time, and not the median")),
            (self.row.status == Status::Unchecked).then(|| "unchecked: crossflop did not check the answer".into()),
            self.warnings().map(|warning| format!("warning: {warning}")),
        )
    }
}
