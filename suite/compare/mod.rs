//! Judges new records against baselines. It reads only records, and `docs/compare.md` has the method.

mod across;
mod baselines;
mod changes;
mod hosts;
mod identity;
mod judge;
mod load;
mod noise;
mod paired;
mod pattern;
mod pool;
mod verdicts;

use std::collections::{HashMap, HashSet};

pub use changes::Change;
pub use hosts::Expected;
use identity::Identity;
use judge::{Bench, Hearing};
pub use paired::Paired;
pub use pattern::Pattern;
use pool::Chip;
pub use pool::{Observation, Pool};
pub use verdicts::{Absence, ChipVerdicts, Comparison, Figure, Judgement, Verdict};

#[derive(Clone, Debug)]
pub struct Rules {
    /// As a fraction of the baseline's time.
    pub threshold: f64,
    /// Whether a row that is too noisy to tell fails.
    pub is_strict: bool,
    pub allowed: Vec<Pattern>,
    pub expected: Vec<Expected>,
}

impl Default for Rules {
    fn default() -> Self {
        Self { threshold: 0.05, is_strict: false, allowed: Vec::new(), expected: Vec::new() }
    }
}

/// In order of first appearance.
fn grouped<'a, K: Eq + std::hash::Hash>(
    observations: impl IntoIterator<Item = &'a Observation>,
    key: impl Fn(&'a Observation) -> K,
) -> Vec<Vec<&'a Observation>> {
    let (mut places, mut groups) = (HashMap::new(), Vec::<Vec<_>>::new());
    for observation in observations {
        let place = *places.entry(key(observation)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(observation);
    }
    groups
}

/// Each row's runs that have a figure, from the oldest on.
fn baselines(base: &Pool) -> Vec<Vec<&Observation>> {
    let mut rows = grouped(base.observations.iter().filter(|it| it.has_figure()), |it| &it.label.identity);
    rows.iter_mut().for_each(|runs| runs.sort_by_key(|it| it.setting.started));
    rows
}

/// The cards that were expected and have no judged row. A CPU is no card where the baseline has a GPU.
fn absences(chips: &[ChipVerdicts], has_gpu: bool, expected: &[Expected]) -> Vec<Absence> {
    let cards: Vec<_> = chips.iter().filter(|chip| chip.is_matched() && (chip.is_gpu || !has_gpu)).collect();
    let mut seen = HashSet::new();
    let hosts =
        expected.iter().flat_map(|it| it.hosts.iter().map(|host| (host, it.gpus))).filter(|it| seen.insert(*it));
    let absence = |(host, expected): (&String, usize)| {
        let on_it = cards.iter().filter(|card| card.host.as_ref().is_some_and(|it| hosts::is_host(host, it)));
        let found = on_it.map(|card| &card.chip).collect::<HashSet<_>>().len();
        (found < expected).then(|| Absence { host: host.clone(), expected, found })
    };
    hosts.filter_map(absence).collect()
}

/// Pools `base`, and judges each chip of `new` on its own.
pub fn compare(base: &Pool, new: &Pool, rules: &Rules) -> Comparison {
    judge_all(base, new, rules, false)
}

fn judge_all(base: &Pool, new: &Pool, rules: &Rules, across_models: bool) -> Comparison {
    let rows = baselines(base);
    let bench = Bench::new(&rows, rules);
    let by_identity: HashMap<&Identity, _> = rows.iter().map(|runs| (&runs[0].label.identity, &runs[..])).collect();
    let mut chips = Vec::new();
    for on_chip in grouped(&new.observations, |it| &it.setting.chip) {
        let Chip { model, .. } = &on_chip[0].setting.chip;
        // A chip has a row for each of its peers.
        let runs = grouped(on_chip.iter().copied(), |it| (&it.label.identity, &it.label.peer));
        let present: HashSet<_> = on_chip.iter().map(|it| &it.label.identity).collect();
        let hearings = runs
            .iter()
            .map(|new| Hearing { base: by_identity.get(&new[0].label.identity).copied().unwrap_or_default(), new });
        let is_missing = |it: &Identity| it.model == *model && !present.contains(it);
        let missing =
            rows.iter().filter(|runs| is_missing(&runs[0].label.identity)).map(|base| Hearing { base, new: &[] });
        chips.push(bench.chip(&hearings.chain(missing).collect::<Vec<_>>()));
    }
    let present: HashSet<_> = new.observations.iter().map(|it| &it.label.identity.model).collect();
    let gone = rows.iter().map(|runs| runs[0]).filter(|it| !present.contains(&it.label.identity.model));
    for firsts in grouped(gone, |it| &it.label.identity.model) {
        let hearings = firsts.iter().map(|it| Hearing { base: by_identity[&it.label.identity], new: &[] });
        chips.push(bench.chip(&hearings.collect::<Vec<_>>()));
    }
    let absent = absences(&chips, !base.models(true).is_empty(), &rules.expected);
    Comparison::new((rules, across_models), [base.records, new.records], chips, new.incomplete.clone(), absent)
}

/// Each tier's best figure on one model against that on another, at each one's default sizes.
pub fn compare_models(base: &Pool, new: &Pool, rules: &Rules) -> Result<Comparison, String> {
    let (base, new) = across::alike(base, new)?;
    Ok(judge_all(&base, &new, rules, true))
}
