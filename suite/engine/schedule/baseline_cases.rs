//! The cases that a baseline ran. They take the place of a run's default sizes, so that the two can be compared.

use std::collections::HashMap;

use crossflop_backends::Device;
use itertools::Itertools;

use crate::{
    benchmark::{Axis, AxisValues, Benchmark},
    compare::Pool,
    record::Params,
};

#[derive(Clone)]
pub(super) struct ChosenCase {
    pub params: Params,
    /// The params that nobody named.
    pub defaults: Vec<String>,
}

/// The key is the model, the API and the benchmark's name, and whether a file defines the benchmark.
#[derive(Default)]
pub struct BaselineCases(HashMap<([String; 3], bool), Vec<ChosenCase>>);

impl ChosenCase {
    /// A default that its author has since withdrawn is not brought back, so that the gate misses its rows.
    fn can_run(&self, benchmark: &Benchmark, named: &AxisValues) -> bool {
        let suits = |axis: &Axis| match self.params.get(&axis.name) {
            None => !named.has(axis),
            Some(value) => !(self.defaults.contains(&axis.name) && axis.has_withdrawn(value)),
        };
        named.allow(&self.params) && benchmark.admits(&self.params) && benchmark.axes.iter().all(suits)
    }

    /// Whether this is the case `usual` but for sizes that the baseline may decide. Those are the ones that would come
    /// from the device, and an `n` that was named for the baseline.
    fn stands_for(&self, usual: &Params, benchmark: &Benchmark, named: &AxisValues) -> bool {
        let follows_the_baseline = |axis: &Axis| {
            let was_named = axis.name == Axis::SIZE && !self.defaults.contains(&axis.name);
            !named.has(axis) && (axis.device_defaults.is_some() || was_named)
        };
        let mut fixed = usual.iter().filter(|(name, _)| !benchmark.axis(name).is_some_and(follows_the_baseline));
        fixed.all(|(name, value)| self.params.get(name) == Some(value))
    }
}

impl BaselineCases {
    pub fn of(baseline: &Pool) -> Self {
        let keyed = baseline.observations.iter().map(|row| {
            let it = &row.label.identity;
            (([&it.model, &it.api, &it.benchmark].map(Clone::clone), it.is_manifest), row)
        });
        let cases = keyed.unique_by(|(key, row)| (key.clone(), &row.label.identity.case)).map(|(key, row)| {
            (key, ChosenCase { params: (*row.params).clone(), defaults: row.label.defaults.clone() })
        });
        Self(cases.into_group_map())
    }

    /// The baseline's cases, and then those of `usual` for which none of them stands.
    pub(super) fn before(
        &self,
        usual: Vec<Params>,
        device: &Device,
        benchmark: &Benchmark,
        named: &AxisValues,
    ) -> Vec<ChosenCase> {
        let names = [&*device.model, device.id.api.name(), &benchmark.name].map(Into::into);
        let known = self.0.get(&(names, benchmark.definition.is_some())).into_iter().flatten();
        let mut cases: Vec<_> = known.filter(|case| case.can_run(benchmark, named)).cloned().collect();
        let is_new = |usual: &Params| !cases.iter().any(|case| case.stands_for(usual, benchmark, named));
        let chosen = |params: Params| ChosenCase { defaults: params.keys().cloned().collect(), params };
        cases.extend(usual.into_iter().filter(is_new).map(chosen).collect_vec());
        cases.iter_mut().for_each(|case| case.defaults.retain(|name| named.get(name).is_none()));
        cases
    }
}
