//! The cases that a baseline ran. They take the place of a run's default sizes, so that the two can be compared.

use std::collections::{HashMap, HashSet};

use crossflop_backends::Device;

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
        let (mut all, mut seen) = (Self::default(), HashSet::new());
        for row in &baseline.observations {
            let it = &row.label.identity;
            if seen.insert(([&it.model, &it.api, &it.benchmark, &it.case], it.is_manifest)) {
                let case = ChosenCase { params: (*row.params).clone(), defaults: row.label.defaults.clone() };
                all.0
                    .entry(([&it.model, &it.api, &it.benchmark].map(Clone::clone), it.is_manifest))
                    .or_default()
                    .push(case);
            }
        }
        all
    }

    /// The baseline's cases, and then those of `usual` for which none of them stands.
    pub(super) fn before(
        &self,
        usual: Vec<Params>,
        device: &Device,
        benchmark: &Benchmark,
        named: &AxisValues,
    ) -> Vec<ChosenCase> {
        let key =
            ([&*device.model, device.id.api.name(), &benchmark.name].map(Into::into), benchmark.definition.is_some());
        let known = self.0.get(&key).into_iter().flatten();
        let mut cases: Vec<_> = known.filter(|case| case.can_run(benchmark, named)).cloned().collect();
        let is_new = |usual: &Params| !cases.iter().any(|case| case.stands_for(usual, benchmark, named));
        let others: Vec<_> = usual.into_iter().filter(is_new).collect();
        cases
            .extend(others.into_iter().map(|params| ChosenCase { defaults: params.keys().cloned().collect(), params }));
        cases.iter_mut().for_each(|case| case.defaults.retain(|name| named.get(name).is_none()));
        cases
    }
}
