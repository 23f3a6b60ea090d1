//! Turns a buffer's `value`, `init` and `expect` into bytes, in the memory layout that WGSL gives its type.
//!
//! Users' `expect` files depend on the random inputs, so the generator must give the same bits in every release.

use std::path::PathBuf;

use crossflop_backends::{Error, Layout, Member, Result, Scalar};
use itertools::Itertools;
use toml::Value;

use super::{
    data_file::{DataFormat, NPZ_REFUSAL},
    hooks::{Hook, HookContext},
    mistake::ensure,
    number::{Number, range},
    scope::Scope,
    shape::{Shape, as_elements},
};
use crate::{
    benchmark::{Definition, scramble, unknown},
    files::has_extension,
};

const MOST_VALUE_BYTES: u64 = 1 << 20;

pub fn is_padding(member: &str) -> bool {
    let name = member.to_lowercase();
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    name.starts_with('_') || ["pad", "padding", "unused", "reserved"].contains(&stem)
}

/// Lays one value over another, member by member.
pub fn merged(under: &Value, over: &Value) -> Value {
    let (Value::Table(under), Value::Table(over)) = (under, over) else { return over.clone() };
    let mut table = under.clone();
    for (name, value) in over {
        table.insert(name.clone(), under.get(name).map_or_else(|| value.clone(), |old| merged(old, value)));
    }
    Value::Table(table)
}

pub fn listed_len(layout: &Layout, value: &Value) -> Option<u64> {
    match layout {
        Layout::Array { len: None, .. } => Some(value.as_array()?.len() as u64),
        Layout::Struct { members, .. } => {
            members.last().and_then(|last| listed_len(&last.layout, value.get(&last.name)?))
        }
        _ => None,
    }
}

pub struct Encoder<'a> {
    pub scope: Scope<'a>,
    /// Whether `set` is to complete the value. If not, only padding may be left out, since a size that is silently 0
    /// would make any kernel fast.
    pub is_partial: bool,
}

impl Encoder<'_> {
    /// Encodes the value of the buffer `name`, up to any runtime-sized array that the value leaves out.
    pub fn encode(&self, name: &str, layout: &Layout, value: &Value) -> Result<Vec<u8>, String> {
        let (head, stride, fixed_len) = as_elements(layout);
        let size = head + stride * fixed_len.or(listed_len(layout, value)).unwrap_or(0);
        let most = MOST_VALUE_BYTES >> 20;
        ensure!(size <= MOST_VALUE_BYTES, "`{name}` is too large for a `value`, whose limit is {most} MiB: use `init`");
        let mut bytes = vec![0; size as usize];
        self.write(layout, &mut bytes, value, name).map(|()| bytes)
    }

    fn write_struct(&self, members: &[Member], bytes: &mut [u8], value: &Value, path: &str) -> Result<(), String> {
        let names = || members.iter().map(|member| &member.name);
        let expected = || format!("`{path}` is a struct: give a table of {}", names().join(", "));
        let table = value.as_table().ok_or_else(expected)?;
        for key in table.keys() {
            ensure!(names().contains(key), "in `{path}`, {}", unknown("member", key, names()));
        }
        members.iter().try_for_each(|member| {
            let path = format!("{path}.{}", member.name);
            let is_optional = is_padding(&member.name) || member.layout.tail().is_some();
            match table.get(&member.name) {
                Some(value) => self.write(&member.layout, &mut bytes[member.offset as usize..], value, &path),
                None if is_optional || self.is_partial => Ok(()),
                None => Err(format!("`{path}` has no value")),
            }
        })
    }

    /// In an array or a vector, one value that is no list stands for every element.
    fn write(&self, layout: &Layout, bytes: &mut [u8], value: &Value, path: &str) -> Result<(), String> {
        let (element, stride, len) = match *layout {
            Layout::Scalar(scalar) => {
                let number = self.scope.number(value, scalar).map_err(|why| format!("`{path}`: {why}"))?;
                number.store(scalar, bytes);
                return Ok(());
            }
            Layout::Struct { ref members, .. } => return self.write_struct(members, bytes, value, path),
            Layout::Vector(lanes, scalar) => (&Layout::Scalar(scalar), scalar.bytes(), Some(lanes)),
            Layout::Array { ref element, stride, len } => (&**element, stride, len.or(listed_len(layout, value))),
        };
        let len = len.ok_or_else(|| format!("`{path}` takes a list. To fill it, use `init`"))?;
        let list = value.as_array();
        let listed = list.map_or(len, |list| list.len() as u64);
        ensure!(listed == len, "`{path}` has {len} elements, and not {listed}");
        (0..len).try_for_each(|index| {
            let value = list.map_or(value, |list| &list[index as usize]);
            self.write(element, &mut bytes[(index * stride) as usize..], value, &format!("{path}[{index}]"))
        })
    }
}

/// Where a buffer's first or expected contents come from. Each list has an item for each field of the buffer's shape.
pub enum DataSource {
    Zero,
    Constant(Vec<Number>),
    /// A range includes both of its ends.
    Random(Vec<[Number; 2]>),
    Permutation,
    File(PathBuf, DataFormat),
    Hook(Hook),
}

/// Opens the file that a value names, if it names one. The file sets the buffer's `len`, or has to agree with it.
pub fn named_file(
    scope: Scope,
    files: &Definition,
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
    let format = DataFormat::of_file(&path).map_err(in_file)?;
    *len = Some(format.elements(layout, *len).map_err(in_file)?);
    Ok(Some(DataSource::File(path, format)))
}

/// Floats stay clear of 0 and of negative numbers, which `log`, `sqrt` and `/` have no answer for.
fn default_range(scalar: Scalar) -> [Number; 2] {
    if scalar.is_float() { [Number::Real(1.0 / 1024.0), Number::Real(1.0)] } else { range(scalar).map(Number::Whole) }
}

/// A number from 0 to `most`, which is below 2^64.
fn up_to(most: i128, random: u64) -> i128 {
    (((most as u128 + 1) * u128::from(random)) >> 64) as i128
}

fn draw([least, most]: [Number; 2], scalar: Scalar, random: u64) -> Number {
    match least.whole().zip(most.whole()) {
        Some((least, most)) if !scalar.is_float() => Number::Whole(least + up_to(most - least, random)),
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
                for index in 0..field.count() {
                    let offset = field.offset(index);
                    number(at, index, offset).store(field.scalar, &mut bytes[offset as usize..]);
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
                let mut order: Vec<u64> = (0..shape.fields[0].count()).collect();
                for last in (1..order.len()).rev() {
                    order.swap(last, up_to(last as i128, scramble(seed, last as u64)) as usize);
                }
                filled(&|_, index, _| Number::Whole(order[index as usize].into()))
            }
            Self::File(path, format) => format
                .read(path, shape)
                .map_err(|error| Error::Invalid(format!("cannot read {}: {error}", path.display())))?,
            Self::Hook(hook) => {
                hook(context, shape).map_err(|why| Error::Invalid(format!("the function for `{name}`: {why}")))?
            }
        })
    }
}
