//! Takes records one at a time, and sorts their rows into pools.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use crate::record::DeviceKind;

use super::{
    Card, Digest, Model, Origin, Source, fleet,
    pool::{Pool, Site},
};
use crate::{
    files::public,
    record::{DeviceEntry, Headline, Record, Row},
};

#[derive(Default)]
pub struct Fold {
    digest: Digest,
    paths: Vec<PathBuf>,
    pools: Vec<Pool>,
    models: HashMap<String, usize>,
    cards: HashMap<(String, String, usize), usize>,
    identities: HashMap<Box<str>, Vec<usize>>,
}

fn identity(row: &Row, site: Site) -> String {
    let place = (site.model, site.device.api(), site.device.kind == Some(DeviceKind::Emulated), site.origin);
    let pair = row.peer.as_ref().map(|peer| (&row.device, peer));
    let what = (&row.benchmark, row.manifest.is_some(), &row.params, &row.tier, &row.variant, &row.mode, row.checks);
    format!("{place:?}{what:?}{pair:?}")
}

/// Each path, less the folders that all share, with the same separator on every system.
fn short_names(paths: &[PathBuf]) -> Vec<String> {
    let parts: Vec<Vec<_>> =
        paths.iter().map(|path| path.iter().map(|part| part.to_string_lossy()).collect()).collect();
    let is_shared = |at: &usize| parts.iter().all(|path| at + 1 < path.len() && path[*at] == parts[0][*at]);
    let shared = (0..parts.first().map_or(0, Vec::len)).take_while(is_shared).count();
    parts.iter().map(|path| path[shared..].join("/").replacen("//", "/", 1)).collect()
}

impl Fold {
    pub fn new(headlines: &'static [Headline]) -> Self {
        Self { digest: Digest { headlines, ..Digest::default() }, ..Self::default() }
    }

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
            cards.push(Card { host: host.into(), chip: chip.into(), model, pace: None });
            cards.len() - 1
        })
    }

    fn take(&mut self, row: &Row, site: Site) {
        let known = self.identities.entry(identity(row, site).into()).or_default();
        let at = known.iter().copied().find(|&at| self.pools[at].takes(row)).unwrap_or_else(|| {
            known.push(self.pools.len());
            self.pools.push(Pool::new(row, site));
            self.pools.len() - 1
        });
        self.pools[at].add(row, site);
    }

    /// `path` is only a name for the record.
    pub fn add(&mut self, path: &Path, record: &Record) {
        let (source, is_ours) = (self.digest.sources.len(), record.imported.is_none());
        let quick = record.quick == Some(true);
        let origin =
            if is_ours { Origin::Measured { debug: record.tool.debug, quick } } else { Origin::Imported(source) };
        let mut sites = HashMap::new();
        let mut cards = Vec::new();
        for device in &record.devices {
            let model = self.model(device, is_ours);
            let card = is_ours.then(|| self.card(&record.host.name, &device.chip, model));
            cards.extend(card.filter(|card| !cards.contains(card)));
            sites.entry(&device.id).or_insert(Site { record, device, model, card, source, origin });
        }
        for row in &record.results {
            if let Some(&site) = sites.get(&row.device) {
                self.take(row, site);
            }
        }
        for finding in record.findings.iter().filter(|_| is_ours && !quick && !record.tool.debug) {
            let Some(site) = sites.get(&finding.device) else { continue };
            let (known, api) = (&mut self.digest.models[site.model].findings, site.device.api());
            if !known.iter().any(|it| it.0 == api && it.1 != source && it.2.benchmark == finding.benchmark) {
                known.push((api.into(), source, finding.clone()));
            }
        }
        self.paths.push(public(&path.to_string_lossy()).into_owned().into());
        self.digest.sources.push(Source {
            name: String::new(),
            host: record.host.name.clone(),
            started: record.started.clone(),
            complete: record.complete,
            tool: record.tool.clone(),
            imported: record.imported.clone(),
            rows: record.results.len(),
            cards,
        });
    }

    pub fn finish(self) -> Digest {
        let Self { mut digest, paths, pools, identities, .. } = self;
        drop(identities);
        digest.sources.iter_mut().zip(short_names(&paths)).for_each(|(source, name)| source.name = name);
        digest.figures = pools.into_iter().map(Pool::finish).collect();
        fleet::survey(&mut digest);
        digest
    }
}
