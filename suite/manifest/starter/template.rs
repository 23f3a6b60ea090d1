//! Writes a first manifest for a shader, from its own bindings.
//!
//! It has to guess what the numbers mean. It guesses so that the kernel runs and touches its data,
//! and leaves the work uncounted, since a guessed count would give a made-up throughput.

use std::{cell::RefCell, fmt::Write, path::Path};

use crossflop_backends::{Kernel, Layout, Program, Result, Shader, Source, Usage};
use toml::Value;

use super::values::{Guess, Values, key, named_sides};

/// Every device can bind this much.
const MOST_BUFFER_BYTES: u64 = 64 << 20;
/// The largest power of two that every API can dispatch along a dimension.
const MOST_WORKGROUPS: u64 = 1 << 15;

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

/// The values that n may take, from the least up. Arrays of a fixed length leave one.
fn sizes(program: &Program, dimensions: u32) -> Vec<u64> {
    let resources: Vec<_> = program.kernels().flat_map(Kernel::resources).collect();
    let storage = resources.iter().filter(|it| it.variable.usage != Usage::Uniform).map(|it| &it.variable.layout);
    let Some(stride) = storage.clone().filter_map(|layout| Some(layout.tail()?.1)).max() else {
        let len = storage.map(|layout| fixed_len(layout)).max().filter(|&len| len > 0);
        return Vec::from_iter(len.map(|len| ((len as f64).powf(1.0 / f64::from(dimensions)) + 1e-9) as u64));
    };
    let narrowest = program.kernels().map(|kernel| u64::from(kernel.workgroup_size()[0])).min().unwrap_or(1);
    let elements = (MOST_BUFFER_BYTES / stride).clamp(1, 1 << 20).min(narrowest * MOST_WORKGROUPS);
    let most = elements.ilog2() / dimensions;
    ((10 / dimensions).min(most)..=most).map(|power| 1 << power).collect()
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

/// What is known of a shader, from which a manifest is written for any [`Guess`].
pub struct Starter {
    shader: Shader,
    program: Program,
    /// For each entry point and dimension, the `override` that is its workgroup size.
    tunable: Vec<(String, usize, String)>,
    dimensions: u32,
}

impl Starter {
    pub fn new(source: &Source) -> Result<Self> {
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
        let tunable = size_overrides(
            &shader,
            &settable.iter().map(String::as_str).filter(|it| in_attribute(it)).collect::<Vec<_>>(),
        );

        // A grid of one dimension may still cover a matrix or a volume, whose sides a uniform names.
        let sides = program.declared.iter().map(|it| named_sides(&it.name, &it.layout)).sum::<u64>().clamp(1, 3);
        let dimensions =
            program.kernels().map(dimensions).max().filter(|&most| most > 1).map_or(sides as u32, |most| most as u32);
        Ok(Self { shader, program, tunable, dimensions })
    }

    pub fn sizes(&self) -> Vec<u64> {
        sizes(&self.program, self.dimensions)
    }

    /// The manifest's text, and the changes that could be made to the guess. It names the shader as a file beside it.
    pub fn write(&self, guess: &Guess) -> (String, Vec<(String, String)>) {
        let (&Self { ref shader, ref program, ref tunable, dimensions }, n) = (self, guess.n);
        let guess = Values { guess, alternatives: RefCell::default(), dimensions, has_size: n.is_some() };
        let is_read = |name: &String| {
            program.kernels().flat_map(Kernel::resources).any(|it| it.is_read && it.variable.name == *name)
        };

        let mut axes: Vec<_> =
            n.map(|n| ("n".to_owned(), format!("[\"{}\"]", crate::record::Value::Integer(n)))).into_iter().collect();
        let (mut buffers, mut dispatches, mut seen) = (String::new(), String::new(), Vec::new());
        for kernel in program.kernels() {
            for resource in kernel.resources() {
                if !seen.contains(&&resource.variable.name) {
                    seen.push(&resource.variable.name);
                    buffers += &guess.buffer(&resource, is_read(&resource.variable.name));
                }
            }
            let own = self::dimensions(kernel);
            let side = |k: usize| {
                let size = kernel.workgroup_size()[k].to_string();
                let name = tunable
                    .iter()
                    .find(|(entry, at, _)| entry == kernel.name() && *at == k)
                    .map(|(.., name)| name.clone());
                axes.extend(name.clone().map(|name| (name, format!("[{size}]"))));
                let span = if own == 1 { guess.elements() } else { "n".into() };
                if guess.has_size { format!("\"ceil_div({span}, {})\"", name.unwrap_or(size)) } else { "1".into() }
            };
            let grid: Vec<_> = (0..own).map(side).collect();
            write!(dispatches, "\n[[dispatch]]\nentry = \"{}\"\nworkgroups = [{}]\n", kernel.name(), grid.join(", "))
                .ok();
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

        let file = Value::from(Path::new(shader.path()).file_name().unwrap_or_default().to_string_lossy().as_ref());
        let text = format!(
            "# The sizes, values and grids here are guesses from the shader's bindings. Check them.\n\
         shader = {file}\n\n\
         [axes] # list more values to sweep them; an axis may also set an override, const or alias\n{axes}\n\
         [buffers] # to check an output, add expect = \"FILE.npy\"; check = false marks scratch\n{buffers}{dispatches}\n\
         # For a throughput, count the bytes, flops or items of one execution:\n\
         # [work]\n# items = \"{}\"\n",
            if guess.has_size { guess.elements() } else { "1".into() }
        );
        (text, guess.alternatives.take())
    }
}
