//! The cases that a baseline ran, which take the place of a run's default sizes.

use std::collections::{HashMap, HashSet};

use crossflop_backends::Device;

use super::{axes::Chosen, subject::Subject};
use crate::{
    catalog::{Axis, Params},
    compare::Pool,
};

#[derive(Clone)]
pub(super) struct Case {
    pub params: Params,
    /// The params that nobody named.
    pub defaults: Vec<String>,
}

/// By model, API and benchmark, and whether that is a manifest's.
#[derive(Default)]
pub(super) struct Precedents(HashMap<([String; 3], bool), Vec<Case>>);

/// Whether `-a` leaves it in.
pub(super) fn is_chosen(params: &Params, chosen: &Chosen) -> bool {
    params.iter().all(|(axis, value)| chosen.get(axis).is_none_or(|values| values.contains(value)))
}

/// What a manifest no longer lists is not brought back, so that its rows are missed.
fn can_run(case: &Case, subject: &Subject, chosen: &Chosen) -> bool {
    let is_known = |name: &String| subject.axes.iter().any(|axis| axis.name == *name);
    let suits = |axis: &Axis| match case.params.get(&axis.name) {
        None => subject.custom().is_some() && axis.defaults.is_empty() && !chosen.contains_key(&axis.name),
        Some(value) => {
            let is_dropped =
                subject.custom().is_some() && case.defaults.contains(&axis.name) && !axis.defaults.contains(value);
            axis.admits(value) && !is_dropped
        }
    };
    is_chosen(&case.params, chosen) && case.params.keys().all(is_known) && subject.axes.iter().all(suits)
}

impl Precedents {
    pub fn of(baseline: &Pool) -> Self {
        let (mut all, mut seen) = (Self::default(), HashSet::new());
        for row in &baseline.observations {
            let it = &row.label.identity;
            if seen.insert(([&it.model, &it.api, &it.benchmark, &it.case], it.is_own)) {
                let case = Case { params: (*row.params).clone(), defaults: row.label.defaults.clone() };
                all.0.entry(([&it.model, &it.api, &it.benchmark].map(Clone::clone), it.is_own)).or_default().push(case);
            }
        }
        all
    }

    /// The baseline's cases, and then those of `usual` that are more than one of them at another size.
    pub fn cases(&self, device: &Device, subject: &Subject, chosen: &Chosen, usual: Vec<Params>) -> Vec<Case> {
        let known = self
            .0
            .get(&([&*device.model, device.id.api.name(), &subject.name].map(Into::into), subject.custom().is_some()));
        let mut cases: Vec<_> =
            known.into_iter().flatten().filter(|it| can_run(it, subject, chosen)).cloned().collect();
        let is_size = |name: &String| {
            let follows_the_chip = subject.axes.iter().any(|axis| axis.name == *name && axis.by_chip.is_some());
            (name == Axis::SIZE || follows_the_chip) && !chosen.contains_key(name)
        };
        let stands_for = |case: &Case, usual: &Params| {
            // A manifest's sizes are its author's, and give way only to those that were named.
            let gives_way = |name| is_size(name) && (subject.custom().is_none() || !case.defaults.contains(name));
            usual.iter().all(|(name, value)| gives_way(name) || case.params.get(name) == Some(value))
        };
        let others: Vec<_> = usual.into_iter().filter(|it| !cases.iter().any(|case| stands_for(case, it))).collect();
        cases.extend(others.into_iter().map(|params| Case { defaults: params.keys().cloned().collect(), params }));
        cases.iter_mut().for_each(|case| case.defaults.retain(|name| !chosen.contains_key(name)));
        cases
    }
}
