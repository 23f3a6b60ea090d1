//! A case: one value for each axis of a benchmark.

use crossflop_backends::{Element, Error, Result};

use super::Axis;
use crate::record::{Params, Seed, Value};

/// A case is its params. The seed chooses among the inputs that such a case can have.
///
/// Each method looks a param up by name, so read a value once, and never for each element or in a timed function.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub params: Params,
    pub seed: Seed,
}

fn lacking(axis: &str) -> Error {
    Error::Failed(format!("the case has no `{axis}`"))
}

impl Case {
    pub fn count(&self, axis: &str) -> Result<u64> {
        self.params.get(axis).and_then(Value::as_integer).ok_or_else(|| lacking(axis))
    }

    pub fn word(&self, axis: &str) -> Result<&str> {
        self.params.get(axis).and_then(Value::as_text).ok_or_else(|| lacking(axis))
    }

    /// The value of the axis `n`, or 1 for a benchmark without it.
    pub fn n(&self) -> u64 {
        self.count(Axis::SIZE).unwrap_or(1)
    }

    /// The value of the axis `n`. A case beyond the limit is skipped, with this reason.
    pub fn n_up_to(&self, limit: u64, reason: &str) -> Result<u64> {
        let n = self.n();
        if n > limit { Err(Error::Unsupported(format!("{reason}: the limit is n = {limit}"))) } else { Ok(n) }
    }

    /// The value of the axis `type`, or f32 for a benchmark without it.
    pub fn element(&self) -> Element {
        Axis::element(&self.params)
    }

    /// How many elements a vector of 16 bytes holds.
    pub fn lanes(&self) -> u64 {
        16 / self.element().bytes()
    }
}

#[cfg(test)]
impl Case {
    pub fn of_counts<const N: usize>(counts: [(&str, u64); N]) -> Self {
        Self { params: counts.map(|(axis, count)| (axis.into(), Value::Integer(count))).into(), seed: Seed(0) }
    }
}
