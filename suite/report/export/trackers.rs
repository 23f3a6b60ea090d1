//! JSON for the services that chart figures from commit to commit: Bencher, and github-action-benchmark.

use std::{collections::BTreeMap, io, path::Path};

use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::{Value, json};

use super::entry::{Entry, entries};
use crate::{
    record::{Record, Row, Unit, revision},
    report::{Format, Report, words::joined},
    statistics::sorted_by_score,
};

/// Bencher takes names of up to 1,024 bytes.
const LONGEST_NAME: usize = 1000;
/// A thousand nodes can each have a warning of their own.
const MOST_CAVEATS: usize = 5;

/// A row's figure, with the ends of its confidence interval.
#[derive(Clone, Copy, Debug)]
struct Point {
    /// The unit of a rate. With none, the value is the nanoseconds of one hop, or else of one execution.
    unit: Option<Unit>,
    value: f64,
    bounds: Option<[f64; 2]>,
}

/// Moves the decimal point, where a product would turn 714816 into 714815.9999999999.
fn nanoseconds(seconds: f64) -> f64 {
    format!("{seconds}e9").parse().map_or(f64::MAX, |value: f64| value.min(f64::MAX))
}

impl Point {
    /// The bounds follow from the confidence interval of the row's median time.
    fn new(entry: Entry, unit: Option<Unit>, value: f64) -> Self {
        let ends = entry.time().and_then(|time| time.interval.map(|it| [it.low / time.median, it.high / time.median]));
        let bounds = ends.filter(|&[low, high]| low > 0.0 && low <= 1.0 && high >= 1.0).map(|[low, high]| match unit {
            Some(_) => [value / high, value / low],
            None => [value * low, value * high],
        });
        Self { unit, value, bounds: bounds.filter(|bounds| bounds.iter().all(|bound| bound.is_finite())) }
    }
}

/// The points of one name and unit. There is at least one.
#[derive(Default)]
struct Series {
    points: Vec<Point>,
    caveats: IndexSet<String>,
}

impl Series {
    fn add(&mut self, point: Point, entry: Entry) {
        self.points.push(point);
        self.caveats.extend(entry.caveats());
        self.caveats.truncate(MOST_CAVEATS);
    }

    /// Several rows give the middle one, or the slower of the middle two, with the lowest and the highest as bounds.
    fn pooled(&self) -> Point {
        let points = sorted_by_score(self.points.iter().copied(), |point| point.value);
        let [lowest, .., highest] = points[..] else { return points[0] };
        let middle = if lowest.unit.is_none() { points.len() / 2 } else { (points.len() - 1) / 2 };
        Point { bounds: Some([lowest.value, highest.value]), ..points[middle] }
    }

    /// A measure and its metric, in Bencher Metric Format. A measure has one unit: Bencher's own `latency` is in
    /// nanoseconds, and its `throughput` would call bytes operations.
    fn for_bencher(&self) -> (&'static str, Value) {
        let Point { unit, value, bounds } = self.pooled();
        let measure = match unit {
            None => "latency",
            Some(Unit::Bytes) => "bytes-per-second",
            Some(Unit::Flops) => "flops-per-second",
            Some(Unit::Operations) => "operations-per-second",
            Some(Unit::Items) => "items-per-second",
        };
        let bounded = bounds.map(|[low, high]| json!({ "value": value, "lower_value": low, "upper_value": high }));
        (measure, bounded.unwrap_or_else(|| json!({ "value": value })))
    }

    /// An item of the list that github-action-benchmark reads. A name that has several units gets the unit added.
    fn for_github(&self, name: &str, has_several_units: bool) -> Value {
        let (Point { unit, value, bounds }, rows) = (self.pooled(), self.points.len());
        let unit = unit.map_or("ns", Unit::symbol);
        let name = if has_several_units { format!("{name} in {unit}") } else { name.into() };
        let mut item = json!({ "name": name, "unit": unit, "value": value });
        if let Some([low, high]) = bounds {
            item["range"] = format!("± {}", (value - low).max(high - value) as f32).into();
        }
        let pooling = (rows > 1).then(|| format!("the middle one of {rows} rows"));
        let tooltip = joined(self.caveats.iter().chain(&pooling), "\n");
        if !tooltip.is_empty() {
            item["extra"] = tooltip.into();
        }
        item
    }
}

/// A name has neither the host nor a device's index, so that a series goes on when a job lands on another runner.
fn name(entry: Entry) -> String {
    let Entry { record, device, row } = entry;
    let peer = row.peer.as_ref().map(|id| record.device(id).unwrap_or(device).model.clone());
    let driver = match record.driver_index(device) {
        0 => String::new(),
        index => format!(" (driver {})", index + 1),
    };
    let credit = entry.credit().map(|credit| format!(" ({credit})")).unwrap_or_default();
    let name = Row { benchmark: record.benchmark_label(row), peer, ..row.clone() }.name(device.api());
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
    /// github-action-benchmark is told once for a whole file which way is better, so it has two formats.
    format: Format,
    /// The series of each name, by their units.
    series: BTreeMap<String, BTreeMap<Option<Unit>, Series>>,
    /// The number of rows that have a figure, but none of the kind that the tracker takes.
    left_out: usize,
}

impl Trend {
    pub fn new(format: Format) -> Self {
        Self { format, series: BTreeMap::new(), left_out: 0 }
    }
}

impl Report for Trend {
    fn add(&mut self, _: &Path, record: &Record) {
        for entry in entries(record).filter(|entry| entry.measured().is_some()) {
            let seconds = entry.row.latency.or(entry.time().map(|time| time.median));
            let time = seconds.filter(|_| self.format != Format::GithubBigger);
            let time = time.map(|seconds| Point::new(entry, None, nanoseconds(seconds)));
            let rate = entry.row.throughput.filter(|_| self.format != Format::GithubSmaller);
            let rate = rate.map(|rate| Point::new(entry, Some(rate.unit), rate.value));
            if time.or(rate).is_none() {
                self.left_out += 1;
                continue;
            }
            let named = self.series.entry(name(entry)).or_default();
            time.into_iter().chain(rate).for_each(|point| named.entry(point.unit).or_default().add(point, entry));
        }
    }

    fn omission(&self) -> Option<String> {
        let (lacked, other) =
            if self.format == Format::GithubBigger { ("throughput", "smaller") } else { ("time", "bigger") };
        let rows = self.left_out;
        (rows > 0).then(|| format!("rows with no {lacked} are left out ({rows}). The format github-{other} has them"))
    }

    fn write(self: Box<Self>, mut out: &mut dyn io::Write) -> io::Result<()> {
        let all = self.series.iter();
        if self.format == Format::Bencher {
            let all = all.map(|(name, named)| (name, BTreeMap::from_iter(named.values().map(Series::for_bencher))));
            serde_json::to_writer_pretty(&mut out, &BTreeMap::from_iter(all))?;
        } else {
            let all = all.flat_map(|(name, named)| named.values().map(|it| it.for_github(name, named.len() > 1)));
            serde_json::to_writer_pretty(&mut out, &all.collect_vec())?;
        }
        writeln!(out)
    }
}
