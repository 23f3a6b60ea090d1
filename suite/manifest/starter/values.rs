//! Guesses a first manifest's values and buffers from their names and types.

use itertools::Itertools;
use std::{cell::RefCell, collections::BTreeMap};

use crossflop_backends::{Layout, Resource, Scalar, Usage};
use toml::Value;

use crate::manifest::{shape::Shape, value::is_padding};

/// A buffer of more numbers than this is filled, and not written out.
const MOST_LISTED: u64 = 64;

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
    /// `None` if no array has a length to follow.
    pub n: Option<u64>,
    /// By the name of a member or a buffer: what is written in the place of the first guess.
    pub changed: BTreeMap<String, String>,
}

/// Writes the values of one manifest.
pub(super) struct Values<'a> {
    pub guess: &'a Guess,
    /// Each name, with another value that could be right for it.
    pub alternatives: RefCell<Vec<(String, String)>>,
    /// `n` is a side of a grid that has so many dimensions.
    pub dimensions: u32,
    /// Whether there is an `n`. There is none if no array has a length to follow.
    pub has_size: bool,
}

fn words(name: &str) -> Vec<String> {
    let breaks = name.chars().zip(name.chars().skip(1).chain([' ']));
    let spaced: String = breaks
        .flat_map(|(c, next)| [Some(c), (c.is_lowercase() && next.is_uppercase()).then_some('_')])
        .flatten()
        .collect();
    spaced.split('_').map(str::to_lowercase).collect()
}

/// A key as TOML needs it.
pub(super) fn key(name: &str) -> String {
    if name.is_ascii() { name.to_owned() } else { Value::from(name).to_string() }
}

impl Values<'_> {
    /// The first of `values`, unless the guess has changed it.
    fn choose(&self, name: &str, values: &[&str]) -> String {
        let others = values[1..].iter().filter(|it| **it != values[0]).map(|it| (name.to_owned(), (*it).to_owned()));
        let mut alternatives = self.alternatives.borrow_mut();
        *alternatives = alternatives.drain(..).chain(others).unique().collect();
        self.guess.changed.get(name).map_or(values[0], String::as_str).to_owned()
    }

    pub fn elements(&self) -> String {
        vec!["n"; self.dimensions as usize].join(" * ")
    }

    fn number(&self, name: &str, scalar: Scalar) -> String {
        let is_named = |any: &[&str]| words(name).iter().any(|word| any.contains(&word.as_str()));
        let (can_count, elements) = (self.has_size && scalar.bytes() > 2, format!("\"{}\"", self.elements()));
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

    fn value(&self, name: &str, layout: &Layout) -> String {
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
                let members: Vec<_> =
                    listed.map(|it| format!("{} = {}", key(&it.name), self.value(&it.name, &it.layout))).collect();
                format!("{{ {} }}", members.join(", "))
            }
        }
    }

    /// `is_input` if any entry point reads it. An earlier one that writes it may write only a part.
    pub fn buffer(&self, first_use: &Resource, is_input: bool) -> String {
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
        // What is small and updated in place is a counter or a sum.
        let is_filled = is_input && (layout.tail().is_some() || !is_parameter && (is_array || !is_small));
        if is_filled && variable.usage != Usage::Immediate {
            // An integer may be an index, or else a flag.
            let most = if self.has_size && fields.iter().all(|it| it.scalar.bytes() > 2) { "\"n - 1\"" } else { "100" };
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

/// How many of a layout's integers are named as the sides of something.
pub(super) fn named_sides(name: &str, layout: &Layout) -> u64 {
    let is_side = words(name).iter().any(|word| SIDES.contains(&word.as_str()));
    match layout {
        Layout::Scalar(scalar) if is_side && !scalar.is_float() => 1,
        Layout::Vector(lanes, scalar) if is_side && !scalar.is_float() => *lanes,
        Layout::Struct { members, .. } => members.iter().map(|it| named_sides(&it.name, &it.layout)).sum(),
        _ => 0,
    }
}
