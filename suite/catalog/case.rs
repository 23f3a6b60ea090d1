//! A case: one value for each axis.

use crossflop_backends::{Error, Result};

use super::{Axis, Params, Seed, Type, Value};

#[derive(Clone, Debug)]
pub struct Case {
    pub n: u64,
    pub ty: Type,
    pub params: Params,
    pub seed: Seed,
}

fn lacking(axis: &str) -> Error {
    Error::Failed(format!("the case has no `{axis}`"))
}

fn count(params: &Params, axis: &str) -> Result<u64> {
    if let Some(Value::Integer(count)) = params.get(axis) { Ok(*count) } else { Err(lacking(axis)) }
}

impl Case {
    pub(super) fn new(params: &Params, seed: Seed) -> Result<Self> {
        Ok(Self { n: count(params, Axis::SIZE)?, ty: Type::of(params), params: params.clone(), seed })
    }

    pub(super) fn count(&self, axis: &str) -> Result<u64> {
        count(&self.params, axis)
    }

    pub fn word(&self, axis: &str) -> Result<&str> {
        if let Some(Value::Text(word)) = self.params.get(axis) { Ok(word) } else { Err(lacking(axis)) }
    }

    /// The elements in a 16-byte vector.
    pub(super) fn lanes(&self) -> u64 {
        16 / self.ty.bytes()
    }

    /// The bytes in `arrays` arrays of n elements.
    pub(super) fn bytes_in(&self, arrays: usize) -> f64 {
        arrays as f64 * self.n as f64 * self.ty.bytes() as f64
    }
}
