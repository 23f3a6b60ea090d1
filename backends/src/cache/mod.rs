//! The cache of compiled kernels on disk, for every compiler.
//!
//! An entry is the file `kernels/API/ARCH/RECIPE/COMPILER`, the last two being digests. The recipe holds nothing of the
//! machine, so the folder can be copied.

mod entry;
mod includes;

use std::{
    cmp::Reverse,
    env::consts::DLL_EXTENSION,
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering},
};

use serde::{Deserialize, Serialize};

use self::{
    entry::{Digest, Entry},
    includes::Includes,
};
use crate::{
    Api, Component, Error, Result, Source, cache_folder, catch_panic, environment::scratch_file,
    toolchain::note_compiler,
};

/// How a program that was built ahead came to be in the cache.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Built {
    Made,
    Found,
}

static BYPASSES: AtomicUsize = AtomicUsize::new(0);

/// Bypasses the cache, to time a compiler: whatever `work` loads, on any thread, is compiled and is not kept.
pub fn uncached<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    BYPASSES.fetch_add(1, Ordering::SeqCst);
    let outcome = catch_panic(work);
    BYPASSES.fetch_sub(1, Ordering::SeqCst);
    outcome?
}

/// All that decides a compiler's output.
#[derive(Clone)]
pub(crate) struct Recipe {
    api: Api,
    arch: String,
    /// The compiler is no part of the key. Where there is none, this is [`Error::Unsupported`].
    pub compiler: Result<Component>,
    key: Digest,
    includes: Includes,
    is_bypassed: bool,
    /// A folder that a test uses in place of [`cache_folder`].
    cache: Option<PathBuf>,
}

/// The name of a compiler's entries. Its size tells apart two releases with one version and one path.
fn file_name(compiler: &Component) -> String {
    let size = fs::metadata(&compiler.path).map_or(0, |file| file.len());
    format!("{}.bin", Digest::EMPTY.with(entry::signature(compiler)).with(size.to_le_bytes()))
}

impl Recipe {
    pub fn new(api: Api, arch: &str, compiler: Result<Component>) -> Self {
        let key = Digest::EMPTY.with(api.name()).with(arch);
        let is_bypassed = BYPASSES.load(Ordering::SeqCst) > 0;
        Self { api, arch: arch.into(), compiler, key, includes: Includes::None, is_bypassed, cache: None }
    }

    #[must_use]
    pub fn with(&self, part: impl AsRef<[u8]>) -> Self {
        Self { key: self.key.with(part), ..self.clone() }
    }

    /// Adds the one file of native code, and those near it that it includes.
    #[must_use]
    pub fn including(mut self, source: &Source) -> Self {
        self.key = self.key.with(&*source.text);
        self.includes = includes::follow(source, &mut |part| self.key = self.key.with(part));
        self
    }

    fn cache(&self) -> Result<PathBuf> {
        match self.is_bypassed {
            true => Err(Error::Unsupported("the cache is bypassed".into())),
            false => self.cache.clone().map_or_else(cache_folder, Ok),
        }
    }

    fn folder(&self) -> Result<PathBuf> {
        let arch = self.arch.replace(|it: char| !it.is_ascii_alphanumeric() && !"_-+".contains(it), "_");
        Ok(self.cache()?.join("kernels").join(self.api.name()).join(arch).join(self.key.to_string()))
    }

    /// The entries of every compiler, from the newest down.
    fn files(&self) -> Vec<PathBuf> {
        let files = self.folder().ok().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten();
        let mut files: Vec<_> = files.map(|file| file.path()).filter(|file| file.extension().is_some()).collect();
        files.sort_by_cached_key(|file| (Reverse(fs::metadata(file).and_then(|it| it.modified()).ok()), file.clone()));
        files
    }

    fn find(&self) -> Option<Entry> {
        match &self.compiler {
            // A source with includes is compiled anew, since only the compiler knows all the headers that it reads.
            Ok(compiler) if self.includes == Includes::None => {
                Entry::read(self.folder().ok()?.join(file_name(compiler)), self.key)
            }
            Err(Error::Unsupported(_)) if self.includes != Includes::Unknown => {
                self.files().into_iter().find_map(|file| Entry::read(file, self.key))
            }
            _ => None,
        }
    }

    /// Why there is no entry, and how to get one on a machine with no compiler.
    fn miss(&self, why: Error) -> Error {
        let (Error::Unsupported(why), Self { api, arch, .. }) = (&why, self) else { return why };
        if self.is_bypassed || self.includes == Includes::Unknown {
            let cause = if self.is_bypassed { "This case times the compiler" } else { includes::UNKNOWN };
            return Error::Unsupported(format!("{why}. {cause}"));
        }
        let state = match self.cache() {
            Ok(cache) if self.files().is_empty() => format!("The cache in {} lacks this kernel", cache.display()),
            Ok(cache) => format!("This kernel's entry in {} is damaged", cache.display()),
            Err(error) => format!("There is no cache ({error})"),
        };
        Error::Unsupported(format!(
            "{why}. {state}: where there is a compiler, run `crossflop build -d {api} --arch {arch}` \
             with this run's benchmarks and flags, and copy its cache"
        ))
    }

    /// Compiles, and keeps the output. The entry has no file if it could not be kept.
    fn make(&self, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Entry> {
        let compiler = self.compiler.clone().map_err(|why| self.miss(why))?;
        let bytes = make()?;
        let file = match self.includes {
            Includes::Unknown => Err(Error::Unsupported(includes::UNKNOWN.into())),
            _ => self.folder().map(|folder| folder.join(file_name(&compiler))),
        };
        Ok(Entry::write(file, self.key, bytes, compiler))
    }

    pub fn bytes(&self, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Entry> {
        let entry = self.find().map_or_else(|| self.make(make), Ok)?;
        note_compiler(self.api, entry.compiler.clone());
        Ok(entry)
    }

    /// Does what [`Self::bytes`] does for a shared library, which `load` opens. One that does not load is made anew.
    pub fn library<T>(&self, make: impl FnOnce() -> Result<Vec<u8>>, load: impl Fn(&Path) -> Result<T>) -> Result<T> {
        // The cache may be read-only, or on a file system that runs no code.
        let from_a_copy = |entry: &Entry| {
            let (_folder, file) = scratch_file(&format!("kernel.{DLL_EXTENSION}"), &entry.bytes)?;
            load(&file)
        };
        let open = |entry: Entry| {
            let loaded = entry.file.clone().and_then(|file| load(&file)).or_else(|_| from_a_copy(&entry));
            loaded.inspect(|_| note_compiler(self.api, entry.compiler))
        };
        match self.find().map(open) {
            Some(loaded) if loaded.is_ok() || self.compiler.is_err() => loaded,
            _ => open(self.make(make)?),
        }
    }

    pub fn build(&self, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Built> {
        match (self.find(), self.compiler.clone()) {
            (Some(_), _) => Ok(Built::Found),
            (None, Err(why)) => Err(why),
            (None, Ok(_)) => self.make(make)?.file.map(|_| Built::Made),
        }
    }
}

#[cfg(test)]
mod tests;
