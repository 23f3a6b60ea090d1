//! One case's axes as a manifest's expressions see them, and a note of what each axis is used for.

use std::{cell::RefCell, collections::BTreeSet, fmt::Display, ops::Range};

use crossflop_backends::{Error, Result, Scalar};
use toml::Value as Toml;

use super::{
    Bundle,
    expression::{Division, evaluate},
    number::Number,
    schema::{Given, items},
};
use crate::{
    benchmark::unknown,
    record::{Params, Value},
};

pub(super) const INDEX: &str = "i";

/// Why an expression is worked out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Purpose {
    /// It sets the problem: a length, an amount of work, a type or an input.
    Problem,
    /// It sets how a kernel goes about it.
    Tuning,
    Other,
}

pub(super) type Mentions = BTreeSet<(String, Purpose)>;

#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub bundle: &'a Bundle,
    pub params: &'a Params,
    pub mentions: &'a RefCell<Mentions>,
    pub purpose: Purpose,
    /// Inside a dispatch.
    pub index: Option<u64>,
}

impl Scope<'_> {
    pub fn to(self, purpose: Purpose) -> Self {
        Self { purpose, ..self }
    }

    pub fn mistake(&self, at: Range<usize>, message: impl Display) -> Error {
        self.bundle.mistake(at, message)
    }

    pub fn axis(&self, name: &str) -> Result<&Value, String> {
        self.mentions.borrow_mut().insert((name.to_owned(), self.purpose));
        self.params.get(name).ok_or_else(|| match self.params.is_empty() {
            true => format!("there is no axis `{name}`: add it under [axes]"),
            false => unknown("axis", name, self.params.keys()),
        })
    }

    fn lookup(&self, name: &str, is_divisor: bool) -> Result<Number, String> {
        if name == INDEX {
            return self.index.map(|index| Number::Whole(index.into())).ok_or("only a dispatch has an `i`".into());
        }
        // Dividing a length by a tile does not make the tile a size.
        match *(if is_divisor { self.to(Purpose::Other) } else { *self }).axis(name)? {
            Value::Integer(value) => Ok(Number::Whole(value.into())),
            Value::Flag(value) => Ok(Number::Whole(value.into())),
            Value::Number(value) if value < 0.0 && value.fract() == 0.0 => Ok(Number::Whole(value as i128)),
            Value::Number(value) => Ok(Number::Real(value)),
            Value::Text(ref text) => Err(format!("`{name}` is {text}, which is no number")),
        }
    }

    pub fn evaluate(&self, text: &str, division: Division) -> Result<Number, String> {
        let quoted = || text.chars().take(60).flat_map(char::escape_debug).collect::<String>();
        evaluate(text, division, &|name, is_divisor| self.lookup(name, is_divisor))
            .map_err(|why| format!("in \"{}\": {why}", quoted()))
    }

    /// For a place of this type.
    pub fn number(&self, value: &Toml, scalar: Scalar) -> Result<Number, String> {
        let number = match *value {
            Toml::Integer(value) => Number::Whole(value.into()),
            Toml::Boolean(value) => Number::Whole(value.into()),
            Toml::Float(value) => Number::Real(value),
            Toml::String(ref text) => {
                self.evaluate(text, if scalar.is_float() { Division::Exact } else { Division::Truncating })?
            }
            _ => return Err(format!("expected a number, and not this {}", value.type_str())),
        };
        number.fit(scalar).map(|_| number)
    }

    pub fn count(&self, given: &Given, least: u64) -> Result<u64> {
        let count = self.number(given.get_ref(), Scalar::U64).map(|number| number.bits(Scalar::U64));
        let enough = |count| {
            if count < least { Err(format!("it is {count}, and has to be at least {least}")) } else { Ok(count) }
        };
        count.and_then(enough).map_err(|why| self.mistake(given.span(), why))
    }

    /// One to three counts. Those that are left out are 1.
    pub fn extent(&self, given: &Given, least: u64) -> Result<[u64; 3]> {
        let (counts, mut extent) = (items(given), [1; 3]);
        if !(1..=3).contains(&counts.len()) {
            return Err(self.mistake(given.span(), "give one, two or three counts"));
        }
        for (side, count) in extent.iter_mut().zip(&counts) {
            *side = self.count(count, least)?;
        }
        Ok(extent)
    }

    /// Replaces each `{axis}` or `{expression}` with its value.
    pub fn fill_in(&self, template: &str, at: Range<usize>) -> Result<String> {
        let mut parts = template.split('{');
        let head = parts.next().unwrap_or_default().to_owned();
        let filled = parts.try_fold(head, |text, part| {
            let (inside, after) = part.split_once('}').ok_or("a `{` has no `}`")?;
            let value = match self.params.contains_key(inside.trim()) {
                true => self.axis(inside.trim())?.plain(),
                false => self.evaluate(inside, Division::Truncating)?.to_string(),
            };
            Ok(text + &value + after)
        });
        filled.map_err(|why: String| self.mistake(at, why))
    }
}
