//! The steps that the catalog plans for an AMD GPU: at its default cases, and at those of its fixtures.

use crossflop::internal::{
    benchmark::{AxisValues, Benchmark, Scale, Variant},
    engine::measure::unbound_steps,
    record::Params,
};
use crossflop_backends::{Api, Checks, Device, Error, Step, target};

use crate::fixtures;

/// The cases that `run` has with these flags.
fn cases(benchmark: &Benchmark, scale: Scale, flags: &str) -> Vec<Params> {
    let named: Vec<_> = flags.split(' ').filter(|word| word.contains('=')).map(Into::into).collect();
    benchmark.cases(&AxisValues::parse(benchmark.axes.iter(), &named).unwrap(), Some(scale)).unwrap()
}

/// Each step, with words for where it comes from. A case that the variant skips has none.
pub fn steps(benchmark: &Benchmark, variant: &Variant, gpu: &str, checks: Checks) -> Vec<(String, Step)> {
    let device = Device { memory_bytes: Some(64 << 30), cache_bytes: Some(8 << 20), ..target(Api::Hip, gpu).unwrap() };
    let (scale, fixture) = (Scale::of(&device, &[]), fixtures::of(&benchmark.name));
    let mut all = cases(benchmark, scale.quick(), "");
    for flags in ["", fixture.case, fixture.minimal].iter().chain(fixture.awkward) {
        all.extend(cases(benchmark, scale, flags));
    }
    if benchmark.name == "linear" {
        // The device does not tell its compute units, and then only such an m gets the middle tile.
        all.extend(cases(benchmark, scale, "m=64"));
    }
    let mut steps = Vec::new();
    for params in all.into_iter().filter(variant.takes) {
        let planned = unbound_steps((benchmark, variant), &params, &device, checks, &Default::default());
        let origin = format!("{} {} {params:?}, checks {checks:?}", benchmark.name, variant.name);
        match planned {
            Ok(planned) => steps.extend(planned.into_iter().map(|step| (origin.clone(), step))),
            Err(error) => assert!(matches!(error, Error::Unsupported(_)), "{origin}: {error}"),
        }
    }
    steps
}
