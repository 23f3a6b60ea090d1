//! The steps that the catalog plans for an AMD GPU: at its default cases, and at those of its specimens.

use std::collections::BTreeMap;

use crossflop::internal::catalog::{Array, Axis, Benchmark, Params, Scale, Site, Value, Variant};
use crossflop_backends::{Api, Buffer, Checks, Device, Error, Result, Span, Step, target};

use crate::specimens;

/// Arrays with no memory.
struct Planning<'a> {
    device: &'a Device,
    checks: Checks,
    priming: Vec<Step>,
}

impl Site for Planning<'_> {
    fn device(&self) -> &Device {
        self.device
    }

    fn checks(&self) -> Checks {
        self.checks
    }

    fn span(&self, _: &str) -> Result<Span> {
        Ok(Buffer::NONE.span(0, 0))
    }

    fn binding(&self, _: &str) -> Result<Span> {
        self.span("")
    }

    fn add(&mut self, _: Array) -> Result<()> {
        Ok(())
    }

    fn prime(&mut self, steps: Vec<Step>) {
        self.priming = steps;
    }

    fn constant(&self, _: &'static str, shipped: u64) -> u64 {
        shipped
    }
}

/// Those that `run` has with these flags.
fn cases(benchmark: &Benchmark, scale: Scale, flags: &str) -> Vec<Params> {
    let named: BTreeMap<_, _> = flags.split(' ').filter_map(|word| word.split_once('=')).collect();
    let values = |axis: &Axis, params: &Params| {
        let counts = match (named.get(axis.name.as_str()), axis.by_chip) {
            (Some(list), _) => {
                let mut values = Vec::new();
                Axis::read(&[axis], list, &mut values).unwrap();
                return values;
            }
            (None, Some(by_chip)) => by_chip(scale),
            (None, None) if axis.name == Axis::SIZE => (benchmark.default_n)(scale, params),
            (None, None) => return axis.defaults.clone(),
        };
        counts.into_iter().map(Value::Integer).collect()
    };
    let (size, others): (Vec<_>, Vec<_>) = benchmark.axes.iter().partition(|axis| axis.name == Axis::SIZE);
    others.into_iter().chain(size).fold(vec![Params::new()], |cases, axis| {
        let with = |params: &Params, value| params.clone().into_iter().chain([(axis.name.clone(), value)]).collect();
        cases.iter().flat_map(|it| values(axis, it).into_iter().map(|value| with(it, value))).collect()
    })
}

/// Each step, with words for where it comes from. A case that the variant skips has none.
pub fn steps(benchmark: &Benchmark, variant: &Variant, gpu: &str, checks: Checks) -> Vec<(String, Step)> {
    let device = Device { memory_bytes: Some(64 << 30), cache_bytes: Some(8 << 20), ..target(Api::Hip, gpu).unwrap() };
    let (scale, specimen) = (Scale::of(&device, &[]), specimens::of(benchmark.name));
    let mut all = cases(benchmark, scale.quick(), "");
    for flags in ["", specimen.case, specimen.watched].iter().chain(specimen.awkward) {
        all.extend(cases(benchmark, scale, flags));
    }
    let mut steps = Vec::new();
    for params in all.into_iter().filter(variant.takes) {
        let mut site = Planning { device: &device, checks, priming: Vec::new() };
        let planned = benchmark.problem(&params).and_then(|(case, _)| (variant.steps)(&case, &mut site));
        let origin = format!("{} {} {params:?}, checks {checks:?}", benchmark.name, variant.name);
        match planned {
            Ok(timed) => steps.extend(site.priming.into_iter().chain(timed).map(|step| (origin.clone(), step))),
            Err(error) => assert!(matches!(error, Error::Unsupported(_)), "{origin}: {error}"),
        }
    }
    steps
}
