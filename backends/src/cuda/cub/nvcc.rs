//! Finds nvcc, and has it make a shared library of `routines.cu`.

use std::{
    env::consts,
    ffi::c_int,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

use rayon::prelude::*;

use crate::{
    Api, Component, Error, Result,
    cache::Recipe,
    environment::variable,
    toolchain::{Toolkit, output},
};

const SOURCE: &str = include_str!("routines.cu");
const PARTS: [&str; 4] = ["-DWITH_REDUCE", "-DWITH_SCAN", "-DWITH_SORT", "-DWITH_HISTOGRAM"];
const FLAGS: &[&str] = if cfg!(windows) { &["-O3", "-std=c++17"] } else { &["-O3", "-std=c++17", "-Xcompiler=-fPIC"] };

/// Through these environment variables a user changes what nvcc makes.
const VARIABLES: [&str; 3] = ["NVCC_CCBIN", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

const REMEDY: &str = "it needs the toolkit's CCCL headers, and a C++ compiler that it supports (see NVCC_CCBIN)";

#[derive(Clone)]
pub(super) struct Nvcc {
    path: PathBuf,
    version: String,
}

/// What the command prints.
fn run(command: &mut Command) -> Result<String> {
    let name = Path::new(command.get_program()).display().to_string();
    output(command).map_err(|why| Error::Unsupported(format!("{name} cannot compile CUB ({why}): {REMEDY}")))
}

/// The flag that asks for machine code, since a driver refuses PTX from a toolkit newer than itself. For a GPU that the
/// toolkit does not know it asks for PTX, which the driver finishes.
fn target(known: &str, capability: c_int) -> Result<String> {
    let known = known.split_whitespace().filter_map(|name| name.strip_prefix("compute_")?.parse::<c_int>().ok());
    let nearest = known.filter(|&known| known <= capability).max();
    let nearest = nearest.ok_or_else(|| Error::Unsupported(format!("nvcc has dropped sm_{capability}")))?;
    Ok(format!(
        "-gencode=arch=compute_{nearest},code={}_{nearest}",
        if nearest == capability { "sm" } else { "compute" }
    ))
}

pub(super) fn recipe(capability: c_int) -> Recipe {
    let recipe = Recipe::new(Api::Cuda, &format!("sm_{capability}")).with(consts::ARCH).with(consts::OS);
    recipe.with(SOURCE).with(PARTS.join(" ")).with(FLAGS.join(" "))
}

impl Nvcc {
    pub fn find() -> Result<Self> {
        let path = Toolkit::Cuda.program("nvcc")?;
        let about = run(Command::new(&path).arg("--version"))?;
        let release = about.split_once(", V").and_then(|(_, rest)| rest.lines().next());
        Ok(Self { version: release.unwrap_or(about.trim()).into(), path })
    }

    pub fn identity(self) -> Component {
        let settings = VARIABLES.iter().filter_map(|name| Some(format!(", {name}={}", variable(name)?.display())));
        Component { name: "nvcc".into(), version: Some(self.version + &settings.collect::<String>()), path: self.path }
    }

    /// The library's bytes, for a GPU of this compute capability.
    pub fn compile(&self, capability: c_int) -> Result<Vec<u8>> {
        let failed =
            |error: io::Error| Error::Unsupported(format!("cannot compile CUB in a temporary folder: {error}"));
        let target = target(&run(Command::new(&self.path).arg("--list-gpu-arch"))?, capability)?;
        let folder = crate::scratch_folder()?;
        fs::write(folder.path().join("routines.cu"), SOURCE).map_err(failed)?;
        let nvcc = || {
            let mut command = Command::new(&self.path);
            command.current_dir(&folder).args(FLAGS).arg(&target);
            command
        };

        // Most of a unit's time goes on headers that all the parts need, so there are no more units than cores.
        let units = PARTS.par_chunks(PARTS.len().div_ceil(rayon::current_num_threads())).enumerate();
        let objects = units.map(|(unit, parts)| {
            let object = format!("unit{unit}.{}", if cfg!(windows) { "obj" } else { "o" });
            run(nvcc().args(parts).args(["-c", "routines.cu", "-o", &object])).map(|_| object)
        });
        let objects = objects.collect::<Result<Vec<_>>>()?;

        // The toolkit from PyPI has its runtime in `lib`, where its nvcc does not look.
        let runtime = self.path.with_file_name("..").join("lib");
        let library = Path::new("cub").with_extension(consts::DLL_EXTENSION);
        run(nvcc().arg("-shared").args(objects).arg("-L").arg(runtime).arg("-o").arg(&library))?;
        fs::read(folder.path().join(library)).map_err(failed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_gpu_gets_machine_code_a_newer_one_ptx_and_an_older_one_a_reason() {
        let known = "compute_75\ncompute_90\ncompute_100\ncompute_80\n";
        assert_eq!(target(known, 90).unwrap(), "-gencode=arch=compute_90,code=sm_90");
        assert_eq!(target(known, 120).unwrap(), "-gencode=arch=compute_100,code=compute_100");
        assert_eq!(target(known, 70), Err(Error::Unsupported("nvcc has dropped sm_70".into())));
    }
}
