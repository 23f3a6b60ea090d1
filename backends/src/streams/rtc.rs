//! Compiles C++ at run time with NVRTC or hiprtc, which need no driver and no GPU.

use std::{
    ffi::{CStr, CString, c_char, c_int},
    ptr,
};

use super::target::Image;
use crate::{
    Error, Result,
    toolchain::{Handle, Library, Statuses, Text, functions, text},
};

functions! {
    pub(crate) Calls;
    nvrtcVersion | hiprtcVersion(major: *mut c_int, minor: *mut c_int);
    nvrtcCreateProgram | hiprtcCreateProgram(
        program: *mut Handle, source: Text, name: Text, headers: c_int, texts: *const Text, names: *const Text
    );
    nvrtcDestroyProgram | hiprtcDestroyProgram(program: *mut Handle);
    nvrtcAddNameExpression | hiprtcAddNameExpression(program: Handle, expression: Text);
    nvrtcCompileProgram | hiprtcCompileProgram(program: Handle, count: c_int, options: *const Text);
    nvrtcGetLoweredName | hiprtcGetLoweredName(program: Handle, expression: Text, name: *mut Text);
    nvrtcGetProgramLogSize | hiprtcGetProgramLogSize(program: Handle, bytes: *mut usize);
    nvrtcGetProgramLog | hiprtcGetProgramLog(program: Handle, log: *mut c_char);
    nvrtcGetCUBINSize | hiprtcGetCodeSize(program: Handle, bytes: *mut usize);
    nvrtcGetCUBIN | hiprtcGetCode(program: Handle, code: *mut c_char);
}

type Get<T> = unsafe extern "C" fn(Handle, *mut T) -> c_int;

/// The two functions that read one output of a program: its size, and then its bytes.
pub(crate) type Output = (Get<usize>, Get<c_char>);

/// The library of a run-time compiler.
pub(crate) struct Rtc {
    pub library: Library,
    /// The major and the minor version, as the library reports them.
    pub version: String,
    calls: Calls,
    statuses: Statuses,
}

pub(crate) struct Request<'a> {
    pub path: &'a str,
    pub source: &'a str,
    /// The kernel whose symbol is wanted. It may be an instance of a template.
    pub entry: Option<&'a str>,
    pub options: Vec<String>,
    /// A header that the source may include, and that is to be found empty.
    pub empty_header: Option<&'a CStr>,
    /// What to read in place of the machine code.
    pub output: Option<Output>,
}

struct Program<'a>(Handle, &'a Rtc);

impl Program<'_> {
    /// # Safety
    /// `get` writes no more than the bytes that `size` tells, and a NUL.
    unsafe fn read(&self, (size, get): Output) -> Result<Vec<u8>> {
        let (statuses, doing) = (self.1.statuses, "reading its output");
        // SAFETY: the program is alive, and the caller vouches for the size.
        unsafe {
            let length = statuses.ask(doing, |length| size(self.0, length))?;
            let mut bytes = vec![0_u8; length + 1];
            statuses.check(get(self.0, bytes.as_mut_ptr().cast()), doing)?;
            bytes.truncate(length);
            Ok(bytes)
        }
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        // SAFETY: `compile` created the program, and nothing uses it after this.
        unsafe { (self.1.calls.nvrtcDestroyProgram)(&raw mut self.0) };
    }
}

impl Rtc {
    pub fn new(library: Library, statuses: Statuses) -> Result<Self> {
        let (calls, mut version) = (Calls::find_in(&library)?, (0, 0));
        // SAFETY: both pointers are to live integers.
        match unsafe { (calls.nvrtcVersion)(&raw mut version.0, &raw mut version.1) } {
            0 => Ok(Self { library, version: format!("{}.{}", version.0, version.1), calls, statuses }),
            status => Err(Error::Failed(format!("{} gave error {status} on starting", library.path().display()))),
        }
    }

    /// `refusal` turns the compiler's log into an error.
    pub fn compile(&self, request: Request, refusal: impl Fn(String) -> Error) -> Result<Image> {
        let Self { calls, statuses, .. } = self;
        let c_string = |text: &str| CString::new(text).map_err(|error| refusal(format!("{}: {error}", request.path)));
        let (source, path) = (c_string(request.source)?, c_string(request.path)?);
        let entry = request.entry.map(c_string).transpose()?;
        let options = request.options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        let headers = request.empty_header.is_some().into();
        let header = request.empty_header.unwrap_or_default();
        // SAFETY: the strings outlive the program, there is at most one header, the lowered name lives as long as the
        // program, and each output is read with its own pair of functions.
        unsafe {
            let create = |program| {
                let (source, path) = (source.as_ptr(), path.as_ptr());
                (calls.nvrtcCreateProgram)(program, source, path, headers, &c"\n".as_ptr(), &header.as_ptr())
            };
            let program = Program(statuses.ask("starting", create)?, self);
            if let Some(entry) = &entry {
                statuses.check((calls.nvrtcAddNameExpression)(program.0, entry.as_ptr()), "naming the kernel")?;
            }
            let status = (calls.nvrtcCompileProgram)(program.0, options.len() as c_int, options.as_ptr());
            if let Err(error) = statuses.check(status, "compiling") {
                let log = program.read((calls.nvrtcGetProgramLogSize, calls.nvrtcGetProgramLog)).unwrap_or_default();
                return Err(refusal(format!("{error}: {}", text(&log))));
            }
            // An `extern "C"` kernel keeps its name, and not every release of hiprtc says so.
            let lower = |entry: &CString| {
                let mut name = ptr::null();
                let is_told = (calls.nvrtcGetLoweredName)(program.0, entry.as_ptr(), &raw mut name) == 0;
                let lowered = (is_told && !name.is_null()).then(|| CStr::from_ptr(name));
                lowered.filter(|name| !name.is_empty()).unwrap_or(entry).to_string_lossy().into_owned()
            };
            let symbol = entry.as_ref().map(lower).unwrap_or_default();
            let bytes = program.read(request.output.unwrap_or((calls.nvrtcGetCUBINSize, calls.nvrtcGetCUBIN)))?;
            Ok(Image { symbol, bytes })
        }
    }
}
