//! Compiles HIP with hiprtc, which needs no driver and no GPU.

use std::{
    ffi::{CStr, CString, c_char, c_int},
    ptr,
    sync::LazyLock,
};

use super::{
    bindings::{Handle, Hiprtc},
    runtime::{name_of, text},
};
use crate::{Error, Result, toolchain::Component};

/// An architecture with no features named, such as `xnack`, gives code that loads with each of them on or off.
pub(super) const OPTIONS: &[&str] = &["-O3", "-std=c++17"];

/// Without the last, an atomic sum of floats is a loop. It is safe in the device's own memory, where all buffers lie.
pub(super) const FOR_TRANSLATIONS: &[&str] = &[OPTIONS[0], OPTIONS[1], "-munsafe-fp-atomics"];

fn hiprtc() -> Result<&'static (Hiprtc, Component)> {
    static HIPRTC: LazyLock<Result<(Hiprtc, Component)>> = LazyLock::new(|| {
        let (it, mut major, mut minor) = (Hiprtc::open()?, 0, 0);
        // SAFETY: both pointers are to live integers.
        it.check(unsafe { (it.hiprtcVersion)(&raw mut major, &raw mut minor) })?;
        // It says 9.0 in ROCm 5 and 6 alike, so its file's name tells more.
        let file = it.library.path().file_name().unwrap_or_default().to_string_lossy();
        let release = file.split_once(".so.").map_or_else(|| format!("{major}.{minor}"), |(_, release)| release.into());
        let component = it.library.identify(release);
        Ok((it, component))
    });
    HIPRTC.as_ref().map_err(Error::clone)
}

pub(super) fn identity() -> Result<Component> {
    hiprtc().map(|(_, component)| component.clone())
}

/// `None` if the library is not found.
pub fn version() -> Option<String> {
    identity().ok()?.version
}

impl Hiprtc {
    fn check(&self, status: c_int) -> Result<()> {
        match status {
            0 => Ok(()),
            _ => Err(Error::Failed(format!("hiprtc: {}", name_of(status, &self.library, "hiprtcGetErrorString")))),
        }
    }
}

struct Program(&'static Hiprtc, Handle);

type Get<T> = unsafe extern "C" fn(Handle, *mut T) -> c_int;

impl Program {
    fn new(hiprtc: &'static Hiprtc, source: &CStr) -> Result<Self> {
        // hiprtc has all of this header built in, and yet fails where the file is not installed.
        let (mut program, header, empty) = (ptr::null_mut(), c"hip/hip_runtime.h".as_ptr(), c"\n".as_ptr());
        // SAFETY: hiprtc copies the strings, and there is one header.
        hiprtc.check(unsafe {
            (hiprtc.hiprtcCreateProgram)(&raw mut program, source.as_ptr(), c"kernel.hip".as_ptr(), 1, &empty, &header)
        })?;
        Ok(Self(hiprtc, program))
    }

    /// # Safety
    /// `get` writes no more than the bytes that `size` tells, and a NUL.
    unsafe fn output(&self, size: Get<usize>, get: Get<c_char>) -> Result<Vec<c_char>> {
        let mut bytes = 0;
        // SAFETY: the program is alive, and the caller vouches for the size.
        unsafe {
            self.0.check(size(self.1, &raw mut bytes))?;
            let mut output = vec![0; bytes + 1];
            self.0.check(get(self.1, output.as_mut_ptr()))?;
            output.truncate(bytes);
            Ok(output)
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: `new` made it, and nothing uses it after this.
        unsafe { (self.0.hiprtcDestroyProgram)(&raw mut self.1) };
    }
}

/// The code object, and with an `entry`, that kernel's name in it. `refusal` makes the compiler's log an error.
pub(super) fn build(
    source: &str,
    entry: Option<&str>,
    arch: &str,
    options: &[&str],
    refusal: impl Fn(String) -> Error,
) -> Result<(Vec<u8>, String)> {
    let (it, _) = hiprtc()?;
    let c_string = |text: &str| CString::new(text).map_err(|error| refusal(error.to_string()));
    let target = format!("--offload-arch={arch}");
    let options = [&*target].iter().chain(options).map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
    let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    let (expression, program) = (entry.map(c_string).transpose()?, Program::new(it, &c_string(source)?)?);
    // SAFETY: the program and the strings outlive these calls, the lowered name lives as long as the program,
    // and each output is read with its own size.
    unsafe {
        if let Some(expression) = &expression {
            it.check((it.hiprtcAddNameExpression)(program.1, expression.as_ptr()))?;
        }
        if let Err(error) = it.check((it.hiprtcCompileProgram)(program.1, options.len() as c_int, options.as_ptr())) {
            let log = program.output(it.hiprtcGetProgramLogSize, it.hiprtcGetProgramLog).unwrap_or_default();
            return Err(refusal(format!("{error}: {}", text(&log))));
        }
        let mut lowered = ptr::null();
        // An `extern "C"` kernel has its own name, whether or not this release says so.
        let name = match &expression {
            Some(expression) if (it.hiprtcGetLoweredName)(program.1, expression.as_ptr(), &raw mut lowered) == 0 => {
                lowered.as_ref().map(|_| CStr::from_ptr(lowered).to_string_lossy()).filter(|name| !name.is_empty())
            }
            _ => None,
        };
        let code = bytemuck::cast_vec(program.output(it.hiprtcGetCodeSize, it.hiprtcGetCode)?);
        Ok((code, name.as_deref().or(entry).unwrap_or_default().to_owned()))
    }
}

/// The code object of a source that includes nothing, for an architecture such as `gfx942`. It is not cached.
pub fn compile(source: &str, arch: &str) -> Result<Vec<u8>> {
    Ok(build(source, None, arch, FOR_TRANSLATIONS, Error::Failed)?.0)
}
