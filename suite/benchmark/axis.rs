//! An axis: the values that it takes, and how they are read from text.

use std::fmt;

use crossflop_backends::Element;
use serde::Serialize;

use super::{Case, Scale};
use crate::record::{CHECKS_AXIS, SIZE_AXIS, TYPE_AXIS, Value};

/// An axis's default values on a device, given a case with the axes before it. With none, the case is left out.
pub type DeviceDefaults = fn(Scale, &Case) -> Vec<u64>;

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
    String {
        choices: Vec<&'static str>,
    },
    /// Element types.
    Type {
        choices: Vec<&'static str>,
    },
    /// `false` and `true`.
    Flag,
    /// Any value, since a shader and its expressions decide what will do.
    Any,
}

impl Domain {
    pub fn choices(&self) -> &[&'static str] {
        if let Self::String { choices } | Self::Type { choices } = self { choices } else { &[] }
    }
}

/// Prints the words that follow "takes".
impl fmt::Display for Domain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = Value::Integer;
        match *self {
            Self::Integer { least, most: u64::MAX } => write!(f, "whole numbers from {}", shown(least)),
            Self::Integer { least, most } => write!(f, "whole numbers from {} to {}", shown(least), shown(most)),
            Self::PowerOfTwo { least, most } => write!(f, "powers of two from {} to {}", shown(least), shown(most)),
            Self::String { .. } | Self::Type { .. } => self.choices().join(", ").fmt(f),
            Self::Flag => "false, true".fmt(f),
            Self::Any => "any value".fmt(f),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Axis {
    pub name: String,
    #[serde(flatten)]
    pub domain: Domain,
    /// Where there are `device_defaults`, these are either none or those of a full run on a discrete GPU.
    pub defaults: Vec<Value>,
    #[serde(skip)]
    pub device_defaults: Option<DeviceDefaults>,
    /// Whether a quick run at the default sizes takes only the first default.
    #[serde(skip)]
    pub has_one_quick_default: bool,
    /// Whether, like n, it says how much work there is and not what kind.
    #[serde(skip)]
    pub is_amount: bool,
}

impl Axis {
    pub const SIZE: &str = SIZE_AXIS;
    pub const CHECKS: &str = CHECKS_AXIS;

    pub fn new(name: impl Into<String>, domain: Domain, defaults: impl IntoIterator<Item = Value>) -> Self {
        let (name, defaults) = (name.into(), defaults.into_iter().collect());
        Self { name, domain, defaults, device_defaults: None, has_one_quick_default: false, is_amount: false }
    }

    pub fn checks() -> Self {
        Self::words(Self::CHECKS, &["off", "on"])
    }

    pub fn size(defaults: DeviceDefaults) -> Self {
        Self::counts(Self::SIZE, [1, u64::MAX], &[]).by_device(defaults)
    }

    /// Each of the types is a default.
    pub fn types(types: &[Element]) -> Self {
        Self::type_names(&types.iter().map(|element| element.name()).collect::<Vec<_>>())
    }

    /// The same for types of which some are not one element's, such as quantised weights with their scales.
    pub fn type_names(choices: &[&'static str]) -> Self {
        Self { domain: Domain::Type { choices: choices.to_vec() }, ..Self::words(TYPE_AXIS, choices) }
    }

    /// Both values are defaults.
    pub fn flag(name: &str) -> Self {
        Self::new(name, Domain::Flag, [false, true].map(Value::Flag))
    }

    /// f32 and f64. A quick run leaves out f64, which would repeat the bandwidths of f32.
    pub fn bandwidth_types() -> Self {
        Self { has_one_quick_default: true, ..Self::types(&[Element::F32, Element::F64]) }
    }

    pub fn counts(name: &str, [least, most]: [u64; 2], defaults: &[u64]) -> Self {
        Self::new(name, Domain::Integer { least, most }, defaults.iter().copied().map(Value::Integer))
    }

    pub fn amounts(name: &str, range: [u64; 2], defaults: &[u64]) -> Self {
        Self { is_amount: true, ..Self::counts(name, range, defaults) }
    }

    pub fn powers_of_two(name: &str, [least, most]: [u64; 2], defaults: &[u64]) -> Self {
        Self { domain: Domain::PowerOfTwo { least, most }, ..Self::counts(name, [least, most], defaults) }
    }

    /// Each of the words is a default.
    pub fn words(name: &str, choices: &[&'static str]) -> Self {
        Self::new(name, Domain::String { choices: choices.to_vec() }, choices.iter().map(|&word| word.into()))
    }

    #[must_use]
    pub fn by_device(self, defaults: DeviceDefaults) -> Self {
        Self { device_defaults: Some(defaults), ..self }
    }

    /// Whether a case may leave it out, as for a constant that a shader has its own value for.
    pub fn is_optional(&self) -> bool {
        matches!(self.domain, Domain::Any) && self.defaults.is_empty()
    }

    pub fn admits(&self, value: &Value) -> bool {
        match (&self.domain, value) {
            (Domain::Any, _) | (Domain::Flag, Value::Flag(_)) => true,
            (Domain::Integer { least, most }, Value::Integer(count)) => (least..=most).contains(&count),
            (Domain::PowerOfTwo { least, most }, Value::Integer(count)) => {
                count.is_power_of_two() && (least..=most).contains(&count)
            }
            (domain, Value::Text(name)) => domain.choices().contains(&name.as_str()),
            _ => false,
        }
    }
}
