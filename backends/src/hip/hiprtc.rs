//! Compiles HIP with hiprtc, which needs no driver and no GPU.

use std::sync::LazyLock;

use super::driver::RUNTIME;
use crate::{
    Component, Error, Result,
    streams::{
        Image,
        rtc::{Compiler, Request},
    },
    toolchain::{Handle, Library, LibrarySpec, Statuses},
};

pub(super) const OPTIONS: &[&str] = &["-O3", "-std=c++17"];

/// Without the last flag an atomic sum of floats is a loop. The flag is safe in device memory, where all buffers lie.
pub(super) const FOR_TRANSLATIONS: &[&str] = &[OPTIONS[0], OPTIONS[1], "-munsafe-fp-atomics"];

const HIPRTC: LibrarySpec =
    LibrarySpec { may_need: &["amd_comgr", "hiprtc-builtins"], ..LibrarySpec::rocm("hiprtc", "hiprtc") };

const STATUSES: Statuses = Statuses(|status, _| {
    let name = hiprtc().map(|(compiler, _)| compiler.library.status_name("hiprtcGetErrorString", status));
    Error::Failed(format!("hiprtc: {}", name.unwrap_or_default()))
});

/// hiprtc began inside the runtime, and some packages of ROCm have it nowhere else.
fn library() -> Result<Library> {
    // SAFETY: the symbol is not used.
    let has_it = |spec| Library::open(spec).and_then(|it| unsafe { it.find::<Handle>("hiprtcVersion") }).is_ok();
    let is_in_runtime = !has_it(&HIPRTC) && has_it(&RUNTIME);
    Library::open(&if is_in_runtime { LibrarySpec { may_need: HIPRTC.may_need, ..RUNTIME } } else { HIPRTC })
}

fn hiprtc() -> Result<&'static (Compiler, Component)> {
    static OPENED: LazyLock<Result<(Compiler, Component)>> = LazyLock::new(|| {
        let compiler = Compiler::new(library()?, STATUSES)?;
        // hiprtc says 9.0 in ROCm 5 and 6 alike, so its file's name tells more.
        let ((major, minor), file) = (compiler.version, compiler.library.path().file_name().unwrap_or_default());
        let release = file.to_string_lossy().split_once(".so.").map(|(_, release)| release.to_owned());
        let component = compiler.library.identify(release.unwrap_or_else(|| format!("{major}.{minor}")));
        Ok((compiler, component))
    });
    OPENED.as_ref().map_err(Error::clone)
}

pub(super) fn identity() -> Result<Component> {
    hiprtc().map(|(_, component)| component.clone())
}

/// The release, or `None` if the library is not found.
pub fn version() -> Option<String> {
    identity().ok()?.version
}

/// Compiles a code object. `refusal` turns the compiler's log into an error.
///
/// An architecture with no features named, such as `xnack`, gives code that loads with each of them on or off.
pub(super) fn compile_with(
    source: &str,
    entry: Option<&str>,
    arch: &str,
    options: &[&str],
    refusal: impl Fn(String) -> Error,
) -> Result<Image> {
    let options: Vec<_> =
        [format!("--offload-arch={arch}")].into_iter().chain(options.iter().map(|&it| it.into())).collect();
    // hiprtc has all of this header built in, and yet fails where the file is not installed.
    let empty_header = Some(c"hip/hip_runtime.h");
    let request = Request { path: "kernel.hip", source, entry, options: &options, empty_header, output: None };
    hiprtc()?.0.compile(request, refusal)
}

/// The code object of a source that includes nothing, for an architecture such as `gfx942`. The cache is not used.
pub fn compile(source: &str, arch: &str) -> Result<Vec<u8>> {
    Ok(compile_with(source, None, arch, FOR_TRANSLATIONS, Error::Failed)?.bytes)
}
