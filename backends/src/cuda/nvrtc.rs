//! Compiles CUDA C with NVRTC, which needs no driver and no GPU.

use std::{
    env,
    ffi::{CStr, CString, c_char, c_int},
    path::Path,
    sync::LazyLock,
};

use cudarc::nvrtc::{result, sys};

use crate::{Error, Result, Source};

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

/// The image is a cubin, since a driver refuses PTX from a toolkit newer than itself. For a GPU
/// newer than the toolkit it is PTX, which the driver finishes.
///
/// With an `entry`, also gives that kernel's name in the image. `refusal` makes the compiler's log an error.
fn build(
    source: &Source,
    entry: Option<&str>,
    capability: c_int,
    mut options: Vec<String>,
    refusal: fn(String) -> Error,
) -> Result<(Vec<u8>, String)> {
    let (major, minor) = version().ok_or_else(|| Error::Unsupported(MISSING.into()))?;
    let nearest = architectures()?.into_iter().filter(|&known| known <= capability).max();
    let nearest =
        nearest.ok_or_else(|| Error::Unsupported(format!("NVRTC {major}.{minor} has dropped sm_{capability}")))?;
    let exact = nearest == capability;
    options.push(format!("--gpu-architecture={}_{nearest}", if exact { "sm" } else { "compute" }));

    let c_string = |text: &str| CString::new(text).map_err(|error| refusal(format!("{}: {error}", source.path)));
    let (code, path, entry) = (c_string(&source.text)?, c_string(&source.path)?, entry.map(c_string).transpose()?);
    let program = Program(result::create_program(&code, Some(&path)).map_err(failed)?);
    // SAFETY: the program, its source and the entry's name outlive these calls, the lowered name
    // lives as long as the program, and `image` has the size that NVRTC asks for.
    unsafe {
        if let Some(entry) = &entry {
            sys::nvrtcAddNameExpression(program.0, entry.as_ptr()).result().map_err(failed)?;
        }
        if let Err(error) = result::compile_program(program.0, &options) {
            let log = result::get_program_log(program.0).map_err(failed)?;
            return Err(refusal(format!("{}: {}", failed(error), String::from_utf8_lossy(text(&log)).trim_end())));
        }
        let mut name = c"".as_ptr();
        if let Some(entry) = &entry {
            sys::nvrtcGetLoweredName(program.0, entry.as_ptr(), &raw mut name).result().map_err(failed)?;
        }
        let name = CStr::from_ptr(name).to_string_lossy().into_owned();
        if !exact {
            return Ok((text(&result::get_ptx(program.0).map_err(failed)?).to_vec(), name));
        }
        let mut size = 0;
        sys::nvrtcGetCUBINSize(program.0, &raw mut size).result().map_err(failed)?;
        let mut image = vec![0_u8; size];
        sys::nvrtcGetCUBIN(program.0, image.as_mut_ptr().cast()).result().map_err(failed)?;
        Ok((image, name))
    }
}

/// A translation's image, for a GPU of this compute capability (90 for sm_90).
pub fn compile(source: &str, capability: c_int) -> Result<Vec<u8>> {
    Ok(build(&Source::new("translation.cu", source), None, capability, Vec::new(), Error::Failed)?.0)
}

/// The image of someone's own file, and the name in it of `entry`, which may be C++. The file may
/// include what is beside it, and the toolkit's headers.
pub(super) fn compile_kernel(source: &Source, entry: &str, capability: c_int) -> Result<(Vec<u8>, String)> {
    let toolkit = env::var("CUDA_PATH").unwrap_or_else(|_| "/usr/local/cuda".into());
    let beside = Path::new(".").join(&*source.path).with_file_name("");
    let folders = [beside.display().to_string(), format!("{toolkit}/include"), format!("{toolkit}/include/cccl")];
    build(source, Some(entry), capability, folders.map(|folder| format!("-I{folder}")).into(), Error::Invalid)
}
