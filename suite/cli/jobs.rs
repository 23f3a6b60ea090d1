//! Crosses benchmarks, axes, devices and variants into jobs.

use crossflop_backends::Device;

use super::{RunArguments, Usage, axes::Chosen};
use crate::{
    catalog::{Axis, Benchmark, Case, Params, Scale, Tier, Value},
    measure::{Effort, Job},
    record::Mode,
};

const MOST_JOBS: usize = 20_000;

fn too_many() -> Usage {
    Usage(format!("that is more than {MOST_JOBS} measurements: name fewer values, benchmarks or devices"))
}

/// The chosen values that suit the axis, or else its defaults.
pub(super) fn values(axis: &Axis, chosen: &Chosen) -> Vec<Value> {
    let values = chosen.values.get(axis.name).unwrap_or(&axis.defaults);
    values.iter().filter(|value| axis.admits(value)).cloned().collect()
}

/// The size varies fastest, so that a sweep reads down the table.
fn cases(benchmark: &Benchmark, chosen: &Chosen, scale: Scale) -> Result<Vec<Params>, Usage> {
    let (sizes, others): (Vec<_>, Vec<_>) = benchmark.axes.iter().partition(|axis| axis.name == Axis::SIZE);
    let mut cases = vec![Params::new()];
    for axis in others.into_iter().chain(sizes) {
        let longer = cases.iter().flat_map(|params| {
            let values = if axis.name == Axis::SIZE && !chosen.values.contains_key(Axis::SIZE) {
                vec![Value::Integer((benchmark.default_n)(scale, Case::float_of(params)))]
            } else {
                values(axis, chosen)
            };
            values.into_iter().map(|value| params.clone().into_iter().chain([(axis.name.to_owned(), value)]).collect())
        });
        cases = longer.take(MOST_JOBS + 1).collect();
    }
    if cases.len() > MOST_JOBS { Err(too_many()) } else { Ok(cases) }
}

/// Device by device, so that each is opened once.
pub(super) fn cross(
    benchmarks: &[&Benchmark],
    chosen: &Chosen,
    devices: &[(&Device, Scale)],
    arguments: &RunArguments,
) -> Result<Vec<Job>, Usage> {
    let mut jobs = Vec::new();
    for (&(device, scale), benchmark) in
        devices.iter().flat_map(|device| benchmarks.iter().map(move |benchmark| (device, benchmark)))
    {
        let in_tier = |tier| arguments.tiers.is_empty() || arguments.tiers.contains(&tier);
        let variants =
            benchmark.variants.iter().filter(|variant| variant.apis.contains(&device.id.api) && in_tier(variant.tier));
        let axes = benchmark.axes.iter().map(|axis| axis.name);
        let defaults: Vec<_> = axes.filter(|name| !chosen.values.contains_key(name)).map(str::to_owned).collect();
        for params in cases(benchmark, chosen, scale)? {
            for variant in variants.clone() {
                let checks = if variant.tier == Tier::Portable {
                    chosen.checks.iter().copied().map(Some).collect()
                } else {
                    vec![None]
                };
                jobs.extend(checks.into_iter().map(|checks| Job {
                    benchmark: benchmark.name.into(),
                    params: params.clone(),
                    defaults: defaults.clone(),
                    device: device.id,
                    variant: variant.name.into(),
                    mode: Mode::Cold,
                    checks,
                    effort: if arguments.quick { Effort::Quick } else { Effort::Full },
                }));
            }
            if jobs.len() > MOST_JOBS {
                return Err(too_many());
            }
        }
    }
    Ok(jobs)
}
