//! Gathers rows, one at a time, into a figure.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::figure::{Figure, Note, PooledEnergy, Reading, cause};
use crate::{
    record::{Clock, DeviceKind, Row, Time, Warning},
    statistics::{Sorted, median, range},
};

const MOST_SAMPLES: usize = 100;

#[derive(Default)]
pub(super) struct Pool {
    figure: Figure,
    /// A hash of the first row's revision and constants.
    kernel: Option<u64>,
    /// The source, the work per joule and the watts of each row whose energy was taken.
    energies: Vec<(usize, f64, f64)>,
}

/// Counts a row under the note that `is_same`, or else starts a note.
fn count_note(notes: &mut Vec<Note>, kind: &str, text: &str, is_same: impl Fn(&Note) -> bool) {
    match notes.iter_mut().find(|note| note.kind == kind && is_same(note)) {
        Some(note) => note.rows += 1,
        None => notes.push(Note { kind: kind.into(), text: text.into(), rows: 1 }),
    }
}

/// The spread that the record gives, or else that of the samples. One sample has none.
fn spread(time: &Time) -> Option<f64> {
    let of_samples = || Sorted::new(&time.samples).map(|it| (it.quantile(0.75) - it.quantile(0.25)) / time.median);
    time.spread.filter(|spread| *spread >= 0.0).or_else(of_samples).filter(|_| time.samples.len() != 1)
}

/// Picks samples at even ranks, the shortest and the longest among them.
fn thinned(samples: Sorted) -> Vec<f32> {
    let kept = samples.len().min(MOST_SAMPLES);
    (0..kept).map(|at| samples[at * (samples.len() - 1) / (kept - 1).max(1)] as f32).collect()
}

fn kernel(row: &Row) -> u64 {
    let mut hasher = DefaultHasher::new();
    row.revision.hash(&mut hasher);
    row.constants.iter().for_each(|(name, value)| (name, value.plain()).hash(&mut hasher));
    hasher.finish()
}

impl Pool {
    /// `figure` says what the pool is of, and has no readings yet.
    pub fn new(figure: Figure) -> Self {
        Self { figure, ..Self::default() }
    }

    /// Whether a row has the pool's measure. A manifest that has come to count other work keeps its case, and its old
    /// figures must not be mixed with its new ones.
    pub fn takes(&self, row: &Row) -> bool {
        self.figure.measure.zip(row.figure()).is_none_or(|(measure, figure)| measure == figure.measure)
    }

    pub fn add(&mut self, row: &Row, source: usize, card: Option<usize>) {
        let (figure, quantity) = (&mut self.figure, row.figure());
        let time = row.time.as_ref().filter(|_| quantity.is_some());
        figure.is_default_size |=
            row.params.keys().all(|axis| !figure.case.is_size(axis) || row.defaults.contains(axis));
        for Warning { kind, text } in &row.warnings {
            count_note(&mut figure.warnings, kind, text, |note| note.cause() == cause(text));
        }
        figure.readings.push(Reading {
            card: card.map(|card| card as u32),
            source: source as u32,
            index: row.device.rsplit(':').next().and_then(|index| index.parse().ok()),
            status: row.status,
            value: quantity.map(|it| it.value),
            spread: time.and_then(spread).map(|spread| spread as f32),
            samples: time.map_or(0, |time| time.samples.len() as u32),
        });
        let Some(quantity) = quantity else {
            let reason = row.reason.as_deref().unwrap_or("the record has no figure for it, and no reason");
            return count_note(&mut figure.reasons, row.status.name(), reason, |_| true);
        };
        if figure.measure.replace(quantity.measure).is_none() {
            let work = |name| row.work.get(name).copied().filter(|amount| *amount > 0.0);
            (figure.bytes, figure.flops, figure.source) = (work("bytes"), work("flops"), source);
            figure.seconds = time.map(|time| time.median);
            figure.samples = time.and_then(|time| Sorted::new(&time.samples)).map(thinned).unwrap_or_default();
        }
        // The highest ceiling is kept, since a card whose ceiling is lowered must not make the rest look efficient.
        let ceilings = figure.ceiling.into_iter().chain(row.ceiling.map(|ceiling| ceiling.value));
        figure.ceiling = ceilings.filter(|ceiling| *ceiling > 0.0).reduce(f64::max);
        if let Some(time) = time.filter(|time| time.clock == Some(Clock::Host)) {
            figure.by_host = true;
            figure.fell_back |= !time.round_trip && figure.device_kind.is_some_and(DeviceKind::is_gpu);
        }
        let kernel = kernel(row);
        figure.kernels_differ |= *self.kernel.get_or_insert(kernel) != kernel;
        let energy = row.telemetry.and_then(|sensors| sensors.energy).filter(|_| quantity.measure.is_rate());
        self.energies.extend(energy.and_then(|it| Some((source, it.work_per_joule.filter(|&it| it > 0.0)?, it.watts))));
    }

    fn energy(&self) -> Option<PooledEnergy> {
        let per_joule = self.energies.iter().map(|&(_, work, _)| work);
        Some(PooledEnergy {
            work_per_joule: median(per_joule.clone())?,
            range: range(per_joule)?,
            watts: median(self.energies.iter().map(|&(.., watts)| watts))?,
            source: self.energies[0].0,
            rows: self.energies.len(),
        })
    }

    pub fn finish(mut self) -> Figure {
        self.figure.readings.sort_by_key(|reading| (reading.value.is_none(), reading.card));
        self.figure.sum_up();
        Figure { energy: self.energy(), ..self.figure }
    }
}
