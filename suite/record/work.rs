//! The work of an execution, the figures that come from it, and their units.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::IntoStaticStr;

/// The least that one execution has to do.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Work {
    /// Each element that is read, and each that is written, counts once.
    Bytes(f64),
    /// A fused multiply-add is two.
    Flops(f64),
    /// Operations on integers, where a multiply-add is two; or calls of a function; or atomics.
    Operations(f64),
    Items(f64),
    /// Each hop waits for the one before. The figure is the time of one, and there is no throughput.
    Hops(f64),
}

impl Work {
    /// The unit of its rate. Hops have none, since their figure is a latency.
    pub fn unit(self) -> Option<Unit> {
        match self {
            Self::Bytes(_) => Some(Unit::Bytes),
            Self::Flops(_) => Some(Unit::Flops),
            Self::Operations(_) => Some(Unit::Operations),
            Self::Items(_) => Some(Unit::Items),
            Self::Hops(_) => None,
        }
    }

    pub fn amount(self) -> f64 {
        match self {
            Self::Bytes(it) | Self::Flops(it) | Self::Operations(it) | Self::Items(it) | Self::Hops(it) => it,
        }
    }

    /// Its key in a row's `work`.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The work of one execution, over its median time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Throughput {
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub value: f64,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Unit {
    #[serde(rename = "B/s")]
    Bytes,
    #[serde(rename = "FLOP/s")]
    Flops,
    #[serde(rename = "OP/s")]
    Operations,
    #[serde(rename = "item/s")]
    Items,
}

impl Unit {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Bytes => "B/s",
            Self::Flops => "FLOP/s",
            Self::Operations => "OP/s",
            Self::Items => "item/s",
        }
    }
}

/// The chip's theoretical rate, where it is known.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ceiling {
    /// The rate, in the throughput's unit.
    pub value: f64,
    /// The throughput, as a percentage of the value.
    pub percent: f64,
}

/// What a figure counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    Rate(Unit),
    /// The seconds of one hop.
    Latency,
    /// The seconds of one execution, where the work is not counted.
    Time,
}

impl Measure {
    /// The unit of a rate. The other measures are in seconds.
    pub fn unit(self) -> Option<Unit> {
        if let Self::Rate(unit) = self { Some(unit) } else { None }
    }

    pub fn is_rate(self) -> bool {
        self.unit().is_some()
    }

    pub fn symbol(self) -> &'static str {
        self.unit().map_or("s", Unit::symbol)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Quantity {
    pub measure: Measure,
    pub value: f64,
}

impl Quantity {
    /// A number that is larger when the figure is better, for a time too.
    pub fn speed(self) -> f64 {
        if self.measure.is_rate() { self.value } else { self.value.recip() }
    }
}

/// Spells a size in memory. One that is not round also shows its bytes, so that two which differ never look alike.
pub fn binary_size(bytes: u64) -> String {
    let units = [("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1_u64 << 10)];
    match units.into_iter().find(|&(_, factor)| bytes >= factor) {
        _ if bytes == u64::MAX => "over 2^64 bytes".into(),
        Some((unit, factor)) if bytes.is_multiple_of(factor) => format!("{} {unit}", bytes / factor),
        Some((unit, factor)) => format!("{:.1} {unit} ({bytes} bytes)", bytes as f64 / factor as f64),
        None if bytes == 1 => "1 byte".into(),
        None => format!("{bytes} bytes"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_size_just_over_a_limit_does_not_read_as_the_limit() {
        assert_eq!([128 << 20, (128 << 20) + 16].map(super::binary_size), ["128 MiB", "128.0 MiB (134217744 bytes)"]);
    }
}
