//! Turns an instance's steps into the backends' steps, with every repeat unrolled and every expression evaluated.

use crossflop_backends::{
    Argument, Binding, Checks, Dispatch, Error, Launch, Layout, Result, Scalar, Source, Span, Step, Usage, Variable,
};
use itertools::Itertools;

use super::{
    bindings::{BoundStep, BufferBinding, number_argument},
    contents::{MissingMembers, encode, merged},
    instance::{Buffer, Instance},
    mistake::{Checked, Locate, Mistake, ensure, mistake},
    schema::{Name, TomlValue},
    scope::{Purpose, Scope},
    variants::{Code, Operation},
};
use crate::benchmark::Phase;

const MOST_STEPS: u64 = 10_000;

/// A step, with its phase unless it is timed. A grid that is too large for any API gives an error in place of its step,
/// since that skips a row and is no mistake in the manifest.
type UnrolledStep = (Option<Phase>, Result<Step>);

/// `spans` has one span for each of the instance's buffers. Untimed steps have their runtime checks on in any case.
pub fn unroll(instance: &Instance, spans: &[Span], checks: Checks) -> Result<Vec<UnrolledStep>> {
    unroll_all(instance, spans, checks).map_err(|it| instance.manifest.files.locate(it))
}

fn unroll_all(instance: &Instance, spans: &[Span], checks: Checks) -> Checked<Vec<UnrolledStep>> {
    let (mut unrolled, mut count) = (Vec::new(), 0_u64);
    for step @ BoundStep { loaded, .. } in &instance.steps {
        let mut scope = instance.scope();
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

fn narrow(counts: [u64; 3], what: &str) -> Result<[u32; 3]> {
    let narrowed = counts.into_iter().filter_map(|count| count.try_into().ok()).collect_array();
    narrowed.ok_or_else(|| Error::Unsupported(format!("needs {counts:?} {what}; the limit of every API is below 2^32")))
}

/// Builds one repeat of one step.
struct StepBuilder<'a> {
    instance: &'a Instance,
    step: &'a BoundStep,
    scope: Scope<'a>,
    spans: &'a [Span],
    checks: Checks,
}

impl StepBuilder<'_> {
    fn buffer_name<'b>(&self, binding: &'b BufferBinding) -> &'b Name {
        &binding.buffers[self.scope.index.unwrap_or(0) as usize % binding.buffers.len()]
    }

    fn buffer(&self, binding: &BufferBinding) -> Checked<(&Buffer, Span)> {
        let name = self.buffer_name(binding);
        let index = self.instance.buffer_index(name.get_ref()).at(name)?;
        Ok((&self.instance.buffers[index], self.spans[index]))
    }

    fn set(&self, binding: &BufferBinding) -> Option<&TomlValue> {
        self.step.loaded.spec.set.get(binding.name.get_ref())
    }

    /// Encodes the step's `set`, laid over the buffer's `value`.
    fn value(&self, binding: &BufferBinding, layout: &Layout) -> Checked<Vec<u8>> {
        let name = self.buffer_name(binding);
        let in_buffers = self.instance.manifest.parsed.buffers.get(name.get_ref()).and_then(|it| it.value.as_ref());
        let (value, place) = match (in_buffers, self.set(binding)) {
            (Some(under), Some(over)) => (merged(under.get_ref(), over.get_ref()), over),
            (Some(only), None) | (None, Some(only)) => (only.get_ref().clone(), only),
            (None, None) => return Err(mistake(name, format!("`{name}` needs a `value` under [buffers]"))),
        };
        encode(self.scope, name.get_ref(), layout, &value, MissingMembers::Refused).at(place)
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
            ensure!(
                self.set(binding).is_none(),
                given,
                "`set` is for uniforms and immediates, and `{name}` is storage"
            );
            Ok(Argument::Pointer(span))
        };
        self.step.loaded.spec.args.iter().flatten().map(argument).collect()
    }

    /// Defines a macro for each axis. A `#line` after them keeps the compiler's messages pointing into the file.
    fn with_macros(&self, source: &Source, defines: &[Name]) -> Checked<Source> {
        let scope = self.scope.used_for(Purpose::Tuning);
        let define = |axis: &Name| Ok(format!("#define {axis} {}\n", scope.axis(axis.get_ref()).at(axis)?.plain()));
        Ok(match defines.iter().map(define).collect::<Checked<String>>()?.as_str() {
            "" => source.clone(),
            macros => Source::new(&source.path, format!("{macros}#line 1\n{}", source.text)),
        })
    }

    /// An empty grid gives no step, because it does nothing in WGSL and is an error in CUDA.
    fn kernel(&self, code: &Code, grid: [u64; 3]) -> Checked<Option<Step>> {
        let (spec, tuning) = (&self.step.loaded.spec, self.scope.used_for(Purpose::Tuning));
        if let (&Code::Native { ref source, language, ref defines }, Some(entry), Some(block)) =
            (code, &spec.entry, &spec.workgroup_size)
        {
            let (source, entry) = (self.with_macros(source, defines)?, tuning.interpolate(entry.get_ref()).at(entry)?);
            let block = tuning.extent(block, 1)?;
            let shared_bytes = spec.shared_bytes.as_ref().map_or(Ok(0), |bytes| self.scope.count(bytes, 0))?;
            let (shared_bytes, arguments) = (shared_bytes.try_into().unwrap_or(u32::MAX), self.native_arguments()?);
            if grid.contains(&0) {
                return Ok(None);
            }
            let (grid, block) = (narrow(grid, "workgroups")?, narrow(block, "invocations")?);
            let launch = Launch { source, language, entry, grid, block, shared_bytes, arguments, is_user_code: true };
            return Ok(Some(Step::Launch(launch)));
        }
        let variables = self.step.bindings.iter().filter_map(|binding| Some((binding, binding.variable.as_ref()?)));
        let bindings = variables.map(|(binding, it)| Ok((it.name.clone(), self.shader_binding(binding, it)?)));
        let bindings = bindings.collect::<Checked<_>>()?;
        let Some(entry) = self.step.entry_point.as_ref().filter(|_| !grid.contains(&0)) else { return Ok(None) };
        let (shader, entry, workgroups) = (entry.shader.clone(), entry.name.clone(), narrow(grid, "workgroups")?);
        let dispatch = Dispatch { shader, entry, workgroups, bindings, checks: self.checks, loop_iterations: None };
        Ok(Some(Step::Dispatch(dispatch)))
    }

    fn build(&self) -> Checked<Option<Step>> {
        let operand = |index: usize| self.buffer(&self.step.bindings[index]);
        match &self.step.loaded.operation {
            Operation::Clear(_) => Ok(Some(Step::Zero(operand(0)?.1))),
            Operation::Copy([place, _]) => {
                let ((source, from), (target, to)) = (operand(0)?, operand(1)?);
                let (bytes, room) = (source.shape.bytes, target.shape.bytes);
                ensure!(source.name != target.name, place, "it copies a buffer into itself");
                ensure!(bytes == room, place, "it copies {bytes} bytes into a buffer of {room}");
                Ok(Some(Step::Copy { from, to }))
            }
            Operation::Run { code, grid } => self.kernel(code, self.scope.extent(grid, 0)?),
        }
    }
}
