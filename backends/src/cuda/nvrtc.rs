//! Compiles CUDA C with NVRTC, which needs no driver and no GPU.

use std::{
    ffi::{c_char, c_int},
    sync::LazyLock,
};

use crate::{
    Component, Error, Result,
    streams::{
        Image,
        rtc::{Compiler, Request},
    },
    toolchain::{Handle, Library, LibrarySpec, Statuses, Toolkit, functions},
};

const NVRTC: LibrarySpec = LibrarySpec { needs: &["nvrtc-builtins"], ..LibrarySpec::cuda("NVRTC", "nvrtc") };
const STATUSES: Statuses = Statuses(|status, _| Error::Failed(format!("NVRTC gave error {status}")));

/// What messages call a source that has no file.
pub(super) const GENERATED: &str = "translation.cu";

functions! {
    /// The functions that hiprtc has no match for.
    Calls;
    nvrtcGetNumSupportedArchs(count: *mut c_int);
    nvrtcGetSupportedArchs(architectures: *mut c_int);
    nvrtcGetPTXSize(program: Handle, bytes: *mut usize);
    nvrtcGetPTX(program: Handle, ptx: *mut c_char);
}

fn nvrtc() -> Result<&'static (Calls, Compiler)> {
    static OPENED: LazyLock<Result<(Calls, Compiler)>> = LazyLock::new(|| {
        let library = Library::open(&NVRTC)?;
        Ok((Calls::find_in(&library)?, Compiler::new(library, STATUSES)?))
    });
    OPENED.as_ref().map_err(Error::clone)
}

/// The major and the minor version, or `None` if the library is not found.
pub fn version() -> Option<(c_int, c_int)> {
    Some(nvrtc().ok()?.1.version)
}

pub(super) fn identity() -> Result<Component> {
    let (_, Compiler { library, version: (major, minor), .. }) = nvrtc()?;
    Ok(library.identify(format_args!("{major}.{minor}")))
}

/// The compute capabilities that NVRTC can compile for, with 90 for sm_90.
pub(super) fn architectures() -> Result<Vec<c_int>> {
    let ((calls, _), doing) = (nvrtc()?, "listing its architectures");
    // SAFETY: NVRTC writes as many entries as it says that it has.
    unsafe {
        let mut known = vec![0; STATUSES.ask(doing, |count| (calls.nvrtcGetNumSupportedArchs)(count))? as usize];
        STATUSES.check((calls.nvrtcGetSupportedArchs)(known.as_mut_ptr()), doing).map(|()| known)
    }
}

/// The newest architecture that NVRTC knows, of those whose code a GPU of this capability can take.
pub(super) fn nearest(capability: c_int) -> Result<c_int> {
    let (major, minor) = version().unwrap_or_default();
    let nearest = architectures()?.into_iter().filter(|&known| known <= capability).max();
    nearest.ok_or_else(|| Error::Unsupported(format!("NVRTC {major}.{minor} has dropped sm_{capability}")))
}

/// Compiles a generated source, or else the kernel `entry` of a hand-written file, which may include others.
///
/// The image is a cubin, since a driver refuses PTX from a toolkit newer than itself. For a GPU newer than the toolkit
/// it is PTX, which the driver finishes.
pub(super) fn compile_file(path: &str, source: &str, entry: Option<&str>, capability: c_int) -> Result<Image> {
    let ((calls, compiler), nearest) = (nvrtc()?, nearest(capability)?);
    let is_ptx = nearest != capability;
    let mut options = vec![format!("--gpu-architecture={}_{nearest}", if is_ptx { "compute" } else { "sm" })];
    if entry.is_some() {
        options.extend(Toolkit::Cuda.include_flags(path)?);
    }
    let output = is_ptx.then_some((calls.nvrtcGetPTXSize, calls.nvrtcGetPTX));
    let request = Request { path, source, entry, options: &options, empty_header: None, output };
    let mut image = compiler.compile(request, if entry.is_some() { Error::Invalid } else { Error::Failed })?;
    image.bytes.pop_if(|last| is_ptx && *last == 0);
    Ok(image)
}

/// A translation's image, for a GPU of this compute capability (90 for sm_90). The cache is not used.
pub fn compile(source: &str, capability: c_int) -> Result<Vec<u8>> {
    Ok(compile_file(GENERATED, source, None, capability)?.bytes)
}
