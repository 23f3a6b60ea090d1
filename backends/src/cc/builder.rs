//! Makes shared libraries for one target, keeps them in the store, and loads them.

use std::{env::consts, fs, mem::ManuallyDrop, path::Path};

use super::{Compiler, compiler::FLAGS};
use crate::{
    Api, Error, Result,
    store::{Built, Recipe},
    toolchain::Component,
};

#[derive(Clone)]
pub(crate) struct Builder {
    /// What all its libraries have in common.
    recipe: Recipe,
    /// With the flags for the target. If it is unsupported, only what the store already has can be loaded.
    compiler: Result<(&'static Compiler, Vec<String>)>,
    review: Review,
}

/// Looks at a library, and may give more flags with which to make it again.
type Review = fn(&Compiler, &[u8]) -> Result<Vec<String>>;

/// It stays loaded, since an offloading runtime keeps addresses in it.
pub(crate) struct Shared(ManuallyDrop<libloading::Library>);

impl Shared {
    /// A symbol that is missing is an error now, and not the end of the process later.
    fn load(file: &Path) -> Result<Self> {
        #[cfg(unix)]
        // SAFETY: the store has verified the file, whose initialisers at most register it with its runtime.
        let loaded = unsafe { libloading::os::unix::Library::open(Some(file), libloading::os::unix::RTLD_NOW) };
        #[cfg(not(unix))]
        // SAFETY: as above.
        let loaded = unsafe { libloading::os::windows::Library::new(file) };
        let loaded = loaded.map_err(|error| Error::unloadable("the compiled library", &error))?;
        Ok(Self(ManuallyDrop::new(loaded.into())))
    }

    /// # Safety
    /// `T` is the function's type, or a pointer to the data's.
    pub unsafe fn find<T: Copy>(&self, name: &str) -> Result<T> {
        // SAFETY: the caller vouches for the type, and the library is never unloaded.
        let symbol = unsafe { self.0.get::<T>(name) };
        symbol.map(|symbol| *symbol).map_err(|_| Error::Failed(format!("the compiled library lacks {name}")))
    }
}

impl Builder {
    /// `target` has whatever `arch` does not say of where the code can run.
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

    fn compile(&self, source: &str, exports: &[&str]) -> Result<Vec<u8>> {
        let (compiler, flags) = self.compiler.clone()?;
        let library = compiler.library(source, exports, &flags)?;
        let more = (self.review)(compiler, &library)?;
        if more.is_empty() { Ok(library) } else { compiler.library(source, exports, &[flags, more].concat()) }
    }

    pub fn build(&self, source: &str, exports: &[&str]) -> Result<Built> {
        self.recipe.clone().with(source).build(self.component(), || self.compile(source, exports))
    }

    pub fn open(&self, source: &str, exports: &[&str]) -> Result<Shared> {
        self.recipe.clone().with(source).library(self.component(), || self.compile(source, exports), Shared::load)
    }

    fn read_part(&self, name: &str) -> Result<Vec<u8>> {
        let compiler = self.compiler()?;
        let bytes = compiler.part("file", name).and_then(|file| fs::read(file).ok());
        bytes.ok_or_else(|| Error::Unsupported(format!("{compiler} has no {name}")))
    }

    /// Puts a copy of one of GCC's own libraries in the store.
    pub fn keep_part(&self, name: &str) -> Result<Built> {
        self.recipe.clone().with(name).build(self.component(), || self.read_part(name))
    }

    /// Loads that copy.
    pub fn open_part<T>(&self, name: &str, load: impl Fn(&Path) -> Result<T>) -> Result<T> {
        self.recipe.clone().with(name).library(self.component(), || self.read_part(name), load)
    }
}
