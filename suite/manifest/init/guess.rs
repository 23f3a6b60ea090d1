//! Guesses a first manifest's values and buffers from their names and types.

use std::collections::BTreeMap;

use crossflop_backends::{Layout, Resource, Scalar, Usage};
use itertools::Itertools;
use toml::Value;

use crate::manifest::{shape::Shape, value::is_padding};

/// A buffer of more numbers than this is filled, and not written out.
const MOST_LISTED: u64 = 64;

/// These are the words by which a name is taken for a count, the side of an array, or an end of a range.
const COUNTS: [&str; 8] = ["len", "length", "count", "num", "total", "elements", "items", "numel"];
const SIDES: [&str; 18] = [
    "n", "m", "k", "w", "h", "nx", "ny", "nz", "size", "side", "width", "height", "depth", "rows", "cols", "columns",
    "dim", "dims",
];
const STARTS: [&str; 9] = ["offset", "start", "base", "first", "begin", "from", "min", "low", "lo"];
const ENDS: [&str; 4] = ["last", "end", "stop", "limit"];

/// What can differ between the manifests for one shader.
#[derive(Clone, Debug, Default)]
pub struct Guess {
    /// There is no `n` if no array has a length to follow.
    pub n: Option<u64>,
    /// The values that replace the first guess, by the name of their member or buffer.
    pub changed: BTreeMap<String, String>,
}

/// The name of a member or a buffer, with another value that could be right for it.
pub type Alternative = (String, String);

/// Writes the values of one manifest, and collects their alternatives.
pub struct ValueWriter<'a> {
    pub guess: &'a Guess,
    pub alternatives: Vec<Alternative>,
    /// `n` is a side of a grid that has this many dimensions.
    pub dimensions: u32,
}

/// Splits a name in snake case or camel case.
fn words(name: &str) -> Vec<String> {
    let breaks = name.chars().zip(name.chars().skip(1).chain([' ']));
    let spaced: String = breaks
        .flat_map(|(c, next)| [Some(c), (c.is_lowercase() && next.is_uppercase()).then_some('_')])
        .flatten()
        .collect();
    spaced.split('_').map(str::to_lowercase).collect()
}

/// Quotes a key if TOML needs that.
pub fn key(name: &str) -> String {
    if name.is_ascii() { name.to_owned() } else { Value::from(name).to_string() }
}

impl ValueWriter<'_> {
    /// Takes the first of `values`, unless the guess has changed it.
    fn choose(&mut self, name: &str, values: &[&str]) -> String {
        let others = values.iter().filter(|it| **it != values[0]);
        self.alternatives.extend(others.map(|&it| (name.to_owned(), it.to_owned())));
        self.guess.changed.get(name).map_or(values[0], String::as_str).to_owned()
    }

    /// The expression for the number of elements in the grid.
    pub fn elements(&self) -> String {
        vec!["n"; self.dimensions as usize].join(" * ")
    }

    fn number(&mut self, name: &str, scalar: Scalar) -> String {
        let is_named = |any: &[&str]| words(name).iter().any(|word| any.contains(&word.as_str()));
        let (can_count, elements) = (self.guess.n.is_some() && scalar.bytes() > 2, format!("\"{}\"", self.elements()));
        let values: &[&str] = match () {
            () if scalar.is_float() => &["1.0", "0.5", "0.0"],
            () if is_named(&STARTS) => &["0", "1"],
            () if !can_count => &["1", "0", "64"],
            () if is_named(&SIDES) => &["\"n\"", &elements, "1"],
            () if is_named(&COUNTS) || is_named(&ENDS) => &[&elements, "\"n\"", "1"],
            () => &["1", &elements, "0"],
        };
        self.choose(name, values)
    }

    fn value(&mut self, name: &str, layout: &Layout) -> String {
        match layout {
            &Layout::Scalar(scalar) => self.number(name, scalar),
            &Layout::Vector(lanes, scalar) => {
                format!("[{}]", vec![self.number(name, scalar); lanes as usize].join(", "))
            }
            // One number stands for all of an array.
            Layout::Array { element, .. } => match **element {
                Layout::Vector(_, scalar) => self.number(name, scalar),
                ref element => self.value(name, element),
            },
            Layout::Struct { members, .. } => {
                let listed = members.iter().filter(|it| !is_padding(&it.name) && it.layout.tail().is_none());
                let mut entries = listed.map(|it| format!("{} = {}", key(&it.name), self.value(&it.name, &it.layout)));
                format!("{{ {} }}", entries.join(", "))
            }
        }
    }

    /// A buffer that any entry point reads is an input, since an earlier entry point may write only a part of it.
    pub fn buffer(&mut self, first_use: &Resource, is_input: bool) -> String {
        let (variable, mut keys) = (first_use.variable, Vec::new());
        let (layout, fields) =
            (&variable.layout, Shape::new(&variable.layout, 1).map(|it| it.fields).unwrap_or_default());
        let is_small = fields.iter().map(|field| field.count()).sum::<u64>() <= MOST_LISTED;
        let is_array = matches!(**layout, Layout::Array { .. });
        let is_parameter = !first_use.is_written && !is_array && (is_small || layout.tail().is_some());
        keys.extend(layout.tail().map(|_| format!("len = \"{}\"", self.elements())));
        let has_head = layout.tail().is_some_and(|(offset, _)| offset > 0);
        if is_parameter || has_head && is_input || variable.usage == Usage::Immediate {
            keys.push(format!("value = {}", self.value(&variable.name, layout)));
        }
        // A small buffer that is updated in place is taken for a counter or a sum.
        let is_filled = is_input && (layout.tail().is_some() || !is_parameter && (is_array || !is_small));
        if is_filled && variable.usage != Usage::Immediate {
            // An integer may be an index, or else a flag.
            let most = if self.guess.n.is_some() && fields.iter().all(|it| it.scalar.bytes() > 2) {
                "\"n - 1\""
            } else {
                "100"
            };
            let is_float = fields.iter().all(|field| field.scalar.is_float());
            let (range, flags) = (format!("{{ min = 0, max = {most} }}"), "{ min = 0, max = 1 }");
            let inits: &[&str] = match &fields[..] {
                _ if is_float => &["\"random\""],
                [only] if only.scalar.bytes() > 2 => &[&range, "\"permutation\"", flags, "\"zero\""],
                _ => &[&range, flags, "\"zero\""],
            };
            keys.push(format!("init = {}", self.choose(&variable.name, inits)));
        }
        let inside = if keys.is_empty() { String::new() } else { format!(" {} ", keys.join(", ")) };
        format!("{} = {{{inside}}}\n", key(&variable.name))
    }
}

/// Counts the integers of a layout that are named as the sides of something.
pub fn named_sides(name: &str, layout: &Layout) -> u64 {
    let is_side = words(name).iter().any(|word| SIDES.contains(&word.as_str()));
    match layout {
        Layout::Scalar(scalar) if is_side && !scalar.is_float() => 1,
        Layout::Vector(lanes, scalar) if is_side && !scalar.is_float() => *lanes,
        Layout::Struct { members, .. } => members.iter().map(|it| named_sides(&it.name, &it.layout)).sum(),
        _ => 0,
    }
}
