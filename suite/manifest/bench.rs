//! A manifest that a Rust program gives, with functions for its inputs and expected outputs. This is public API.

use std::{collections::BTreeMap, path::Path};

use crossflop_backends::Error;

use super::{
    Bundle, Case, Element, Failure,
    benchmark::from_bundle,
    reference::{Hook, Hooks},
};
use crate::benchmark::Benchmark;

/// A manifest, with Rust functions for some of its inputs and expected outputs.
///
/// Nothing is read until it is given to [`bench()`](crate::bench) or [`RunSpec::add`](crate::RunSpec::add), which reports any mistake.
#[must_use]
pub struct Bench {
    path: String,
    /// `None` if it is in the file.
    manifest: Option<String>,
    sources: BTreeMap<String, String>,
    hooks: Hooks,
}

impl Bench {
    /// The manifest in this file. Under `cargo bench`, a relative path starts at the package's folder.
    pub fn from_file(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref().to_string_lossy().into_owned();
        Self { path, manifest: None, sources: BTreeMap::new(), hooks: Hooks::default() }
    }

    /// This manifest, as if it were in the file `NAME.toml`.
    pub fn from_text(name: &str, manifest: &str) -> Self {
        Self { manifest: Some(manifest.into()), ..Self::from_file(format!("{name}.toml")) }
    }

    /// The text of a shader or a native kernel that the manifest names, so that no file is read for it.
    pub fn source(mut self, file: &str, text: &str) -> Self {
        self.sources.insert(file.into(), text.into());
        self
    }

    /// Makes a buffer's first contents, in place of its `init`. It has to give the same each time.
    pub fn init<T: Element>(mut self, buffer: &str, make: impl Fn(&Case) -> Result<Vec<T>, Failure> + 'static) -> Self {
        self.hooks.init.insert(buffer.into(), Hook::new(make));
        self
    }

    /// Works out what a buffer should hold afterwards, in place of its `expect`. Its `tolerance` applies.
    pub fn expect<T: Element>(
        mut self,
        buffer: &str,
        reference: impl Fn(&Case) -> Result<Vec<T>, Failure> + 'static,
    ) -> Self {
        self.hooks.expect.insert(buffer.into(), Hook::new(reference));
        self
    }

    pub(crate) fn load(self) -> Result<Benchmark, Error> {
        let bundle =
            self.manifest.map_or_else(|| Bundle::read(&self.path), |text| Ok(Bundle::new(&self.path, &text)))?;
        from_bundle(Bundle { sources: self.sources, ..bundle }, self.hooks)
    }
}
