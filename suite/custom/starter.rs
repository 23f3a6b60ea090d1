//! Writes a first manifest for a shader, from its own bindings.
//!
//! It has to guess what the numbers mean. It guesses so that the kernel runs and touches its data,
//! and leaves the work uncounted, since a guessed count would give a made-up throughput.

use std::{fmt::Write, path::Path};

use crossflop_backends::{Kernel, Layout, Program, Resource, Result, Scalar, Shader, Source, Usage};
use toml::Value;

use super::{shape::Shape, value::is_padding};

/// Every device can bind this much.
const MOST_BUFFER_BYTES: u64 = 64 << 20;
/// The largest power of two that every API can dispatch along a dimension.
const MOST_WORKGROUPS: u64 = 1 << 15;
/// A buffer of more numbers than this is filled, and not written out.
const MOST_LISTED: u64 = 64;

const COUNTS: [&str; 8] = ["len", "length", "count", "num", "total", "elements", "items", "numel"];
const SIDES: [&str; 18] = [
    "n", "m", "k", "w", "h", "nx", "ny", "nz", "size", "side", "width", "height", "depth", "rows", "cols", "columns",
    "dim", "dims",
];

struct Guess {
    /// `n` is a side of a grid that has so many dimensions.
    dimensions: u32,
    /// Whether there is an `n`. There is none if no array has a length to follow.
    has_size: bool,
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
fn key(name: &str) -> String {
    if name.is_ascii() { name.to_owned() } else { Value::from(name).to_string() }
}

impl Guess {
    fn elements(&self) -> String {
        vec!["n"; self.dimensions as usize].join(" * ")
    }

    fn number(&self, name: &str, scalar: Scalar) -> String {
        let has = |any: &[&str]| {
            self.has_size && scalar.bytes() > 2 && words(name).iter().any(|word| any.contains(&word.as_str()))
        };
        match () {
            () if scalar.is_float() => "1.0".into(),
            () if words(name).iter().any(|word| ["offset", "start", "base"].contains(&word.as_str())) => "0".into(),
            () if has(&SIDES) => "\"n\"".into(),
            () if has(&COUNTS) => format!("\"{}\"", self.elements()),
            () => "1".into(),
        }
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

    /// `is_input` if it is read before any earlier entry point has written it.
    fn buffer(&self, first_use: &Resource, is_input: bool) -> String {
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
            // An integer may be an index.
            let most = if self.has_size && fields.iter().all(|it| it.scalar.bytes() > 2) { "\"n - 1\"" } else { "100" };
            let is_float = fields.iter().all(|field| field.scalar.is_float());
            keys.push(if is_float {
                "init = \"random\"".into()
            } else {
                format!("init = {{ min = 0, max = {most} }}")
            });
        }
        let inside = if keys.is_empty() { String::new() } else { format!(" {} ", keys.join(", ")) };
        format!("{} = {{{inside}}}\n", key(&variable.name))
    }
}

fn dimensions(kernel: Kernel) -> usize {
    kernel.workgroup_size().iter().rposition(|&side| side > 1).unwrap_or(0) + 1
}

/// The length of the longest array of a fixed size.
fn fixed_len(layout: &Layout) -> u64 {
    match layout {
        Layout::Array { len, .. } => len.unwrap_or(0),
        Layout::Struct { members, .. } => members.iter().map(|member| fixed_len(&member.layout)).max().unwrap_or(0),
        _ => 0,
    }
}

/// A shader with a loop may take n steps for each element, so it starts smaller.
fn size(program: &Program, dimensions: u32, has_loop: bool) -> Option<u64> {
    let resources: Vec<_> = program.kernels().flat_map(Kernel::resources).collect();
    let storage = resources.iter().filter(|it| it.variable.usage != Usage::Uniform).map(|it| &it.variable.layout);
    let Some(stride) = storage.clone().filter_map(|layout| Some(layout.tail()?.1)).max() else {
        let len = storage.map(|layout| fixed_len(layout)).max().filter(|&len| len > 0)?;
        return Some(((len as f64).powf(1.0 / f64::from(dimensions)) + 1e-9) as u64);
    };
    let elements = (MOST_BUFFER_BYTES / stride).clamp(1, if has_loop { 1 << 14 } else { 1 << 20 });
    let narrowest = program.kernels().map(|kernel| u64::from(kernel.workgroup_size()[0])).min().unwrap_or(1);
    Some(1 << (elements.ilog2() / dimensions).min((narrowest * MOST_WORKGROUPS).ilog2()))
}

/// For each entry point and dimension, the `override` that is its workgroup size.
fn size_overrides(shader: &Shader, names: &[&str]) -> Vec<(String, usize, String)> {
    let mut found = Vec::new();
    for name in names {
        let probe = |size: u32| {
            let mut changed = shader.clone();
            changed.settings.retain(|(set, _)| set != name);
            let program = changed.set(name, size).program_of(&[]).ok()?;
            let sides =
                program.kernels().flat_map(|it| (0..3).map(move |k| (it.name().to_owned(), k, it.workgroup_size()[k])));
            Some(sides.filter(|(.., side)| *side == size).map(|(entry, k, _)| (entry, k)).collect::<Vec<_>>())
        };
        let [two, four] = [2, 4].map(|size| probe(size).unwrap_or_default());
        found.extend(two.into_iter().filter(|it| four.contains(it)).map(|(entry, k)| (entry, k, name.to_string())));
    }
    found
}

/// The manifest's text. It names the shader as a file beside it.
pub fn starter(source: &Source) -> Result<String> {
    let mut shader = Shader { files: vec![source.clone()], settings: Vec::new() };
    let in_attribute = |name: &str| {
        source
            .text
            .split("@workgroup_size")
            .skip(1)
            .any(|after| after.split(')').next().is_some_and(|it| it.contains(name)))
    };
    let overrides = shader.outline()?.overrides;
    for it in overrides.iter().filter(|it| !it.has_default) {
        let value = it.scalar.map_or("true", |scalar| match () {
            () if scalar.is_float() => "1.0",
            () if in_attribute(&it.name) => "16",
            () => "1",
        });
        shader = shader.set(&it.name, value);
    }
    let program = shader.program_of(&[])?;
    program.admit_resources()?;
    let settable = shader.settable();
    let tunable =
        size_overrides(&shader, &settable.iter().map(String::as_str).filter(|it| in_attribute(it)).collect::<Vec<_>>());

    let has_loop = source
        .text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .any(|word| ["for", "while", "loop"].contains(&word));
    let dimensions = program.kernels().map(dimensions).max().unwrap_or(1) as u32;
    let n = size(&program, dimensions, has_loop);
    let guess = Guess { dimensions, has_size: n.is_some() };

    let mut axes: Vec<_> =
        n.map(|n| ("n".to_owned(), format!("[\"{}\"]", crate::catalog::Value::Integer(n)))).into_iter().collect();
    let (mut buffers, mut dispatches, mut seen) = (String::new(), String::new(), Vec::new());
    for kernel in program.kernels() {
        for resource in kernel.resources() {
            if !seen.contains(&&resource.variable.name) {
                seen.push(&resource.variable.name);
                buffers += &guess.buffer(&resource, resource.is_read);
            }
        }
        let own = self::dimensions(kernel);
        let side = |k: usize| {
            let size = kernel.workgroup_size()[k].to_string();
            let name =
                tunable.iter().find(|(entry, at, _)| entry == kernel.name() && *at == k).map(|(.., name)| name.clone());
            axes.extend(name.clone().map(|name| (name, format!("[{size}]"))));
            let span = if own == 1 { guess.elements() } else { "n".into() };
            if guess.has_size { format!("\"ceil_div({span}, {})\"", name.unwrap_or(size)) } else { "1".into() }
        };
        let grid: Vec<_> = (0..own).map(side).collect();
        write!(dispatches, "\n[[dispatch]]\nentry = \"{}\"\nworkgroups = [{}]\n", kernel.name(), grid.join(", ")).ok();
    }
    axes.extend(shader.settings.iter().map(|(name, value)| (name.clone(), format!("[{value}]"))));
    let is_first =
        |&(at, (name, _)): &(usize, &(String, String))| axes[..at].iter().all(|(earlier, _)| earlier != name);
    let axes: String = axes
        .iter()
        .enumerate()
        .filter(is_first)
        .map(|(_, (name, values))| format!("{} = {values}\n", key(name)))
        .collect();

    let file = Value::from(Path::new(&*source.path).file_name().unwrap_or_default().to_string_lossy().as_ref());
    Ok(format!(
        "# The sizes, values and grids here are guesses from the shader's bindings. Check them.\n\
         shader = {file}\n\n\
         [axes] # list more values to sweep them; an axis may also set an override, const or alias\n{axes}\n\
         [buffers] # to check an output, add expect = \"FILE.npy\"; check = false marks scratch\n{buffers}{dispatches}\n\
         # For a throughput, count the bytes, flops or items of one execution:\n\
         # [work]\n# items = \"{}\"\n",
        if guess.has_size { guess.elements() } else { "1".into() }
    ))
}
