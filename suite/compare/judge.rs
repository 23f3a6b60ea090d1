//! Gives each row of a chip its verdict, against those of its baselines that can be trusted.

use std::collections::HashMap;

use itertools::Itertools;

use super::{
    ChipVerdicts, Figure, Judgement, Observation, Rules, Verdict,
    changes::{self, REVISION},
    noise::{self, NoiseClass, Reading, Runs},
    rules::FALSE_ALARMS,
    significance::{self, Assessment},
};
use crate::{
    record::Status,
    statistics::{median, median_deviation},
};

/// The readings of the runs that have the same unit as the latest.
fn readings(runs: &[&Observation]) -> Vec<Reading> {
    let all = runs.iter().filter_map(|it| it.reading.as_ref().ok());
    let unit = all.clone().next_back().map(|latest| latest.unit);
    all.filter(|it| Some(it.unit) == unit).copied().collect()
}

/// Leaves out the runs that were hindered, if any was not. Throttling that most runs show is how the model runs
/// this kernel, so only a minority is left out for that.
fn undisturbed(mut runs: Vec<&Observation>) -> Vec<&Observation> {
    let is_hindered = |run: &Observation| run.reading.as_ref().is_ok_and(|it| it.is_hindered);
    if !runs.iter().all(|run| is_hindered(run)) {
        runs.retain(|run| !is_hindered(run));
    }
    let mut unthrottled = runs.clone();
    unthrottled.retain(|run| !run.reading.as_ref().is_ok_and(|it| it.is_throttled));
    if 2 * unthrottled.len() >= runs.len() { unthrottled } else { runs }
}

/// Leaves out a run that is far from where the others agree, though nothing warns of it: up to a quarter of them.
fn without_strays(readings: Vec<Reading>, threshold: f64) -> Vec<Reading> {
    /// The distance of a stray, in the runs' own standard deviations.
    const FAR: f64 = 8.0;
    let middle = median(readings.iter().map(Reading::cost)).unwrap_or(0.0);
    let distance = |it: &Reading| (it.cost() - middle).abs();
    let deviation = median_deviation(readings.iter().map(distance)).unwrap_or(0.0);
    // A few runs can agree by chance, so the distance also has to be more than this kind of row is known to stray.
    let is_near = |it: &&Reading| distance(it) <= (FAR * deviation).max(2.0 * it.prior).max(threshold.ln_1p());
    let kept: Vec<_> = readings.iter().filter(is_near).copied().collect();
    if readings.len() >= 3 && readings.len() - kept.len() <= (readings.len() / 4).max(1) { kept } else { readings }
}

/// The readings to judge by, among `runs` from the oldest on. One bad run must not pass for noise, and so hide a slowdown.
/// If the kernel's latest revision changed its speed, the earlier ones are no baseline, and their distance is no noise.
fn trusted(runs: &[&Observation], threshold: f64) -> Vec<Reading> {
    let runs = undisturbed(runs.to_vec());
    let latest = runs.last().and_then(|it| it.label.facts.get(REVISION));
    let (current, earlier): (Vec<_>, Vec<_>) = runs.iter().partition(|it| it.label.facts.get(REVISION) == latest);
    let [current, earlier] = [current, earlier].map(|runs| readings(&runs));
    let has_moved =
        !earlier.is_empty() && (Runs::of(&current).cost - Runs::of(&earlier).cost).abs() > threshold.ln_1p();
    without_strays(if has_moved { current } else { readings(&runs) }, threshold)
}

/// The runs of one row on either side. One side may have none.
pub(super) struct Sides<'a> {
    /// Each baseline has a figure, and the oldest is first.
    pub base: &'a [&'a Observation],
    pub new: &'a [&'a Observation],
}

impl Sides<'_> {
    /// Links between one model's cards differ, so a transfer is held to its own pair of devices where the baseline has it.
    fn comparable_base(&self) -> Vec<&Observation> {
        let is_same_pair = |base: &&Observation| {
            let pair = |new: &&Observation| (&new.device.id, &new.label.peer) == (&base.device.id, &base.label.peer);
            base.label.peer.is_some() && self.new.first().is_some_and(pair)
        };
        let same_pair = self.base.iter().copied().filter(is_same_pair).collect_vec();
        if same_pair.is_empty() { self.base.to_vec() } else { same_pair }
    }

    fn latest(&self) -> Option<(&Observation, &Observation)> {
        Some((self.base.last()?, self.new.iter().max_by_key(|it| it.device.started)?))
    }

    /// The gravest of the reasons why a new run has no figure.
    fn lack(&self) -> Option<(Verdict, String)> {
        let lacks = self.new.iter().filter_map(|it| it.reading.as_ref().err()).map(|(status, reason)| match status {
            Status::Wrong => (Verdict::Wrong, reason.clone()),
            Status::Failed => (Verdict::Failed, reason.clone()),
            _ => (Verdict::Missing, format!("skipped: {reason}")),
        });
        lacks.min().or(self.new.is_empty().then(|| (Verdict::Missing, "it has no row".into())))
    }
}

fn figure(readings: &[Reading]) -> Option<Figure> {
    // Taking the logarithm and back would change a lone figure's last digits.
    let value =
        if let [only] = readings { only.figure } else { median(readings.iter().map(|it| it.figure.ln()))?.exp() };
    Some(Figure { value, unit: readings[0].unit, runs: readings.len() })
}

pub(super) struct Judge<'a> {
    rules: &'a Rules,
    /// For each model and class of rows, how noisy the baselines are beside what is assumed of such rows.
    noise_factors: HashMap<(&'a str, NoiseClass), f64>,
}

impl<'a> Judge<'a> {
    /// `baselines` has the runs of each row.
    pub fn new(baselines: &[Vec<&'a Observation>], rules: &'a Rules) -> Self {
        let classed = baselines.iter().map(|runs| {
            let readings = trusted(runs, rules.threshold);
            ((&*runs[0].label.identity.model, readings[0].class), Runs::of(&readings))
        });
        let classes = classed.into_group_map().into_iter();
        Self { rules, noise_factors: classes.map(|(class, rows)| (class, noise::factor(&rows))).collect() }
    }

    /// Assesses one new row among so many `rows`.
    fn assess(&self, row: &Observation, base: &[Reading], new: &[Reading], rows: usize) -> Assessment {
        let (threshold, false_alarm) = (self.rules.threshold.ln_1p(), FALSE_ALARMS / rows as f64);
        if let Some(paired) = row.paired {
            return significance::of_paired(paired, threshold, false_alarm);
        }
        let factor = self.noise_factors.get(&(&*row.label.identity.model, base[0].class)).copied().unwrap_or(1.0);
        significance::of_runs(&Runs::of(base), &Runs::of(new), factor, threshold, false_alarm)
    }

    /// Gives `None` for a row that was and is skipped.
    fn row(&self, sides: &Sides, rows: usize) -> Option<Judgement> {
        let label = &sides.new.first().or(sides.base.first())?.label;
        let (base, new) = (trusted(&sides.comparable_base(), self.rules.threshold), readings(sides.new));
        let is_ours = sides.new.iter().all(|it| it.device.imported.is_none());
        let lost_its_check =
            is_ours && base.last().is_some_and(|it| it.is_checked) && new.iter().any(|it| !it.is_checked);
        let missing = |why: &str| (Verdict::Missing, Some(why.to_owned()), None);
        let (verdict, reason, assessment) = match sides.lack() {
            Some((verdict, reason)) if verdict.is_fault() || !base.is_empty() => (verdict, Some(reason), None),
            _ if new.is_empty() => return None,
            _ if base.is_empty() => (Verdict::New, None, None),
            _ if lost_its_check => missing("its answer was checked, and no longer is"),
            _ if base[0].unit != new[0].unit => missing("its figure is now in another unit"),
            _ => {
                let assessment = self.assess(sides.new[0], &base, &new, rows);
                (assessment.verdict, assessment.remark.map(Into::into), Some(assessment))
            }
        };
        let is_bad =
            matches!(verdict, Verdict::Slower | Verdict::Missing) || verdict == Verdict::Noisy && self.rules.strict;
        let is_exempt = self.rules.allow.iter().any(|pattern| pattern.matches(&label.name));
        let fraction = |logarithm: f64| logarithm.exp_m1().min(f64::MAX);
        let changes = sides.latest().filter(|_| assessment.is_some()).map(|(base, new)| {
            let clocks = |it: &Observation| it.reading.as_ref().map_or([None; 2], |reading| reading.clocks);
            let of_clocks = changes::of_clocks(clocks(base), clocks(new));
            changes::between(&base.label.facts, &new.label.facts).chain(of_clocks).collect()
        });
        Some(Judgement {
            name: label.name.clone(),
            verdict,
            fails: verdict.is_fault() || is_bad && !is_exempt,
            allowed: is_bad && is_exempt,
            base: figure(&base),
            new: figure(&new).filter(|_| !verdict.is_fault()),
            change: assessment.map(|it| fraction(it.change)),
            noise: assessment.map(|it| fraction(it.margin)),
            detectable: assessment.filter(|_| !is_exempt).map(|it| fraction(it.detectable)),
            reason,
            changes: changes.unwrap_or_default(),
            place: sides.new.last().map(|it| it.place),
        })
    }

    /// There is at least one row, and those with a new side are first.
    pub fn chip(&self, rows: &[Sides]) -> ChipVerdicts {
        let latest = rows.iter().filter_map(Sides::latest).map(|(base, new)| [&base.device, &new.device]);
        let compared = latest.clone().count().max(1);
        let devices = latest.unique_by(|pair| pair.map(|it| (it.record, &it.id)));
        let runs = rows.iter().flat_map(|sides| sides.base.iter().chain(sides.new));
        let new = rows[0].new.first().map(|it| &it.device);
        let any = new.unwrap_or_else(|| &rows[0].base[0].device);
        let judged = rows.iter().filter_map(|sides| self.row(sides, compared));
        ChipVerdicts {
            model: any.chip.model.clone(),
            host: new.map(|it| it.chip.host.clone()),
            chip: new.map(|it| it.chip.address.clone()),
            is_gpu: any.is_gpu,
            changes: devices.flat_map(|[base, new]| changes::between(&base.facts, &new.facts)).unique().collect(),
            imported: runs.filter_map(|it| it.device.imported.as_ref()).unique().cloned().collect(),
            rows: judged.sorted_by_key(|row| (!row.fails, row.verdict)).collect(),
        }
    }
}
