//! Gives each row of a chip its verdict.

use std::collections::HashMap;

use super::{
    ChipVerdicts, Figure, Judgement, Observation, Rules, Verdict,
    baselines::{readings, standing},
    changes,
    noise::{self, FALSE_ALARMS, Noise, Reading, Runs, Source},
    paired::Paired,
};
use crate::record::Status;

/// A row is the same if noise would pass the threshold no more often than this.
const DOUBT: f64 = 0.05;

/// A row that takes so many times as long is slower, however its samples scatter and whoever else was on the device.
const GROSS: f64 = 2.5;
/// Unless it was measured again, and then once took no more than so many times as long.
const GROSS_AT_BEST: f64 = 1.5;

/// The runs of one row on either side. One side may have none.
pub(super) struct Hearing<'a> {
    /// Each has a figure, and the oldest is first.
    pub base: &'a [&'a Observation],
    pub new: &'a [&'a Observation],
}

pub(super) struct Bench<'a> {
    rules: &'a Rules,
    /// By model and source of noise.
    lessons: HashMap<(&'a str, Source), f64>,
}

fn figure(readings: &[Reading]) -> Option<Figure> {
    let value = noise::median(readings.iter().map(|it| it.figure.ln())).exp();
    let first = readings.first()?;
    Some(Figure {
        value: if readings.len() == 1 { first.figure } else { value },
        unit: first.unit,
        runs: readings.len(),
    })
}

/// What the two sides of a row come to. All are logarithms of a ratio of costs.
#[derive(Clone, Copy)]
struct Weighed {
    verdict: Verdict,
    change: f64,
    /// How much of a change noise could explain.
    margin: f64,
    /// The least slowdown that would have failed.
    detectable: f64,
}

fn weigh_paired(paired: Paired, threshold: f64, rows: usize) -> Weighed {
    let (change, margin) = (paired.change, paired.margin(FALSE_ALARMS / rows as f64));
    let detectable = threshold.max(margin.min(GROSS.ln()));
    let verdict = match change {
        _ if change > detectable => Verdict::Slower,
        _ if -change > threshold.max(margin) => Verdict::Faster,
        _ if change.abs() <= threshold && paired.margin(DOUBT) <= threshold => Verdict::Same,
        _ => Verdict::Noisy,
    };
    Weighed { verdict, change, margin, detectable }
}

impl Hearing<'_> {
    /// Links between one model's cards differ, so a transfer is held to its own pair of devices where the baseline has it.
    fn base(&self) -> Vec<&Observation> {
        let is_twin = |base: &&Observation| {
            let pair = |new: &&Observation| (&new.setting.id, &new.label.peer) == (&base.setting.id, &base.label.peer);
            base.label.peer.is_some() && self.new.first().is_some_and(pair)
        };
        let twins: Vec<_> = self.base.iter().copied().filter(is_twin).collect();
        if twins.is_empty() { self.base.to_vec() } else { twins }
    }

    fn latest(&self) -> Option<(&Observation, &Observation)> {
        Some((self.base.last()?, self.new.iter().max_by_key(|it| it.setting.started)?))
    }

    /// The gravest of what kept a new run from a figure.
    fn lack(&self) -> Option<(Verdict, String)> {
        let lacks = self.new.iter().filter_map(|it| it.reading.as_ref().err());
        let gravest = lacks.map(|(status, reason)| match status {
            Status::Wrong => (Verdict::Wrong, reason.clone()),
            Status::Failed => (Verdict::Failed, reason.clone()),
            _ => (Verdict::Missing, format!("skipped: {reason}")),
        });
        gravest.min().or(self.new.is_empty().then(|| (Verdict::Missing, "it has no row".into())))
    }
}

impl<'a> Bench<'a> {
    pub fn new(baselines: &[Vec<&'a Observation>], rules: &'a Rules) -> Self {
        let mut alike: HashMap<_, Vec<Runs>> = HashMap::new();
        for runs in baselines {
            let readings = standing(runs, rules.threshold);
            alike.entry((&*runs[0].label.identity.model, readings[0].source)).or_default().push(Runs::of(&readings));
        }
        Self { rules, lessons: alike.into_iter().map(|(key, rows)| (key, noise::lesson(rows.iter()))).collect() }
    }

    /// For one row among so many `rows`.
    fn weigh(&self, model: &str, base: &[Reading], new: &[Reading], rows: usize) -> Weighed {
        if let Some(paired) = new[0].paired {
            return weigh_paired(paired, self.rules.threshold.ln_1p(), rows);
        }
        let lesson = self.lessons.get(&(model, base[0].source)).copied().unwrap_or(1.0);
        let (base, new, threshold) = (Runs::of(base), Runs::of(new), self.rules.threshold.ln_1p());
        let (change, noise) = (new.cost - base.cost, Noise::between(&base, &new, lesson));
        let crowding = if change > 0.0 { new.crowding } else { base.crowding };
        let margin = noise.margin(FALSE_ALARMS / rows as f64) + crowding;
        let verdict = match change {
            // Only a record that is on both sides comes out so.
            0.0 => Verdict::Same,
            _ if change > threshold.max(GROSS.ln()) && change - new.at_best > threshold.max(GROSS_AT_BEST.ln()) => {
                Verdict::Slower
            }
            _ if change.abs() > threshold && base.overlaps(&new) => Verdict::Noisy,
            _ if change - new.at_best > threshold.max(margin) => Verdict::Slower,
            _ if -change > threshold.max(margin) => Verdict::Faster,
            // Others on the device during the baseline could hide a slowdown.
            _ if change.abs() <= threshold && noise.margin(DOUBT) + base.crowding <= threshold => Verdict::Same,
            _ => Verdict::Noisy,
        };
        // A slowdown has to pass the noise, and leave the new run's own fast samples less than halfway back.
        let least = (noise.margin(FALSE_ALARMS / rows as f64) + new.crowding).max(2.0 * new.reach[0]);
        Weighed { verdict, change, margin, detectable: threshold.max(least.min(GROSS.ln())) + base.crowding }
    }

    /// `None` for a row that was and is skipped.
    fn row(&self, hearing: &Hearing, rows: usize) -> Option<Judgement> {
        let label = &hearing.new.first().or(hearing.base.first())?.label;
        let (base, new) = (standing(&hearing.base(), self.rules.threshold), readings(hearing.new));
        let is_alike = base.first().zip(new.first()).is_some_and(|(base, new)| base.unit == new.unit);
        let lack = hearing.lack().filter(|(verdict, _)| verdict.is_fault() || !base.is_empty());
        let is_ours = hearing.new.iter().all(|it| it.setting.imported.is_none());
        let lost_its_check =
            is_ours && base.last().is_some_and(|it| it.is_checked) && new.iter().any(|it| !it.is_checked);
        let lack =
            lack.or(lost_its_check.then(|| (Verdict::Missing, "its answer was checked, and no longer is".into())));
        let weighed = (is_alike && lack.is_none()).then(|| self.weigh(&label.identity.model, &base, &new, rows));
        let (verdict, reason) = match (lack, weighed) {
            (Some((verdict, reason)), _) => (verdict, Some(reason)),
            (None, Some(Weighed { verdict, .. })) => (verdict, remark(verdict, &base, &new, self.rules.threshold)),
            (None, None) if new.is_empty() => return None,
            (None, None) if base.is_empty() => (Verdict::New, None),
            (None, None) => (Verdict::Missing, Some("its figure is now in another unit".into())),
        };
        let is_bad =
            matches!(verdict, Verdict::Slower | Verdict::Missing) || verdict == Verdict::Noisy && self.rules.is_strict;
        let is_exempt = self.rules.allowed.iter().any(|pattern| pattern.matches(&label.name));
        let (allowed, fraction) = (is_bad && is_exempt, |logarithm: f64| logarithm.exp_m1().min(f64::MAX));
        let changes = hearing.latest().filter(|_| weighed.is_some()).map(|(base, new)| {
            let clocks = |it: &Observation| it.reading.as_ref().map_or([None; 2], |reading| reading.clocks);
            changes::between(&base.label.facts, &new.label.facts)
                .chain(changes::of_clocks(clocks(base), clocks(new)))
                .collect()
        });
        Some(Judgement {
            name: label.name.clone(),
            verdict,
            fails: verdict.is_fault() || is_bad && !allowed,
            allowed,
            base: figure(&base),
            new: figure(&new).filter(|_| !verdict.is_fault()),
            change: weighed.map(|it| fraction(it.change)),
            noise: weighed.map(|it| fraction(it.margin)),
            detectable: weighed.filter(|_| !is_exempt).map(|it| fraction(it.detectable)),
            reason,
            changes: changes.unwrap_or_default(),
            place: hearing.new.last().map(|it| it.place),
        })
    }

    /// There is at least one hearing, and those with a new side are first.
    pub fn chip(&self, hearings: &[Hearing]) -> ChipVerdicts {
        let compared = hearings.iter().filter(|it| it.latest().is_some()).count().max(1);
        let mut rows: Vec<_> = hearings.iter().filter_map(|hearing| self.row(hearing, compared)).collect();
        rows.sort_by_key(|row| (!row.fails, row.verdict));
        let (mut pairs, mut changes, mut imported) = (Vec::new(), Vec::new(), Vec::new());
        for (base, new) in hearings.iter().filter_map(Hearing::latest).map(|(base, new)| (&base.setting, &new.setting))
        {
            let pair = [base, new].map(|it| (it.record, &it.id));
            if !pairs.contains(&pair) {
                pairs.push(pair);
                extend_once(&mut changes, changes::between(&base.facts, &new.facts));
            }
        }
        let sides = hearings.iter().flat_map(|it| it.base.iter().chain(it.new));
        extend_once(&mut imported, sides.filter_map(|it| it.setting.imported.clone()));
        let (new, any) = (hearings[0].new.first(), hearings[0].new.first().unwrap_or_else(|| &hearings[0].base[0]));
        ChipVerdicts {
            model: any.setting.chip.model.clone(),
            host: new.map(|it| it.setting.chip.host.clone()),
            chip: new.map(|it| it.setting.chip.address.clone()),
            is_gpu: any.setting.is_gpu,
            changes,
            imported,
            rows,
        }
    }
}

fn extend_once<T: PartialEq>(list: &mut Vec<T>, more: impl Iterator<Item = T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

/// What a reader could not tell from the figures.
fn remark(verdict: Verdict, base: &[Reading], new: &[Reading], threshold: f64) -> Option<String> {
    let is_paired = new.iter().any(|it| it.paired.is_some());
    let (base, new) = (Runs::of(base), Runs::of(new));
    match verdict {
        _ if is_paired => None,
        Verdict::Slower if new.crowding > threshold => Some("other processes were on the device".into()),
        Verdict::Noisy if new.crowding > threshold => Some("other processes were on the device".into()),
        Verdict::Noisy if base.crowding > threshold => {
            Some("other processes were on the device in the baseline".into())
        }
        Verdict::Noisy if new.at_best > threshold => Some("it was faster when it was measured again".into()),
        Verdict::Noisy if base.overlaps(&new) && (new.cost - base.cost).abs() > threshold => {
            Some("the samples of the two runs overlap".into())
        }
        _ => None,
    }
}
