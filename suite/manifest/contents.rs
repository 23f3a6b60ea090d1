//! What a buffer starts with, or is expected to end with.

use crossflop_backends::{Error, Layout, Result, Scalar};
use toml::Value;

use super::{
    data::DataFile,
    npy,
    number::{Number, load, range, store},
    reference::Hook,
    schema::Given,
    scope::Scope,
    shape::Shape,
};
use crate::{
    benchmark::{scramble, unknown},
    files::has_extension,
};

const WORDS: [&str; 3] = ["zero", "random", "permutation"];

/// Where there is a list, it has an item for each of the shape's fields.
#[derive(Clone)]
pub(super) enum Contents {
    Zero,
    Constant(Vec<Number>),
    /// Both ends are included.
    Random(Vec<[Number; 2]>),
    Permutation,
    File(DataFile),
    Hook(Hook),
}

/// The file that `given` names, if it names one, and the elements that it has.
pub(super) fn file(scope: Scope, given: &Given, layout: &Layout, len: Option<u64>) -> Result<Option<(DataFile, u64)>> {
    if given.get_ref().as_str().is_some_and(|name| has_extension(name, "npz")) {
        return Err(scope.mistake(given.span(), npy::ARCHIVE));
    }
    let name = given.get_ref().as_str().filter(|name| has_extension(name, "npy") || has_extension(name, "bin"));
    let Some(name) = name else { return Ok(None) };
    let path = scope.bundle.beside(&scope.fill_in(name, given.span())?);
    let file = DataFile::open(path.clone()).map_err(|error| error.to_string());
    let measured = file.and_then(|file| file.form.elements(layout, len).map(|len| Some((file, len))));
    measured.map_err(|why| scope.mistake(given.span(), format!("{}: {why}", path.display())))
}

/// Floats stay clear of 0 and of negative numbers, which `log`, `sqrt` and `/` have no answer for.
fn usual_range(scalar: Scalar) -> [Number; 2] {
    if scalar.is_float() { [Number::Real(1.0 / 1024.0), Number::Real(1.0)] } else { range(scalar).map(Number::Whole) }
}

fn draw([least, most]: [Number; 2], scalar: Scalar, random: u64) -> Number {
    match least.whole().zip(most.whole()) {
        Some((least, most)) if !scalar.is_float() => {
            Number::Whole(least + (((most - least + 1) as u128 * u128::from(random)) >> 64) as i128)
        }
        _ => {
            let share = random as f64 / 2_f64.powi(64);
            Number::Real(least.real() * (1.0 - share) + most.real() * share)
        }
    }
}

impl Contents {
    /// A number, for every place in the buffer.
    pub fn constant(scope: Scope, value: &Value, shape: &Shape) -> Result<Self, String> {
        shape.fields.iter().map(|field| scope.number(value, field.scalar)).collect::<Result<_, _>>().map(Self::Constant)
    }

    /// An `init` that is no file.
    pub fn generated(scope: Scope, value: &Value, shape: &Shape) -> Result<Self, String> {
        let scalars = shape.fields.iter().map(|field| field.scalar);
        match (value, value.as_str().map(str::to_lowercase).as_deref(), shape.fields.as_slice()) {
            (_, Some("zero"), _) => Ok(Self::Zero),
            (_, Some("random"), _) => Ok(Self::Random(scalars.map(usual_range).collect())),
            (_, Some("permutation"), [field]) => {
                let last = Number::Whole(i128::from(field.count()) - 1);
                let is_exact = Number::of(last.fit(field.scalar)?, field.scalar).whole() == last.whole();
                if is_exact {
                    Ok(Self::Permutation)
                } else {
                    Err(format!("{} cannot count to {last}", field.scalar.name()))
                }
            }
            (_, Some("permutation"), _) => Err("a permutation needs an array of numbers".into()),
            (Value::String(word), ..) if word.chars().all(char::is_alphabetic) && !scope.params.contains_key(word) => {
                Err(unknown("init", word, WORDS))
            }
            (Value::Table(table), ..) => {
                let ends = table.get("min").zip(table.get("max")).filter(|_| table.len() == 2);
                let (least, most) = ends.ok_or("a range has the keys `min` and `max`, and no other")?;
                let ends = |scalar| match [scope.number(least, scalar)?, scope.number(most, scalar)?] {
                    [least, most] if least.real() <= most.real() && (most.real() - least.real()).is_finite() => {
                        Ok([least, most])
                    }
                    [least, most] => Err(format!("there is no range from {least} to {most}")),
                };
                scalars.map(ends).collect::<Result<_, _>>().map(Self::Random)
            }
            (Value::Array(_), ..) => Err("a list goes under `value`".into()),
            _ => Self::constant(scope, value, shape),
        }
    }

    /// The same on every device and in every run: the buffer's name is the seed. `call` calls a hook.
    pub fn bytes(&self, name: &str, shape: &Shape, call: impl FnOnce(&Hook) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let seed = name.bytes().fold(1, |seed, byte| scramble(seed, byte.into()));
        let filled = |number: &dyn Fn(usize, u64, u64) -> Number| {
            let mut bytes = shape.zeroes();
            for (at, field) in shape.fields.iter().enumerate() {
                for (index, offset) in (0..field.count()).map(|index| (index, field.offset(index))) {
                    store(&mut bytes, offset, field.scalar, number(at, index, offset).bits(field.scalar));
                }
            }
            bytes
        };
        Ok(match self {
            Self::Zero => shape.zeroes(),
            Self::Constant(numbers) => filled(&|field, _, _| numbers[field]),
            Self::Random(ends) => {
                filled(&|at, _, offset| draw(ends[at], shape.fields[at].scalar, scramble(seed, offset)))
            }
            Self::Permutation => {
                let (mut bytes, field) = (filled(&|_, index, _| Number::Whole(index.into())), &shape.fields[0]);
                for last in (1..field.count()).rev() {
                    let other = (u128::from(last + 1) * u128::from(scramble(seed, last))) >> 64;
                    let [a, b] = [last, other as u64].map(|index| field.offset(index));
                    let [at_a, at_b] = [a, b].map(|offset| load(&bytes, offset, field.scalar));
                    store(&mut bytes, a, field.scalar, at_b);
                    store(&mut bytes, b, field.scalar, at_a);
                }
                bytes
            }
            Self::File(file) => file
                .read(shape)
                .map_err(|error| Error::Invalid(format!("cannot read {}: {error}", file.path.display())))?,
            Self::Hook(hook) => call(hook)?,
        })
    }
}
