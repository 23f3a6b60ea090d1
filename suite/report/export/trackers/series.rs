//! Pools the rows of one name into the one figure that a tracker takes, and spells it for each tracker.

use serde_json::{Value, json};

use crate::{
    record::Unit,
    report::{export::entry::Entry, words::joined},
};

/// A thousand nodes can each have a warning of their own.
const MOST_CAVEATS: usize = 5;

/// A row's figure, with the ends of its confidence interval.
#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    /// The unit of a rate. With none, the value is in nanoseconds.
    pub unit: Option<Unit>,
    value: f64,
    bounds: Option<[f64; 2]>,
}

/// Moves the decimal point, where a product would turn 714816 into 714815.9999999999.
fn nanoseconds(seconds: f64) -> f64 {
    format!("{seconds}e9").parse().map_or(f64::MAX, |value: f64| value.min(f64::MAX))
}

/// The ends of the median's confidence interval, as multiples of the median.
fn factors(entry: Entry) -> Option<[f64; 2]> {
    let (time, interval) = entry.time().and_then(|time| Some((time, time.interval?)))?;
    let [low, high] = [interval.low, interval.high].map(|end| end / time.median);
    (low > 0.0 && low <= 1.0 && high >= 1.0).then_some([low, high])
}

impl Point {
    fn new(unit: Option<Unit>, value: f64, bounds: Option<[f64; 2]>) -> Self {
        Self { unit, value, bounds: bounds.filter(|bounds| bounds.iter().all(|bound| bound.is_finite())) }
    }

    /// The time of one hop where the row is a latency, and otherwise of one execution.
    pub fn time(entry: Entry) -> Option<Self> {
        let value = nanoseconds(entry.measured()?.latency.or(entry.time().map(|time| time.median))?);
        Some(Self::new(None, value, factors(entry).map(|ends| ends.map(|end| value * end))))
    }

    pub fn rate(entry: Entry) -> Option<Self> {
        let rate = entry.measured()?.throughput?;
        let bounds = factors(entry).map(|[low, high]| [rate.value / high, rate.value / low]);
        Some(Self::new(Some(rate.unit), rate.value, bounds))
    }
}

/// The points of one name and unit. It is never empty once it has been added to.
#[derive(Default)]
pub(super) struct Series {
    points: Vec<Point>,
    caveats: Vec<String>,
}

impl Series {
    pub fn add(&mut self, point: Point, entry: Entry) {
        self.points.push(point);
        for caveat in entry.caveats() {
            if self.caveats.len() < MOST_CAVEATS && !self.caveats.contains(&caveat) {
                self.caveats.push(caveat);
            }
        }
    }

    /// Several rows give the middle one, or the slower of the middle two, with the lowest and the highest as bounds.
    fn pooled(&self) -> Point {
        let mut points = self.points.clone();
        points.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
        let [lowest, .., highest] = points[..] else { return points[0] };
        let middle = if lowest.unit.is_none() { points.len() / 2 } else { (points.len() - 1) / 2 };
        Point { bounds: Some([lowest.value, highest.value]), ..points[middle] }
    }

    /// A measure and its metric, in Bencher Metric Format. A measure has one unit: Bencher's own `latency` is in
    /// nanoseconds, and its `throughput` would call bytes operations.
    pub fn for_bencher(&self) -> (&'static str, Value) {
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
    pub fn for_github(&self, name: &str, has_several_units: bool) -> Value {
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
