//! A manifest that a Rust program supplies, with functions for its inputs and expected outputs. This is public API.

use std::{collections::BTreeMap, path::Path};

use crossflop_backends::Error;

use super::{
    benchmark::from_files,
    files::ManifestFiles,
    hooks::{Failure, Hook, HookContext as Case, Hooks, HostType as Element},
};
use crate::benchmark::Benchmark;

/// A manifest, with Rust functions for some of its inputs and expected outputs.
///
/// No file is read before [`bench()`](crate::bench) or [`RunSpec::add`](crate::RunSpec::add), which report any mistake.
#[must_use]
pub struct Bench {
    path: String,
    /// The manifest's text, unless it is to be read from `path`.
    manifest: Option<String>,
    sources: BTreeMap<String, String>,
    hooks: Hooks,
}

impl Bench {
    /// Takes the manifest in this file. Under `cargo bench`, a relative path starts at the package's folder.
    pub fn from_file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().to_string_lossy().into_owned();
        Self { path, manifest: None, sources: BTreeMap::new(), hooks: Hooks::default() }
    }

    /// Takes this manifest, as if it were in the file `NAME.toml`.
    pub fn from_text(name: &str, manifest: &str) -> Self {
        Self { manifest: Some(manifest.into()), ..Self::from_file(format!("{name}.toml")) }
    }

    /// Supplies the text of a shader or a native kernel that the manifest names, so that no file is read for it.
    pub fn source(mut self, file: &str, text: &str) -> Self {
        self.sources.insert(file.into(), text.into());
        self
    }

    /// Makes a buffer's first contents, in place of its `init`. The function has to give the same each time.
    pub fn init<T: Element>(mut self, buffer: &str, make: impl Fn(&Case) -> Result<Vec<T>, Failure> + 'static) -> Self {
        self.hooks.init.insert(buffer.into(), Hook::new(make));
        self
    }

    /// Computes what a buffer should hold afterwards, in place of its `expect`. Its `tolerance` applies.
    pub fn expect<T: Element>(
        mut self,
        buffer: &str,
        reference: impl Fn(&Case) -> Result<Vec<T>, Failure> + 'static,
    ) -> Self {
        self.hooks.expect.insert(buffer.into(), Hook::new(reference));
        self
    }

    pub(crate) fn load(self) -> Result<Benchmark, Error> {
        let files = match self.manifest {
            Some(text) => ManifestFiles::new(&self.path, &text),
            None => ManifestFiles::read(self.path.as_ref())?,
        };
        from_files(ManifestFiles { sources: self.sources, ..files }, self.hooks)
    }
}
