//! The one figure that a tracker is given for the rows of a name.

use crate::{record::Unit, report::entry::Entry};

/// A thousand nodes can each have a warning of their own.
const MOST_CAVEATS: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Quantity {
    /// Of one hop where the row is a latency, and otherwise of one execution.
    Nanoseconds,
    Rate(Unit),
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Point {
    pub value: f64,
    pub bounds: Option<[f64; 2]>,
}

/// It moves the decimal point, where a product would turn 714816 into 714815.9999999999.
fn nanoseconds(seconds: f64) -> f64 {
    format!("{seconds}e9").parse().map_or(f64::MAX, |value: f64| value.min(f64::MAX))
}

/// The ends of the median's confidence interval, as multiples of it.
fn factors(entry: Entry) -> Option<[f64; 2]> {
    let (time, interval) = entry.time().and_then(|time| Some((time, time.interval?)))?;
    let [low, high] = [interval.low, interval.high].map(|end| end / time.median);
    (low > 0.0 && low <= 1.0 && high >= 1.0).then_some([low, high])
}

impl Point {
    fn new(value: f64, bounds: Option<[f64; 2]>) -> Self {
        Self { value, bounds: bounds.filter(|bounds| bounds.iter().all(|bound| bound.is_finite())) }
    }

    pub fn time(entry: Entry) -> Option<(Quantity, Self)> {
        let value = nanoseconds(entry.measured()?.latency.or(entry.time().map(|time| time.median))?);
        Some((Quantity::Nanoseconds, Self::new(value, factors(entry).map(|ends| ends.map(|end| value * end)))))
    }

    pub fn rate(entry: Entry) -> Option<(Quantity, Self)> {
        let rate = entry.measured()?.throughput?;
        let bounds = factors(entry).map(|[low, high]| [rate.value / high, rate.value / low]);
        Some((Quantity::Rate(rate.unit), Self::new(rate.value, bounds)))
    }
}

pub(super) struct Series {
    first: Point,
    pub values: Vec<f64>,
    pub caveats: Vec<String>,
}

impl Series {
    /// It has no values yet.
    pub fn new(first: Point) -> Self {
        Self { first, values: Vec::new(), caveats: Vec::new() }
    }

    pub fn add(&mut self, point: Point, entry: Entry) {
        self.values.push(point.value);
        for caveat in entry.caveats() {
            if self.caveats.len() < MOST_CAVEATS && !self.caveats.contains(&caveat) {
                self.caveats.push(caveat);
            }
        }
    }

    /// Of several rows: the middle one, or the slower of the middle two, between the lowest and the highest.
    pub fn pooled(&self, quantity: Quantity) -> Point {
        let mut values = self.values.clone();
        values.sort_unstable_by(f64::total_cmp);
        let [lowest, .., highest] = values[..] else { return self.first };
        let middle = if quantity == Quantity::Nanoseconds { values.len() / 2 } else { (values.len() - 1) / 2 };
        Point { value: values[middle], bounds: Some([lowest, highest]) }
    }
}
