//! Lets the binary link on a machine that has no OpenCL loader.
//!
//! The `ocl` crate asks the linker for a library named OpenCL. An empty archive satisfies it, and
//! `opencl/loader.rs` supplies the symbols. macOS always has its framework.

use std::{env, error::Error, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    if cfg!(feature = "opencl") && env::var("CARGO_CFG_TARGET_OS")? != "macos" {
        let folder = PathBuf::from(env::var("OUT_DIR")?);
        for name in ["libOpenCL.a", "OpenCL.lib"] {
            fs::write(folder.join(name), "!<arch>\n")?;
        }
        // Zig, which links wheels for an older glibc, looks only for a shared library. A linker script passes for one.
        fs::write(folder.join("libOpenCL.so"), "INPUT(libOpenCL.a)\n")?;
        println!("cargo::rustc-link-search=native={}", folder.display());
    }
    Ok(())
}
