//! A case: one value for each axis of a benchmark.

use crossflop_backends::{Element, Error, Result};

use crate::record::{Params, SIZE_AXIS, Seed, TYPE_AXIS, Value};

/// A case is the params that its benchmark admits. The seed chooses among the inputs that such a case can have.
///
/// Each method looks a param up by name, so read a value once, and never for each element or in a timed function.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub params: Params,
    pub seed: Seed,
}

/// The element type that the params name, or f32.
pub fn element_of(params: &Params) -> Element {
    let name = params.get(TYPE_AXIS).map(Value::plain);
    name.and_then(|name| name.parse().ok()).unwrap_or(Element::F32)
}

impl Case {
    pub fn count(&self, axis: &str) -> u64 {
        self.params[axis].as_integer().expect("the axis takes only whole numbers")
    }

    pub fn word(&self, axis: &str) -> &str {
        self.params[axis].as_text().expect("the axis takes only words")
    }

    pub fn flag(&self, axis: &str) -> bool {
        self.params[axis] == Value::Flag(true)
    }

    /// The value of the axis `n`, or 1 for a benchmark without it.
    pub fn n(&self) -> u64 {
        self.params.get(SIZE_AXIS).and_then(Value::as_integer).unwrap_or(1)
    }

    /// The value of the axis `n`. A case beyond the limit is skipped, with this reason.
    pub fn n_up_to(&self, limit: u64, reason: &str) -> Result<u64> {
        let n = self.n();
        if n > limit { Err(Error::Unsupported(format!("{reason}: the limit is n = {limit}"))) } else { Ok(n) }
    }

    /// The value of the axis `type`, or f32 for a benchmark without it.
    pub fn element(&self) -> Element {
        element_of(&self.params)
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
