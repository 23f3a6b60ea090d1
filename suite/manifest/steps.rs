//! Turns an instance's steps into the backends' steps, with every repeat unrolled and every expression evaluated.

use crossflop_backends::{
    Argument, Binding, Checks, Dispatch, Language, Launch, Layout, Result, Scalar, Span, Step, Usage, Variable,
};

use super::{
    bindings::{BoundStep, BufferBinding, number_argument},
    code::{Code, EntryPoint},
    contents::{Encoder, merged},
    instance::{Buffer, Instance},
    mistake::{Checked, Locate, Mistake, ensure, mistake},
    schema::{Name, TomlValue},
    scope::{Purpose, Scope},
};
use crate::benchmark::{Phase, grid_sides};

const MOST_STEPS: u64 = 10_000;

/// A step, with its phase unless it is timed. A grid that is too large for any API gives an error in place of its step,
/// since that skips a row and is no mistake in the manifest.
type UnrolledStep = (Option<Phase>, Result<Step>);

type Spans<'a> = &'a dyn Fn(&str) -> Result<Span>;

/// Untimed steps have their runtime checks on in any case.
pub fn unroll(instance: &Instance, spans: Spans, checks: Checks) -> Checked<Vec<UnrolledStep>> {
    let (mut unrolled, mut count) = (Vec::new(), 0_u64);
    for step @ BoundStep { loaded, .. } in &instance.steps {
        let mut scope = Scope::new(&instance.params, &instance.axis_uses);
        let repeat = loaded.spec.repeat.as_ref().map_or(Ok(1), |given| scope.count(given, 0))?;
        count = count.saturating_add(repeat);
        ensure!(count <= MOST_STEPS, &loaded.place, "this makes {count} steps, and the limit is {MOST_STEPS}");
        let checks = if loaded.phase.is_none() { checks } else { Checks::On };
        for index in 0..repeat {
            scope.index = Some(index);
            let built = match (StepBuilder { instance, step, scope, spans, checks }).build() {
                Err(Mistake::Elsewhere(too_large)) => Some(Err(too_large)),
                built => built?.map(Ok),
            };
            unrolled.extend(built.map(|built| (loaded.phase, built)));
        }
    }
    // A check that never runs would pass anything.
    for BoundStep { loaded, .. } in instance.steps.iter().filter(|step| step.loaded.phase != Some(Phase::Setup)) {
        let phase_runs = unrolled.iter().any(|(phase, _)| *phase == loaded.phase);
        ensure!(phase_runs, &loaded.place, "nothing runs here: the grid is empty, or `repeat` is 0");
    }
    Ok(unrolled)
}

struct StepBuilder<'a> {
    instance: &'a Instance,
    step: &'a BoundStep,
    scope: Scope<'a>,
    spans: Spans<'a>,
    checks: Checks,
}

impl StepBuilder<'_> {
    fn buffer_name<'b>(&self, binding: &'b BufferBinding) -> &'b Name {
        &binding.buffers[self.scope.index.unwrap_or(0) as usize % binding.buffers.len()]
    }

    fn buffer(&self, binding: &BufferBinding) -> Checked<(&Buffer, Span)> {
        let name = self.buffer_name(binding);
        Ok((self.instance.buffer(name.get_ref()).at(name)?, (self.spans)(name.get_ref())?))
    }

    fn set(&self, binding: &BufferBinding) -> Option<&TomlValue> {
        self.step.loaded.spec.set.get(&binding.name)
    }

    /// Encodes the step's `set`, laid over the buffer's `value`.
    fn value(&self, binding: &BufferBinding, layout: &Layout) -> Checked<Vec<u8>> {
        let name = self.buffer_name(binding);
        let in_buffers = self.instance.manifest.parsed.buffers.get(name).and_then(|it| it.value.as_ref());
        let (value, place) = match (in_buffers, self.set(binding)) {
            (Some(under), Some(over)) => (merged(under.get_ref(), over.get_ref()), over),
            (Some(only), None) | (None, Some(only)) => (only.get_ref().clone(), only),
            (None, None) => return Err(mistake(name, format!("`{name}` needs a `value` under [buffers]"))),
        };
        Encoder { scope: self.scope, is_partial: false }.encode(name.get_ref(), layout, &value).at(place)
    }

    fn shader_binding(&self, binding: &BufferBinding, variable: &Variable) -> Checked<Binding> {
        if self.set(binding).is_some() || variable.usage == Usage::Immediate || self.buffer(binding)?.0.is_by_value {
            return self.value(binding, &variable.layout).map(Binding::Uniform);
        }
        let (name, (buffer, span)) = (self.buffer_name(binding), self.buffer(binding)?);
        let alias = self.step.bindings.iter().find(|it| it.name != binding.name && self.buffer_name(it) == name);
        if let Some(alias) = alias.filter(|_| variable.usage == Usage::Storage { writable: true }) {
            let both = format!("both `{}` and `{}`", binding.name, alias.name);
            return Err(mistake(name, format!("`{name}` is bound to {both}, which WGSL forbids if one is writable")));
        }
        let (bytes, least) = (buffer.shape.bytes, variable.layout.least_bytes());
        ensure!(bytes >= least, name, "`{name}` has {bytes} bytes, and `{}` needs {least}", binding.name);
        Ok(Binding::Storage(span))
    }

    fn native_arguments(&self) -> Checked<Vec<Argument>> {
        const UNTYPED: &str = "a number is written with its type, as in \"u32(n)\" or \"f32(0.5)\"";
        let mut bindings = self.step.bindings.iter();
        let argument = |given: &Name| {
            if let Some((type_name, expression)) = number_argument(given.get_ref()) {
                let scalar = Scalar::ALL.into_iter().find(|it| it.name() == type_name).ok_or(UNTYPED).at(given)?;
                let bits = self.scope.number(&expression.into(), scalar).at(given)?.bits(scalar);
                return Ok(Argument::Value(bits.to_le_bytes()[..scalar.bytes() as usize].to_vec()));
            }
            let binding = bindings.next().ok_or(UNTYPED).at(given)?;
            let (name, (buffer, span)) = (&binding.name, self.buffer(binding)?);
            if buffer.is_by_value {
                let pass = if given.get_ref().contains('&') { Argument::Constant } else { Argument::Value };
                return self.value(binding, &buffer.shape.layout).map(pass);
            }
            let is_set = self.set(binding).is_some();
            ensure!(!is_set, given, "`set` is for uniforms and immediates, and `{name}` is storage");
            Ok(Argument::Pointer(span))
        };
        self.step.loaded.spec.args.iter().flatten().map(argument).collect()
    }

    fn dispatch(&self, entry: &EntryPoint, grid: [u64; 3]) -> Checked<Step> {
        let variables = self.step.bindings.iter().zip(&entry.used);
        let bindings = variables.map(|(binding, (it, _))| Ok((it.name.clone(), self.shader_binding(binding, it)?)));
        let (bindings, workgroups) = (bindings.collect::<Checked<_>>()?, grid_sides(&grid, "workgroups")?);
        let (shader, entry, checks) = (entry.shader.clone(), entry.name.clone(), self.checks);
        Ok(Step::Dispatch(Dispatch { shader, entry, workgroups, bindings, checks, loop_iterations: None }))
    }

    fn launch(&self, code: &Code, language: Language, grid: [u64; 3]) -> Checked<Step> {
        let (spec, tuning) = (&self.step.loaded.spec, self.scope.used_for(Purpose::Tuning));
        let source = code.with_macros(tuning)?;
        let entry = spec.entry.as_ref().map_or(Ok(String::new()), |it| tuning.interpolate(it.get_ref()).at(it))?;
        let block = tuning.extent(&spec.workgroup_size, 1)?;
        let shared_bytes = spec.shared_bytes.as_ref().map_or(Ok(0), |bytes| self.scope.count(bytes, 0))?;
        let (shared_bytes, arguments) = (shared_bytes.try_into().unwrap_or(u32::MAX), self.native_arguments()?);
        let (grid, block) = (grid_sides(&grid, "workgroups")?, grid_sides(&block, "invocations")?);
        Ok(Step::Launch(Launch { source, language, entry, grid, block, shared_bytes, arguments, is_user_code: true }))
    }

    fn clear_or_copy(&self) -> Checked<Step> {
        let (source, from) = self.buffer(&self.step.bindings[0])?;
        let Some(place) = &self.step.loaded.spec.copy else { return Ok(Step::Zero(from)) };
        let (target, to) = self.buffer(&self.step.bindings[1])?;
        let (bytes, room) = (source.shape.bytes, target.shape.bytes);
        ensure!(source.name != target.name, place, "it copies a buffer into itself");
        ensure!(bytes == room, place, "it copies {bytes} bytes into a buffer of {room}");
        Ok(Step::Copy { from, to })
    }

    /// An empty grid gives no step, because it does nothing in WGSL and is an error in CUDA.
    fn build(&self) -> Checked<Option<Step>> {
        let grid = self.scope.extent(&self.step.loaded.spec.workgroups, 0)?;
        let step = match (&self.step.entry_point, self.step.loaded.code.as_deref()) {
            (Some(entry), _) => self.dispatch(entry, grid)?,
            (_, Some(code @ &Code { language: Some(language), .. })) => self.launch(code, language, grid)?,
            _ => self.clear_or_copy()?,
        };
        Ok((!grid.contains(&0)).then_some(step))
    }
}
