//! What a compiler has to be told in order to offload, and whether it can.

use std::process::Command;

use itertools::Itertools;

use super::stacks;
use crate::{
    Api, Error, Result,
    cc::{Builder, Compiler, Family},
    environment::Misconfigured,
    toolchain::output,
};

/// A maker of GPUs, by the names that GCC has for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Vendor {
    /// The word in the names of GCC's packages.
    pub gcc_name: &'static str,
    triple: &'static str,
    pub plugin: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Target {
    pub api: Api,
    /// The GPU's vendor and architecture, or `None` for the host.
    pub gpu: Option<(Vendor, String)>,
}

impl Vendor {
    pub const NVIDIA: Self = Self { gcc_name: "nvptx", triple: "nvptx-none", plugin: "libgomp-plugin-nvptx.so.1" };
    pub const AMD: Self = Self { gcc_name: "amdgcn", triple: "amdgcn-amdhsa", plugin: "libgomp-plugin-gcn.so.1" };
    pub const ALL: [Self; 2] = [Self::NVIDIA, Self::AMD];

    pub fn of(arch: &str) -> Option<Self> {
        let is_amd = |number: &str| number.len() >= 3 && number.bytes().all(|digit| digit.is_ascii_hexdigit());
        let nvidia = capability(arch).map(|_| Self::NVIDIA);
        nvidia.or(arch.strip_prefix("gfx").is_some_and(is_amd).then_some(Self::AMD))
    }

    /// The architectures that this GCC takes. `None` if it cannot offload to the vendor's GPUs. Distributions configure
    /// it for all, and ship each one's compiler apart.
    pub fn known_to(self, gcc: &Compiler) -> Option<Vec<String>> {
        let generator = gcc.part("prog", &format!("accel/{}/lto1", self.triple))?;
        let help = output(Command::new(&generator).arg("--help=target")).ok()?;
        let known = help.split_whitespace().filter(|word| Self::of(word) == Some(self));
        // Debian lists architectures for which it ships only some of the libraries.
        let has = |file: &str| generator.with_file_name("").join(file).exists();
        let whole = known.filter(|arch| !has("libgomp.a") || !has(arch) || has(&format!("{arch}/libgomp.a")));
        Some(whole.sorted().dedup().map(Into::into).collect())
    }

    /// The packages that make a GCC of this version offload.
    pub fn packages(self, major: Option<u32>) -> String {
        let (word, major) = (self.gcc_name, major.map(|major| format!("-{major}")).unwrap_or_default());
        format!("gcc{major}-offload-{word} (Debian, Ubuntu) or gcc-offload-{word} (Fedora)")
    }
}

/// NVIDIA's compute capability, as 90 for sm_90.
fn capability(arch: &str) -> Option<u32> {
    arch.strip_prefix("sm_")?.parse().ok()
}

/// The best of the known architectures for a GPU. PTX for an older GPU runs on a newer one, and AMD's machine code
/// only on its own.
fn best<'a>(known: &'a [String], arch: &str) -> Option<&'a String> {
    let older = known.iter().filter(|it| capability(it).zip(capability(arch)).is_some_and(|(its, most)| its <= most));
    known.iter().find(|it| *it == arch).or(older.max_by_key(|it| capability(it)))
}

fn passed_on(gcc: &Compiler, vendor: Vendor, option: &str) -> String {
    format!("-foffload{}={}={option}", if gcc.version[0] < 12 { "" } else { "-options" }, vendor.triple)
}

/// The flags that give each lane so much stack. The probe keeps the size for whoever loads the library.
fn lane_flags(gcc: &Compiler, bytes: u64) -> Vec<String> {
    let option = passed_on(gcc, Vendor::NVIDIA, &format!("-msoft-stack-reserve-local={bytes}"));
    vec![option, format!("-DCROSSFLOP_LANE_BYTES={bytes}")]
}

fn larger_lanes(gcc: &Compiler, library: &[u8]) -> Result<Vec<String>> {
    Ok(stacks::unusual_bytes(library)?.map(|bytes| lane_flags(gcc, bytes)).unwrap_or_default())
}

fn gcc_flags(gcc: &Compiler, vendor: Vendor, arch: &str) -> Result<Vec<String>, String> {
    let (major, triple) = (gcc.version[0], vendor.triple);
    let known = vendor.known_to(gcc).filter(|_| gcc.part("file", vendor.plugin).is_some());
    let known = known.ok_or_else(|| {
        format!("{gcc} cannot offload to {}: install {}", vendor.gcc_name, vendor.packages(Some(major)))
    })?;
    let best = best(&known, arch).ok_or_else(|| {
        format!("{gcc} cannot compile for {arch}, only for {}: name a newer GCC, or clang, in CC", known.join(", "))
    })?;
    let options = match vendor {
        // A ptxas on the path would be asked to verify the PTX, and refuses targets that the driver still takes.
        // `combine` can load an integer into a float's register, which is no valid PTX.
        Vendor::NVIDIA => vec![format!("-misa={best}"), "-Wa,--no-verify".into(), "-fdisable-rtl-combine".into()],
        _ => vec![format!("-march={best}")],
    };
    let options = options.into_iter().chain(["-lm".into()]).map(|option| passed_on(gcc, vendor, &option));
    // GCC 12 crashes on short vectors that it packs for nvptx, and leaves a switch's table on the host.
    let avoided = ["-fno-tree-slp-vectorize", "-fno-tree-switch-conversion"].map(String::from);
    Ok([format!("-foffload={triple}")].into_iter().chain(avoided).chain(options).collect())
}

/// The compiler in `CC`, or else GCC.
pub(super) fn compiler() -> Result<Option<&'static Compiler>, Misconfigured> {
    Compiler::find(|compiler| compiler.family == Family::Gcc)
}

pub(super) const NO_COMPILER: &str = "GCC was not found, and CC names no other compiler";

impl Target {
    pub fn new(api: Api, arch: Option<&str>) -> Result<Self> {
        let unknown = |arch| Error::Unsupported(format!("`{arch}` is no GPU's architecture, as sm_90 and gfx90a are"));
        let gpu = arch.map(|arch| Vendor::of(arch).map(|it| (it, arch.into())).ok_or_else(|| unknown(arch)));
        Ok(Self { api, gpu: gpu.transpose()? })
    }

    pub fn vendor(&self) -> Option<Vendor> {
        self.gpu.as_ref().map(|(vendor, _)| *vendor)
    }

    pub fn title(&self) -> &'static str {
        if self.api == Api::OpenMp { "OpenMP" } else { "OpenACC" }
    }

    fn has_lanes(&self) -> bool {
        self.api == Api::OpenMp && self.vendor() == Some(Vendor::NVIDIA)
    }

    fn flags(&self, compiler: &Compiler) -> Result<Vec<String>, String> {
        let is_openmp = self.api == Api::OpenMp;
        let [gnu, nvidia] = if is_openmp { ["-fopenmp", "-mp"] } else { ["-fopenacc", "-acc"] };
        Ok(match (compiler.family, &self.gpu) {
            (Family::Gcc, None) => vec![gnu.into(), "-foffload=disable".into()],
            (Family::Gcc, Some((vendor, arch))) => {
                let lanes = if self.has_lanes() { lane_flags(compiler, stacks::USUAL_BYTES) } else { Vec::new() };
                // GCC 12 was the first to take `thread_limit` on `target`.
                let teams = (self.has_lanes() && compiler.version[0] >= 12).then(|| "-DONE_THREAD_TEAMS".into());
                [vec![gnu.into()], gcc_flags(compiler, *vendor, arch)?, lanes, Vec::from_iter(teams)].concat()
            }
            (Family::Clang, _) if !is_openmp => {
                return Err(format!("{compiler} has no OpenACC: name GCC or nvc in CC"));
            }
            (Family::Clang, None) => vec![gnu.into()],
            (Family::Clang, Some((_, arch))) => vec![gnu.into(), format!("--offload-arch={arch}")],
            (Family::Nvc, None) => vec![if is_openmp { "-mp" } else { "-acc=host" }.into()],
            (Family::Nvc, Some((_, arch))) => match capability(arch) {
                Some(capability) => vec![format!("{nvidia}=gpu"), format!("-gpu=cc{capability}")],
                None => return Err(format!("{compiler} cannot compile for {arch}: name GCC or clang in CC")),
            },
        })
    }

    /// The builder can load from the cache whether or not anything here can compile.
    pub fn builder(&self) -> Result<Builder> {
        let missing = || {
            let remedy = self.vendor().map(|vendor| format!(": install {}", vendor.packages(None)));
            Compiler::why_missing(&format!("{NO_COMPILER}{}", remedy.unwrap_or_default()))
        };
        let compiler = compiler()?.ok_or_else(missing).and_then(|compiler| Ok((compiler, self.flags(compiler)?)));
        let arch = self.gpu.as_ref().map_or("host", |(_, arch)| arch);
        let mut builder = Builder::new(self.api, arch, "", compiler.map_err(Error::Unsupported));
        builder.review = self.has_lanes().then_some(larger_lanes);
        Ok(builder)
    }
}

#[test]
fn an_nvidia_gpu_gets_the_newest_ptx_that_it_runs_and_an_amd_one_only_its_own_code() {
    let known = ["sm_35", "sm_100", "sm_80", "sm_53", "gfx906", "gfx908"].map(String::from);
    let chosen = ["sm_90", "sm_120", "sm_53", "sm_30", "gfx908", "gfx90a"].map(|arch| best(&known, arch).cloned());
    assert_eq!(chosen.map(Option::unwrap_or_default), ["sm_80", "sm_100", "sm_53", "", "gfx908", ""]);
}
