//! Where a buffer's first or expected contents come from, and how they are generated.
//!
//! Users' `expect` files depend on the random inputs, so the generator must give the same bits in every release.

use crossflop_backends::{Error, Layout, Result, Scalar};
use toml::Value;

use super::{
    data_file::DataFile,
    files::ManifestFiles,
    hooks::{Hook, HookContext},
    mistake::ensure,
    npy::NPZ_REFUSAL,
    number::{Number, load, range, store},
    scope::Scope,
    shape::Shape,
};
use crate::{
    benchmark::{scramble, unknown},
    files::has_extension,
};

/// Each list has an item for each field of the buffer's shape.
pub enum DataSource {
    Zero,
    Constant(Vec<Number>),
    /// A range includes both of its ends.
    Random(Vec<[Number; 2]>),
    Permutation,
    File(DataFile),
    Hook(Hook),
}

/// Opens the file that a value names, if it names one. The file sets the buffer's `len`, or has to agree with it.
pub fn file(
    scope: Scope,
    files: &ManifestFiles,
    value: &Value,
    layout: &Layout,
    len: &mut Option<u64>,
) -> Result<Option<DataSource>, String> {
    let name = value.as_str().unwrap_or_default();
    ensure!(!has_extension(name, "npz"), "{NPZ_REFUSAL}");
    if !has_extension(name, "npy") && !has_extension(name, "bin") {
        return Ok(None);
    }
    let path = files.resolve(&scope.interpolate(name)?);
    let in_file = |why| format!("{}: {why}", path.display());
    let file = DataFile::open(path.clone()).map_err(in_file)?;
    *len = Some(file.format.elements(layout, *len).map_err(in_file)?);
    Ok(Some(DataSource::File(file)))
}

/// Floats stay clear of 0 and of negative numbers, which `log`, `sqrt` and `/` have no answer for.
fn default_range(scalar: Scalar) -> [Number; 2] {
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

impl DataSource {
    /// Reads one number that fills the whole buffer.
    pub fn constant(scope: Scope, value: &Value, shape: &Shape) -> Result<Self, String> {
        shape.fields.iter().map(|field| scope.number(value, field.scalar)).collect::<Result<_, _>>().map(Self::Constant)
    }

    /// Reads an `init` that names no file.
    pub fn generated(scope: Scope, value: &Value, shape: &Shape) -> Result<Self, String> {
        let scalars = shape.fields.iter().map(|field| field.scalar);
        match (value, value.as_str().map(str::to_lowercase).as_deref(), shape.fields.as_slice()) {
            (_, Some("zero"), _) => Ok(Self::Zero),
            (_, Some("random"), _) => Ok(Self::Random(scalars.map(default_range).collect())),
            (_, Some("permutation"), [field]) => {
                let last = Number::Whole(i128::from(field.count()) - 1);
                let is_exact = Number::from_bits(last.fit(field.scalar)?, field.scalar).whole() == last.whole();
                ensure!(is_exact, "{} cannot count to {last}", field.scalar.name());
                Ok(Self::Permutation)
            }
            (_, Some("permutation"), _) => Err("a permutation needs an array of numbers".into()),
            (Value::String(word), ..) if word.chars().all(char::is_alphabetic) && !scope.params.contains_key(word) => {
                Err(unknown("init", word, ["zero", "random", "permutation"]))
            }
            (Value::Table(table), ..) => {
                let ends = table.get("min").zip(table.get("max")).filter(|_| table.len() == 2);
                let (least, most) = ends.ok_or("a range has the keys `min` and `max`, and no other")?;
                let ends = |scalar| {
                    let [least, most] = [scope.number(least, scalar)?, scope.number(most, scalar)?];
                    let width = most.real() - least.real();
                    ensure!(width >= 0.0 && width.is_finite(), "there is no range from {least} to {most}");
                    Ok([least, most])
                };
                scalars.map(ends).collect::<Result<_, _>>().map(Self::Random)
            }
            (Value::Array(_), ..) => Err("a list goes under `value`".into()),
            _ => Self::constant(scope, value, shape),
        }
    }

    /// The bytes are the same on every device and in every run, since the buffer's name is the seed.
    pub fn bytes(&self, name: &str, shape: &Shape, context: &HookContext) -> Result<Vec<u8>> {
        let seed = name.bytes().fold(1, |seed, byte| scramble(seed, byte.into()));
        let filled = |number: &dyn Fn(usize, u64, u64) -> Number| {
            let mut bytes = vec![0; shape.bytes as usize];
            for (at, field) in shape.fields.iter().enumerate() {
                for (index, offset) in (0..field.count()).map(|index| (index, field.offset(index))) {
                    store(&mut bytes, offset, field.scalar, number(at, index, offset).bits(field.scalar));
                }
            }
            bytes
        };
        Ok(match self {
            Self::Zero => vec![0; shape.bytes as usize],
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
            Self::Hook(hook) => {
                hook.call(context, shape).map_err(|why| Error::Invalid(format!("the function for `{name}`: {why}")))?
            }
        })
    }
}
