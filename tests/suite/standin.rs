//! Builds the made-up NVIDIA card of `tests/standin/`, and runs the command on it.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use crossflop::internal::record::{Record, Row};
use tempfile::{TempDir, tempdir};

use crate::{
    common::{Outcome, lacking, read_record},
    driverless,
};

/// 2^14 elements of f32 are 2^17 bytes to copy, which take the card as many nanoseconds.
pub const COPY: &str = "copy -d cuda --variant ptx -a n=2^14 -a type=f32";
pub const COPY_SECONDS: f64 = 131_072e-9;

/// The root of the real CUDA toolkit.
pub fn toolkit() -> Option<PathBuf> {
    let ptxas = env::split_paths(&env::var_os("PATH").unwrap()).find(|folder| folder.join("ptxas").exists());
    Some(ptxas.filter(|_| cfg!(target_os = "linux"))?.join(".."))
}

/// Each library is in a folder of its own, so that a test can leave it out.
fn build() -> Result<PathBuf, String> {
    let toolkit = toolkit().ok_or("CUDA's toolkit on Linux")?;
    let built = Path::new(env!("CARGO_TARGET_TMPDIR")).join("standin");
    let (driver, real) = (built.join("cuda/libcuda.so"), toolkit.join("lib"));
    let real_cupti = format!("-Wl,--no-as-needed,-rpath,{0},-L{0},-l:libcupti.so.13,-lnvperf_host", real.display());
    for (source, library, more) in [
        ("cuda", "cuda/libcuda.so", vec![]),
        ("cuda", "broken/libcuda.so", vec!["-DLACKS_A_SYMBOL".as_ref()]),
        ("nvml", "cuda/libnvidia-ml.so.1", vec![driver.as_os_str()]),
        ("cupti", "cupti/lib/libcupti.so", vec![driver.as_os_str(), real_cupti.as_ref()]),
        ("libgomp", "libgomp/libcuda.so.1", vec![driver.as_os_str()]),
        ("cublaslt", "packages/nvidia/cu13/lib/libcublasLt.so.13", vec![driver.as_os_str()]),
        ("cudnn", "packages/nvidia/cudnn/lib/libcudnn.so.9", vec![]),
        ("nvtx", "roctx/libroctx64.so", vec![driver.as_os_str()]),
    ] {
        let (source, library) =
            (format!("{}/tests/standin/{source}.cc", env!("CARGO_MANIFEST_DIR")), built.join(library));
        fs::create_dir_all(library.parent().unwrap()).unwrap();
        let mut compiler = Command::new("g++");
        compiler.args("-std=c++17 -O1 -shared -fPIC -Wall -Wextra -Werror -isystem".split(' '));
        let output = compiler.arg(toolkit.join("include")).arg(source).args(more).arg("-o").arg(library).output();
        let output = output.map_err(|_| "g++")?;
        if !output.status.success() {
            let message = String::from_utf8_lossy(&output.stderr);
            return Err(format!(
                "one of CUDA 13's headers ({})",
                message.lines().take(3).collect::<Vec<_>>().join(" ")
            ));
        }
    }
    Ok(built)
}

pub struct Card {
    built: &'static Path,
    folder: TempDir,
    quirks: String,
}

impl Card {
    /// A card with the quirks in a list such as `twins no-gpu`, which `tests/standin/` defines. `None` if the test has to be
    /// skipped.
    pub fn with(quirks: &str) -> Option<Self> {
        static BUILT: LazyLock<Result<PathBuf, String>> = LazyLock::new(build);
        let built = BUILT.as_ref().inspect_err(|what| lacking(what)).ok()?;
        Some(Self { built, folder: tempdir().unwrap(), quirks: quirks.into() })
    }

    pub fn library(&self, path: &str) -> PathBuf {
        self.built.join(path)
    }

    /// The command, with these of the made-up libraries' folders on the library path, and no other driver in sight. The
    /// folder `cupti` is also named as the toolkit's root.
    pub fn command(&self, folders: &[&str]) -> Command {
        let mut command = driverless(self.folder.path());
        let path = env::join_paths(folders.iter().map(|folder| self.library(folder))).unwrap();
        command.env("LD_LIBRARY_PATH", path).env("STANDIN", &self.quirks).env_remove("CUDA_PATH");
        command.env("CUDA_HOME", if folders.contains(&"cupti") { self.library("cupti") } else { PathBuf::new() });
        command
    }

    pub fn outcome(&self, command: &mut Command, arguments: &str) -> Outcome {
        // A run that fails would leave an earlier record in place.
        fs::remove_file(self.folder.path().join("r.json")).ok();
        Outcome::of(command, self.folder.path(), arguments)
    }

    pub fn crossflop(&self, arguments: &str) -> Outcome {
        self.outcome(&mut self.command(&["cuda", "cupti"]), arguments)
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.path().join(file)
    }

    /// What `-o r.json` saved.
    pub fn record(&self) -> Record {
        read_record(self.folder.path().join("r.json"))
    }

    /// The table and the rows of a run that exits 0.
    pub fn run(&self, arguments: &str) -> (String, Vec<Row>) {
        (self.crossflop(&format!("run {arguments} -o r.json")).exits(0).stdout, self.record().results)
    }

    pub fn log(&self) -> Vec<String> {
        fs::read_to_string(self.folder.path().join("log")).unwrap_or_default().lines().map(Into::into).collect()
    }
}

/// The card's clock is read through an f32.
#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() < 1e-6, "{found} is not {expected}");
}

pub fn warnings(row: &Row) -> Vec<&str> {
    row.warnings.iter().map(|warning| warning.kind.as_str()).collect()
}
