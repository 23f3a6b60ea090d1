//! JSON for the services that chart figures from commit to commit: Bencher, and github-action-benchmark.

mod series;

use std::{collections::BTreeMap, io};

use itertools::Itertools;

use self::series::{Point, Series};
use crate::{
    record::{Record, Unit, revision},
    report::export::entry::{Entry, entries},
};

/// Bencher takes names of up to 1,024 bytes.
const LONGEST_NAME: usize = 1000;

/// github-action-benchmark is told once for a whole file which way is better, so it has two formats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tracker {
    Bencher,
    GithubBigger,
    GithubSmaller,
}

/// A name has neither the host nor a device's index, so that a series goes on when a job lands on another runner.
fn name(entry: Entry) -> String {
    let Entry { record, device, row } = entry;
    let peer = row.peer.as_ref().map(|id| &*record.device(id).unwrap_or(device).model);
    let driver = match record.driver_index(device) {
        0 => String::new(),
        index => format!(" (driver {})", index + 1),
    };
    let credit = entry.credit().map(|credit| format!(" ({credit})")).unwrap_or_default();
    let name = row.name_with_peer(device.api(), peer).replacen(&row.benchmark, &record.benchmark_label(row), 1);
    let whole = format!("{}{driver}: {name}{credit}", device.model);
    // The action puts a name between backticks in a table, unescaped.
    let is_markup = |c: char| c.is_control() || matches!(c, '`' | '|' | '<' | '>');
    if whole.len() <= LONGEST_NAME && !whole.contains(is_markup) {
        return whole;
    }
    // A hash of the whole keeps apart two names that were cut or cleaned alike.
    let start = whole[..whole.floor_char_boundary(LONGEST_NAME)].replace(is_markup, "_");
    format!("{start} {}", revision([&*whole.escape_default().to_string()].into_iter()).unwrap_or_default())
}

pub struct Trend {
    tracker: Tracker,
    /// The series of each name, by their units.
    series: BTreeMap<String, BTreeMap<Option<Unit>, Series>>,
    /// The number of rows that have a figure, but none of the kind that the tracker takes.
    left_out: usize,
}

impl Trend {
    pub fn new(tracker: Tracker) -> Self {
        Self { tracker, series: BTreeMap::new(), left_out: 0 }
    }

    pub fn add(&mut self, record: &Record) {
        for entry in entries(record).filter(|entry| entry.measured().is_some()) {
            let time = Point::time(entry).filter(|_| self.tracker != Tracker::GithubBigger);
            let rate = Point::rate(entry).filter(|_| self.tracker != Tracker::GithubSmaller);
            if time.or(rate).is_none() {
                self.left_out += 1;
                continue;
            }
            let named = self.series.entry(name(entry)).or_default();
            time.into_iter().chain(rate).for_each(|point| named.entry(point.unit).or_default().add(point, entry));
        }
    }

    pub fn omission(&self) -> Option<String> {
        let (lacked, other) =
            if self.tracker == Tracker::GithubBigger { ("throughput", "smaller") } else { ("time", "bigger") };
        let rows = self.left_out;
        (rows > 0).then(|| format!("rows with no {lacked} are left out ({rows}). The format github-{other} has them"))
    }

    pub fn write(self, mut out: impl io::Write) -> io::Result<()> {
        let all = self.series.iter();
        if self.tracker == Tracker::Bencher {
            let all = all.map(|(name, named)| (name, BTreeMap::from_iter(named.values().map(Series::for_bencher))));
            serde_json::to_writer_pretty(&mut out, &BTreeMap::from_iter(all))?;
        } else {
            let all = all.flat_map(|(name, named)| named.values().map(|it| it.for_github(name, named.len() > 1)));
            serde_json::to_writer_pretty(&mut out, &all.collect_vec())?;
        }
        writeln!(out)
    }
}
