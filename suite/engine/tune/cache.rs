//! Keeps what searches have found in the cache folder, with a file for each so that several runs can share them.

use std::{fs, io, path::PathBuf};

use crossflop_backends::{Device, Error, Result, cache_folder};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::NamedTempFile;

use super::search::Found;
use crate::{benchmark::Tunable, engine::Job, record::revision};

/// All that a search's outcome depends on. Cards of one model share a key.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Key(serde_json::Value);

impl Key {
    pub fn new(job: &Job, device: &Device, tunables: &[Tunable]) -> Self {
        let Job { benchmark, params, variant, revision, mode, checks, .. } = job;
        let Device { model, driver, compiler, id, .. } = device;
        Self(json!({
            "model": model, "api": id.api, "driver": driver, "compiler": compiler,
            "benchmark": benchmark, "params": params, "variant": variant, "revision": revision,
            "mode": mode, "checks": checks, "candidates": tunables,
        }))
    }
}

#[derive(Serialize, Deserialize)]
struct Entry {
    key: Key,
    found: Found,
}

pub(super) struct TuningCache(PathBuf);

impl TuningCache {
    pub fn open() -> Result<Self> {
        let folder = cache_folder()?.join("tuned");
        let probe = fs::create_dir_all(&folder).and_then(|()| tempfile::tempfile_in(&folder));
        let refusal = |error| format!("cannot write in {}: {error}. Set CROSSFLOP_CACHE", folder.display());
        probe.map_err(|error| Error::Invalid(refusal(error)))?;
        Ok(Self(folder))
    }

    fn file(&self, key: &Key) -> PathBuf {
        self.0.join(revision([key.0.to_string().as_str()].into_iter()).unwrap_or_default() + ".json")
    }

    /// A damaged entry counts as missing.
    pub fn recall(&self, key: &Key) -> Option<Found> {
        let entry: Entry = serde_json::from_slice(&fs::read(self.file(key)).ok()?).ok()?;
        (entry.key == *key).then_some(entry.found)
    }

    pub fn keep(&self, key: &Key, found: &Found) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(&self.0)?;
        serde_json::to_writer_pretty(&mut file, &Entry { key: key.clone(), found: found.clone() })?;
        file.persist(self.file(key)).map(drop).map_err(Into::into)
    }

    pub fn forget(&self, key: &Key) {
        fs::remove_file(self.file(key)).ok();
    }
}
