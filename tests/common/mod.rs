//! What the integration tests share.

#![allow(clippy::unwrap_used, reason = "a test reports by panicking")]

pub mod sample;
#[allow(dead_code, reason = "the fault tests do not use it")]
pub mod warps;

use std::{
    env,
    ffi::OsString,
    fs,
    io::{self, Write},
    path::Path,
    process::Command,
    sync::LazyLock,
};

use crossflop::internal::record::Record;
use crossflop_backends::{Api, Device, discover};

/// Khronos's OpenCL loader cuts this variable short in the environment of the process that loads
/// it, so a child would see only the first driver. Children get it as it was before.
const OPENCL_VARIABLE: &str = "OCL_ICD_FILENAMES";
static OPENCL_DRIVERS: LazyLock<Option<OsString>> = LazyLock::new(|| env::var_os(OPENCL_VARIABLE));

/// Writes straight to stderr, because the test harness hides what `eprintln!` writes in a test that passes.
pub fn say_skipped(why: &str) {
    let line = format!("SKIPPED in {}: {why}\n", std::thread::current().name().unwrap_or("a test"));
    io::stderr().write_all(line.as_bytes()).unwrap();
}

/// Whether every driver and tool has to be there, as in CI.
pub fn requires_drivers() -> bool {
    env::var_os("CROSSFLOP_REQUIRE_DRIVERS").is_some()
}

/// Whether Vulkan's device has to have cooperative matrices, as the newer lavapipe does.
#[allow(dead_code, reason = "the suite runs nothing on matrix units")]
pub fn requires_matrices() -> bool {
    env::var_os("CROSSFLOP_REQUIRE_MATRICES").is_some()
}

/// Fails where every driver has to be there, and elsewhere says that the test is skipped.
pub fn lacking(what: &str) {
    assert!(!requires_drivers(), "{what} is missing, and CROSSFLOP_REQUIRE_DRIVERS is set");
    say_skipped(&format!("{what} is missing"));
}

/// A device of the API, and a real GPU if there is one. Vulkan and OpenCL can run anywhere, on an
/// emulator, so only their absence can fail a test.
pub fn device(api: Api) -> Option<Device> {
    // Devices are listed once, since drivers crash when several threads start them at the same time.
    static DEVICES: LazyLock<Vec<Device>> = LazyLock::new(|| {
        LazyLock::force(&OPENCL_DRIVERS);
        discover(&Api::ALL).devices
    });
    let device =
        DEVICES.iter().filter(|device| device.id.api == api).min_by_key(|device| !device.kind.is_gpu()).cloned();
    match api {
        _ if device.is_some() => {}
        Api::Vulkan | Api::OpenCl => lacking(&format!("a device under {api}")),
        _ => say_skipped(&format!("there is no GPU under {api}")),
    }
    device
}

/// The API that wgpu has on this system.
pub const WGPU: Api = if cfg!(target_vendor = "apple") { Api::Metal } else { Api::Vulkan };

#[derive(Debug)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Runs the command in `folder`, with arguments that are split at spaces.
    pub fn of(command: &mut Command, folder: &Path, arguments: &str) -> Self {
        if command.get_envs().all(|(name, _)| name != OPENCL_VARIABLE) {
            command.envs(OPENCL_DRIVERS.iter().map(|drivers| (OPENCL_VARIABLE, drivers)));
        }
        if command.get_envs().all(|(name, _)| name != "CROSSFLOP_CACHE") {
            command.env("CROSSFLOP_CACHE", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"));
        }
        let output = command.current_dir(folder).args(arguments.split_whitespace()).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap_or_else(|| panic!("killed: {stderr}")), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }
}

pub fn read_record(path: impl AsRef<Path>) -> Record {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

/// Replaces the `~` that stands for the home folder in a record's paths.
#[allow(dead_code, reason = "only the suite looks at the paths in records")]
pub fn expanded(path: &Path) -> std::path::PathBuf {
    path.strip_prefix("~").map_or(path.into(), |below| env::home_dir().unwrap().join(below))
}
