//! The libraries that this process has loaded, and the compilers that built the code that it has loaded.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, MutexGuard, PoisonError},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A library or a compiler.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Component {
    pub name: String,
    /// What it says of itself, or else what its file's name says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub path: PathBuf,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Software {
    /// The drivers, loaders, runtimes and vendors' libraries that were loaded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub libraries: Vec<Component>,
    /// What built the kernels that went through the cache. A path may be one of the machine that filled the cache.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub built_by: Vec<Component>,
}

/// How the files begin of the libraries that matter to a figure, and that a loader or a driver may open for us.
const FAMILIES: &str = "libcuda libnvidia- libGLX_nvidia libnvrtc libnvJitLink libcublas libcufft libcusparse libcupti libnvperf \
    libamdhip libhip libhsa libamd_comgr librocblas \
    libvulkan libVkLayer amdvlk libvk_swiftshader \
    libOpenCL libpocl libamdocl libigdrcl libintelocl libMesaOpenCL libRusticlOpenCL liboclgrind libLLVM \
    libgomp libomp libiomp libnvomp libacc";

static NOTED: Mutex<Software> = Mutex::new(Software { libraries: Vec::new(), built_by: Vec::new() });

fn noted() -> MutexGuard<'static, Software> {
    NOTED.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Component {
    pub(super) fn of_file(name: &str, path: &Path) -> Self {
        let version = path.file_name().and_then(|file| Some(file.to_str()?.split_once(".so.")?.1.to_owned()));
        Self { name: name.into(), version, path: path.into() }
    }

    /// JSON cannot hold every path.
    fn printable(self) -> Self {
        Self { path: self.path.display().to_string().into(), ..self }
    }
}

/// Takes the place of what was known of that file.
pub(crate) fn note(library: Component) {
    noted().merge(Software { libraries: vec![library.printable()], built_by: Vec::new() });
}

pub(crate) fn note_builder(compiler: Component) {
    noted().merge(Software { libraries: Vec::new(), built_by: vec![compiler.printable()] });
}

/// Those of the families in the text of `/proc/self/maps`.
fn mapped(maps: &str) -> Vec<Component> {
    let library = |line: &str| {
        let path = Path::new(line[line.find('/')?..].trim_end_matches(" (deleted)"));
        let (name, _) = path.file_name()?.to_str()?.split_once(".so")?;
        FAMILIES.split_whitespace().any(|family| name.starts_with(family)).then(|| Component::of_file(name, path))
    };
    maps.lines().filter_map(library).collect()
}

impl Software {
    /// What this process has used so far. Only Linux tells of the libraries that others have loaded.
    pub fn in_use() -> Self {
        let maps = fs::read("/proc/self/maps").unwrap_or_default();
        let mut software = Self::default();
        software.merge(Self { libraries: mapped(&String::from_utf8_lossy(&maps)), built_by: Vec::new() });
        software.merge(noted().clone());
        software
    }

    /// Each library is listed once, as the later of the two has it.
    pub fn merge(&mut self, later: Self) {
        for library in later.libraries {
            match self.libraries.binary_search_by(|known| known.path.cmp(&library.path)) {
                Ok(at) => self.libraries[at] = library,
                Err(at) => self.libraries.insert(at, library),
            }
        }
        for compiler in later.built_by {
            if !self.built_by.contains(&compiler) {
                self.built_by.push(compiler);
            }
        }
    }
}
