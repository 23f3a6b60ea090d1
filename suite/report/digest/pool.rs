//! Gathers the rows of one identity into a figure.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::record::DeviceKind;

use super::{Case, Figure, Joules, Measure, Note, Origin, Reading, Tally, median, quantile};
use crate::record::{Clock, DeviceEntry, Record, Row, Statistic, Time, Warning};

const MOST_SAMPLES: usize = 100;

/// Where a row was measured.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub record: &'a Record,
    pub device: &'a DeviceEntry,
    pub model: usize,
    pub card: Option<usize>,
    pub source: usize,
    pub origin: Origin,
}

pub(super) struct Pool {
    figure: Figure,
    kernel: Option<u64>,
    /// Work per joule, and watts.
    energies: Vec<[f64; 2]>,
    first_metered: usize,
}

/// Counts the row under the note that `is_its`, or else starts one.
fn note(notes: &mut Vec<Note>, kind: &str, text: &str, is_its: impl Fn(&Note) -> bool) {
    match notes.iter_mut().find(|note| note.kind == kind && is_its(note)) {
        Some(note) => note.rows += 1,
        None => notes.push(Note { kind: kind.into(), text: text.into(), rows: 1 }),
    }
}

fn sorted(samples: &[f64]) -> Vec<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// The record's, or else that of the samples. One sample has none.
fn spread(time: &Time) -> Option<f64> {
    let of_samples = || {
        let samples = (time.samples.len() > 1).then(|| sorted(&time.samples))?;
        Some((quantile(&samples, 0.75) - quantile(&samples, 0.25)) / time.median)
    };
    time.spread.filter(|spread| *spread >= 0.0 && time.samples.len() != 1).or_else(of_samples)
}

/// The ends are kept.
fn thinned(samples: &[f64]) -> Vec<f32> {
    let (samples, kept) = (sorted(samples), samples.len().min(MOST_SAMPLES));
    (0..kept).map(|at| samples[at * (samples.len() - 1) / (kept - 1).max(1)] as f32).collect()
}

fn kernel(row: &Row) -> u64 {
    let mut hasher = DefaultHasher::new();
    row.revision.hash(&mut hasher);
    row.constants.iter().for_each(|(name, value)| (name, value.plain()).hash(&mut hasher));
    hasher.finish()
}

fn range(values: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    values.map(|value| [value; 2]).reduce(|[low, high], [value, _]| [low.min(value), high.max(value)])
}

/// Each card's rows that have a figure.
pub(super) fn by_card(readings: &[Reading]) -> impl Iterator<Item = &[Reading]> {
    let measured = &readings[..readings.partition_point(|reading| reading.value.is_some())];
    measured.chunk_by(|a, b| a.card == b.card)
}

impl Figure {
    fn sum_up(&mut self) {
        let of_card = |rows: &[Reading]| median(rows.iter().filter_map(|reading| reading.value));
        self.value = median(by_card(&self.readings).filter_map(of_card));
        self.range = range(self.readings.iter().filter_map(|reading| reading.value));
        self.spread = median(self.readings.iter().filter_map(|reading| reading.spread.map(f64::from)));
        self.tally = Tally::default();
        self.readings.iter().for_each(|reading| self.tally.count(reading.status));
    }

    /// The same figure from the devices of one index alone, if any has the row. It keeps all the warnings.
    pub fn at_index(&self, index: u16) -> Option<Self> {
        let mut part = self.clone();
        part.readings.retain(|reading| reading.index == Some(index));
        part.source = part.readings.first()?.source as usize;
        part.sum_up();
        Some(part)
    }
}

impl Pool {
    pub fn new(row: &Row, site: Site) -> Self {
        let params = row.params.iter().map(|(axis, value)| (axis.clone(), value.clone())).collect();
        let figure = Figure {
            model: site.model,
            api: site.device.api().into(),
            kind: site.device.kind,
            case: Case {
                benchmark: row.benchmark.clone(),
                is_own: row.manifest.is_some(),
                params,
                label: site.record.benchmark_label(row),
                kind: row.kind,
                route: row.route(),
                listed: site.record.benchmark(&row.benchmark).filter(|_| row.manifest.is_none()).cloned(),
            },
            tier: row.tier.clone(),
            variant: row.variant.clone(),
            mode: row.mode.clone(),
            checks: row.checks,
            pair: row.peer.as_ref().map(|peer| [row.device.clone(), peer.clone()]),
            origin: site.origin,
            source: site.source,
            statistic: row.source.as_ref().map(|source| match source.statistic {
                Statistic::Best => "best time",
                Statistic::Mean => "mean",
                Statistic::Median => "median",
            }),
            is_default_size: false,
            measure: None,
            value: None,
            range: None,
            spread: None,
            ceiling: None,
            bytes: None,
            flops: None,
            seconds: None,
            by_host: false,
            fell_back: false,
            is_mixed: false,
            energy: None,
            tally: Tally::default(),
            warnings: Vec::new(),
            reasons: Vec::new(),
            samples: Vec::new(),
            readings: Vec::with_capacity(1),
        };
        Self { figure, kernel: None, energies: Vec::new(), first_metered: 0 }
    }

    /// A manifest that has come to count other work keeps its identity, and its figures must not be mixed.
    pub fn takes(&self, row: &Row) -> bool {
        self.figure.measure.zip(Measure::of(row)).is_none_or(|(ours, (its, _))| ours == its)
    }

    pub fn add(&mut self, row: &Row, site: Site) {
        let (figure, measured) = (&mut self.figure, Measure::of(row));
        let time = row.time.as_ref().filter(|_| measured.is_some());
        figure.is_default_size |=
            row.params.keys().all(|axis| !figure.case.is_size(axis) || row.defaults.contains(axis));
        for Warning { kind, text } in &row.warnings {
            note(&mut figure.warnings, kind, text, |note| note.cause() == Note::cause_in(text));
        }
        figure.readings.push(Reading {
            card: site.card.map(|card| card as u32),
            source: site.source as u32,
            index: row.device.rsplit(':').next().and_then(|index| index.parse().ok()),
            status: row.status,
            value: measured.map(|(_, value)| value),
            spread: time.and_then(spread).map(|spread| spread as f32),
            samples: time.map_or(0, |time| time.samples.len() as u32),
        });
        let Some((measure, _)) = measured else {
            let reason = row.reason.as_deref().unwrap_or("the record has no figure for it, and no reason");
            return note(&mut figure.reasons, &row.status.label().to_lowercase(), reason, |_| true);
        };
        if figure.measure.replace(measure).is_none() {
            let work = |name| row.work.get(name).copied().filter(|amount| *amount > 0.0);
            (figure.bytes, figure.flops) = (work("bytes"), work("flops"));
            figure.source = site.source;
            figure.seconds = time.map(|time| time.median);
            figure.samples = time.map(|time| thinned(&time.samples)).unwrap_or_default();
        }
        // The highest, since a card whose ceiling is lowered must not make the rest look efficient.
        let ceilings = figure.ceiling.into_iter().chain(row.ceiling.map(|ceiling| ceiling.value));
        figure.ceiling = ceilings.filter(|ceiling| *ceiling > 0.0).reduce(f64::max);
        if let Some(time) = time.filter(|time| time.clock == Some(Clock::Host)) {
            figure.by_host = true;
            figure.fell_back |= !time.round_trip && site.device.kind.is_some_and(DeviceKind::is_gpu);
        }
        let kernel = kernel(row);
        figure.is_mixed |= *self.kernel.get_or_insert(kernel) != kernel;
        if self.energies.is_empty() {
            self.first_metered = site.source;
        }
        let energy = row.telemetry.and_then(|sensors| sensors.energy);
        let energy = energy.and_then(|energy| Some([energy.work_per_joule?, energy.watts]));
        self.energies.extend(energy.filter(|[work, _]| *work > 0.0 && matches!(measure, Measure::Rate(_))));
    }

    pub fn finish(self) -> Figure {
        let Self { mut figure, energies, first_metered: source, .. } = self;
        figure.readings.sort_by_key(|reading| (reading.value.is_none(), reading.card));
        figure.sum_up();
        let column = |at: usize| energies.iter().map(move |energy| energy[at]);
        figure.energy =
            (median(column(0)).zip(range(column(0))).zip(median(column(1)))).map(|((work_per_joule, range), watts)| {
                Joules { work_per_joule, range, watts, source, rows: energies.len() }
            });
        figure
    }
}
