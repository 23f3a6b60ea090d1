//! Axes, their values, and a case: one value for each axis.

use std::{collections::BTreeMap, fmt};

use crossflop_backends::{Error, Float, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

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

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

pub type Params = BTreeMap<String, Value>;

/// The values that an axis takes. Both ends are included.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "kebab-case", tag = "kind")]
pub enum Domain {
    Integer {
        least: u64,
        most: u64,
    },
    PowerOfTwo {
        least: u64,
        most: u64,
    },
    Float {
        least: f64,
        most: f64,
    },
    String {
        choices: Vec<&'static str>,
    },
    /// Element types, by their names in WGSL.
    Type {
        choices: Vec<&'static str>,
    },
}

impl Domain {
    pub fn choices(&self) -> &[&'static str] {
        if let Self::String { choices } | Self::Type { choices } = self { choices } else { &[] }
    }
}

/// In words that follow "takes".
impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = Value::Integer;
        match *self {
            Self::Integer { least, most: u64::MAX } => write!(f, "whole numbers from {}", shown(least)),
            Self::Integer { least, most } => write!(f, "whole numbers from {} to {}", shown(least), shown(most)),
            Self::PowerOfTwo { least, most } => write!(f, "powers of two from {} to {}", shown(least), shown(most)),
            Self::Float { least, most } => write!(f, "numbers from {least} to {most}"),
            Self::String { .. } | Self::Type { .. } => self.choices().join(", ").fmt(f),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Axis {
    pub name: &'static str,
    #[serde(flatten)]
    pub domain: Domain,
    /// Empty for the size, whose default depends on the chip.
    pub defaults: Vec<Value>,
}

impl Axis {
    pub const SIZE: &str = "n";
    pub const TYPE: &str = "type";

    pub(super) fn size() -> Self {
        Self { name: Self::SIZE, domain: Domain::Integer { least: 1, most: u64::MAX }, defaults: Vec::new() }
    }

    pub(super) fn types(floats: &[Float]) -> Self {
        let choices: Vec<_> = floats.iter().map(|float| float.name()).collect();
        Self {
            name: Self::TYPE,
            defaults: choices.iter().map(|&name| name.into()).collect(),
            domain: Domain::Type { choices },
        }
    }

    pub fn admits(&self, value: &Value) -> bool {
        match (&self.domain, value) {
            (Domain::Integer { least, most }, Value::Integer(count)) => (least..=most).contains(&count),
            (Domain::PowerOfTwo { least, most }, Value::Integer(count)) => {
                count.is_power_of_two() && (least..=most).contains(&count)
            }
            (Domain::Float { least, most }, Value::Number(number)) => (least..=most).contains(&number),
            (domain, Value::Text(name)) => domain.choices().contains(&name.as_str()),
            _ => false,
        }
    }
}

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
