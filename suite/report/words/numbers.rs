//! Numbers as people read them: in a unit with a fitting prefix, on a chart's axis, and as percentages.

use crate::record::{Quantity, Unit};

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

    pub fn of(Quantity { measure, value }: Quantity) -> Self {
        if measure.is_rate() {
            return Self::decimal(measure.symbol(), value);
        }
        let units = [("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)];
        let (unit, factor) = units.into_iter().find(|(_, factor)| value >= 2.0 * factor).unwrap_or(("ns", 1e-9));
        Self { unit: unit.into(), factor }
    }

    /// The scale that suits a figure on the page. Links and boards are known by their GB/s and GB/J, even under ten.
    pub fn on_page(figure: Quantity) -> Self {
        let is_few_giga = figure.measure.is_rate() && (1e9..1e10).contains(&figure.value);
        Self::of(if is_few_giga { Quantity { value: 1e10, ..figure } } else { figure })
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
    Scale::decimal(unit.symbol(), value).text(value)
}

/// A figure in the scale that suits it on the page.
pub fn spelled(figure: Quantity) -> String {
    Scale::on_page(figure).text(figure.value)
}

/// Gives three digits at most, and no zeros at the end.
pub fn brief(value: f64) -> String {
    format!("{value:.2e}").parse::<f64>().unwrap_or(value).to_string()
}

/// A tick of an axis, as in `500 G`, to be followed by the unit.
pub fn prefixed(value: f64) -> String {
    let power = ((value * 1.0001).log10() / 3.0).floor().clamp(-3.0, 5.0);
    let prefix = ["n", "µ", "m", "", "k", "M", "G", "T", "P"][(power + 3.0) as usize];
    if value > 0.0 { format!("{} {prefix}", brief(value / 1e3_f64.powf(power))) } else { "0 ".into() }
}

/// A spread, which is never shown as zero unless it is.
pub fn percent(fraction: f64) -> String {
    match fraction * 100.0 {
        0.0 => "0%".into(),
        ..0.05 => "<0.1%".into(),
        small @ ..9.95 => format!("{small:.1}%"),
        large => format!("{large:.0}%"),
    }
}

/// An efficiency, rounded down, so that only the best reads 100%.
pub fn share(fraction: f64) -> String {
    match fraction * 100.0 + 1e-9 {
        small if small < 1.0 && fraction > 0.0 => "<1%".into(),
        large => format!("{}%", large.floor()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_four_digits_at_any_size() {
        assert_eq!([3051.7, 66.123, 0.004_567_8, 12_345.6].map(significant), ["3052", "66.12", "0.004568", "12346"]);
        assert_eq!([3.05e12, 5.17e13, 9.0].map(|it| rate(Unit::Bytes, it)), ["3050 GB/s", "51.70 TB/s", "9.000 B/s"]);
    }

    #[test]
    fn rounding_never_flatters() {
        assert_eq!([1.0, 0.9996, 0.29, 0.004, 0.0].map(share), ["100%", "99%", "29%", "<1%", "0%"]);
        assert_eq!([0.0, 0.0001, 0.0123, 0.0999, 0.5].map(percent), ["0%", "<0.1%", "1.2%", "10%", "50%"]);
    }

    #[test]
    fn an_axis_has_round_numbers() {
        assert_eq!([0.0, 1e-6, 2.5e-8, 1.0, 1e3, 1.5e12].map(prefixed), ["0 ", "1 µ", "25 n", "1 ", "1 k", "1.5 T"]);
    }
}
