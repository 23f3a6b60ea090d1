//! Makes the rows of two models alike, so that they can be compared as one model's are.
//!
//! Other vendors have other APIs and variants, and other chips other default sizes. So what is kept of a case is the
//! best throughput in each tier, and the case goes without the sizes that were left to their defaults.

use std::{collections::HashSet, rc::Rc};

use super::pool::{Identity, Label, Observation, Pool};
use crate::{
    record::{Params, SIZE_AXIS, Value},
    statistics::{grouped, max_by_score, median},
};

/// The params of a row, but for a size that nobody named.
fn unsized_params(row: &Observation) -> Params {
    let is_default_size = |axis: &String| axis == SIZE_AXIS && row.label.defaults.contains(axis);
    (*row.params).clone().into_iter().filter(|(axis, _)| !is_default_size(axis)).collect()
}

/// Each row with its case. Only a sweep has several rows that differ in nothing but a default size, and those keep it.
fn cases<'a>(pool: &'a Pool) -> Vec<(&'a Observation, Params)> {
    let series = |&it: &&'a Observation| {
        let Identity { benchmark, is_manifest, api, variant, mode, checks, .. } = &it.label.identity;
        let device = (it.device.record, &it.device.id, &it.label.peer);
        (device, benchmark, is_manifest, api, variant, mode, checks, Value::list(&unsized_params(it), ","))
    };
    let case =
        |row: &'a Observation, is_sweep| (row, if is_sweep { (*row.params).clone() } else { unsized_params(row) });
    let all = grouped(&pool.observations, series);
    all.iter().flat_map(|rows| rows.iter().map(|row| case(row, rows.len() > 1))).collect()
}

/// Names a row by its tier and its case alone. Its API and variant become a fact, which a verdict shows as a change.
fn relabelled(row: &Observation, case: &Params) -> Observation {
    let (label, old, case) = (&row.label, &row.label.identity, Value::list(case, ","));
    let identity = Identity {
        model: if row.device.is_gpu { "GPU" } else { "CPU" }.into(),
        api: String::new(),
        driver_index: 0,
        variant: label.tier.clone(),
        peer: old.peer.as_ref().map(|_| String::new()),
        checks: old.checks.filter(|_| label.name.contains("checks=")),
        case: case.clone(),
        ..old.clone()
    };
    let conditions =
        label.name.rsplit([',', '/']).take_while(|part| part.starts_with("mode=") || part.starts_with("checks="));
    let name =
        conditions.fold(format!("{}/{}/{case}", old.benchmark, label.tier), |name, part| format!("{name},{part}"));
    let by = format!("{}/{}/{}", old.api, old.variant, Value::list(&*row.params, ","));
    let facts = [("best".into(), by)].into();
    let label = Label { identity, name: name.into(), facts, peer: None, ..(**label).clone() };
    Observation { label: Rc::new(label), ..row.clone() }
}

/// The runs of the best variant and API for each case and tier, and any fault.
fn best(pool: &Pool, per_chip: bool) -> Pool {
    let has_rate =
        |it: &Observation| it.reading.as_ref().map_or_else(|(status, _)| status.is_fault(), |it| it.unit.is_some());
    let cases = cases(pool).into_iter().filter(|(row, _)| has_rate(row));
    let rows: Vec<_> = cases.map(|(row, case)| relabelled(row, &case)).collect();
    let mut kept = pool.emptied();
    for rivals in grouped(&rows, |&it| (per_chip.then_some(&it.device.chip), &it.label.identity)) {
        let (sound, faults): (Vec<_>, Vec<_>) = rivals.into_iter().partition(|it| it.reading.is_ok());
        let rate = |runs: &Vec<&Observation>| median(runs.iter().flat_map(|it| &it.reading).map(|it| it.figure));
        let winner = max_by_score(grouped(sound, |&it| &it.label.facts), rate);
        kept.observations.extend(winner.into_iter().flatten().chain(faults).cloned());
    }
    kept
}

/// GPUs are matched with GPUs, and CPUs with CPUs.
pub(super) fn make_alike(base: &Pool, new: &Pool) -> Result<(Pool, Pool), String> {
    if let Some(models) = [true, false].map(|of_gpus| base.models(of_gpus)).into_iter().find(|it| it.len() > 1) {
        let names = Vec::from_iter(models).join(", ");
        return Err(format!("--across-models: BASE has to have one model of GPU, or of CPU, and it has {names}"));
    }
    let (mut base, new) = (best(base, false), best(new, true));
    // A case that the other model lacks is no regression.
    let shared: HashSet<_> = new.observations.iter().map(|it| &it.label.identity).collect();
    base.observations.retain(|it| shared.contains(&it.label.identity));
    Ok((base, new))
}
