//! Opens a library of a toolkit, and finds the few functions of it that are used.

use std::{
    ffi::{CStr, c_char, c_int},
    fmt::Display,
    path::{Path, PathBuf},
};

use super::{
    roots::{Root, Toolkit, library_among, search_path},
    software::{Component, note_library, note_loaded},
};
use crate::{Error, Result};

pub(crate) struct LibrarySpec {
    pub toolkit: Toolkit,
    pub title: &'static str,
    /// The bare name of its file: `nvrtc` for `libnvrtc.so.13`.
    pub stem: &'static str,
    /// The major versions that will do, from the newest down.
    pub versions: &'static [u32],
    /// The stems of the toolkit's libraries that this one loads. The system's loader would look for them on the
    /// library path first, so they are loaded from the toolkit's root beforehand.
    pub needs: &'static [&'static str],
    /// More such stems, of libraries that only some versions have.
    pub may_need: &'static [&'static str],
    /// What the library comes with, if that is not the toolkit. It is then looked for outside a named root too.
    pub separate_package: Option<&'static str>,
}

impl LibrarySpec {
    /// A library that is numbered as the CUDA toolkit is, and loads no other.
    pub const fn cuda(title: &'static str, stem: &'static str) -> Self {
        Self {
            toolkit: Toolkit::Cuda,
            title,
            stem,
            versions: &[13, 12],
            needs: &[],
            may_need: &[],
            separate_package: None,
        }
    }

    pub const fn rocm(title: &'static str, stem: &'static str) -> Self {
        Self { toolkit: Toolkit::Rocm, versions: &[7, 6, 5], ..Self::cuda(title, stem) }
    }
}

/// A loaded library. None is ever unloaded, since a runtime inside it may leave handlers for the process's exit.
#[derive(Clone)]
pub(crate) struct Library {
    component: Component,
    /// The toolkit that the library was looked for in, if any.
    toolkit: Option<Toolkit>,
    loaded: &'static libloading::Library,
}

/// libloading keeps the system's own words in the error's source.
fn unloadable(title: &str, error: &libloading::Error) -> Error {
    let cause = std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string);
    Error::Unsupported(format!("cannot load {title}: {cause}"))
}

/// Loads a library, and gives the file that the system's loader chose.
#[cfg(target_os = "linux")]
fn load(file: &Path) -> Result<(libloading::Library, PathBuf), libloading::Error> {
    use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

    use libloading::os::unix;

    /// The public head of `struct link_map`.
    #[repr(C)]
    struct LinkMap {
        address: usize,
        name: *const c_char,
    }
    let mut map = std::ptr::null::<LinkMap>();
    // SAFETY: loading a vendor's library has no precondition. The map and its name live as long as the handle.
    unsafe {
        let handle = unix::Library::new(file)?.into_raw();
        let is_told = libc::dlinfo(handle, libc::RTLD_DI_LINKMAP, (&raw mut map).cast()) == 0;
        let path = if is_told { Path::new(OsStr::from_bytes(CStr::from_ptr((*map).name).to_bytes())) } else { file };
        Ok((unix::Library::from_raw(handle).into(), path.canonicalize().unwrap_or_else(|_| path.into())))
    }
}

#[cfg(not(target_os = "linux"))]
fn load(file: &Path) -> Result<(libloading::Library, PathBuf), libloading::Error> {
    // SAFETY: loading a vendor's library has no precondition.
    Ok((unsafe { libloading::Library::new(file) }?, file.into()))
}

/// Why a file of this name does not load, if the library path has one. Only glibc's messages tell that: they begin
/// with the bare name if there is no such file.
pub(crate) fn why_unloadable(file: &str) -> Option<String> {
    let why = unloadable(file, &load(file.as_ref()).err()?).to_string();
    (cfg!(all(target_os = "linux", target_env = "gnu")) && !why.contains(&format!(": {file}: "))).then_some(why)
}

impl Library {
    pub fn new(title: &str, path: &Path, loaded: &'static libloading::Library) -> Self {
        Self { component: Component::of_file(title, path), toolkit: None, loaded }
    }

    pub fn open(spec: &LibrarySpec) -> Result<Self> {
        let &LibrarySpec { toolkit, title, stem, versions, .. } = spec;
        let on_system = || match cfg!(windows) {
            true => Self::at(title, library_among(&search_path(), stem, versions)?).ok(),
            false => versions.iter().find_map(|version| Self::at(title, format!("lib{stem}.so.{version}")).ok()),
        };
        let in_root = |root: &Root| Self::in_root(spec, root);
        let library = match spec.separate_package {
            Some(package) => toolkit.find_anywhere(title, package, on_system, in_root),
            None => toolkit.find(title, on_system, in_root),
        }?;
        Ok(Self { toolkit: Some(toolkit), ..library })
    }

    fn in_root(spec: &LibrarySpec, root: &Root) -> Result<Self> {
        let folders = root.libraries();
        let find =
            |title: &str, stem, versions| library_among(&folders, stem, versions).ok_or_else(|| root.lacks(title));
        let file = find(spec.title, spec.stem, spec.versions)?;
        let require = |&stem| Ok((stem, find(&format!("{stem}, which {} needs,", spec.title), stem, &[])?));
        let needed = spec.needs.iter().map(require).collect::<Result<Vec<_>>>()?;
        let optional = spec.may_need.iter().filter_map(|&stem| Some((stem, library_among(&folders, stem, &[])?)));
        optional.chain(needed).try_for_each(|(stem, file)| Self::at(stem, file).map(drop))?;
        Self::at(spec.title, file)
    }

    /// Loads `file`, which is a path, or a name for the system's loader to look for.
    pub fn at(title: &str, file: impl AsRef<Path>) -> Result<Self> {
        let (loaded, path) = load(file.as_ref()).map_err(|error| unloadable(title, &error))?;
        let library = Self::new(title, &path, Box::leak(Box::new(loaded)));
        note_loaded(library.component.clone());
        Ok(library)
    }

    /// Loads a library from the cache of kernels. A symbol that it cannot resolve is an error at once, and not the
    /// end of the process later.
    pub fn compiled(file: &Path) -> Result<Self> {
        const TITLE: &str = "the compiled library";
        #[cfg(unix)]
        // SAFETY: the cache has verified the file, whose initialisers at most register it with its runtime.
        let loaded = unsafe { libloading::os::unix::Library::open(Some(file), libloading::os::unix::RTLD_NOW) };
        #[cfg(not(unix))]
        // SAFETY: as above.
        let loaded = unsafe { libloading::os::windows::Library::new(file) };
        let loaded = loaded.map_err(|error| unloadable(TITLE, &error))?;
        Ok(Self::new(TITLE, file, Box::leak(Box::new(loaded.into()))))
    }

    pub fn path(&self) -> &Path {
        &self.component.path
    }

    /// Notes what the library says that its version is, unless its file's name says the same and more.
    pub fn identify(&self, version: impl Display) -> Component {
        let finer = self.component.version.clone().filter(|named| named.starts_with(&format!("{version}.")));
        let component = Component { version: finer.or(Some(version.to_string())), ..self.component.clone() };
        note_library(component.clone());
        component
    }

    /// Opens one of CUDA's libraries that has a `…GetProperty`, and asks that for the version.
    pub fn open_with_version(spec: &LibrarySpec) -> Result<Self> {
        let library = Self::open(spec)?;
        let name = format!("{}GetProperty", spec.stem);
        // SAFETY: the function takes a `libraryPropertyType`, where 0 to 2 are the version's parts, and writes an int.
        let parts = [0, 1, 2].map(|part| unsafe {
            let (get, mut value) = (library.find::<unsafe extern "C" fn(c_int, *mut c_int) -> c_int>(&name).ok()?, 0);
            (get(part, &raw mut value) == 0).then_some(value)
        });
        if let [Some(major), Some(minor), Some(patch)] = parts {
            library.identify(format_args!("{major}.{minor}.{patch}"));
        }
        Ok(library)
    }

    /// # Safety
    /// `F` is the function's type, or a pointer to the data's.
    pub unsafe fn find<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the copy cannot outlive a library that is never unloaded.
        let symbol = unsafe { self.loaded.get::<F>(name) };
        // A toolkit may be too old for a function. Any other library is at fault if it lacks one.
        let error = if self.toolkit.is_some() { Error::Unsupported } else { Error::Failed };
        symbol.map(|symbol| *symbol).map_err(|_| error(format!("{} lacks {name}", self.path().display())))
    }

    /// The name that a function has in this library, given CUDA's and then ROCm's if they differ.
    pub fn spelling<'a>(&self, names: &[&'a str]) -> &'a str {
        names[if self.toolkit == Some(Toolkit::Rocm) { names.len() - 1 } else { 0 }]
    }

    /// What the library calls a status, with its number. `function` takes a status and returns its name.
    pub fn status_name(&self, function: &str, status: c_int) -> String {
        // SAFETY: each such function takes any status, and gives a constant string or null.
        let name =
            unsafe { self.find::<unsafe extern "C" fn(c_int) -> *const c_char>(function).map(|name| name(status)) };
        // SAFETY: as above.
        let name = name.ok().filter(|it| !it.is_null()).map(|it| unsafe { CStr::from_ptr(it) }.to_string_lossy());
        name.map_or_else(|| format!("error {status}"), |name| format!("{name} ({status})"))
    }
}

#[test]
fn a_missing_library_is_a_reason_to_skip() {
    let spec = LibrarySpec::cuda("cuNothing", "crossflop-nothing");
    let refusal = Library::open(&spec).err();
    assert!(matches!(refusal, Some(Error::Unsupported(reason)) if reason.starts_with("cuNothing was not found")));
}
