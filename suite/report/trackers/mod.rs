//! JSON for the services that chart figures from commit to commit: Bencher, and github-action-benchmark.

mod bencher;
mod github;
mod series;

use std::{
    collections::BTreeMap,
    io::{self, Write},
};

use series::{Point, Quantity, Series};

use super::entry::{Entry, entries};
use crate::record::{Record, revision};

/// Bencher takes 1,024 bytes.
const LONGEST_NAME: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tracker {
    Bencher,
    /// That action is told once for a whole file which way is better.
    GithubBigger,
    GithubSmaller,
}

/// It has neither the host nor a device's index, so a series goes on when a job lands on another runner.
fn name(entry: Entry) -> String {
    let Entry { record, device, row } = entry;
    let peer = row.peer.as_ref().map(|id| &*record.device(id).unwrap_or(device).model);
    let before = record.devices.iter().take_while(|other| other.id != device.id);
    let rivals = before.filter(|it| (&it.chip, &it.model, it.api()) == (&device.chip, &device.model, device.api()));
    let driver = match rivals.count() {
        0 => String::new(),
        rivals => format!(" (driver {})", rivals + 1),
    };
    let credit = entry.credit().map(|credit| format!(" ({credit})")).unwrap_or_default();
    let name = row.name_with_peer(device.api(), peer);
    let name = name.replacen(&row.benchmark, &record.benchmark_label(row), 1);
    let whole = format!("{}{driver}: {name}{credit}", device.model);
    // The action puts a name between backticks in a table, as it is.
    let is_markup = |c: char| c.is_control() || matches!(c, '`' | '|' | '<' | '>');
    if whole.len() <= LONGEST_NAME && !whole.contains(is_markup) {
        return whole;
    }
    let start = whole[..whole.floor_char_boundary(LONGEST_NAME)].replace(is_markup, "_");
    format!("{start} {}", revision([&*whole.escape_default().to_string()].into_iter()).unwrap_or_default())
}

/// The figures of one commit. Rows with one name, from several cards or runs, give one figure.
pub(super) struct Trend {
    tracker: Tracker,
    series: BTreeMap<String, BTreeMap<Quantity, Series>>,
    /// Rows that have a figure, but none of the kind that the tracker takes.
    left_out: usize,
}

impl Trend {
    pub fn new(tracker: Tracker) -> Self {
        Self { tracker, series: BTreeMap::new(), left_out: 0 }
    }

    pub fn add(&mut self, record: &Record) {
        for entry in entries(record).filter(|entry| entry.measured().is_some()) {
            let points = match self.tracker {
                Tracker::Bencher => [Point::time(entry), Point::rate(entry)],
                Tracker::GithubBigger => [None, Point::rate(entry)],
                Tracker::GithubSmaller => [Point::time(entry), None],
            };
            if points.iter().all(Option::is_none) {
                self.left_out += 1;
                continue;
            }
            let named = self.series.entry(name(entry)).or_default();
            for (quantity, point) in points.into_iter().flatten() {
                named.entry(quantity).or_insert_with(|| Series::new(point)).add(point, entry);
            }
        }
    }

    pub fn omission(&self) -> Option<String> {
        let (lacked, other) =
            if self.tracker == Tracker::GithubBigger { ("throughput", "smaller") } else { ("time", "bigger") };
        let rows = self.left_out;
        (rows > 0).then(|| format!("rows with no {lacked} are left out ({rows}). The format github-{other} has them"))
    }

    pub fn write(self, mut out: impl Write) -> io::Result<()> {
        match self.tracker {
            Tracker::Bencher => serde_json::to_writer_pretty(&mut out, &bencher::document(&self.series)),
            _ => serde_json::to_writer_pretty(&mut out, &github::document(&self.series)),
        }?;
        writeln!(out)
    }
}
