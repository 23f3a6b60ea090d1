//! The intervals in which WGSL's "Floating Point Accuracy" tables let a result lie.
//!
//! Accuracy that is "inherited from" a formula comes from evaluating that formula on intervals.
//! WGSL says nothing of f64, which is held to f32's counts of its own, smaller, ULPs.

use std::{
    f64::consts::PI,
    ops::{Add, Div, Mul, Neg, Sub},
};

use crate::numbers::{F16, F32, F64, Scalar, Want};

/// The values that a result may have. The interval is unbounded once any step overflows or leaves its domain.
#[derive(Clone, Copy)]
pub struct Interval {
    float: Scalar,
    pub low: f64,
    pub high: f64,
}

/// The bits of the fraction, the least normal number and the greatest finite one.
pub fn format(float: Scalar) -> (i32, f64, f64) {
    match float {
        F16 => (10, 0.5_f64.powi(14), 65504.0),
        F32 => (23, f32::MIN_POSITIVE.into(), f32::MAX.into()),
        _ => (52, f64::MIN_POSITIVE, f64::MAX),
    }
}

/// The gap from `value` to the next number of the type, away from zero.
pub fn ulp(float: Scalar, value: f64) -> f64 {
    let (fraction, least, _) = format(float);
    let power_of_two = f64::from_bits(value.abs().max(least).to_bits() & 0x7ff << 52);
    power_of_two * 0.5_f64.powi(fraction)
}

impl Interval {
    /// "Correctly rounded" lets a result go to either neighbour, and a subnormal may be flushed.
    pub fn new(float: Scalar, low: f64, high: f64) -> Self {
        let (_, least, greatest) = format(float);
        if !(-greatest <= low && high <= greatest) {
            return Self { float, low: f64::NEG_INFINITY, high: f64::INFINITY };
        }
        let low = (low / ulp(float, low)).floor() * ulp(float, low);
        let high = (high / ulp(float, high)).ceil() * ulp(float, high);
        Self {
            float,
            low: if low < least { low.min(0.0) } else { low },
            high: if high > -least { high.max(0.0) } else { high },
        }
    }

    pub fn point(float: Scalar, value: f64) -> Self {
        Self::new(float, value, value)
    }

    pub fn constant(self, value: f64) -> Self {
        Self::point(self.float, value)
    }

    fn unbounded(self) -> Self {
        self.constant(f64::NAN)
    }

    fn only_if(self, holds: bool) -> Self {
        if holds { self } else { self.unbounded() }
    }

    fn is_bounded(self) -> bool {
        self.low.is_finite()
    }

    fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    /// Chooses `wide` for f32 and f64, and `half` for f16.
    fn by_type(self, wide: f64, half: f64) -> f64 {
        if self.float == F16 { half } else { wide }
    }

    pub fn or(self, other: Self) -> Self {
        Self::new(self.float, self.low.min(other.low), self.high.max(other.high))
    }

    /// Applies a function whose extremes lie where both arguments are at an end of their intervals.
    pub fn zip(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        let corners = [self.low, self.high].map(|a| [other.low, other.high].map(|b| self.constant(function(a, b))));
        corners.into_iter().flatten().reduce(Self::or).unwrap().only_if(self.is_bounded() && other.is_bounded())
    }

    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        self.zip(self, |value, _| function(value))
    }

    /// The host's own f64 arithmetic rounds, unless the operands have so few digits that the result must be exact.
    fn arithmetic(self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        let result = self.zip(other, operation);
        let is_short =
            [self, other, result].iter().flat_map(|it| [it.low, it.high]).all(|end| f64::from(end as f32) == end);
        if self.float == F64 && !is_short { result.ulps(1.0) } else { result }
    }

    fn error(self, error: f64) -> Self {
        Self::new(self.float, self.low - error, self.high + error)
    }

    pub fn ulps(self, count: f64) -> Self {
        Self::new(
            self.float,
            self.low - count * ulp(self.float, self.low),
            self.high + count * ulp(self.float, self.high),
        )
    }

    pub fn inverse_sqrt(self) -> Self {
        self.map(|x| 1.0 / x.sqrt()).ulps(2.0)
    }

    pub fn sqrt(self) -> Self {
        self.constant(1.0) / self.inverse_sqrt()
    }

    /// Applies `exp` or `exp2`, with the error that WGSL allows them.
    pub fn exponential(self, function: fn(f64) -> f64) -> Self {
        self.map(function).ulps(self.by_type(3.0, 1.0) + 2.0 * self.magnitude())
    }

    /// Applies `log` or `log2`, with the error that WGSL allows them.
    pub fn logarithm(self, function: fn(f64) -> f64) -> Self {
        let exact = self.map(function);
        let near_one = if self.high >= 0.5 && self.low <= 2.0 { self.by_type(-21.0, -7.0).exp2() } else { 0.0 };
        exact.error(near_one).or(exact.ulps(3.0))
    }

    /// Applies `sin` or `cos`, with the error that WGSL allows them.
    pub fn wave(self, function: fn(f64) -> f64) -> Self {
        self.map(function).error(self.by_type(-11.0, -7.0).exp2()).only_if(self.magnitude() <= PI)
    }

    pub fn atan(self) -> Self {
        self.map(f64::atan).ulps(self.by_type(4096.0, 5.0))
    }

    pub fn atan2(self, x: Self) -> Self {
        let is_normal = self.low * self.high > 0.0 && x.is_divisor();
        self.zip(x, f64::atan2).ulps(self.by_type(4096.0, 5.0)).only_if(is_normal)
    }

    fn other_leg(self) -> Self {
        (self.constant(1.0) - self * self).sqrt()
    }

    pub fn asin(self) -> Self {
        self.map(f64::asin).error(self.by_type(6.81e-5, 3.91e-3)).or(self.atan2(self.other_leg()))
    }

    pub fn acos(self) -> Self {
        self.map(f64::acos).error(self.by_type(6.77e-5, 3.91e-3)).or(self.other_leg().atan2(self))
    }

    pub fn sinh(self) -> Self {
        (self.exponential(f64::exp) - (-self).exponential(f64::exp)) * self.constant(0.5)
    }

    pub fn cosh(self) -> Self {
        (self.exponential(f64::exp) + (-self).exponential(f64::exp)) * self.constant(0.5)
    }

    pub fn tanh(self) -> Self {
        self.map(f64::tanh).error(1e-5).or(self.sinh() / self.cosh())
    }

    fn is_divisor(self) -> bool {
        let least = format(self.float).1;
        (self.low >= least || self.high <= -least) && self.magnitude() <= 1.0 / least
    }
}

impl Add for Interval {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.arithmetic(other, f64::add)
    }
}

impl Sub for Interval {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.arithmetic(other, f64::sub)
    }
}

impl Mul for Interval {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        self.arithmetic(other, f64::mul)
    }
}

impl Div for Interval {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        self.zip(other, f64::div).ulps(2.5).only_if(other.is_divisor())
    }
}

impl Neg for Interval {
    type Output = Self;

    fn neg(self) -> Self {
        self.map(f64::neg)
    }
}

impl From<Interval> for Want {
    fn from(interval: Interval) -> Self {
        if interval.is_bounded() { Self::Between(interval.low, interval.high) } else { Self::Anything }
    }
}
