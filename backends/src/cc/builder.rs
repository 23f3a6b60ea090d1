//! Makes shared libraries for one target, keeps them in the cache, and loads them.

use std::{env::consts, fs, path::Path};

use super::compiler::{Compiler, FLAGS};
use crate::{Api, Built, Component, Error, Result, cache::Recipe, toolchain::Library};

#[derive(Clone)]
pub(crate) struct Builder {
    /// What the recipes of all the libraries have in common.
    recipe: Recipe,
    /// The compiler, and its flags for the target. With none, only what the cache already has can be loaded.
    compiler: Result<(&'static Compiler, Vec<String>)>,
    review: Review,
}

/// Looks at a library, and may give more flags with which to make it again.
type Review = fn(&Compiler, &[u8]) -> Result<Vec<String>>;

impl Builder {
    /// `target` joins `arch` in the cache's keys, with whatever else limits where the code can run.
    pub fn new(api: Api, arch: &str, target: &str, compiler: Result<(&'static Compiler, Vec<String>)>) -> Self {
        let recipe = Recipe::new(api, arch).with(consts::ARCH).with(consts::OS).with(target).with(FLAGS.join(" "));
        Self { recipe, compiler, review: |_, _| Ok(Vec::new()) }
    }

    #[must_use]
    pub fn reviewed_by(self, review: Review) -> Self {
        Self { review, ..self }
    }

    pub fn compiler(&self) -> Result<&'static Compiler> {
        self.compiler.as_ref().map(|(compiler, _)| *compiler).map_err(Clone::clone)
    }

    fn component(&self) -> Result<Component> {
        self.compiler.clone().map(|(compiler, flags)| compiler.component(&flags))
    }

    fn compile(&self, source: &str, exports: &[String]) -> Result<Vec<u8>> {
        let (compiler, flags) = self.compiler.clone()?;
        let library = compiler.library(source, exports, &flags)?;
        let more = (self.review)(compiler, &library)?;
        if more.is_empty() { Ok(library) } else { compiler.library(source, exports, &[flags, more].concat()) }
    }

    pub fn build(&self, source: &str, exports: &[String]) -> Result<Built> {
        self.recipe.clone().with(source).build(self.component(), || self.compile(source, exports))
    }

    pub fn open(&self, source: &str, exports: &[String]) -> Result<Library> {
        self.recipe.clone().with(source).library(self.component(), || self.compile(source, exports), Library::compiled)
    }

    fn read_part(&self, name: &str) -> Result<Vec<u8>> {
        let compiler = self.compiler()?;
        let bytes = compiler.part("file", name).and_then(|file| fs::read(file).ok());
        bytes.ok_or_else(|| Error::Unsupported(format!("{compiler} has no {name}")))
    }

    /// Puts a copy of one of GCC's own libraries in the cache.
    pub fn keep_part(&self, name: &str) -> Result<Built> {
        self.recipe.clone().with(name).build(self.component(), || self.read_part(name))
    }

    /// Loads the copy that [`Self::keep_part`] makes.
    pub fn open_part<T>(&self, name: &str, load: impl Fn(&Path) -> Result<T>) -> Result<T> {
        self.recipe.clone().with(name).library(self.component(), || self.read_part(name), load)
    }
}
