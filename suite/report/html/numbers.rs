//! Numbers and counts in the page's words.

use crate::report::{
    digest::Measure,
    figures::{prefix, significant, time_prefix},
};

/// A unit with its prefix, which the figures of one chart share.
#[derive(Clone)]
pub struct Scale {
    pub unit: String,
    factor: f64,
}

impl Scale {
    pub fn of(measure: Measure, largest: f64) -> Self {
        let (prefix, factor) = match measure {
            // Links and boards are known by their GB/s and GB/J.
            Measure::Rate(_) if (1e9..1e10).contains(&largest) => ("G", 1e9),
            Measure::Rate(_) => prefix(largest),
            Measure::Latency | Measure::Time => time_prefix(largest),
        };
        Self { unit: format!("{prefix}{}", measure.symbol()), factor }
    }

    /// The same work, for a joule and not a second.
    pub fn per_joule(self) -> Self {
        Self { unit: self.unit.replace("/s", "/J"), ..self }
    }

    pub fn number(&self, value: f64) -> String {
        significant(value / self.factor)
    }

    pub fn text(&self, value: f64) -> String {
        format!("{} {}", self.number(value), self.unit)
    }
}

pub fn quantity(measure: Measure, value: f64) -> String {
    Scale::of(measure, value).text(value)
}

/// Three digits at most, and no zeros at the end.
pub fn brief(value: f64) -> String {
    format!("{value:.2e}").parse::<f64>().unwrap_or(value).to_string()
}

/// For an axis: `500 G`, to be followed by the unit.
pub fn prefixed(value: f64) -> String {
    let power = ((value * 1.0001).log10() / 3.0).floor().clamp(-3.0, 5.0);
    let prefix = ["n", "µ", "m", "", "k", "M", "G", "T", "P"][(power + 3.0) as usize];
    if value > 0.0 { format!("{} {prefix}", brief(value / 1e3_f64.powf(power))) } else { "0 ".into() }
}

/// A spread. It is never shown as none unless it is.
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

pub fn bytes(size: u64) -> String {
    crate::record::binary_size(size)
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few, and how many more there are.
pub fn some(names: impl IntoIterator<Item = String>, most: usize) -> String {
    let mut names = names.into_iter();
    let first = names.by_ref().take(most).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
