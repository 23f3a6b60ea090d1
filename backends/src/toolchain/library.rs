//! Opens a library of a toolkit, and finds the few functions of it that are used.

use std::{
    fmt::Display,
    mem::ManuallyDrop,
    path::{Path, PathBuf},
};

use super::{
    Component, Toolkit, note,
    roots::{Root, library_among, search_path},
};
use crate::{Error, Result};

pub(crate) struct Wanted {
    pub toolkit: Toolkit,
    pub title: &'static str,
    /// `nvrtc` for `libnvrtc.so.13`.
    pub stem: &'static str,
    /// The major versions that will do, from the newest down.
    pub versions: &'static [u32],
    /// The stems of the toolkit's libraries that it loads in its turn. The system's loader would look for them on the
    /// library path first, so they are loaded from a root beforehand.
    pub needs: &'static [&'static str],
    /// Likewise, but only some versions have them.
    pub with: &'static [&'static str],
}

/// It stays loaded, since a runtime inside it may leave handlers for the process's exit.
pub(crate) struct Library {
    component: Component,
    loaded: ManuallyDrop<libloading::Library>,
}

/// Also gives the file that the system's loader chose.
#[cfg(target_os = "linux")]
fn load(file: &Path) -> Result<(libloading::Library, PathBuf), libloading::Error> {
    use std::{
        ffi::{CStr, OsStr, c_char},
        os::unix::ffi::OsStrExt,
    };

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

/// Says so if the library path has a file of this name that does not load. Only glibc's messages tell that: they begin
/// with the bare name if there is no such file.
pub(crate) fn why_unloadable(file: &str) -> Option<String> {
    let why = Error::unloadable(file, &load(file.as_ref()).err()?).to_string();
    (cfg!(all(target_os = "linux", target_env = "gnu")) && !why.contains(&format!(": {file}: "))).then_some(why)
}

impl Library {
    /// From the named root. With none, from the library path and then from the usual root.
    pub fn open(wanted: &Wanted) -> Result<Self> {
        let &Wanted { toolkit, title, stem, versions, .. } = wanted;
        if let Some(root) = toolkit.root()? {
            return Self::in_root(wanted, &root);
        }
        let files = if cfg!(windows) {
            library_among(&search_path(), stem, versions).into_iter().collect()
        } else {
            versions.iter().map(|version| format!("lib{stem}.so.{version}").into()).collect::<Vec<PathBuf>>()
        };
        let found = files.iter().find_map(|file| Self::at(title, file).ok());
        let found = found.or_else(|| Self::in_root(wanted, &toolkit.usual_root()?).ok());
        found.ok_or_else(|| toolkit.lacks(title))
    }

    fn in_root(wanted: &Wanted, root: &Root) -> Result<Self> {
        let folders = root.libraries();
        let find =
            |title: &str, stem, versions| library_among(&folders, stem, versions).ok_or_else(|| root.lacks(title));
        let file = find(wanted.title, wanted.stem, wanted.versions)?;
        let needed = wanted.needs.iter().map(|stem| find(&format!("{stem}, which {} needs,", wanted.title), stem, &[]));
        let needed = needed.collect::<Result<Vec<_>>>()?;
        for (stem, file) in wanted
            .with
            .iter()
            .filter_map(|stem| Some((stem, library_among(&folders, stem, &[])?)))
            .chain(wanted.needs.iter().zip(needed))
        {
            Self::at(stem, file)?;
        }
        Self::at(wanted.title, file)
    }

    /// `file` is a path, or a name for the system's loader to look for.
    pub fn at(title: &str, file: impl AsRef<Path>) -> Result<Self> {
        let (loaded, path) = load(file.as_ref()).map_err(|error| Error::unloadable(title, &error))?;
        let component = Component::of_file(title, &path);
        note(component.clone());
        Ok(Self { component, loaded: ManuallyDrop::new(loaded) })
    }

    pub fn path(&self) -> &Path {
        &self.component.path
    }

    /// Notes what the library says that its version is, unless its file's name says the same and more.
    pub fn identify(&self, version: impl Display) -> Component {
        let finer = self.component.version.clone().filter(|named| named.starts_with(&format!("{version}.")));
        let component = Component { version: finer.or(Some(version.to_string())), ..self.component.clone() };
        note(component.clone());
        component
    }

    /// # Safety
    /// `F` is the function's type.
    pub unsafe fn find<F: Copy>(&self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches for the type, and the copy cannot outlive a library that is never unloaded.
        let symbol = unsafe { self.loaded.get::<F>(name) };
        symbol.map(|symbol| *symbol).map_err(|_| Error::Unsupported(format!("{} lacks {name}", self.path().display())))
    }
}

/// Declares a struct of a library's functions, which all return a status, and its `open`.
macro_rules! functions {
    ($(#[$about:meta])* $visibility:vis $name:ident($wanted:expr);
     $($function:ident($($argument:ident: $type:ty),* $(,)?);)*) => {
        $(#[$about])*
        #[allow(non_snake_case, reason = "the header's names")]
        $visibility struct $name {
            #[allow(dead_code, reason = "for its version, and for functions that only some versions have")]
            $visibility library: crate::toolchain::Library,
            $($visibility $function: unsafe extern "C" fn($($argument: $type),*) -> std::ffi::c_int,)*
        }

        impl $name {
            pub fn open() -> crate::Result<Self> {
                let library = crate::toolchain::Library::open(&$wanted)?;
                // SAFETY: each is declared as the library's header has it.
                Ok(unsafe { Self { $($function: library.find(stringify!($function))?,)* library } })
            }
        }
    };
}
pub(crate) use functions;

#[test]
fn a_missing_library_is_a_reason_to_skip() {
    let wanted = Wanted {
        toolkit: Toolkit::Cuda,
        title: "cuNothing",
        stem: "crossflop-nothing",
        versions: &[12],
        needs: &[],
        with: &[],
    };
    let refusal = Library::open(&wanted).err();
    assert!(matches!(refusal, Some(Error::Unsupported(reason)) if reason.starts_with("cuNothing was not found")));
}
