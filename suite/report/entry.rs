//! A row with its record and device: what the formats that list rows all say of one.

use super::table::figure;
use crate::record::{DeviceEntry, Imported, Record, Row, Statistic, Status, Time};

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub record: &'a Record,
    pub device: &'a DeviceEntry,
    pub row: &'a Row,
}

pub(super) fn entries(record: &Record) -> impl Iterator<Item = Entry<'_>> {
    record.results.iter().filter_map(move |row| Some(Entry { record, device: record.device(&row.device)?, row }))
}

/// Whose method the figures were taken by, and who took them.
pub(super) fn credit(imported: &Imported) -> String {
    format!("{}'s method, from {}", imported.tool, imported.credit.as_ref().unwrap_or(&imported.file))
}

impl<'a> Entry<'a> {
    /// The row, if it has a figure. A record may have a time for a wrong answer, which is never one.
    pub fn measured(self) -> Option<&'a Row> {
        figure(self.row).map(|_| self.row)
    }

    pub fn time(self) -> Option<&'a Time> {
        self.measured()?.time.as_ref()
    }

    /// An imported record does not say.
    pub fn host(self) -> Option<&'a str> {
        self.record.imported.is_none().then_some(&self.record.host.name)
    }

    /// Which of the row's times its figure is of.
    pub fn statistic(self) -> Option<&'static str> {
        Some(match self.measured()?.source.as_ref().map(|source| source.statistic) {
            Some(Statistic::Best) => "best",
            Some(Statistic::Mean) => "mean",
            Some(Statistic::Median) | None => "median",
        })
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
        let statistic = self
            .statistic()
            .filter(|&name| name != "median")
            .map(|name| format!("of the {name} time, and not the median"));
        let unchecked =
            (self.row.status == Status::Unchecked).then(|| "unchecked: crossflop did not check the answer".into());
        let warnings = self.warnings().map(|warning| format!("warning: {warning}"));
        [self.credit(), statistic, unchecked].into_iter().flatten().chain(warnings)
    }
}
