//! Builds a digest from one record at a time, by sorting their rows into pools.

use std::{collections::HashMap, path::Path, rc::Rc};

use itertools::Itertools;

use super::{
    case::Case,
    contents::{Card, Digest, Model, Source},
    figure::{Figure, Origin},
    fleet,
    pool::Pool,
};
use crate::{
    files::public,
    record::{DeviceEntry, DeviceKind, Headline, Record, Row},
};

/// A case's pools, one for each measure, by the model, the API, whether that is emulated, and the origin.
type PoolIndices = HashMap<(usize, String, bool, Origin), Vec<usize>>;

#[derive(Default)]
pub struct DigestBuilder {
    digest: Digest,
    pools: Vec<Pool>,
    /// The index of each model by its name, and of each card by its host, chip and model.
    models: HashMap<String, usize>,
    cards: HashMap<(String, String, usize), usize>,
    /// Each case by its key, with its pools.
    cases: HashMap<String, (Rc<Case>, PoolIndices)>,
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
    pub fn new(headlines: &'static [Headline]) -> Self {
        Self { digest: Digest { headlines, ..Digest::default() }, ..Self::default() }
    }

    /// Adds what a device tells of its model, and returns the model's index.
    fn model(&mut self, device: &DeviceEntry, is_ours: bool) -> usize {
        let models = &mut self.digest.models;
        let at = *self.models.entry(device.model.clone()).or_insert_with(|| {
            models.push(Model { name: device.model.clone(), ..Model::default() });
            models.len() - 1
        });
        let model = &mut models[at];
        // An emulator may have the name of the CPU that it runs on.
        if model.kind.is_none_or(|kind| kind == DeviceKind::Emulated) {
            model.kind = device.kind.or(model.kind);
        }
        model.memory_bytes = model.memory_bytes.max(device.memory_bytes);
        model.cache_bytes = model.cache_bytes.max(device.cache_bytes);
        model.link = model.link.or(device.topology.as_ref().and_then(|topology| topology.link));
        let driver = (device.api().to_owned(), device.driver.clone().unwrap_or_default());
        if is_ours && !model.drivers.contains(&driver) {
            model.drivers.push(driver);
        }
        at
    }

    fn card(&mut self, host: &str, chip: &str, model: usize) -> usize {
        let cards = &mut self.digest.cards;
        *self.cards.entry((host.into(), chip.into(), model)).or_insert_with(|| {
            cards.push(Card { host: host.into(), chip: chip.into(), model, relative_speed: None });
            cards.len() - 1
        })
    }

    /// Finds the pool that a row of the next source belongs in, or starts one.
    fn pool(&mut self, record: &Record, row: &Row, device: &DeviceEntry, model: usize, origin: Origin) -> &mut Pool {
        let (case, indices) =
            self.cases.entry(Case::key(row)).or_insert_with(|| (Case::of(record, row).into(), HashMap::new()));
        let is_emulated = device.kind == Some(DeviceKind::Emulated);
        let known = indices.entry((model, device.api().into(), is_emulated, origin)).or_default();
        let at = known.iter().copied().find(|&at| self.pools[at].takes(row)).unwrap_or_else(|| {
            known.push(self.pools.len());
            self.pools.push(Pool::new(Figure {
                case: Rc::clone(case),
                model,
                api: device.api().into(),
                device_kind: device.kind,
                origin,
                statistic: row.source.as_ref().map(|source| source.statistic),
                source: self.digest.sources.len(),
                ..Figure::default()
            }));
            self.pools.len() - 1
        });
        &mut self.pools[at]
    }

    /// `path` is only a name for the record.
    pub fn add(&mut self, path: &Path, record: &Record) {
        let (source, is_ours) = (self.digest.sources.len(), record.imported.is_none());
        let origin = match is_ours {
            true => Origin { imported: None, debug: record.tool.debug, quick: record.quick == Some(true) },
            false => Origin { imported: Some(source), ..Origin::default() },
        };
        for benchmark in &record.benchmarks {
            if !self.digest.benchmarks.contains(&benchmark.name) {
                self.digest.benchmarks.push(benchmark.name.clone());
            }
        }
        let mut devices = HashMap::new();
        for device in &record.devices {
            let model = self.model(device, is_ours);
            let card = is_ours.then(|| self.card(&record.host.name, &device.chip, model));
            devices.insert(&device.id, (device, model, card));
        }
        for row in &record.results {
            let Some(&(device, model, card)) = devices.get(&row.device) else { continue };
            self.pool(record, row, device, model, origin).add(row, source, card);
        }
        // Only the findings of a full run of a release build are worth showing.
        for finding in record.findings.iter().filter(|_| origin == Origin::default()) {
            let Some(&(device, model, _)) = devices.get(&finding.device) else { continue };
            let (known, api) = (&mut self.digest.models[model].findings, device.api());
            if !known.iter().any(|it| it.0 == api && it.1 != source && it.2.benchmark == finding.benchmark) {
                known.push((api.into(), source, finding.clone()));
            }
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
        let mut digest = Digest { figures: self.pools.into_iter().map(Pool::finish).collect_vec(), ..self.digest };
        shorten_names(&mut digest.sources);
        fleet::find_suspects(&mut digest);
        digest
    }
}
