//! Lays a manifest's `value` out as WGSL lays its type out.

use crossflop_backends::Layout;
use toml::Value;

use super::{number::store, scope::Scope};
use crate::benchmark::unknown;

const MOST_BYTES: u64 = 1 << 20;

/// Whether a member of a struct may be left out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Gaps {
    /// Only padding may: a size that is silently 0 would make any kernel fast.
    Refused,
    /// The value is to be completed by `set`.
    Allowed,
}

pub(super) fn is_padding(member: &str) -> bool {
    let name = member.to_lowercase();
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
    name.starts_with('_') || ["pad", "padding", "unused", "reserved"].contains(&stem)
}

/// `over`'s members replace those of `under`.
pub(super) fn merged(under: &Value, over: &Value) -> Value {
    let (Value::Table(under), Value::Table(over)) = (under, over) else { return over.clone() };
    let mut table = under.clone();
    for (name, value) in over {
        table.insert(name.clone(), under.get(name).map_or_else(|| value.clone(), |old| merged(old, value)));
    }
    Value::Table(table)
}

/// The length of the list that a value has for the runtime-sized array.
pub(super) fn tail_len(layout: &Layout, value: &Value) -> Option<u64> {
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
    gaps: Gaps,
    bytes: Vec<u8>,
}

impl Encoder<'_> {
    /// One value that is no list stands for every element.
    fn elements(
        &mut self,
        (element, stride, len): (&Layout, u64, u64),
        at: u64,
        value: &Value,
        path: &str,
    ) -> Result<(), String> {
        match value.as_array() {
            Some(list) if list.len() as u64 != len => {
                Err(format!("`{path}` has {len} elements, and not {}", list.len()))
            }
            list => (0..len).try_for_each(|index| {
                let value = list.map_or(value, |list| &list[index as usize]);
                self.write(element, at + index * stride, value, &format!("{path}[{index}]"))
            }),
        }
    }

    fn write(&mut self, layout: &Layout, at: u64, value: &Value, path: &str) -> Result<(), String> {
        match *layout {
            Layout::Scalar(scalar) => {
                let number = self.scope.number(value, scalar).map_err(|why| format!("`{path}`: {why}"))?;
                store(&mut self.bytes, at, scalar, number.bits(scalar));
                Ok(())
            }
            Layout::Vector(lanes, scalar) => {
                self.elements((&Layout::Scalar(scalar), scalar.bytes(), lanes), at, value, path)
            }
            Layout::Array { ref element, stride, len } => {
                let len =
                    len.or(tail_len(layout, value)).ok_or(format!("`{path}` takes a list. To fill it, use `init`"))?;
                self.elements((element, stride, len), at, value, path)
            }
            Layout::Struct { ref members, .. } => {
                let names = || members.iter().map(|member| &member.name);
                let table = value.as_table().ok_or_else(|| {
                    format!("`{path}` is a struct: give a table of {}", names().cloned().collect::<Vec<_>>().join(", "))
                })?;
                if let Some(stray) = table.keys().find(|key| names().all(|name| name != *key)) {
                    return Err(format!("in `{path}`, {}", unknown("member", stray, names())));
                }
                members.iter().try_for_each(|member| {
                    let path = format!("{path}.{}", member.name);
                    match table.get(&member.name) {
                        Some(value) => self.write(&member.layout, at + member.offset, value, &path),
                        None if self.gaps == Gaps::Allowed
                            || is_padding(&member.name)
                            || member.layout.tail().is_some() =>
                        {
                            Ok(())
                        }
                        None => Err(format!("`{path}` has no value")),
                    }
                })
            }
        }
    }
}

/// The bytes of `name`, up to any runtime-sized array that the value leaves out.
pub(super) fn encode(scope: Scope, name: &str, layout: &Layout, value: &Value, gaps: Gaps) -> Result<Vec<u8>, String> {
    let listed = tail_len(layout, value).unwrap_or(0);
    let size = layout.tail().map_or(layout.least_bytes(), |(offset, stride)| offset + listed * stride);
    if size > MOST_BYTES {
        return Err(format!(
            "`{name}` is too large for a `value`, whose limit is {} MiB: use `init`",
            MOST_BYTES >> 20
        ));
    }
    let mut encoder = Encoder { scope, gaps, bytes: vec![0; size as usize] };
    encoder.write(layout, 0, value, name).map(|()| encoder.bytes)
}
