//! A case's buffers: their types from the shaders, and all else from `[buffers]`.

use std::sync::Arc;

use crossflop_backends::{Layout, Result, Scalar, Usage, Variable};

use super::{
    contents::{self, Contents},
    reference::Hooks,
    schema::{self, Name},
    scope::{Purpose, Scope},
    script::{Deed, Phase},
    shape::Shape,
    tolerance::Tolerance,
    value::{self, Gaps},
    wiring::{Port, Wired},
};
use crate::benchmark::unknown;

pub struct Buffer {
    pub name: String,
    pub shape: Shape,
    pub tolerance: Tolerance,
    pub(super) init: Contents,
    /// Its `value`, which is laid over the start of `init`.
    pub(super) head: Vec<u8>,
    pub(super) expect: Option<Contents>,
    /// It is only ever a uniform or an immediate with a `value`, and so is passed by value.
    pub(super) is_value: bool,
    pub is_scratch: bool,
}

impl Buffer {
    pub fn is_expected(&self) -> bool {
        self.expect.is_some()
    }
}

/// Every step of every variant, so that all of them get the same buffers.
pub(super) type Steps<'a> = [&'a Wired<'a>];

fn ports<'a>(steps: &'a Steps, buffer: &'a str) -> impl Iterator<Item = &'a Port> {
    steps
        .iter()
        .flat_map(|step| &step.ports)
        .filter(move |port| port.buffers.iter().any(|name| name.get_ref() == buffer))
}

/// The variable that gives a buffer its type, and so the unit of its `len`. Timed steps come before the others, the
/// first variant before later ones, and a namesake before a variable that is only bound to it.
fn variable<'a>(steps: &'a Steps, buffer: &'a str) -> Option<&'a Variable> {
    let in_step = |step: &'a &Wired| {
        let variables = ports(std::slice::from_ref(step), buffer).filter_map(|port| port.variable.as_ref());
        variables.map(|it| ((step.line.phase != Phase::Timed, step.variant, it.name != buffer), it))
    };
    let bound = steps.iter().flat_map(in_step).min_by_key(|(rank, _)| *rank).map(|(_, variable)| variable);
    let declared = steps.iter().flat_map(|step| &step.interface).flat_map(|interface| &interface.declared);
    bound.into_iter().chain(declared.filter(|variable| variable.name == buffer)).next()
}

fn layout(scope: Scope, steps: &Steps, name: &Name, keys: &schema::Buffer) -> Result<Arc<Layout>> {
    let buffer = name.get_ref().as_str();
    let copies = steps.iter().filter(|step| matches!(step.line.deed, Deed::Copy(_)));
    let ends =
        copies.map(|step| step.ports.iter().flat_map(|port| &port.buffers).map(Name::get_ref).collect::<Vec<_>>());
    let mut peers = ends.filter(|ends| ends.iter().any(|end| *end == buffer)).flatten();
    let in_shaders = |buffer| variable(steps, buffer).map(|variable| Arc::clone(&variable.layout));
    match (in_shaders(buffer), &keys.scalar) {
        (Some(layout), None) => Ok(layout),
        (Some(_), Some(given)) => Err(scope.mistake(given.span(), format!("`{name}` has its type from the shader"))),
        (None, Some(given)) => {
            let text = scope.fill_in(given.get_ref(), given.span())?;
            let scalar = Scalar::ALL.into_iter().find(|scalar| scalar.name().eq_ignore_ascii_case(&text));
            let scalar = scalar
                .ok_or_else(|| scope.mistake(given.span(), unknown("type", &text, Scalar::ALL.map(Scalar::name))))?;
            Ok(Arc::new(Layout::Array { element: Arc::new(Layout::Scalar(scalar)), stride: scalar.bytes(), len: None }))
        }
        (None, None) => peers.find_map(|peer| in_shaders(peer)).ok_or_else(|| {
            let declared = steps.iter().flat_map(|step| &step.interface).flat_map(|interface| &interface.declared);
            let why = match ports(steps, buffer).next() {
                Some(_) => format!("no shader uses `{name}`, so give its `type`, such as \"f32\""),
                None => {
                    format!("nothing uses this buffer: {}", unknown("variable", buffer, declared.map(|it| &it.name)))
                }
            };
            scope.mistake(name.span(), why)
        }),
    }
}

/// The length that `len`, or a list under `value`, gives to a runtime-sized array.
fn stated_len(scope: Scope, name: &Name, keys: &schema::Buffer, layout: &Layout) -> Result<Option<u64>> {
    let listed = keys.value.as_ref().and_then(|value| value::tail_len(layout, value.get_ref()));
    let Some(given) = &keys.len else { return Ok(listed) };
    let fixed = if let Layout::Array { len, .. } = *layout { len } else { layout.tail().is_none().then_some(1) };
    match (scope.count(given, 1)?, fixed.or(listed)) {
        (len, Some(other)) if len != other => {
            let source = if fixed.is_some() { "type" } else { "value" };
            Err(scope.mistake(given.span(), format!("`len` is {len}, and the {source} of `{name}` makes it {other}")))
        }
        (len, _) => Ok(Some(len)),
    }
}

fn tolerance(scope: Scope, given: Option<&schema::Given>) -> Result<Option<f64>> {
    let Some(given) = given else { return Ok(None) };
    let number = scope.number(given.get_ref(), Scalar::F64).map_err(|why| scope.mistake(given.span(), why))?.real();
    let is_sound = number.is_finite() && number >= 0.0;
    if is_sound { Ok(Some(number)) } else { Err(scope.mistake(given.span(), "a tolerance is a number from 0")) }
}

pub(super) fn buffer(scope: Scope, steps: &Steps, hooks: &Hooks, name: &Name, keys: &schema::Buffer) -> Result<Buffer> {
    let (scope, text) = (scope.to(Purpose::Problem), name.get_ref().as_str());
    let (init_hook, expect_hook) = (hooks.init.get(text), hooks.expect.get(text));
    let here = |why: String| scope.mistake(name.span(), why);
    if text.is_empty() || !text.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) {
        return Err(here("a buffer's name has only letters, digits, `_` and `-`".into()));
    }
    if keys.init.is_some() && init_hook.is_some() || keys.expect.is_some() && expect_hook.is_some() {
        return Err(here(format!("`{name}` is given both here and by a function")));
    }
    if keys.check == Some(false) && (keys.expect.is_some() || expect_hook.is_some()) {
        return Err(here(format!("`{name}` has both `expect` and `check = false`")));
    }
    let layout = layout(scope, steps, name, keys)?;
    let mut len = stated_len(scope, name, keys, &layout)?;
    let mut file = |given: &Option<_>| -> Result<_> {
        let found = given.as_ref().map(|given| contents::file(scope, given, &layout, len)).transpose()?.flatten();
        len = found.as_ref().map(|(_, elements)| *elements).or(len);
        Ok(found.map(|(file, _)| Contents::File(file)))
    };
    let (init_file, expect_file) = (file(&keys.init)?, file(&keys.expect)?);
    let len = len.filter(|&len| len > 0).or(layout.tail().is_none().then_some(0));
    let len = len.ok_or_else(|| here(format!("`{name}` has a runtime-sized array, and needs a `len`")))?;
    let shape = Shape::new(&layout, len).map_err(|why| here(format!("`{name}`: {why}")))?;

    let contents = |given: &Option<schema::Given>,
                    make: fn(Scope, &toml::Value, &Shape) -> Result<Contents, String>| {
        given
            .as_ref()
            .map(|it| make(scope, it.get_ref(), &shape).map_err(|why| scope.mistake(it.span(), why)))
            .transpose()
    };
    let [init, expect] = [(init_file, init_hook), (expect_file, expect_hook)]
        .map(|(file, hook)| file.or(hook.cloned().map(Contents::Hook)));
    let init = if init.is_some() { init } else { contents(&keys.init, Contents::generated)? };
    let expect = if expect.is_some() { expect } else { contents(&keys.expect, Contents::constant)? };

    let uses = ports(steps, text).filter(|port| port.access.is_some()).map(|port| port.variable.as_ref());
    let is_uniform = |it: Option<&Variable>| it.is_some_and(|it| matches!(it.usage, Usage::Uniform | Usage::Immediate));
    let is_value = init.is_none() && uses.chain([variable(steps, text)]).all(is_uniform);
    let head = keys.value.as_ref().map(|given| {
        let gaps = if is_value { Gaps::Allowed } else { Gaps::Refused };
        // A uniform may hold a tile's size as well as the problem's.
        value::encode(scope.to(Purpose::Other), text, &layout, given.get_ref(), gaps)
            .map_err(|why| scope.mistake(given.span(), why))
    });
    Ok(Buffer {
        name: text.to_owned(),
        tolerance: Tolerance {
            relative: tolerance(scope, keys.tolerance.as_ref())?,
            absolute: tolerance(scope, keys.absolute_tolerance.as_ref())?.unwrap_or(0.0),
        },
        init: init.unwrap_or(Contents::Zero),
        head: head.transpose()?.unwrap_or_default(),
        expect,
        is_value,
        is_scratch: keys.check == Some(false),
        shape,
    })
}
