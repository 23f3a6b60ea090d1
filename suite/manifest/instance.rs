//! A manifest evaluated for one case and one variant. No data is made until asked for, so any size is cheap.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

use crossflop_backends::Result;

use super::{
    bindings::{self, BoundStep},
    buffers::Buffer,
    data_source::DataSource,
    hooks::{HookContext, InputReader},
    loaded::LoadedManifest,
    mistake::{Checked, Locate, ensure, mistake},
    schema::{BufferSpec, Name, Table, TomlValue},
    scope::{AxisUses, Purpose, Scope},
};
use crate::{
    benchmark::unknown,
    record::{Params, Work},
};

pub struct Instance {
    pub manifest: Rc<LoadedManifest>,
    params: Params,
    pub steps: Vec<BoundStep>,
    pub buffers: Vec<Rc<Buffer>>,
    /// The work of one execution. The first count gives the throughput.
    pub work: Vec<Work>,
    pub axis_uses: AxisUses,
}

fn work(scope: Scope, name: &Name, given: &TomlValue) -> Checked<Work> {
    let kinds = [Work::Bytes, Work::Flops, Work::Items];
    let kinds = BTreeMap::from(kinds.map(|kind| (kind(0.0).name(), kind)));
    let kind = kinds.get(&**name.get_ref()).ok_or_else(|| unknown("key", name.get_ref(), kinds.keys())).at(name)?;
    let amount = scope.used_for(Purpose::Problem).real(given)?;
    ensure!(amount.is_finite() && amount > 0.0, given, "the work is {amount}, and has to be above 0");
    Ok(kind(amount))
}

/// Checks that `[buffers]` has every buffer that a step names.
fn check_buffers_exist(scope: Scope, known: &Table<BufferSpec>, step: &BoundStep) -> Checked<()> {
    for binding in &step.bindings {
        let is_set = binding.variable.is_some() && step.loaded.spec.set.has(binding.name.get_ref());
        let Some(name) = binding.buffers.iter().find(|name| !is_set && !known.has(name.get_ref())) else { continue };
        let missing = unknown("buffer", name.get_ref(), known.names());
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
    /// `variant` is an index into the manifest's variants.
    pub fn new(manifest: &Rc<LoadedManifest>, params: &Params, variant: usize) -> Result<Self> {
        Self::evaluate(manifest, params, variant).map_err(|it| manifest.files.locate(it))
    }

    fn evaluate(manifest: &Rc<LoadedManifest>, params: &Params, variant: usize) -> Checked<Self> {
        let (axis_uses, parsed) = (RefCell::default(), &manifest.parsed);
        let scope = Scope::new(params, &axis_uses);
        // The steps of all variants decide the buffers, so that every variant gets the same.
        let mut steps = Vec::new();
        for (index, loaded) in manifest.variants.iter().enumerate() {
            for step in &loaded.steps {
                steps.push(bindings::bind(scope, &manifest.entry_points, index, step)?);
            }
        }
        // This comes first, since a misspelt buffer is better reported as missing than as unused.
        steps.iter().try_for_each(|step| check_buffers_exist(scope, &parsed.buffers, step))?;
        let buffer = |(name, spec)| Buffer::new(scope, manifest, &steps, variant, name, spec).map(Rc::new);
        let buffers = parsed.buffers.entries().map(buffer).collect::<Checked<_>>()?;
        let work = parsed.work.entries().map(|(name, given)| work(scope, name, given)).collect::<Checked<_>>()?;
        steps.retain(|step| step.variant == variant);
        Ok(Self { manifest: Rc::clone(manifest), params: params.clone(), steps, buffers, work, axis_uses })
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope::new(&self.params, &self.axis_uses)
    }

    pub fn buffer_index(&self, name: &str) -> Result<usize, String> {
        let index = self.buffers.iter().position(|buffer| buffer.name == name);
        index.ok_or_else(|| unknown("buffer", name, self.buffers.iter().map(|buffer| &buffer.name)))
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
