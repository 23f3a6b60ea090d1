//! Values of axes, and a case: one value for each axis.

use std::{collections::BTreeMap, fmt};

use crossflop_backends::{Error, Float, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Axis;

/// A value of an axis, or of a kernel's constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Value {
    Integer(u64),
    Number(f64),
    Flag(bool),
    Text(String),
}

/// As the command line takes it: a large power of two is `2^28`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) if value.is_power_of_two() && *value > 1 << 15 => write!(f, "2^{}", value.ilog2()),
            Self::Integer(value) => value.fmt(f),
            Self::Number(value) => value.fmt(f),
            Self::Flag(value) => value.fmt(f),
            Self::Text(value) => value.fmt(f),
        }
    }
}

impl Value {
    /// As a shader or a file's name takes it: digits, and no power.
    pub fn plain(&self) -> String {
        if let Self::Integer(value) = self { value.to_string() } else { self.to_string() }
    }

    /// Each as `axis=value`.
    pub fn list<'a>(params: impl IntoIterator<Item = (&'a String, &'a Self)>, between: &str) -> String {
        params.into_iter().map(|(axis, value)| format!("{axis}={value}")).collect::<Vec<_>>().join(between)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

pub type Params = BTreeMap<String, Value>;

#[derive(Clone, Debug)]
pub struct Case {
    pub n: u64,
    pub float: Float,
    params: Params,
}

fn count(params: &Params, axis: &str) -> Result<u64> {
    match params.get(axis) {
        Some(Value::Integer(count)) => Ok(*count),
        _ => Err(Error::Failed(format!("the case has no `{axis}`"))),
    }
}

impl Case {
    /// The element type that `params` names.
    pub fn float_of(params: &Params) -> Float {
        if params.get(Axis::TYPE) == Some(&Float::F64.name().into()) { Float::F64 } else { Float::F32 }
    }

    pub(super) fn new(params: &Params) -> Result<Self> {
        Ok(Self { n: count(params, Axis::SIZE)?, float: Self::float_of(params), params: params.clone() })
    }

    pub(super) fn count(&self, axis: &str) -> Result<u64> {
        count(&self.params, axis)
    }

    /// A number's bytes, in the case's type.
    pub(super) fn scalar(&self, value: f64) -> Vec<u8> {
        match self.float {
            Float::F32 => (value as f32).to_ne_bytes().to_vec(),
            Float::F64 => value.to_ne_bytes().to_vec(),
        }
    }

    /// The elements in a 16-byte vector.
    pub(super) fn lanes(&self) -> u64 {
        16 / self.float.bytes()
    }

    /// The bytes in `arrays` arrays of n elements.
    pub(super) fn bytes_in(&self, arrays: usize) -> f64 {
        arrays as f64 * self.n as f64 * self.float.bytes() as f64
    }
}
