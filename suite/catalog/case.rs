//! Values of axes, and a case: one value for each axis.

use std::{collections::BTreeMap, fmt};

use crossflop_backends::{Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Axis, Seed, Type};

/// A value of an axis, or of a kernel's constant.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Value {
    Integer(u64),
    Number(f64),
    Flag(bool),
    Text(String),
}

/// The derived one words an error for each variant that it tries, and a folder of records has millions of values.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(value: D) -> std::result::Result<Self, D::Error> {
        use serde_json::Value as Json;
        let known = match Json::deserialize(value)? {
            Json::Number(number) => number.as_u64().map(Self::Integer).or(number.as_f64().map(Self::Number)),
            Json::Bool(flag) => Some(Self::Flag(flag)),
            Json::String(text) => Some(Self::Text(text)),
            Json::Null | Json::Array(_) | Json::Object(_) => None,
        };
        known.ok_or_else(|| de::Error::custom("expected a number, a string, true or false"))
    }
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

    /// JSON does not tell 2.0 from 2, and other programs write either.
    pub fn whole(&self) -> Option<Self> {
        let Self::Number(number) = *self else { return None };
        (number == number as u64 as f64).then_some(Self::Integer(number as u64))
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
