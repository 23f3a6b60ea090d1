//! Compiles CUDA C with NVRTC, which needs no driver and no GPU.

use std::{
    ffi::{CString, c_char, c_int},
    sync::LazyLock,
};

use cudarc::nvrtc::{result, sys};

use crate::{Error, Result};

pub(super) const MISSING: &str =
    "WGSL on CUDA needs NVRTC: install the CUDA toolkit (12 or 13), with its libraries on the library path";

/// Major and minor, or `None` if the library is not found.
pub fn version() -> Option<(c_int, c_int)> {
    static VERSION: LazyLock<Option<(c_int, c_int)>> = LazyLock::new(|| {
        let (mut major, mut minor) = (0, 0);
        // SAFETY: loading NVRTC has no precondition, and it is only called if it is there.
        let found =
            unsafe { sys::is_culib_present() && sys::nvrtcVersion(&raw mut major, &raw mut minor).result().is_ok() };
        found.then_some((major, minor))
    });
    *VERSION
}

fn failed(error: result::NvrtcError) -> Error {
    Error::Failed(format!("NVRTC: {:?}", error.0))
}

fn architectures() -> Result<Vec<c_int>> {
    let mut count = 0;
    // SAFETY: NVRTC is present, and writes as many entries as it says that it has.
    unsafe {
        sys::nvrtcGetNumSupportedArchs(&raw mut count).result().map_err(failed)?;
        let mut known = vec![0; count as usize];
        sys::nvrtcGetSupportedArchs(known.as_mut_ptr()).result().map_err(failed)?;
        Ok(known)
    }
}

struct Program(sys::nvrtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: `create_program` made it, and nothing uses it after this.
        unsafe { result::destroy_program(self.0) }.ok();
    }
}

fn text(characters: &[c_char]) -> &[u8] {
    bytemuck::cast_slice(characters.strip_suffix(&[0]).unwrap_or(characters))
}

/// An image for a GPU of this compute capability (90 for sm_90).
///
/// It is a cubin, since a driver refuses PTX from a toolkit newer than itself. For a GPU newer than
/// the toolkit it is PTX, which the driver finishes.
pub fn compile(source: &str, capability: c_int) -> Result<Vec<u8>> {
    let (major, minor) = version().ok_or_else(|| Error::Unsupported(MISSING.into()))?;
    let nearest = architectures()?.into_iter().filter(|&known| known <= capability).max();
    let nearest =
        nearest.ok_or_else(|| Error::Unsupported(format!("NVRTC {major}.{minor} has dropped sm_{capability}")))?;
    let exact = nearest == capability;
    let target = format!("--gpu-architecture={}_{nearest}", if exact { "sm" } else { "compute" });

    let source = CString::new(source).map_err(|error| Error::Failed(error.to_string()))?;
    let program = Program(result::create_program(&source, None).map_err(failed)?);
    // SAFETY: the program and its source outlive these calls, and `image` has the size that NVRTC asks for.
    unsafe {
        if let Err(error) = result::compile_program(program.0, &[target]) {
            let log = result::get_program_log(program.0).map_err(failed)?;
            return Err(Error::Failed(format!("{}: {}", failed(error), String::from_utf8_lossy(text(&log)))));
        }
        if !exact {
            return Ok(text(&result::get_ptx(program.0).map_err(failed)?).to_vec());
        }
        let mut size = 0;
        sys::nvrtcGetCUBINSize(program.0, &raw mut size).result().map_err(failed)?;
        let mut image = vec![0_u8; size];
        sys::nvrtcGetCUBIN(program.0, image.as_mut_ptr().cast()).result().map_err(failed)?;
        Ok(image)
    }
}
