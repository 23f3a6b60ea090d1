//! One case of a manifest, for one variant. It is cheap at any size: it makes no data until asked.

use std::{cell::RefCell, collections::BTreeMap};

use crossflop_backends::{Checks, Result, Scalar, Span, Step};

use super::{
    Buffer, Custom, Role,
    actions::{Action, Unroller},
    buffers,
    contents::Contents,
    reference::{Case, Reader},
    roles,
    scope::{Mentions, Purpose, Scope},
    script::Phase,
    wiring::{self, Wired},
};
use crate::{
    benchmark::unknown,
    record::{Params, Work},
};

const MOST_STEPS: u64 = 10_000;

pub struct Posed {
    params: Params,
    pub buffers: Vec<Buffer>,
    /// One for each buffer.
    pub roles: Vec<Role>,
    /// The buffers that the first variant's timed steps write, but for scratch.
    pub outputs: Vec<usize>,
    /// Those of them that have no `expect`.
    pub compared: Vec<usize>,
    /// Whether an `expect` bears on the timed steps. One on a buffer that only setup writes, or nothing, does not.
    pub has_expectation: bool,
    /// The first gives the throughput.
    pub work: Vec<Work>,
    actions: Vec<(Phase, Action)>,
    pub(super) mentions: Mentions,
}

/// A variant's steps on a device.
pub struct Steps {
    pub setup: Vec<Step>,
    pub timed: Vec<Step>,
    pub check: Vec<Step>,
}

fn work(scope: Scope, custom: &Custom) -> Result<Vec<Work>> {
    let kinds =
        BTreeMap::from([("bytes", Work::Bytes as fn(f64) -> Work), ("flops", Work::Flops), ("items", Work::Items)]);
    let entries = custom.manifest.work.entries().into_iter();
    let work = entries.map(|(name, given)| {
        let kind = kinds.get(name.get_ref().as_str());
        let kind = kind.ok_or_else(|| scope.mistake(name.span(), unknown("key", name.get_ref(), kinds.keys())))?;
        let amount = scope
            .to(Purpose::Problem)
            .number(given.get_ref(), Scalar::F64)
            .map_err(|why| scope.mistake(given.span(), why))?;
        let is_sound = amount.real().is_finite() && amount.real() > 0.0;
        if is_sound {
            Ok(kind(amount.real()))
        } else {
            Err(scope.mistake(given.span(), format!("the work is {amount}, and has to be above 0")))
        }
    });
    work.collect()
}

/// Before the buffers are looked at, since a misspelt buffer is better reported as the one that is missing.
fn admit_ports(scope: Scope, custom: &Custom, steps: &[&Wired]) -> Result<()> {
    let known = &custom.manifest.buffers;
    for (step, port) in steps.iter().flat_map(|step| step.ports.iter().map(move |port| (step, port))) {
        let is_set = port.variable.is_some() && step.line.keys.set.get(port.name.get_ref()).is_some();
        if let Some(name) = port.buffers.iter().find(|name| !is_set && known.get(name.get_ref()).is_none()) {
            let lack = unknown("buffer", name.get_ref(), known.entries().into_iter().map(|(name, _)| name.get_ref()));
            let why = match &step.interface {
                Some(it) if *name == port.name => {
                    format!("`{}` in {} uses `{name}`, and under [buffers] {lack}", it.entry, it.shader.path())
                }
                None if scope.params.contains_key(name.get_ref()) => {
                    format!("a number is written with its type, as in \"u32({name})\"")
                }
                _ => lack,
            };
            return Err(scope.mistake(name.span(), why));
        }
    }
    Ok(())
}

fn unroll(scope: Scope, custom: &Custom, steps: &[Wired], buffers: &[Buffer]) -> Result<Vec<(Phase, Action)>> {
    let (mut actions, mut count) = (Vec::new(), 0_u64);
    for step in steps {
        let repeat = step.line.keys.repeat.as_ref().map_or(Ok(1), |given| scope.count(given, 0))?;
        count = count.saturating_add(repeat);
        if count > MOST_STEPS {
            return Err(
                scope.mistake(step.line.at.clone(), format!("this makes {count} steps, and the limit is {MOST_STEPS}"))
            );
        }
        for index in 0..repeat {
            let unroller = Unroller {
                scope: Scope { index: Some(index), ..scope },
                step,
                buffers,
                keys: &custom.manifest.buffers,
            };
            actions.extend(unroller.action()?.map(|action| (step.line.phase, action)));
        }
    }
    // A check that never runs would pass anything.
    let is_idle =
        |step: &&Wired| step.line.phase != Phase::Setup && actions.iter().all(|(phase, _)| *phase != step.line.phase);
    match steps.iter().find(is_idle) {
        Some(step) => {
            Err(scope.mistake(step.line.at.clone(), "nothing runs here: the grid is empty, or `repeat` is 0"))
        }
        None => Ok(actions),
    }
}

impl Posed {
    /// `variant` is a place in the list of scripts.
    pub(super) fn new(custom: &Custom, params: &Params, variant: usize) -> Result<Self> {
        let mentions = RefCell::default();
        let scope = Scope { bundle: &custom.bundle, params, mentions: &mentions, purpose: Purpose::Other, index: None };
        let wire = |variant, line| wiring::wire(scope, &custom.interfaces, variant, line);
        let scripts = custom.scripts.iter().enumerate();
        let wired: Vec<Vec<_>> =
            scripts.map(|(at, it)| it.lines.iter().map(|line| wire(at, line)).collect()).collect::<Result<_>>()?;
        let all: Vec<_> = wired.iter().flatten().collect();
        admit_ports(scope, custom, &all)?;
        let entries = custom.manifest.buffers.entries().into_iter();
        let buffers: Vec<_> = entries
            .map(|(name, keys)| buffers::buffer(scope, &all, &custom.hooks, name, keys))
            .collect::<Result<_>>()?;
        let is_output = |it: &Buffer| !it.is_scratch && roles::role(it, &wired[0], &all).is_written;
        let is_compared = |it: &Buffer| it.expect.is_none() && is_output(it);
        let is_result = |it: &Buffer| wired.iter().any(|steps| roles::role(it, steps, &all).is_restored());
        Ok(Self {
            params: params.clone(),
            roles: buffers.iter().map(|buffer| roles::role(buffer, &wired[variant], &all)).collect(),
            compared: (0..buffers.len()).filter(|&at| is_compared(&buffers[at])).collect(),
            outputs: (0..buffers.len()).filter(|&at| is_output(&buffers[at])).collect(),
            has_expectation: buffers.iter().any(|it| it.is_expected() && is_result(it)),
            work: work(scope, custom)?,
            actions: unroll(scope, custom, &wired[variant], &buffers)?,
            buffers,
            mentions: mentions.take(),
        })
    }

    /// `spans` has one for each buffer. What is not timed always has its checks on.
    pub fn steps(&self, spans: &[Span], checks: Checks) -> Result<Steps> {
        let of = |wanted, checks| {
            let actions = self.actions.iter().filter(|(phase, _)| *phase == wanted);
            actions.map(|(_, action)| action.step(spans, checks)).collect::<Result<_>>()
        };
        Ok(Steps {
            setup: of(Phase::Setup, Checks::On)?,
            timed: of(Phase::Timed, checks)?,
            check: of(Phase::Check, Checks::On)?,
        })
    }

    /// Whether the timed steps find nothing but zeroes in it.
    pub fn starts_as_zero(&self, at: usize) -> bool {
        let buffer = &self.buffers[at];
        matches!(buffer.init, Contents::Zero) && buffer.head.is_empty() && !self.roles[at].is_set_up
    }

    fn made(&self, at: usize, contents: &Contents, reader: Option<Reader>) -> Result<Vec<u8>> {
        let buffer = &self.buffers[at];
        contents.bytes(&buffer.name, &buffer.shape, |hook| {
            hook.call(&Case::new(&self.params, &self.buffers, reader), buffer)
        })
    }

    pub fn initial(&self, at: usize) -> Result<Vec<u8>> {
        let (mut bytes, head) = (self.made(at, &self.buffers[at].init, None)?, &self.buffers[at].head);
        bytes[..head.len()].copy_from_slice(head);
        Ok(bytes)
    }

    pub fn expected(&self, at: usize, inputs: Reader) -> Result<Option<Vec<u8>>> {
        self.buffers[at].expect.as_ref().map(|contents| self.made(at, contents, Some(inputs))).transpose()
    }
}
