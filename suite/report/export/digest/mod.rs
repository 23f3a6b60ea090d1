//! Pools many records, one at a time, into what the page and the Markdown summary show. A row costs about a hundred
//! bytes here, whatever its size in the file.

mod case;
mod contents;
mod figure;
mod fleet;

use std::{
    collections::HashMap,
    hash::{DefaultHasher, Hash, Hasher},
    path::Path,
    rc::Rc,
};

use case::Case;
pub use contents::{Card, Digest, Model, Source, Suspect};
pub use figure::{Figure, Note, Origin, Reading};
pub use fleet::LEAST_CARDS;

use crate::{
    files::public,
    record::{Clock, Concern, DeviceEntry, DeviceKind, Highlights, Record, Row, Time, Warning},
    report::words,
    statistics::Sorted,
};

const MOST_SAMPLES: usize = 100;
const MOST_FINDINGS: usize = 8;

fn count_note(notes: &mut Vec<Note>, kind: &str, cause: String, text: &str) {
    match notes.iter_mut().find(|note| note.kind == kind && note.cause == cause) {
        Some(note) => note.rows += 1,
        None => notes.push(Note { kind: kind.into(), cause, text: text.into(), rows: 1 }),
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

/// What a record's sweep of a row's benchmark and variant found on each device like the row's, in words.
fn findings(record: &Record, row: &Row) -> Vec<String> {
    let kind = |id| record.device(id).map(|device| (&device.model, device.api()));
    let found = record.findings.iter().filter(|it| it.benchmark == row.benchmark && it.variant == row.variant);
    found.filter(|it| kind(&it.device) == kind(&row.device)).take(MOST_FINDINGS).map(words::finding).collect()
}

fn add_row(figure: &mut Figure, record: &Record, row: &Row, source: usize, card: Option<usize>) {
    let quantity = row.figure();
    let time = row.time.as_ref().filter(|_| quantity.is_some());
    let energy = row.telemetry.and_then(|it| it.energy).filter(|_| quantity.is_some_and(|it| it.measure.is_rate()));
    figure.is_default_size |= row.params.keys().all(|axis| !figure.case.is_size(axis) || row.defaults.contains(axis));
    for Warning { kind, text } in &row.warnings {
        count_note(&mut figure.warnings, kind, text.matches(char::is_alphabetic).collect(), text);
    }
    figure.readings.push(Reading {
        card,
        source,
        index: row.device.rsplit(':').next().and_then(|index| index.parse().ok()),
        status: row.status,
        value: quantity.map(|it| it.value),
        spread: time.and_then(spread),
        samples: time.map_or(0, |time| time.samples.len()),
        energy: energy.and_then(|it| Some((it.work_per_joule.filter(|work| *work > 0.0)?, it.watts))),
    });
    let Some(quantity) = quantity else {
        let reason = row.reason.as_deref().unwrap_or("the record has no figure for it, and no reason");
        let cause = figure.reason(row.status).map_or(reason, |first| &first.cause).into();
        return count_note(&mut figure.reasons, row.status.name(), cause, reason);
    };
    if figure.measure.replace(quantity.measure).is_none() {
        let work = |name| row.work.get(name).copied().filter(|amount| *amount > 0.0);
        (figure.bytes, figure.flops, figure.source) = (work("bytes"), work("flops"), source);
        figure.seconds = time.map(|time| time.median);
        figure.samples = time.and_then(|time| Sorted::new(&time.samples)).map(thinned).unwrap_or_default();
        // Only the findings of a full run of a release build are worth showing.
        if figure.origin == Origin::default() && row.kind.is_some() {
            figure.findings = findings(record, row);
        }
    }
    // The highest ceiling is kept, since a card whose ceiling is lowered must not make the rest look efficient.
    let ceilings = figure.ceiling.into_iter().chain(row.ceiling.map(|ceiling| ceiling.value));
    figure.ceiling = ceilings.filter(|ceiling| *ceiling > 0.0).reduce(f64::max);
    if let Some(time) = time.filter(|time| time.clock == Some(Clock::Host)) {
        figure.by_host = true;
        figure.fell_back |= !time.round_trip && figure.device_kind.is_some_and(DeviceKind::is_gpu);
    }
    let kernel = kernel(row);
    figure.kernels_differ |= *figure.kernel.get_or_insert(kernel) != kernel;
}

/// A case's figures, one for each measure, by the model, the API, whether that is emulated, and the origin.
type FigureIndices = HashMap<(usize, String, bool, Origin), Vec<usize>>;

#[derive(Default)]
pub struct DigestBuilder {
    digest: Digest,
    cases: HashMap<String, (Rc<Case>, FigureIndices)>,
}

/// Drops the folders that all the sources' paths share, and gives them the same separator on every system.
fn shorten_names(sources: &mut [Source]) {
    let parts = |source: &Source| Path::new(&source.name).iter().map(|it| it.to_string_lossy().into_owned()).collect();
    let paths: Vec<Vec<String>> = sources.iter().map(parts).collect();
    let is_shared = |at: &usize| paths.iter().all(|path| at + 1 < path.len() && path[*at] == paths[0][*at]);
    let shared = (0..paths.first().map_or(0, Vec::len)).take_while(is_shared).count();
    for (source, path) in sources.iter_mut().zip(&paths) {
        source.name = path[shared..].join("/").replacen("//", "/", 1);
    }
}

impl DigestBuilder {
    pub fn new(highlights: Highlights) -> Self {
        Self { digest: Digest { highlights, ..Digest::default() }, ..Self::default() }
    }

    fn model(&mut self, device: &DeviceEntry, is_ours: bool) -> usize {
        let entry = self.digest.models.entry(device.model.clone());
        let at = entry.index();
        let model = entry.or_insert_with(|| Model { name: device.model.clone(), ..Model::default() });
        // An emulator may have the name of the CPU that it runs on.
        if model.kind.is_none_or(|kind| kind == DeviceKind::Emulated) {
            model.kind = device.kind.or(model.kind);
        }
        model.memory_bytes = model.memory_bytes.max(device.memory_bytes);
        model.cache_bytes = model.cache_bytes.max(device.cache_bytes);
        model.link = model.link.or(device.topology.as_ref().and_then(|topology| topology.link));
        model.drivers.extend(is_ours.then(|| (device.api().into(), device.driver.clone().unwrap_or_default())));
        at
    }

    /// Finds the figure that a row of the next source belongs to, or starts one. Returns its index.
    fn figure(&mut self, record: &Record, row: &Row, device: &DeviceEntry, model: usize, origin: Origin) -> usize {
        let (case, indices) =
            self.cases.entry(Case::key(row)).or_insert_with(|| (Case::of(record, row).into(), HashMap::new()));
        let figures = &mut self.digest.figures;
        let is_emulated = device.kind == Some(DeviceKind::Emulated);
        let known = indices.entry((model, device.api().into(), is_emulated, origin)).or_default();
        // A manifest that has come to count other work keeps its case, and its old figures must not join its new ones.
        let takes = |at: &usize| figures[*at].measure.zip(row.figure()).is_none_or(|(old, new)| old == new.measure);
        known.iter().copied().find(takes).unwrap_or_else(|| {
            known.push(figures.len());
            figures.push(Figure {
                case: Rc::clone(case),
                model,
                api: device.api().into(),
                device_kind: device.kind,
                origin,
                imported: record.imported.clone(),
                statistic: row.source.as_ref().map(|source| source.statistic),
                source: self.digest.sources.len(),
                ..Figure::default()
            });
            figures.len() - 1
        })
    }

    pub fn add(&mut self, path: &Path, record: &Record) {
        let (source, is_ours) = (self.digest.sources.len(), record.imported.is_none());
        let origin = match is_ours {
            true => Origin { imported: None, debug: record.tool.debug, quick: record.quick == Some(true) },
            false => Origin { imported: Some(source), ..Origin::default() },
        };
        self.digest.benchmarks.extend(record.benchmarks.iter().map(|benchmark| benchmark.name.clone()));
        let mut devices = HashMap::new();
        for device in &record.devices {
            let model = self.model(device, is_ours);
            let card = Card { host: record.host.name.clone(), chip: device.chip.clone(), model };
            let card = is_ours.then(|| self.digest.cards.insert_full(card).0);
            devices.insert(&device.id, (device, model, card));
        }
        for row in &record.results {
            let Some(&(device, model, card)) = devices.get(&row.device) else { continue };
            let at = self.figure(record, row, device, model, origin);
            add_row(&mut self.digest.figures[at], record, row, source, card);
        }
        self.digest.sources.push(Source {
            name: public(&path.to_string_lossy()).into_owned(),
            host: record.host.name.clone(),
            started: record.started.clone(),
            complete: record.complete,
            tool: record.tool.clone(),
            imported: record.imported.clone(),
            rows: record.results.len(),
            cards: devices.values().filter_map(|&(.., card)| card).collect(),
        });
    }

    pub fn finish(self) -> Digest {
        let mut digest = self.digest;
        for figure in &mut digest.figures {
            figure.sum_up();
            let is_warned = figure.mostly_warns(Concern::AboveCeiling) || figure.mostly_warns(Concern::Drifting);
            figure.is_doubtful = is_warned || figure.may_be_cached(digest.models[figure.model].cache_bytes);
        }
        shorten_names(&mut digest.sources);
        fleet::find_suspects(&mut digest);
        digest
    }
}
