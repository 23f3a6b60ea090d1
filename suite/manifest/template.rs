//! Writes a first manifest for a shader, from the names and types of its bindings.
//!
//! What the numbers mean has to be guessed. The guesses aim to make the kernel run and touch its data.
//! The work is left uncounted, since a guessed count would give a made-up throughput.

use std::{collections::BTreeMap, path::Path};

use crossflop_backends::{Kernel, Layout, Program, Resource, Result, Scalar, Shader, Usage};
use heck::ToSnakeCase;
use itertools::Itertools;
use toml::Value;

use super::{contents::is_padding, shape::Shape};
use crate::record;

/// A buffer of more numbers than this is filled, and not written out.
const MOST_LISTED: u64 = 64;

/// These are the words by which a name is taken for a count or an end, the side of an array, or the start of a range.
const COUNTS: &[&str] =
    &["len", "length", "count", "num", "total", "elements", "items", "numel", "last", "end", "stop", "limit"];
const SIDES: &[&str] = &[
    "n", "m", "k", "w", "h", "nx", "ny", "nz", "size", "side", "width", "height", "depth", "rows", "cols", "columns",
    "dim", "dims",
];
const STARTS: &[&str] = &["offset", "start", "base", "first", "begin", "from", "min", "low", "lo"];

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

struct ValueWriter<'a> {
    guess: &'a Guess,
    alternatives: Vec<Alternative>,
    elements: &'a str,
}

fn has_word(name: &str, words: &[&str]) -> bool {
    name.to_snake_case().split('_').any(|word| words.contains(&word))
}

fn key(name: &str) -> String {
    if name.is_ascii() { name.to_owned() } else { Value::from(name).to_string() }
}

impl ValueWriter<'_> {
    /// Takes the first of `values`, unless the guess has changed it.
    fn choose(&mut self, name: &str, values: &[&str]) -> String {
        let others = values.iter().filter(|it| **it != values[0]);
        self.alternatives.extend(others.map(|&it| (name.to_owned(), it.to_owned())));
        self.guess.changed.get(name).map_or(values[0], String::as_str).to_owned()
    }

    fn number(&mut self, name: &str, scalar: Scalar) -> String {
        let (can_count, elements) = (self.guess.n.is_some() && scalar.bytes() > 2, format!("\"{}\"", self.elements));
        let values: &[&str] = match () {
            () if scalar.is_float() => &["1.0", "0.5", "0.0"],
            () if has_word(name, STARTS) => &["0", "1"],
            () if !can_count => &["1", "0", "64"],
            () if has_word(name, SIDES) => &["\"n\"", &elements, "1"],
            () if has_word(name, COUNTS) => &[&elements, "\"n\"", "1"],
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
    fn buffer(&mut self, first_use: &Resource, is_input: bool) -> String {
        let (variable, layout) = (first_use.variable, &first_use.variable.layout);
        let fields = Shape::new(layout, 1).map(|it| it.fields).unwrap_or_default();
        let is_small = fields.iter().map(|field| field.count()).sum::<u64>() <= MOST_LISTED;
        let is_array = matches!(**layout, Layout::Array { .. });
        let is_parameter = !first_use.is_written && !is_array && (is_small || layout.tail().is_some());
        let mut keys = Vec::from_iter(layout.tail().map(|_| format!("len = \"{}\"", self.elements)));
        let has_head = layout.tail().is_some_and(|(offset, _)| offset > 0);
        if is_parameter || has_head && is_input || variable.usage == Usage::Immediate {
            keys.push(format!("value = {}", self.value(&variable.name, layout)));
        }
        // A small buffer that is updated in place is taken for a counter or a sum.
        let is_filled = is_input && (layout.tail().is_some() || !is_parameter && (is_array || !is_small));
        if is_filled && variable.usage != Usage::Immediate {
            // An integer may be an index, or else a flag.
            let can_index = self.guess.n.is_some() && fields.iter().all(|it| it.scalar.bytes() > 2);
            let most = if can_index { "\"n - 1\"" } else { "100" };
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
fn named_sides(name: &str, layout: &Layout) -> u64 {
    let is_side = has_word(name, SIDES);
    match layout {
        Layout::Scalar(scalar) if is_side && !scalar.is_float() => 1,
        Layout::Vector(lanes, scalar) if is_side && !scalar.is_float() => *lanes,
        Layout::Struct { members, .. } => members.iter().map(|it| named_sides(&it.name, &it.layout)).sum(),
        _ => 0,
    }
}

/// Every device can bind this much.
const MOST_BUFFER_BYTES: u64 = 64 << 20;
/// The largest power of two that every API can dispatch along a dimension.
const MOST_WORKGROUPS: u64 = 1 << 15;

fn dimensions(kernel: Kernel) -> usize {
    kernel.entry.workgroup_size.iter().rposition(|&side| side > 1).unwrap_or(0) + 1
}

fn fixed_len(layout: &Layout) -> u64 {
    match layout {
        Layout::Array { len, .. } => len.unwrap_or(0),
        Layout::Struct { members, .. } => members.iter().map(|member| fixed_len(&member.layout)).max().unwrap_or(0),
        _ => 0,
    }
}

/// The values that n may take, from the least up. Arrays of a fixed length leave one.
fn sizes(program: &Program, dimensions: u32) -> Vec<u64> {
    let resources: Vec<_> = program.kernels().flat_map(Kernel::resources).collect();
    let storage = resources.iter().filter(|it| it.variable.usage != Usage::Uniform).map(|it| &it.variable.layout);
    let Some(stride) = storage.clone().filter_map(|layout| Some(layout.tail()?.1)).max() else {
        let len = storage.map(|layout| fixed_len(layout)).max().filter(|&len| len > 0);
        return Vec::from_iter(len.map(|len| ((len as f64).powf(1.0 / f64::from(dimensions)) + 1e-9) as u64));
    };
    let narrowest = program.kernels().map(|kernel| u64::from(kernel.entry.workgroup_size[0])).min().unwrap_or(1);
    let elements = (MOST_BUFFER_BYTES / stride).clamp(1, 1 << 20).min(narrowest * MOST_WORKGROUPS);
    let most = elements.ilog2() / dimensions;
    ((10 / dimensions).min(most)..=most).map(|power| 1 << power).collect()
}

/// Finds the names that set a side of a workgroup, by trying each. A side is an entry point and a dimension.
fn size_overrides(shader: &Shader, names: impl Iterator<Item = String>) -> Vec<((String, usize), String)> {
    let mut found = Vec::new();
    for name in names {
        let sides_of_size = |size: u32| {
            let mut changed = shader.clone();
            changed.settings.retain(|(set, _)| *set != name);
            let program = changed.set(&name, size).program_of(&[]).ok()?;
            let sides = program.kernels().cartesian_product(0..3).filter(|(it, k)| it.entry.workgroup_size[*k] == size);
            Some(sides.map(|(kernel, k)| (kernel.entry.name.clone(), k)).collect_vec())
        };
        let [two, four] = [2, 4].map(|size| sides_of_size(size).unwrap_or_default());
        found.extend(two.into_iter().filter(|side| four.contains(side)).map(|side| (side, name.clone())));
    }
    found
}

/// What is known of a shader, from which a manifest is written for any [`Guess`].
pub struct Template {
    shader: Shader,
    program: Program,
    size_overrides: Vec<((String, usize), String)>,
    /// The expression for the number of elements in the grid, of which `n` is a side.
    elements: String,
    /// The values that n may take, from the least up.
    pub sizes: Vec<u64>,
}

impl Template {
    pub fn new(mut shader: Shader) -> Result<Self> {
        let source = shader.files[0].clone();
        let attributes = || source.text.split("@workgroup_size").skip(1).filter_map(|after| after.split(')').next());
        let in_workgroup_size = |name: &String| attributes().any(|attribute| attribute.contains(name));
        for (name, scalar) in shader.required_overrides()? {
            let value = match scalar {
                None => "true",
                Some(scalar) if scalar.is_float() => "1.0",
                Some(_) if in_workgroup_size(&name) => "16",
                Some(_) => "1",
            };
            shader = shader.set(&name, value);
        }
        let program = shader.program_of(&[])?;
        let size_overrides = size_overrides(&shader, shader.settable().into_iter().filter(in_workgroup_size));

        // A grid of one dimension may still cover a matrix or a volume, whose sides a uniform names.
        let sides = program.declared.iter().map(|it| named_sides(&it.name, &it.layout)).sum::<u64>().clamp(1, 3);
        let in_grids = program.kernels().map(dimensions).max().filter(|&most| most > 1);
        let dimensions = in_grids.map_or(sides as u32, |most| most as u32);
        let elements = vec!["n"; dimensions as usize].join(" * ");
        Ok(Self { sizes: sizes(&program, dimensions), shader, program, size_overrides, elements })
    }

    /// Gives the manifest's text, and the changes that could be made to the guess. The shader lies beside it.
    pub fn write(&self, guess: &Guess) -> (String, Vec<Alternative>) {
        let mut values = ValueWriter { guess, alternatives: Vec::new(), elements: &self.elements };
        let resources = || self.program.kernels().flat_map(Kernel::resources);
        let is_read = |name: &String| resources().any(|it| it.is_read && it.variable.name == *name);
        let first_uses = resources().unique_by(|it| &it.variable.name);
        let buffers: String = first_uses.map(|it| values.buffer(&it, is_read(&it.variable.name))).collect();

        let mut axes = Vec::from_iter(guess.n.map(|n| ("n".to_owned(), format!("\"{}\"", record::Value::Integer(n)))));
        let mut steps = String::new();
        for kernel in self.program.kernels() {
            let length = if dimensions(kernel) == 1 { values.elements } else { "n" };
            let workgroups = |k: usize| {
                let size = kernel.entry.workgroup_size[k].to_string();
                let name = self.size_overrides.iter().find(|(side, _)| *side == (kernel.entry.name.clone(), k));
                let divisor = name.map_or(&size, |(_, name)| name);
                axes.extend(name.map(|(_, name)| (name.clone(), size.clone())));
                if guess.n.is_some() { format!("\"ceil_div({length}, {divisor})\"") } else { "1".into() }
            };
            let grid = (0..dimensions(kernel)).map(workgroups).join(", ");
            steps += &format!("\n[[dispatch]]\nentry = \"{}\"\nworkgroups = [{grid}]\n", kernel.entry.name);
        }
        let axes = axes.iter().chain(&self.shader.settings).unique_by(|(name, _)| name);
        let axes: String = axes.map(|(name, value)| format!("{} = [{value}]\n", key(name))).collect();

        let file = Path::new(self.shader.path()).file_name().unwrap_or_default().to_string_lossy();
        let (file, items) = (Value::from(&*file), if guess.n.is_some() { values.elements } else { "1" });
        let text = format!(
            "# The sizes, values and grids here are guesses from the shader's bindings. Check them.\n\
             shader = {file}\n\n\
             [axes] # list more values to sweep them; an axis may also set an override, const or alias\n{axes}\n\
             [buffers] # to check an output, add expect = \"FILE.npy\"; check = false marks scratch\n{buffers}{steps}\n\
             # For a throughput, count the bytes, flops or items of one execution:\n\
             # [work]\n# items = \"{items}\"\n"
        );
        (text, values.alternatives.into_iter().unique().collect())
    }
}
