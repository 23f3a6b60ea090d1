//! Crosses benchmarks, axes, devices and variants into jobs.

use crossflop_backends::Device;

use super::{
    RunArguments, Usage,
    axes::{Chosen, extend_once},
};
use crate::{
    catalog::{Axis, Benchmark, Case, Params, Scale, Tier, Value, Variant},
    measure::{Criteria, Effort, Job},
    record::Mode,
};

const MOST_JOBS: usize = 20_000;

fn too_many() -> Usage {
    Usage(format!("that is more than {MOST_JOBS} measurements: name fewer values, benchmarks or devices"))
}

/// Which variants run, and how they are timed.
pub(super) struct Manner {
    /// Empty for all, as `variants` is.
    tiers: Vec<Tier>,
    variants: Vec<&'static str>,
    modes: Vec<Mode>,
    effort: Effort,
    criteria: Criteria,
    is_profiled: bool,
}

impl Manner {
    pub fn of(benchmarks: &[&Benchmark], arguments: &RunArguments) -> Result<Self, Usage> {
        let (mut known, mut modes) = (Vec::new(), Vec::new());
        extend_once(
            &mut known,
            benchmarks.iter().flat_map(|benchmark| &benchmark.variants).map(|variant| variant.name),
        );
        let find = |name: &String| {
            let found = known.iter().copied().find(|known| known.eq_ignore_ascii_case(name.trim()));
            found.ok_or_else(|| Usage::unknown("variant", name, known.iter().copied()))
        };
        extend_once(&mut modes, if arguments.modes.is_empty() { vec![Mode::Cold] } else { arguments.modes.clone() });
        let effort = if arguments.quick { Effort::Quick } else { Effort::Full };
        Ok(Self {
            tiers: arguments.tiers.clone(),
            variants: arguments.variants.iter().map(find).collect::<Result<_, _>>()?,
            modes,
            effort,
            criteria: arguments.sampling.criteria(effort)?,
            is_profiled: arguments.is_profiled,
        })
    }

    fn includes(&self, variant: &Variant) -> bool {
        (self.tiers.is_empty() || self.tiers.contains(&variant.tier))
            && (self.variants.is_empty() || self.variants.contains(&variant.name))
    }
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
    manner: &Manner,
) -> Result<Vec<Job>, Usage> {
    let mut jobs = Vec::new();
    for (&(device, scale), benchmark) in
        devices.iter().flat_map(|device| benchmarks.iter().map(move |benchmark| (device, benchmark)))
    {
        let variants = benchmark
            .variants
            .iter()
            .filter(|variant| variant.apis.contains(&device.id.api) && manner.includes(variant));
        let axes = benchmark.axes.iter().map(|axis| axis.name);
        let defaults: Vec<_> = axes.filter(|name| !chosen.values.contains_key(name)).map(str::to_owned).collect();
        for params in cases(benchmark, chosen, scale)? {
            for (&mode, variant) in
                manner.modes.iter().flat_map(|mode| variants.clone().map(move |variant| (mode, variant)))
            {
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
                    mode,
                    checks,
                    effort: manner.effort,
                    criteria: manner.criteria,
                    is_profiled: manner.is_profiled,
                }));
            }
            if jobs.len() > MOST_JOBS {
                return Err(too_many());
            }
        }
    }
    Ok(jobs)
}
