//! An axis: the values that it takes, and how they are read from text.

use std::fmt;

use serde::Serialize;

use super::{
    Scale, Type, Value,
    ranges::{MOST_VALUES, numbers},
    unknown,
};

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
    /// Element types.
    Type {
        choices: Vec<&'static str>,
    },
    /// Of a manifest, whose shader and expressions decide what will do.
    Any,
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
            Self::Any => "any value".fmt(f),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Axis {
    pub name: String,
    #[serde(flatten)]
    pub domain: Domain,
    /// Empty for the catalog's size, whose default depends on the chip, and for what a shader has its own value for.
    pub defaults: Vec<Value>,
    /// Takes the place of `defaults`, which are then those of a full run on a discrete GPU.
    #[serde(skip)]
    pub by_chip: Option<fn(Scale) -> Vec<u64>>,
}

impl Axis {
    pub const SIZE: &str = crate::record::SIZE_AXIS;
    pub const TYPE: &str = crate::record::TYPE_AXIS;
    pub const CHECKS: &str = crate::record::CHECKS_AXIS;

    /// With no default.
    pub fn new(name: impl Into<String>, domain: Domain) -> Self {
        Self { name: name.into(), domain, defaults: Vec::new(), by_chip: None }
    }

    /// The axis that every portable variant has, whatever its benchmark.
    pub fn checks() -> Self {
        Self { defaults: vec!["off".into()], ..Self::words(Self::CHECKS, &["off", "on"]) }
    }

    pub(super) fn size() -> Self {
        Self::counts(Self::SIZE, [1, u64::MAX], &[])
    }

    pub(super) fn types(types: &[Type]) -> Self {
        let choices: Vec<_> = types.iter().map(|ty| ty.name()).collect();
        Self {
            defaults: choices.iter().map(|&name| name.into()).collect(),
            ..Self::new(Self::TYPE, Domain::Type { choices })
        }
    }

    /// Whole numbers, both ends included.
    pub(super) fn counts(name: &str, [least, most]: [u64; 2], defaults: &[u64]) -> Self {
        let defaults = defaults.iter().copied().map(Value::Integer).collect();
        Self { defaults, ..Self::new(name, Domain::Integer { least, most }) }
    }

    pub(super) fn by_chip(self, defaults: fn(Scale) -> Vec<u64>) -> Self {
        Self { by_chip: Some(defaults), ..self }
    }

    pub(super) fn powers_of_two(name: &str, [least, most]: [u64; 2], defaults: &[u64]) -> Self {
        Self { domain: Domain::PowerOfTwo { least, most }, ..Self::counts(name, [least, most], defaults) }
    }

    /// Each is a default.
    pub(super) fn words(name: &str, choices: &[&'static str]) -> Self {
        let defaults = choices.iter().map(|&word| word.into()).collect();
        Self { defaults, ..Self::new(name, Domain::String { choices: choices.to_vec() }) }
    }

    pub fn admits(&self, value: &Value) -> bool {
        match (&self.domain, value) {
            (Domain::Any, _) => true,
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

/// Keeps each item once, in order of first appearance.
pub fn extend_once<T: PartialEq>(list: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

/// Numbers if it starts as one does, and else a `bool` or a piece of WGSL, such as a type.
fn any_values(text: &str) -> Result<Vec<Value>, String> {
    let is_code =
        text.starts_with(char::is_alphabetic) && text.chars().all(|c| c.is_alphanumeric() || "_<>(), .+-".contains(c));
    match (text.parse(), numbers(text, None)) {
        (Ok(flag), _) => Ok(vec![Value::Flag(flag)]),
        _ if is_code => Ok(vec![text.into()]),
        (_, Ok(all)) => Ok(all.into_iter().map(Value::Integer).collect()),
        (_, Err(why)) if !text.replace("..", "").contains(['.', '-', 'e']) => Err(why),
        _ => Ok(numbers(text, None)?.into_iter().map(Value::Number).collect()),
    }
}

/// One item of a list.
fn values(alike: &[&Axis], text: &str) -> Result<Vec<Value>, String> {
    let widest = alike.iter().find(|axis| matches!(axis.domain, Domain::Any));
    let Axis { name, domain, .. } = widest.unwrap_or(&alike[0]);
    let integers = |usual_step| numbers(text, usual_step).map(|all| all.into_iter().map(Value::Integer).collect());
    let values: Vec<_> = match domain {
        Domain::Any => any_values(text)?,
        Domain::Integer { .. } => integers(None)?,
        Domain::PowerOfTwo { .. } => integers(Some("x2"))?,
        Domain::Float { .. } => numbers(text, None)?.into_iter().map(Value::Number).collect(),
        Domain::String { .. } | Domain::Type { .. } => {
            let choices = || alike.iter().flat_map(|axis| axis.domain.choices()).copied();
            let found = choices().find(|choice| choice.eq_ignore_ascii_case(text));
            vec![found.ok_or_else(|| unknown(name, text, choices()))?.into()]
        }
    };
    match values.iter().find(|value| !alike.iter().any(|axis| axis.admits(value))) {
        Some(value) => Err(format!("{name} takes {domain}, and not {value}")),
        None => Ok(values),
    }
}

impl Axis {
    /// Adds a list's values to `known`. Each has to suit at least one of `alike`, the axes of one name.
    pub fn read(alike: &[&Self], list: &str, known: &mut Vec<Value>) -> Result<(), String> {
        // The comma in `array<f32, 4>` separates nothing.
        let mut depth = 0;
        let is_separator = |c: char| {
            depth += i32::from("<(".contains(c)) - i32::from(">)".contains(c));
            c == ',' && depth <= 0
        };
        for text in list.split(is_separator).map(str::trim) {
            // Else n=1,000,003 would be read as three sizes.
            if text.len() == 3 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit()) {
                return Err("a comma separates values: write a number without any".into());
            }
            extend_once(known, values(alike, text)?);
            if known.len() > MOST_VALUES {
                return Err(format!("an axis takes at most {MOST_VALUES} values"));
            }
        }
        Ok(())
    }
}
