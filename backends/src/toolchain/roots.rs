//! The folder that a toolkit is installed in, and where its libraries, programs and headers lie under that.

use std::{
    env::{self, consts},
    ffi::OsString,
    fs,
    path::{self, Path, PathBuf},
};

use super::pip;
use crate::{
    Error, Result,
    environment::{Misconfigured, variable},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Toolkit {
    Cuda,
    Rocm,
}

#[derive(Debug)]
pub(crate) struct Root {
    pub path: PathBuf,
    /// The environment variable that names the root, for messages.
    pub variable: &'static str,
}

/// The trees that a root may have besides its own: those of NVIDIA's installer, of conda on Windows, of pip's
/// `nvidia` folder, and of ROCm 5.
const TREES: [&str; 18] = [
    "",
    if cfg!(target_arch = "aarch64") { "targets/sbsa-linux" } else { "targets/x86_64-linux" },
    if cfg!(target_arch = "aarch64") { "targets/aarch64-linux" } else { "targets/ppc64le-linux" },
    "extras/CUPTI",
    "Library",
    "cu13",
    "cuda_nvrtc",
    "cuda_nvcc",
    "cuda_runtime",
    "cuda_cccl",
    "cuda_cupti",
    "cublas",
    "cudnn",
    "cufft",
    "cusparse",
    "nvjitlink",
    "hip",
    "rocblas",
];

/// The numbers in the name of a file of this library: 13 and 0 for `libnvrtc-builtins.so.13.0`.
fn version_in(file: &str, stem: &str) -> Option<Vec<u32>> {
    let rest = if cfg!(windows) {
        let rest = file.strip_prefix(stem)?.strip_suffix(".dll")?;
        rest.strip_prefix("64").unwrap_or(rest)
    } else {
        file.strip_prefix("lib")?.strip_prefix(stem)?.strip_prefix(".so")?
    };
    let numbers: Vec<_> =
        rest.trim_start_matches(['.', '_']).split(['.', '_', '-']).map_while(|it| it.parse().ok()).collect();
    (rest.is_empty() || !numbers.is_empty()).then_some(numbers)
}

/// The newest file of a library in the first folder that has one of these major versions, or any if none is given.
/// A file with no version in its name is taken only where it is alone. Names on Windows have no major version.
pub(super) fn library_among(folders: &[PathBuf], stem: &str, majors: &[u32]) -> Option<PathBuf> {
    let is_fit =
        |version: &[u32]| cfg!(windows) || majors.is_empty() || version.iter().take(1).all(|it| majors.contains(it));
    folders.iter().find_map(|folder| {
        let files = fs::read_dir(folder).ok()?.flatten();
        let files = files.filter_map(|file| Some((version_in(file.file_name().to_str()?, stem)?, file.path())));
        let mut files: Vec<_> = files.filter(|(_, path)| path.is_file()).collect();
        let is_alone = files.len() == 1;
        files.retain(|(version, _)| is_fit(version) && (is_alone || !version.is_empty()));
        files.into_iter().max().map(|(_, path)| path)
    })
}

fn program_among(folders: impl IntoIterator<Item = PathBuf>, name: &str) -> Option<PathBuf> {
    let files = folders.into_iter().map(|folder| folder.join(name).with_extension(consts::EXE_EXTENSION));
    files.filter(|file| file.is_file()).find_map(|file| path::absolute(file).ok())
}

pub(super) fn search_path() -> Vec<PathBuf> {
    env::split_paths(&variable("PATH").unwrap_or_default()).collect()
}

impl Root {
    fn folders(&self, names: &[&str]) -> Vec<PathBuf> {
        let all = TREES.iter().flat_map(|tree| names.iter().map(move |name| self.path.join(tree).join(name)));
        all.filter(|folder| folder.is_dir()).collect()
    }

    pub(super) fn libraries(&self) -> Vec<PathBuf> {
        if cfg!(windows) {
            self.folders(&["bin/x64", "bin/x86_64", "bin", "lib64"])
        } else {
            self.folders(&["lib64", "lib", &format!("lib/{}-linux-gnu", consts::ARCH)])
        }
    }

    pub(super) fn lacks(&self, part: &str) -> Error {
        Error::Unsupported(format!("{part} was not found in {} ({})", self.path.display(), self.variable))
    }

    fn program(&self, name: &str) -> Result<PathBuf> {
        program_among(self.folders(&["bin"]), name).ok_or_else(|| self.lacks(name))
    }
}

impl Toolkit {
    /// NVIDIA's installer for Windows always sets `CUDA_PATH`, so there it is the usual root and not a choice.
    fn variables(self) -> &'static [&'static str] {
        match self {
            Self::Cuda if cfg!(windows) => &["CUDA_HOME"],
            Self::Cuda => &["CUDA_HOME", "CUDA_PATH"],
            Self::Rocm => &["ROCM_HOME", "ROCM_PATH"],
        }
    }

    /// Where the toolkit is looked for when no root is named, and the system's own search has found nothing.
    fn usual_root(self) -> Option<Root> {
        let path = match self {
            Self::Cuda if cfg!(windows) => variable("CUDA_PATH")?,
            Self::Rocm if cfg!(windows) => variable("HIP_PATH")?,
            Self::Cuda => "/usr/local/cuda".into(),
            Self::Rocm => "/opt/rocm".into(),
        };
        Some(Root { path: path.into(), variable: "the usual root" })
    }

    /// What is wrong with a root. One part makes it a toolkit, since a compute node may have little more.
    fn problem(self, root: &Root) -> Option<String> {
        const OF_CUDA: &[&str] = &["nvrtc", "cudart", "cublas", "cufft", "cusparse", "cupti"];
        let (libraries, title) = match self {
            Self::Cuda => (OF_CUDA, "CUDA toolkit (no NVRTC, nvcc or other part of one)"),
            Self::Rocm => (&["amdhip64", "hiprtc"][..], "ROCm (neither libamdhip64 nor libhiprtc)"),
        };
        let folders = root.libraries();
        let has_a_part = libraries.iter().any(|stem| library_among(&folders, stem, &[]).is_some())
            || self == Self::Cuda && root.program("nvcc").is_ok();
        match fs::read_dir(&root.path) {
            Ok(_) => (!has_a_part).then(|| format!("holds no {title}")),
            Err(error) => Some(format!("is not a folder that can be read: {error}")),
        }
    }

    fn root_among(
        self,
        named: impl IntoIterator<Item = (&'static str, OsString)>,
    ) -> Result<Option<Root>, Misconfigured> {
        let real = |path: &Path| fs::canonicalize(path).ok();
        let mut chosen: Option<Root> = None;
        for (variable, value) in named {
            let root = Root { path: path::absolute(&value).unwrap_or_default(), variable };
            let other = chosen.as_ref().filter(|first| real(&first.path) != real(&root.path));
            let conflict = other.map(|first| format!("disagrees with {}, `{}`", first.variable, first.path.display()));
            if let Some(why) = self.problem(&root).or(conflict) {
                return Err(Misconfigured { variable, value, why });
            }
            chosen.get_or_insert(root);
        }
        Ok(chosen)
    }

    pub fn root(self) -> Result<Option<Root>, Misconfigured> {
        self.root_among(self.variables().iter().filter_map(|&name| Some((name, variable(name)?))))
    }

    /// The flags that let a source file include what is beside it, and the headers of the named or the usual root.
    pub fn include_flags(self, source: &str) -> Result<Vec<String>, Misconfigured> {
        let root = self.root()?.or_else(|| self.usual_root());
        let headers = root.map(|root| root.folders(&["include", "include/cccl"])).unwrap_or_default();
        let folders = [Path::new(".").join(source).with_file_name("")].into_iter().chain(headers);
        Ok(folders.map(|folder| format!("-I{}", folder.display())).collect())
    }

    /// Finds a part in the named root. With none, it is looked for anywhere.
    pub(super) fn find<T>(
        self,
        part: &str,
        on_system: impl Fn() -> Option<T>,
        in_root: impl Fn(&Root) -> Result<T>,
    ) -> Result<T> {
        if let Some(root) = self.root()? {
            return in_root(&root);
        }
        let whole = match self {
            Self::Cuda => "the CUDA toolkit (12 or 13), whose folder CUDA_HOME can name",
            Self::Rocm => "ROCm (5.7 to 7), whose folder ROCM_HOME can name",
        };
        self.find_anywhere(part, whole, on_system, in_root)
    }

    /// Finds a part of `whole` in the named root, by the system's own search, in the usual root, or among pip's
    /// packages, in that order.
    pub(super) fn find_anywhere<T>(
        self,
        part: &str,
        whole: &str,
        on_system: impl Fn() -> Option<T>,
        in_root: impl Fn(&Root) -> Result<T>,
    ) -> Result<T> {
        let among_packages = || {
            let folders = if self == Self::Cuda { pip::nvidia_folders() } else { &[] };
            folders.iter().find_map(|path| in_root(&Root { path: path.clone(), variable: "pip" }).ok())
        };
        let found = self.root()?.and_then(|root| in_root(&root).ok()).or_else(on_system);
        let found = found.or_else(|| in_root(&self.usual_root()?).ok()).or_else(among_packages);
        found.ok_or_else(|| Error::Unsupported(format!("{part} was not found: it comes with {whole}")))
    }

    pub fn program(self, name: &str) -> Result<PathBuf> {
        self.find(name, || program_among(search_path(), name), |root| root.program(name))
    }
}

#[cfg(test)]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod tests {
    use tempfile::TempDir;

    use super::*;

    fn tree(files: &[&str]) -> TempDir {
        let folder = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| folder.path().join(file)) {
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "")).unwrap();
        }
        folder
    }

    fn nvrtc_among(files: &[&str]) -> Option<String> {
        let folder = tree(files);
        let root = Toolkit::Cuda.root_among([("CUDA_HOME", folder.path().into())]).unwrap()?;
        Some(library_among(&root.libraries(), "nvrtc", &[13, 12])?.strip_prefix(&folder).ok()?.display().to_string())
    }

    #[test]
    fn a_library_is_found_in_each_installers_layout_and_is_not_taken_for_its_neighbours() {
        for folder in ["lib64", "lib", "targets/x86_64-linux/lib", "lib/x86_64-linux-gnu", "cu13/lib", "cuda_nvrtc/lib"]
        {
            let files = [
                "libnvrtc.so.12",
                "libnvrtc.so",
                "libnvrtc.alt.so.13",
                "libnvrtc-builtins.so.13.0",
                "libnvrtc.so.14",
                "stubs/libnvrtc.so.13",
            ];
            let files = files.map(|file| format!("{folder}/{file}"));
            assert_eq!(nvrtc_among(&files.each_ref().map(String::as_str)).as_ref(), Some(&files[0]));
        }
        assert_eq!(nvrtc_among(&["lib/libnvrtc.so", "lib/libnvrtc.so.11.2"]), None);
        assert_eq!(nvrtc_among(&["lib/libnvrtc.so"]).unwrap(), "lib/libnvrtc.so");
        assert_eq!(nvrtc_among(&["bin/nvcc"]), None);
    }

    #[test]
    fn two_variables_may_name_one_root_in_two_ways_but_not_two_roots_or_the_folder_above() {
        let folder = tree(&["a/lib/libamdhip64.so.6", "b/lib/libhiprtc.so.7"]);
        std::os::unix::fs::symlink("a", folder.path().join("link")).unwrap();
        let named = |home: &str, path: &str| {
            let named =
                [("ROCM_HOME", home), ("ROCM_PATH", path)].map(|(name, it)| (name, folder.path().join(it).into()));
            Toolkit::Rocm
                .root_among(named)
                .map(drop)
                .map_err(|it| it.to_string().replace(folder.path().to_str().unwrap(), ""))
        };
        assert_eq!(named("a/", "link"), Ok(()));
        assert_eq!(named("a", "b"), Err("ROCM_PATH is `/b`, which disagrees with ROCM_HOME, `/a`".into()));
        assert!(named("", "a").unwrap_err().starts_with("ROCM_HOME is `/`, which holds no ROCm"));
        assert!(named("a", "c").unwrap_err().starts_with("ROCM_PATH is `/c`, which is not a folder"));
    }
}
