//! Evaluates a manifest for one case and one variant. No data is made until asked for, so any size is cheap.
//!
//! A buffer's type comes from the shaders, and all else from `[buffers]`.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use crossflop_backends::{Error, Layout, Result, Scalar, Usage, Variable};

use super::{
    bindings::{self, BoundStep, BufferUsage, bindings_of},
    compare::Tolerance,
    contents::{DataSource, Encoder, listed_len, named_file},
    hooks::{HookContext, InputReader},
    loaded::LoadedManifest,
    mistake::{Checked, Locate, ensure, mistake},
    schema::{BufferSpec, Name, Table, TomlValue, in_order},
    scope::{AxisUses, Purpose, Scope},
    shape::{Shape, as_elements},
};
use crate::{
    benchmark::unknown,
    record::{Params, Work},
};

pub struct Buffer {
    pub name: String,
    pub shape: Shape,
    pub tolerance: Tolerance,
    pub init: DataSource,
    /// The encoded `value`, which is laid over the start of `init`.
    pub value: Vec<u8>,
    pub expect: Option<DataSource>,
    /// The buffer is only ever a uniform or an immediate with a `value`, and so is passed by value.
    pub is_by_value: bool,
    pub is_scratch: bool,
    /// What the instance's own variant does to the buffer.
    pub usage: BufferUsage,
    /// The first variant's timed steps write the buffer, and it is not scratch.
    pub is_output: bool,
    /// The buffer has an `expect` that bears on the timed steps. One that only setup writes, or nothing, does not.
    pub has_reference: bool,
}

/// Finds the variable that gives a buffer its type, and so the unit of its `len`. Timed steps come before the others,
/// the first variant before later ones, and a variable of the same name before one that is only bound to the buffer.
fn defining_variable<'a>(steps: &'a [BoundStep], buffer: &str) -> Option<&'a Variable> {
    let bound = bindings_of(steps, buffer).into_iter().filter_map(|(step, it)| Some((step, it.variable.as_ref()?)));
    let best = bound.min_by_key(|(step, it)| (step.loaded.phase.is_some(), step.variant, it.name != buffer));
    best.map(|(_, it)| it).or_else(|| steps.iter().flat_map(BoundStep::declared).find(|it| it.name == buffer))
}

/// A buffer's type is a shader's, or else its `type`, or else that of a buffer that it is copied to or from.
fn layout(scope: Scope, steps: &[BoundStep], name: &Name, spec: &BufferSpec) -> Checked<Arc<Layout>> {
    let in_shaders = |name: &Name| defining_variable(steps, name.get_ref()).map(|it| Arc::clone(&it.layout));
    if let Some(given) = &spec.scalar {
        ensure!(in_shaders(name).is_none(), given, "`{name}` has its type from the shader");
        let text = scope.interpolate(given.get_ref()).at(given)?;
        let scalar = Scalar::ALL.into_iter().find(|scalar| scalar.name().eq_ignore_ascii_case(&text));
        let scalar = scalar.ok_or_else(|| unknown("type", &text, Scalar::ALL.map(Scalar::name))).at(given)?;
        let element = Arc::new(Layout::Scalar(scalar));
        return Ok(Arc::new(Layout::Array { element, stride: scalar.bytes(), len: None }));
    }
    let bindings = bindings_of(steps, name.get_ref());
    let copies = bindings.iter().filter(|(step, _)| step.loaded.spec.copy.is_some());
    let mut peers = copies.flat_map(|(step, _)| &step.bindings).flat_map(|binding| &binding.buffers);
    if let Some(layout) = in_shaders(name).or_else(|| peers.find_map(in_shaders)) {
        return Ok(layout);
    }
    ensure!(bindings.is_empty(), name, "no shader uses `{name}`, so give its `type`, such as \"f32\"");
    let declared = steps.iter().flat_map(BoundStep::declared).map(|variable| &variable.name);
    Err(mistake(name, format!("nothing uses this buffer: {}", unknown("variable", name, declared))))
}

/// The length that `len`, or a list under `value`, gives to a runtime-sized array.
fn stated_len(scope: Scope, name: &Name, spec: &BufferSpec, layout: &Layout) -> Checked<Option<u64>> {
    let listed = spec.value.as_ref().and_then(|value| listed_len(layout, value.get_ref()));
    let Some(given) = &spec.len else { return Ok(listed) };
    let (.., fixed) = as_elements(layout);
    let len = scope.count(given, 1)?;
    let (other, source) = fixed.map_or((listed.unwrap_or(len), "value"), |fixed| (fixed, "type"));
    ensure!(len == other, given, "`len` is {len}, and the {source} of `{name}` makes it {other}");
    Ok(Some(len))
}

fn tolerance(scope: Scope, given: &Option<TomlValue>) -> Checked<Option<f64>> {
    let Some(given) = given else { return Ok(None) };
    let tolerance = scope.real(given)?;
    ensure!(tolerance.is_finite() && tolerance >= 0.0, given, "a tolerance is a number from 0");
    Ok(Some(tolerance))
}

impl Buffer {
    /// `steps` has the steps of every variant, and `variant` is the index of the one that will run.
    fn new(
        scope: Scope,
        manifest: &LoadedManifest,
        steps: &[BoundStep],
        variant: usize,
        name: &Name,
        spec: &BufferSpec,
    ) -> Checked<Self> {
        let (scope, text) = (scope.used_for(Purpose::Problem), name.get_ref().as_str());
        let (init_hook, expect_hook) = (manifest.hooks.init.get(text), manifest.hooks.expect.get(text));
        let (is_scratch, is_expected) = (spec.check == Some(false), spec.expect.is_some() || expect_hook.is_some());
        let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        let is_twice = spec.init.is_some() && init_hook.is_some() || spec.expect.is_some() && expect_hook.is_some();
        ensure!(is_plain, name, "a buffer's name has only letters, digits, `_` and `-`");
        ensure!(!is_twice, name, "`{name}` is given both here and by a function");
        ensure!(!(is_scratch && is_expected), name, "`{name}` has both `expect` and `check = false`");

        // A file may give the length, so files are opened before the shape is known.
        let layout = layout(scope, steps, name, spec)?;
        let mut len = stated_len(scope, name, spec, &layout)?;
        let mut file = |given: &Option<TomlValue>| match given {
            Some(given) => named_file(scope, &manifest.files, given.get_ref(), &layout, &mut len).at(given),
            None => Ok(None),
        };
        let mut init = file(&spec.init)?.or(init_hook.cloned().map(DataSource::Hook));
        let mut expect = file(&spec.expect)?.or(expect_hook.cloned().map(DataSource::Hook));
        let len = len.unwrap_or(0);
        ensure!(len > 0 || layout.tail().is_none(), name, "`{name}` has a runtime-sized array, and needs a `len`");
        let shape = Shape::new(&layout, len).map_err(|why| format!("`{name}`: {why}")).at(name)?;
        if let (None, Some(given)) = (&init, &spec.init) {
            init = Some(DataSource::generated(scope, given.get_ref(), &shape).at(given)?);
        }
        if let (None, Some(given)) = (&expect, &spec.expect) {
            expect = Some(DataSource::constant(scope, given.get_ref(), &shape).at(given)?);
        }

        let bindings = bindings_of(steps, text);
        let uses = bindings.iter().filter(|(_, it)| it.access.is_some()).map(|(_, it)| it.variable.as_ref());
        let is_uniform = |it: Option<&Variable>| it.is_some_and(|it| !matches!(it.usage, Usage::Storage { .. }));
        let is_by_value = init.is_none() && uses.chain([defining_variable(steps, text)]).all(is_uniform);
        // A uniform may hold a tile's size as well as the problem's.
        let encoder = Encoder { scope: scope.used_for(Purpose::Other), is_partial: is_by_value };
        let encode = |given: &TomlValue| encoder.encode(text, &layout, given.get_ref()).at(given);
        let usage = |variant| BufferUsage::of(&bindings, variant, is_by_value);
        Ok(Self {
            name: text.to_owned(),
            tolerance: Tolerance {
                relative: tolerance(scope, &spec.tolerance)?,
                absolute: tolerance(scope, &spec.absolute_tolerance)?.unwrap_or(0.0),
            },
            init: init.unwrap_or(DataSource::Zero),
            value: spec.value.as_ref().map_or(Ok(Vec::new()), encode)?,
            expect,
            is_by_value,
            is_scratch,
            usage: usage(variant),
            is_output: !is_scratch && usage(0).is_written,
            has_reference: is_expected && (0..manifest.variants.len()).any(|variant| usage(variant).is_restored()),
            shape,
        })
    }

    pub fn is_expected(&self) -> bool {
        self.expect.is_some()
    }

    /// Whether the buffer is an output that only other rows can confirm.
    pub fn is_compared(&self) -> bool {
        self.is_output && !self.is_expected()
    }

    /// Whether the buffer is an input that a native kernel could change. Each sample would then get other data.
    pub fn must_stay_unchanged(&self) -> bool {
        self.usage.is_native_argument && !self.usage.is_restored()
    }

    /// Whether all that is asked of the buffer is that every execution writes the same to it.
    pub fn must_be_repeatable(&self) -> bool {
        self.usage.is_written && !self.is_scratch && !self.is_expected()
    }
}

pub struct Instance {
    pub manifest: Rc<LoadedManifest>,
    pub params: Params,
    pub steps: Vec<BoundStep>,
    pub buffers: Vec<Rc<Buffer>>,
    pub work: Vec<Work>,
    pub axis_uses: AxisUses,
}

fn work(scope: Scope, name: &Name, given: &TomlValue) -> Checked<Work> {
    let kinds = [Work::Bytes, Work::Flops, Work::Items];
    let kinds = BTreeMap::from(kinds.map(|kind| (kind(0.0).name(), kind)));
    let kind = kinds.get(&**name.get_ref()).ok_or_else(|| unknown("key", name, kinds.keys())).at(name)?;
    let amount = scope.used_for(Purpose::Problem).real(given)?;
    ensure!(amount.is_finite() && amount > 0.0, given, "the work is {amount}, and has to be above 0");
    Ok(kind(amount))
}

fn check_buffers_exist(scope: Scope, known: &Table<BufferSpec>, step: &BoundStep) -> Checked<()> {
    for binding in &step.bindings {
        let is_set = binding.variable.is_some() && step.loaded.spec.set.contains_key(&binding.name);
        let Some(name) = binding.buffers.iter().find(|&name| !is_set && !known.contains_key(name)) else { continue };
        let missing = unknown("buffer", name, known.keys());
        let why = match &step.entry_point {
            Some(entry) if *name == binding.name => {
                format!("`{}` in {} uses `{name}`, and under [buffers] {missing}", entry.name, entry.shader.path())
            }
            None if scope.params.contains_key(name.get_ref()) => {
                format!("a number is written with its type, as in \"u32({name})\"")
            }
            _ => missing,
        };
        return Err(mistake(name, why));
    }
    Ok(())
}

impl Instance {
    pub fn new(manifest: &Rc<LoadedManifest>, params: &Params, variant: &str) -> Result<Self> {
        let index = manifest.variants.iter().position(|it| it.name == variant);
        let variant = index.ok_or_else(|| Error::Failed(format!("there is no variant `{variant}`")))?;
        Self::evaluate(manifest, params, variant).map_err(|it| manifest.files.locate(it))
    }

    fn evaluate(manifest: &Rc<LoadedManifest>, params: &Params, variant: usize) -> Checked<Self> {
        let (axis_uses, parsed) = (AxisUses::default(), &manifest.parsed);
        let scope = Scope::new(params, &axis_uses);
        // The steps of all variants decide the buffers, so that every variant gets the same.
        let all = manifest.variants.iter().enumerate().flat_map(|(at, it)| it.steps.iter().map(move |step| (at, step)));
        let mut steps = all.map(|(at, step)| bindings::bind(scope, at, step)).collect::<Checked<Vec<_>>>()?;
        // This comes first, since a misspelt buffer is better reported as missing than as unused.
        steps.iter().try_for_each(|step| check_buffers_exist(scope, &parsed.buffers, step))?;
        let buffer = |(name, spec)| Buffer::new(scope, manifest, &steps, variant, name, spec).map(Rc::new);
        let buffers = in_order(&parsed.buffers).map(buffer).collect::<Checked<_>>()?;
        let work = in_order(&parsed.work).map(|(name, given)| work(scope, name, given)).collect::<Checked<_>>()?;
        steps.retain(|step| step.variant == variant);
        Ok(Self { manifest: Rc::clone(manifest), params: params.clone(), steps, buffers, work, axis_uses })
    }

    pub fn buffer(&self, name: &str) -> Result<&Rc<Buffer>, String> {
        let found = self.buffers.iter().find(|buffer| buffer.name == name);
        found.ok_or_else(|| unknown("buffer", name, self.buffers.iter().map(|buffer| &buffer.name)))
    }

    /// Makes a buffer's contents. `inputs` serves a Rust function that asks for other buffers.
    pub fn contents(&self, buffer: &Buffer, source: &DataSource, inputs: InputReader) -> Result<Vec<u8>> {
        source.bytes(&buffer.name, &buffer.shape, &HookContext { params: &self.params, inputs })
    }

    /// Makes what a buffer holds before any setup.
    pub fn initial(&self, buffer: &Buffer) -> Result<Vec<u8>> {
        let mut bytes = self.contents(buffer, &buffer.init, &|_| Err("`init` cannot read a buffer".into()))?;
        bytes[..buffer.value.len()].copy_from_slice(&buffer.value);
        Ok(bytes)
    }
}
