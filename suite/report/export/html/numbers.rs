//! The page's forms of numbers: on charts and their axes, and as percentages.

use crate::{record::Quantity, report::numbers::Scale};

/// The scale that suits a figure on the page. Links and boards are known by their GB/s and GB/J, even under ten.
pub fn scale(figure: Quantity) -> Scale {
    let is_few_giga = figure.measure.is_rate() && (1e9..1e10).contains(&figure.value);
    Scale::of(if is_few_giga { Quantity { value: 1e10, ..figure } } else { figure })
}

pub fn spelled(figure: Quantity) -> String {
    scale(figure).text(figure.value)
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
    fn rounding_never_flatters() {
        assert_eq!([1.0, 0.9996, 0.29, 0.004, 0.0].map(share), ["100%", "99%", "29%", "<1%", "0%"]);
        assert_eq!([0.0, 0.0001, 0.0123, 0.0999, 0.5].map(percent), ["0%", "<0.1%", "1.2%", "10%", "50%"]);
    }

    #[test]
    fn an_axis_has_round_numbers() {
        assert_eq!([0.0, 1e-6, 2.5e-8, 1.0, 1e3, 1.5e12].map(prefixed), ["0 ", "1 µ", "25 n", "1 ", "1 k", "1.5 T"]);
    }
}
