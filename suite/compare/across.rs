//! Makes the rows of two models alike, so that they can be compared as one model's are.
//!
//! Other vendors have other APIs and variants, and other chips other default sizes. So what is kept of a case is the
//! best throughput in each tier, and the case goes without the sizes that were left to their defaults.

use std::{collections::HashSet, rc::Rc};

use anyhow::{Result, ensure};
use itertools::{Itertools, chain};

use super::pool::{Identity, Label, Observation, Pool};
use crate::{
    record::{SIZE_AXIS, Value},
    statistics::{grouped, max_by_score, median},
};

/// The params of a row, but for a size that nobody named.
fn unsized_case(row: &Observation) -> String {
    let is_default_size = |axis: &String| axis == SIZE_AXIS && row.label.defaults.contains(axis);
    Value::list(row.params.iter().filter(|(axis, _)| !is_default_size(axis)), ",")
}

/// Names a row by its tier and its case alone. Its API and variant become a fact, which a verdict shows as a change.
fn relabelled(row: &Observation, is_of_a_sweep: bool) -> Observation {
    let (label, old, params) = (&row.label, &row.label.identity, Value::list(&*row.params, ","));
    let facts = [("best".into(), format!("{}/{}/{params}", old.api, old.variant))].into();
    let case = if is_of_a_sweep { params } else { unsized_case(row) };
    let conditions =
        label.name.rsplit([',', '/']).take_while(|part| part.starts_with("mode=") || part.starts_with("checks="));
    let name = format!("{}/{}/{}", old.benchmark, label.tier, chain([&*case], conditions).format(","));
    let identity = Identity {
        model: if row.device.is_gpu { "GPU" } else { "CPU" }.into(),
        api: String::new(),
        driver_index: 0,
        variant: label.tier.clone(),
        peer: old.peer.as_ref().map(|_| String::new()),
        checks: old.checks.filter(|_| label.name.contains("checks=")),
        case,
        ..old.clone()
    };
    let label = Label { identity, name: name.into(), facts, peer: None, ..(**label).clone() };
    Observation { label: Rc::new(label), ..row.clone() }
}

/// The runs of the best variant and API for each case and tier, and any fault.
fn best(pool: &Pool, per_chip: bool) -> Vec<Observation> {
    // Only a sweep has several rows that differ in nothing but a default size, and those keep it.
    let series = grouped(&pool.observations, |&it| {
        let identity = Identity { case: unsized_case(it), ..it.label.identity.clone() };
        (it.device.record, &it.device.id, &it.label.peer, identity)
    });
    let mut rows = series.iter().flat_map(|rows| rows.iter().map(|row| relabelled(row, rows.len() > 1))).collect_vec();
    rows.retain(|it| it.reading.as_ref().map_or_else(|(status, _)| status.is_fault(), |it| it.unit.is_some()));
    let mut kept = Vec::new();
    for rivals in grouped(&rows, |&it| (per_chip.then_some(&it.device.chip), &it.label.identity)) {
        let (sound, faults): (Vec<_>, Vec<_>) = rivals.into_iter().partition(|it| it.reading.is_ok());
        let rate = |runs: &Vec<&Observation>| median(runs.iter().flat_map(|it| &it.reading).map(|it| it.figure));
        let winner = max_by_score(grouped(sound, |&it| &it.label.facts), rate);
        kept.extend(winner.into_iter().flatten().chain(faults).cloned());
    }
    kept
}

/// Leaves each pool with each tier's best rows. GPUs are matched with GPUs, and CPUs with CPUs.
pub fn make_alike(base: &mut Pool, new: &mut Pool) -> Result<()> {
    for models in [base.models(true), base.models(false)] {
        let names = models.iter().join(", ");
        ensure!(models.len() < 2, "--across-models: BASE has to have one model of GPU, or of CPU, and it has {names}");
    }
    base.observations = best(base, false);
    new.observations = best(new, true);
    // A case that the other model lacks is no regression.
    let shared: HashSet<_> = new.observations.iter().map(|it| &it.label.identity).collect();
    base.observations.retain(|it| shared.contains(&it.label.identity));
    Ok(())
}
