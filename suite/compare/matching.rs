//! Matches each new row with its baselines, chip by chip, and sums the verdicts up.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::{
    Absence, ChipVerdicts, Comparison, Expected, Judgement, Pool, Rules, Verdict,
    judge::{Judge, Sides},
    rules::is_host,
};
use crate::statistics::{grouped, mean, median};

/// The cards that were expected and have no judged row. A CPU is no card where the baseline has a GPU.
fn absences(chips: &[ChipVerdicts], has_gpu: bool, expected: &[Expected]) -> Vec<Absence> {
    let cards = chips.iter().filter(|chip| chip.is_matched() && (chip.is_gpu || !has_gpu)).collect_vec();
    let absence = |(host, expected): (&String, usize)| {
        let on_host = cards.iter().filter(|card| card.host.as_ref().is_some_and(|it| is_host(host, it)));
        let found = on_host.unique_by(|card| &card.chip).count();
        (found < expected).then(|| Absence { host: host.clone(), expected, found })
    };
    expected.iter().flat_map(|it| it.hosts.iter().map(|host| (host, it.gpus))).unique().filter_map(absence).collect()
}

/// The verdicts of each new chip, and of each model that only the baselines have.
fn judge_chips(base: &Pool, new: &Pool, rules: &Rules) -> Vec<ChipVerdicts> {
    let mut baselines = grouped(base.observations.iter().filter(|it| it.reading.is_ok()), |&it| &it.label.identity);
    baselines.iter_mut().for_each(|runs| runs.sort_by_key(|it| it.device.started));
    let by_identity: HashMap<_, _> = baselines.iter().map(|runs| (&runs[0].label.identity, &runs[..])).collect();
    let (judge, mut chips) = (Judge::new(&baselines, rules), Vec::new());
    let missing = || baselines.iter().map(|base| (&base[0].label.identity, Sides { base, new: &[] }));
    for on_chip in grouped(&new.observations, |&it| &it.device.chip) {
        let present: HashSet<_> = on_chip.iter().map(|it| &it.label.identity).collect();
        let model = &on_chip[0].device.chip.model;
        // A chip has a row for each of its peers.
        let runs = grouped(on_chip, |&it| (&it.label.identity, &it.label.peer));
        let found =
            runs.iter().map(|new| Sides { base: by_identity.get(&new[0].label.identity).unwrap_or(&&[][..]), new });
        let lost = missing().filter(|(it, _)| it.model == *model && !present.contains(it)).map(|(_, sides)| sides);
        chips.push(judge.chip(&found.chain(lost).collect_vec()));
    }
    let present: HashSet<_> = new.observations.iter().map(|it| &it.label.identity.model).collect();
    for gone in grouped(missing().filter(|(it, _)| !present.contains(&it.model)), |&(it, _)| &it.model) {
        chips.push(judge.chip(&gone.into_iter().map(|(_, sides)| sides).collect_vec()));
    }
    chips.retain(|chip| !chip.rows.is_empty());
    chips
}

/// Whether most of the rows that were judged could have taken over twice as long and passed. A faster one hides nothing.
fn are_mostly_too_noisy<'a>(rows: impl IntoIterator<Item = &'a Judgement>) -> bool {
    let judged = rows.into_iter().filter_map(|row| Some(row.detectable? > 1.0 && row.verdict != Verdict::Faster));
    mean(judged.map(f64::from)).is_some_and(|share| share > 0.5)
}

/// Pools `base`, and judges each chip of `new` on its own.
pub fn compare(base: &Pool, new: &Pool, rules: &Rules) -> Comparison {
    let mut chips = judge_chips(base, new, rules);
    chips.sort_by_cached_key(|chip| !chip.rows.iter().any(|row| row.fails));
    let rows = || chips.iter().flat_map(|chip| &chip.rows);
    let (matched, any_fails) = (chips.iter().any(ChipVerdicts::is_matched), rows().any(|row| row.fails));
    let has_noisy_gpu = chips.iter().any(|chip| chip.is_gpu && are_mostly_too_noisy(&chip.rows));
    let inconclusive = (are_mostly_too_noisy(rows()) || has_noisy_gpu) && !rules.across_models && !any_fails;
    let absent = absences(&chips, !base.models(true).is_empty(), &rules.expected);
    Comparison {
        passed: matched && !any_fails && !inconclusive && new.incomplete.is_empty() && absent.is_empty(),
        threshold: rules.threshold,
        across_models: rules.across_models,
        base_records: base.records,
        new_records: new.records,
        counts: rows().map(|row| row.verdict).counts().into_iter().collect(),
        matched,
        detectable: median(rows().filter_map(|row| row.detectable)),
        inconclusive,
        incomplete: new.incomplete.clone(),
        absent,
        chips,
    }
}
