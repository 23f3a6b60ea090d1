//! Reads one item of an axis's list: a number, or a range of them.

use std::{iter, num::IntErrorKind};

use crate::record::Value;

/// The most values that one axis takes. A range stops one past this, so that its caller can refuse it.
pub(super) const MOST_VALUES: usize = 1000;

fn integer(text: &str) -> Result<u64, String> {
    let too_large = || format!("`{text}` does not fit in 64 bits");
    let whole = |digits: &str| match digits.trim().parse::<u64>() {
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Err(too_large()),
        parsed => parsed.map_err(|_| format!("`{text}` is not a whole number, such as 1000003 or 2^24")),
    };
    let (base, exponent) = text.split_once('^').unwrap_or((text, "1"));
    let (base, exponent) = (whole(base)?, whole(exponent)?);
    u32::try_from(exponent).ok().and_then(|exponent| base.checked_pow(exponent)).ok_or_else(too_large)
}

fn real(text: &str) -> Result<f64, String> {
    let (base, exponent) = text.split_once('^').unwrap_or((text, "1"));
    let power = base.trim().parse::<f64>().ok().zip(exponent.trim().parse().ok());
    let value = power.map(|(base, exponent)| base.abs().powi(exponent).copysign(base));
    value.filter(|value| value.is_finite()).ok_or_else(|| format!("`{text}` is not a number, such as 0.25 or 2^-3"))
}

/// A sum is rounded to 12 digits of its larger term, so that steps of 0.1 reach 0.3, and 0.
fn next_real(value: f64, factor: f64, increment: f64) -> Option<f64> {
    let (next, largest) = (value * factor + increment, (value * factor).abs().max(increment.abs()));
    // Halving is exact, and 2^-40 has more digits than that.
    if increment == 0.0 && factor.log2().fract() == 0.0 {
        return Some(next);
    }
    let decimals = (11.0 - largest.log10().floor()).clamp(0.0, 330.0) as usize;
    format!("{next:.decimals$}").parse().ok().map(|rounded: f64| rounded + 0.0)
}

/// Reads one number, or `FIRST..LAST:xFACTOR`, or `FIRST..LAST:+STEP`. `usual_step` stands in for a missing step, and
/// `next` gives `value · factor + increment` if the type can hold it.
fn numbers<T: Copy + PartialOrd + From<u8>>(
    text: &str,
    usual_step: Option<&str>,
    read: fn(&str) -> Result<T, String>,
    next: fn(T, T, T) -> Option<T>,
) -> Result<Vec<T>, String> {
    let Some((first, rest)) = text.split_once("..") else { return Ok(vec![read(text)?]) };
    let needs_step = || format!("`{text}` needs a step, such as :x2 or :+1000");
    let (last, step) = rest.split_once(':').or(usual_step.map(|step| (rest, step))).ok_or_else(needs_step)?;
    let (first, last) = (read(first)?, read(last)?);
    let (factor, increment) = match step.trim().split_at_checked(1) {
        Some(("x" | "X", factor)) => (read(factor)?, 0.into()),
        Some(("+", increment)) => (1.into(), read(increment)?),
        _ => return Err(needs_step()),
    };
    let next = |&value: &T| next(value, factor, increment);
    if first > last || next(&first).is_some_and(|second| second <= first) {
        return Err(format!("`{text}` does not go up"));
    }
    Ok(iter::successors(Some(first), next).take_while(|&value| value <= last).take(MOST_VALUES + 1).collect())
}

pub(super) fn integers(text: &str, usual_step: Option<&str>) -> Result<Vec<Value>, String> {
    let next = |value: u64, factor, increment| value.checked_mul(factor)?.checked_add(increment);
    Ok(numbers(text, usual_step, integer, next)?.into_iter().map(Value::Integer).collect())
}

pub(super) fn reals(text: &str) -> Result<Vec<Value>, String> {
    Ok(numbers(text, None, real, next_real)?.into_iter().map(Value::Number).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_of_fractions_gives_the_numbers_that_a_person_would_write() {
        let read = |text| numbers(text, None, real, next_real).unwrap();
        assert_eq!(read("0.1..0.5:+0.1"), [0.1, 0.2, 0.3, 0.4, 0.5]);
        assert_eq!(format!("{:?}", read("-0.3..0.1:+0.1")), "[-0.3, -0.2, -0.1, 0.0, 0.1]");
        assert_eq!(read("1e-3..1:x10"), [0.001, 0.01, 0.1, 1.0]);
        assert_eq!(read("2^-40..2^-38:x2"), [-40, -39, -38].map(|exponent| 2_f64.powi(exponent)));
        assert_eq!(read("-2^2"), [-4.0]);
    }

    #[test]
    fn what_is_no_finite_number_is_refused() {
        for text in ["nan", "inf", "1e999", "10^999", "0^-1", "0,5", "", "0..1:x2", "0..1:+-1", "0..1"] {
            assert!(reals(text).is_err(), "{text}");
        }
    }
}
