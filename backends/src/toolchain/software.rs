//! The libraries that this process has loaded, and the compilers that built the code that it has loaded.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use crate::Api;

/// A library or a compiler.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Component {
    pub name: String,
    /// The version that it reports, or else the one that its file's name has.
    pub version: Option<String>,
    pub path: PathBuf,
}

/// The first letters of the names of the libraries that matter to a figure, and that a loader or a driver may open.
const FAMILIES: &str = "libcuda libnvidia- libGLX_nvidia libnvrtc libnvJitLink libcublas libcudnn libcufft libcusparse \
    libcupti libnvperf libamdhip libhip libhsa libamd_comgr librocblas \
    libvulkan libVkLayer amdvlk libvk_swiftshader \
    libOpenCL libpocl libamdocl libigdrcl libintelocl libMesaOpenCL libRusticlOpenCL liboclgrind libLLVM \
    libgomp libomp libiomp libnvomp libacc";

/// Each file, as it was last described.
static LIBRARIES: Mutex<BTreeMap<PathBuf, Component>> = Mutex::new(BTreeMap::new());
static COMPILERS: Mutex<Vec<(Api, Component)>> = Mutex::new(Vec::new());

/// Locks a mutex whose data no panic can leave in a bad state.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Component {
    pub(super) fn of_file(name: &str, path: &Path) -> Self {
        let version = path.file_name().and_then(|file| Some(file.to_str()?.split_once(".so.")?.1.to_owned()));
        Self { name: name.into(), version, path: path.into() }
    }

    /// Makes the path valid UTF-8, which JSON needs.
    fn printable(self) -> Self {
        Self { path: self.path.display().to_string().into(), ..self }
    }
}

pub(crate) fn note_library(library: Component) {
    let library = library.printable();
    lock(&LIBRARIES).insert(library.path.clone(), library);
}

/// Notes a library that has just been loaded, and keeps the version that it may have told before.
pub(super) fn note_loaded(library: Component) {
    let library = library.printable();
    lock(&LIBRARIES).entry(library.path.clone()).or_insert(library);
}

pub(crate) fn note_compiler(api: Api, compiler: Component) {
    let (builder, mut known) = ((api, compiler.printable()), lock(&COMPILERS));
    if !known.contains(&builder) {
        known.push(builder);
    }
}

fn mapped(line: &str) -> Option<(PathBuf, Component)> {
    let path = Path::new(line[line.find('/')?..].trim_end_matches(" (deleted)"));
    let (name, _) = path.file_name()?.to_str()?.split_once(".so")?;
    let matters = FAMILIES.split_whitespace().any(|family| name.starts_with(family));
    matters.then(|| (path.into(), Component::of_file(name, path)))
}

/// The drivers, loaders, runtimes and vendors' libraries that this process has loaded. Only Linux tells of those that
/// other libraries have loaded.
pub fn loaded_libraries() -> Vec<Component> {
    let maps = fs::read("/proc/self/maps").unwrap_or_default();
    let mut libraries: BTreeMap<_, _> = String::from_utf8_lossy(&maps).lines().filter_map(mapped).collect();
    libraries.extend(lock(&LIBRARIES).clone());
    libraries.into_values().collect()
}

/// What built the API's kernels that went through the cache. A path may be one of the machine that filled the cache.
pub fn used_compilers(api: Api) -> Vec<Component> {
    lock(&COMPILERS).iter().filter(|(of, _)| *of == api).map(|(_, it)| it.clone()).collect()
}
