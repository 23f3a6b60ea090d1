//! Reads one item of an axis's list: a number, or a range of them.

use std::iter;

/// The most values that one axis takes. A range stops one past this, so that its caller can refuse it.
pub(super) const MOST_VALUES: usize = 1000;

pub(super) trait Number: Copy + PartialOrd {
    const ZERO: Self;
    const ONE: Self;

    fn read(text: &str) -> Result<Self, String>;

    /// `self · factor + increment`, if the type can hold it.
    fn step(self, factor: Self, increment: Self) -> Option<Self>;
}

impl Number for u64 {
    const ZERO: Self = 0;
    const ONE: Self = 1;

    fn read(text: &str) -> Result<Self, String> {
        let whole = |digits: &str| match digits.trim().parse::<u64>() {
            Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => {
                Err(format!("`{text}` does not fit in 64 bits"))
            }
            parsed => parsed.map_err(|_| format!("`{text}` is not a whole number, such as 1000003 or 2^24")),
        };
        let Some((base, exponent)) = text.split_once('^') else { return whole(text) };
        let (base, exponent) = (whole(base)?, whole(exponent)?);
        let power = u32::try_from(exponent).ok().and_then(|exponent| base.checked_pow(exponent));
        power.ok_or_else(|| format!("`{text}` does not fit in 64 bits"))
    }

    fn step(self, factor: Self, increment: Self) -> Option<Self> {
        self.checked_mul(factor)?.checked_add(increment)
    }
}

impl Number for f64 {
    const ZERO: Self = 0.0;
    const ONE: Self = 1.0;

    fn read(text: &str) -> Result<Self, String> {
        let (base, exponent) = text.split_once('^').unwrap_or((text, "1"));
        let power = base.trim().parse::<f64>().ok().zip(exponent.trim().parse().ok());
        let value = power.map(|(base, exponent)| base.abs().powi(exponent).copysign(base));
        value.filter(|value| value.is_finite()).ok_or_else(|| format!("`{text}` is not a number, such as 0.25 or 2^-3"))
    }

    /// A sum is rounded to 12 digits of its larger term, so that steps of 0.1 reach 0.3, and 0.
    fn step(self, factor: Self, increment: Self) -> Option<Self> {
        let (next, largest) = (self * factor + increment, (self * factor).abs().max(increment.abs()));
        // Halving is exact, and 2^-40 has more digits than that.
        if increment == 0.0 && factor.log2().fract() == 0.0 {
            return Some(next);
        }
        let decimals = (11.0 - largest.log10().floor()).clamp(0.0, 330.0) as usize;
        format!("{next:.decimals$}").parse().ok().map(|rounded: f64| rounded + 0.0)
    }
}

/// One number, or `FIRST..LAST:xFACTOR`, or `FIRST..LAST:+STEP`. `usual_step` stands in for a missing step.
pub(super) fn numbers<T: Number>(text: &str, usual_step: Option<&str>) -> Result<Vec<T>, String> {
    let Some((first, rest)) = text.split_once("..") else { return Ok(vec![T::read(text)?]) };
    let needs_step = || format!("`{text}` needs a step, such as :x2 or :+1000");
    let (last, step) = rest.split_once(':').or(usual_step.map(|step| (rest, step))).ok_or_else(needs_step)?;
    let (first, last) = (T::read(first)?, T::read(last)?);
    let (factor, increment) = match step.trim().split_at_checked(1) {
        Some(("x" | "X", factor)) => (T::read(factor)?, T::ZERO),
        Some(("+", increment)) => (T::ONE, T::read(increment)?),
        _ => return Err(needs_step()),
    };
    let next = |value: &T| value.step(factor, increment);
    if first > last || next(&first).is_some_and(|second| second <= first) {
        return Err(format!("`{text}` does not go up"));
    }
    Ok(iter::successors(Some(first), next).take_while(|&value| value <= last).take(MOST_VALUES + 1).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_of_fractions_gives_the_numbers_that_a_person_would_write() {
        let read = |text| numbers::<f64>(text, None).unwrap();
        assert_eq!(read("0.1..0.5:+0.1"), [0.1, 0.2, 0.3, 0.4, 0.5]);
        assert_eq!(format!("{:?}", read("-0.3..0.1:+0.1")), "[-0.3, -0.2, -0.1, 0.0, 0.1]");
        assert_eq!(read("1e-3..1:x10"), [0.001, 0.01, 0.1, 1.0]);
        assert_eq!(read("2^-40..2^-38:x2"), [-40, -39, -38].map(|exponent| 2_f64.powi(exponent)));
        assert_eq!(read("-2^2"), [-4.0]);
    }

    #[test]
    fn what_is_no_finite_number_is_refused() {
        for text in ["nan", "inf", "1e999", "10^999", "0^-1", "0,5", "", "0..1:x2", "0..1:+-1", "0..1"] {
            assert!(numbers::<f64>(text, None).is_err(), "{text}");
        }
    }
}
