//! Evaluates a manifest's values with the axes of one case, and records what each axis is used for.

use std::{cell::RefCell, collections::BTreeSet};

use crossflop_backends::Scalar;
use toml::Value as Toml;

use super::{
    expression::{Division, evaluate},
    mistake::{Checked, Locate, ensure},
    number::Number,
    schema::{TomlValue, items},
};
use crate::{
    benchmark::unknown,
    record::{Params, Value},
};

/// The name of the index of `repeat`.
pub const INDEX: &str = "i";

/// What an expression is for. An axis that serves tuning, and not the problem, is a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purpose {
    /// The expression gives a length, an amount of work, a type or an input.
    Problem,
    /// The expression changes a kernel's code or its block size.
    Tuning,
    Other,
}

/// Each axis that has been read, with the purposes that it was read for.
pub type AxisUses = RefCell<BTreeSet<(String, Purpose)>>;

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub params: &'a Params,
    uses: &'a AxisUses,
    purpose: Purpose,
    /// The index of `repeat`, which only a step has.
    pub index: Option<u64>,
}

impl<'a> Scope<'a> {
    pub fn new(params: &'a Params, uses: &'a AxisUses) -> Self {
        Self { params, uses, purpose: Purpose::Other, index: None }
    }

    pub fn used_for(self, purpose: Purpose) -> Self {
        Self { purpose, ..self }
    }

    pub fn axis(self, name: &str) -> Result<&'a Value, String> {
        self.uses.borrow_mut().insert((name.to_owned(), self.purpose));
        ensure!(!self.params.is_empty(), "there is no axis `{name}`: add it under [axes]");
        self.params.get(name).ok_or_else(|| unknown("axis", name, self.params.keys()))
    }

    fn lookup(self, name: &str, is_divisor: bool) -> Result<Number, String> {
        if name == INDEX {
            return self.index.map(|index| Number::Whole(index.into())).ok_or("only a dispatch has an `i`".into());
        }
        // Dividing a length by a tile does not make the tile a size.
        let scope = if is_divisor { self.used_for(Purpose::Other) } else { self };
        match *scope.axis(name)? {
            Value::Integer(value) => Ok(Number::Whole(value.into())),
            Value::Flag(value) => Ok(Number::Whole(value.into())),
            Value::Number(value) if value < 0.0 && value.fract() == 0.0 => Ok(Number::Whole(value as i128)),
            Value::Number(value) => Ok(Number::Real(value)),
            Value::Text(ref text) => Err(format!("`{name}` is {text}, which is no number")),
        }
    }

    fn evaluate(self, text: &str, division: Division) -> Result<Number, String> {
        let quoted = || text.chars().take(60).flat_map(char::escape_debug).collect::<String>();
        evaluate(text, division, &|name, is_divisor| self.lookup(name, is_divisor))
            .map_err(|why| format!("in \"{}\": {why}", quoted()))
    }

    pub fn number(self, value: &Toml, scalar: Scalar) -> Result<Number, String> {
        let division = if scalar.is_float() { Division::Exact } else { Division::Truncating };
        let number = match *value {
            Toml::Integer(value) => Number::Whole(value.into()),
            Toml::Boolean(value) => Number::Whole(value.into()),
            Toml::Float(value) => Number::Real(value),
            Toml::String(ref text) => self.evaluate(text, division)?,
            _ => return Err(format!("expected a number, and not this {}", value.type_str())),
        };
        number.fit(scalar).map(|_| number)
    }

    pub fn real(self, given: &TomlValue) -> Checked<f64> {
        self.number(given.get_ref(), Scalar::F64).map(Number::real).at(given)
    }

    pub fn count(self, given: &TomlValue, least: u64) -> Checked<u64> {
        let count = self.number(given.get_ref(), Scalar::U64).at(given)?.bits(Scalar::U64);
        ensure!(count >= least, given, "it is {count}, and has to be at least {least}");
        Ok(count)
    }

    /// Evaluates one to three counts. Those that are left out are 1.
    pub fn extent(self, given: &Option<TomlValue>, least: u64) -> Checked<[u64; 3]> {
        let Some(given) = given else { return Ok([1; 3]) };
        let (counts, mut extent) = (items(given), [1; 3]);
        ensure!((1..=3).contains(&counts.len()), given, "give one, two or three counts");
        for (side, count) in extent.iter_mut().zip(&counts) {
            *side = self.count(count, least)?;
        }
        Ok(extent)
    }

    /// Replaces each `{axis}` or `{expression}` with its value.
    pub fn interpolate(self, template: &str) -> Result<String, String> {
        let mut parts = template.split('{');
        let head = parts.next().unwrap_or_default().to_owned();
        parts.try_fold(head, |text, part| {
            let (inside, after) = part.split_once('}').ok_or("a `{` has no `}`")?;
            let value = match self.params.contains_key(inside.trim()) {
                true => self.axis(inside.trim())?.plain(),
                false => self.evaluate(inside, Division::Truncating)?.to_string(),
            };
            Ok(text + &value + after)
        })
    }
}
