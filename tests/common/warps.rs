//! Builds the emulated NVIDIA warps of `tests/standin/warps/`.

use std::{path::Path, process::Command, sync::LazyLock};

use super::lacking;

pub const SOURCES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/standin/warps");
const BUILT: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/warps");

/// The folder in which they are built. `None` if the test has to be skipped.
pub fn root() -> Option<&'static Path> {
    static IS_BUILT: LazyLock<bool> = LazyLock::new(|| {
        let can_build = cfg!(all(target_os = "linux", target_arch = "x86_64"))
            && Path::new(SOURCES).exists()
            && Command::new("g++").arg("--version").output().is_ok();
        can_build && {
            let output = Command::new(Path::new(SOURCES).join("build")).arg(BUILT).output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            true
        }
    });
    if !*IS_BUILT {
        lacking("g++ on Linux for x86-64, with the sources of the emulated warps,");
    }
    IS_BUILT.then_some(Path::new(BUILT))
}
