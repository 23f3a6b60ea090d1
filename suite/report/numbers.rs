//! Numbers as people read them: four digits, in a unit with a fitting prefix.

use crate::record::{Measure, Quantity, Unit};

/// A spread above this fraction is marked as noisy.
pub const NOISY: f64 = 0.05;

/// Gives four significant digits. It never uses an exponent, and never shows a small figure as zero.
pub fn significant(value: f64) -> String {
    let decimals = (3.0 - value.abs().log10().floor()).clamp(0.0, 12.0);
    format!("{value:.*}", decimals as usize)
}

/// A unit with its prefix, which the figures of one line or chart share.
#[derive(Clone, Default)]
pub struct Scale {
    pub unit: String,
    pub factor: f64,
}

impl Scale {
    /// The scale that keeps an amount of `unit` under five digits before the point.
    pub fn decimal(unit: &str, amount: f64) -> Self {
        let prefixes = [("P", 1e15), ("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)];
        let (prefix, factor) = prefixes.into_iter().find(|(_, factor)| amount >= 10.0 * factor).unwrap_or(("", 1.0));
        Self { unit: format!("{prefix}{unit}"), factor }
    }

    /// The scale that suits a figure.
    pub fn of(Quantity { measure, value }: Quantity) -> Self {
        if measure.is_rate() {
            return Self::decimal(measure.symbol(), value);
        }
        let units = [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)];
        let (unit, factor) = units.into_iter().find(|(_, factor)| value >= 2.0 * factor).unwrap_or(("ns", 1e-9));
        Self { unit: unit.into(), factor }
    }

    pub fn number(&self, value: f64) -> String {
        significant(value / self.factor)
    }

    pub fn text(&self, value: f64) -> String {
        format!("{} {}", self.number(value), self.unit)
    }
}

/// A rate in the scale that suits it, as in `3052 GB/s`.
pub fn rate(unit: Unit, value: f64) -> String {
    Scale::of(Quantity { measure: Measure::Rate(unit), value }).text(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_four_digits_at_any_size() {
        assert_eq!([3051.7, 66.123, 0.004_567_8, 12_345.6].map(significant), ["3052", "66.12", "0.004568", "12346"]);
        assert_eq!([3.05e12, 5.17e13, 9.0].map(|it| rate(Unit::Bytes, it)), ["3050 GB/s", "51.70 TB/s", "9.000 B/s"]);
    }
}
