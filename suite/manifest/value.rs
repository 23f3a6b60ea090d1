//! Encodes a manifest's `value` in the memory layout that WGSL gives its type.

use crossflop_backends::Layout;
use itertools::Itertools;
use toml::Value;

use super::{mistake::ensure, number::store, scope::Scope};
use crate::benchmark::unknown;

const MOST_BYTES: u64 = 1 << 20;

/// Whether a member of a struct may be left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MissingMembers {
    /// Only padding may be left out, since a size that is silently 0 would make any kernel fast.
    Refused,
    /// The value is to be completed by `set`.
    Allowed,
}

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

/// The length of the list that a value has for the runtime-sized array.
pub fn tail_len(layout: &Layout, value: &Value) -> Option<u64> {
    match layout {
        Layout::Array { len: None, .. } => Some(value.as_array()?.len() as u64),
        Layout::Struct { members, .. } => {
            members.last().and_then(|last| tail_len(&last.layout, value.get(&last.name)?))
        }
        _ => None,
    }
}

struct Encoder<'a> {
    scope: Scope<'a>,
    missing: MissingMembers,
    bytes: Vec<u8>,
}

impl Encoder<'_> {
    /// Writes `len` elements, `stride` bytes apart. One value that is no list stands for every element.
    fn elements(
        &mut self,
        element: &Layout,
        [at, stride, len]: [u64; 3],
        value: &Value,
        path: &str,
    ) -> Result<(), String> {
        let list = value.as_array();
        let listed = list.map_or(len, |list| list.len() as u64);
        ensure!(listed == len, "`{path}` has {len} elements, and not {listed}");
        (0..len).try_for_each(|index| {
            let value = list.map_or(value, |list| &list[index as usize]);
            self.write(element, at + index * stride, value, &format!("{path}[{index}]"))
        })
    }

    fn write(&mut self, layout: &Layout, at: u64, value: &Value, path: &str) -> Result<(), String> {
        match *layout {
            Layout::Scalar(scalar) => {
                let number = self.scope.number(value, scalar).map_err(|why| format!("`{path}`: {why}"))?;
                store(&mut self.bytes, at, scalar, number.bits(scalar));
                Ok(())
            }
            Layout::Vector(lanes, scalar) => {
                self.elements(&Layout::Scalar(scalar), [at, scalar.bytes(), lanes], value, path)
            }
            Layout::Array { ref element, stride, len } => {
                let len =
                    len.or(tail_len(layout, value)).ok_or(format!("`{path}` takes a list. To fill it, use `init`"))?;
                self.elements(element, [at, stride, len], value, path)
            }
            Layout::Struct { ref members, .. } => {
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
                        Some(value) => self.write(&member.layout, at + member.offset, value, &path),
                        None if is_optional || self.missing == MissingMembers::Allowed => Ok(()),
                        None => Err(format!("`{path}` has no value")),
                    }
                })
            }
        }
    }
}

/// Encodes the value of the buffer `name`, up to any runtime-sized array that the value leaves out.
pub fn encode(
    scope: Scope,
    name: &str,
    layout: &Layout,
    value: &Value,
    missing: MissingMembers,
) -> Result<Vec<u8>, String> {
    let listed = tail_len(layout, value).unwrap_or(0);
    let size = layout.tail().map_or(layout.least_bytes(), |(offset, stride)| offset + listed * stride);
    let most = MOST_BYTES >> 20;
    ensure!(size <= MOST_BYTES, "`{name}` is too large for a `value`, whose limit is {most} MiB: use `init`");
    let mut encoder = Encoder { scope, missing, bytes: vec![0; size as usize] };
    encoder.write(layout, 0, value, name).map(|()| encoder.bytes)
}
