//! Numbers as people read them.

/// Four significant digits, and never an exponent or a zero for a figure that is not one.
pub(super) fn significant(value: f64) -> String {
    let decimals = (3.0 - value.abs().log10().floor()).clamp(0.0, 12.0);
    format!("{value:.*}", decimals as usize)
}

/// The decimal prefix, and its factor, that keeps a figure under five digits before the point.
pub(super) fn prefix(value: f64) -> (&'static str, f64) {
    let prefixes = [("P", 1e15), ("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3)];
    prefixes.into_iter().find(|(_, factor)| value >= 10.0 * factor).unwrap_or(("", 1.0))
}

/// Likewise, for seconds.
pub(super) fn time_prefix(seconds: f64) -> (&'static str, f64) {
    let prefixes = [("", 1.0), ("m", 1e-3), ("µ", 1e-6)];
    prefixes.into_iter().find(|(_, factor)| seconds >= 2.0 * factor).unwrap_or(("n", 1e-9))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_keep_four_digits_at_any_size() {
        assert_eq!([3051.7, 66.123, 0.004_567_8, 12_345.6].map(significant), ["3052", "66.12", "0.004568", "12346"]);
        assert_eq!([3.05e12, 5.17e13, 9.0].map(|value| prefix(value).0), ["G", "T", ""]);
    }
}
