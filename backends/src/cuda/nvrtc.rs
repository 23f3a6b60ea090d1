//! Compiles CUDA C with NVRTC, which needs no driver and no GPU.

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    path::Path,
    ptr,
    sync::LazyLock,
};

use crate::{
    Api, Error, Result, Source,
    store::{Built, Entry, Recipe},
    toolchain::{Component, Toolkit, Wanted, functions},
};

const NVRTC: Wanted = Wanted {
    toolkit: Toolkit::Cuda,
    title: "NVRTC",
    stem: "nvrtc",
    versions: &[13, 12],
    needs: &["nvrtc-builtins"],
    with: &[],
};

type Handle = *mut c_void;
type Text = *const c_char;

functions! {
    Nvrtc(NVRTC);
    nvrtcVersion(major: *mut c_int, minor: *mut c_int);
    nvrtcGetNumSupportedArchs(count: *mut c_int);
    nvrtcGetSupportedArchs(architectures: *mut c_int);
    nvrtcCreateProgram(program: *mut Handle, code: Text, name: Text, headers: c_int, texts: *const Text, names: *const Text);
    nvrtcDestroyProgram(program: *mut Handle);
    nvrtcAddNameExpression(program: Handle, expression: Text);
    nvrtcCompileProgram(program: Handle, count: c_int, options: *const Text);
    nvrtcGetLoweredName(program: Handle, expression: Text, name: *mut Text);
    nvrtcGetProgramLogSize(program: Handle, bytes: *mut usize);
    nvrtcGetProgramLog(program: Handle, log: *mut u8);
    nvrtcGetPTXSize(program: Handle, bytes: *mut usize);
    nvrtcGetPTX(program: Handle, ptx: *mut u8);
    nvrtcGetCUBINSize(program: Handle, bytes: *mut usize);
    nvrtcGetCUBIN(program: Handle, cubin: *mut u8);
}

fn check(status: c_int) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(Error::Failed(format!("NVRTC gave error {status}"))) }
}

fn nvrtc() -> Result<&'static Nvrtc> {
    static OPENED: LazyLock<Result<Nvrtc>> = LazyLock::new(Nvrtc::open);
    OPENED.as_ref().map_err(Clone::clone)
}

/// Major and minor, or `None` if the library is not found.
pub fn version() -> Option<(c_int, c_int)> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: both pointers are to live integers.
    check(unsafe { (nvrtc().ok()?.nvrtcVersion)(&raw mut major, &raw mut minor) }).ok().map(|()| (major, minor))
}

pub(super) fn compiler() -> Result<Component> {
    let (major, minor) = version().unwrap_or_default();
    Ok(nvrtc()?.library.identify(format_args!("{major}.{minor}")))
}

/// Those that it can compile for, with 90 for sm_90.
pub(super) fn architectures() -> Result<Vec<c_int>> {
    let (nvrtc, mut count) = (nvrtc()?, 0);
    // SAFETY: it writes as many entries as it says that it has.
    unsafe {
        check((nvrtc.nvrtcGetNumSupportedArchs)(&raw mut count))?;
        let mut known = vec![0; count as usize];
        check((nvrtc.nvrtcGetSupportedArchs)(known.as_mut_ptr())).map(|()| known)
    }
}

/// The newest that it knows of those whose code a GPU can take.
pub(super) fn nearest(capability: c_int) -> Result<c_int> {
    let (major, minor) = version().unwrap_or_default();
    let nearest = architectures()?.into_iter().filter(|&known| known <= capability).max();
    nearest.ok_or_else(|| Error::Unsupported(format!("NVRTC {major}.{minor} has dropped sm_{capability}")))
}

struct Program(Handle, &'static Nvrtc);

impl Program {
    /// # Safety
    /// `get` writes as many bytes as `size` tells.
    unsafe fn output(
        &self,
        size: unsafe extern "C" fn(Handle, *mut usize) -> c_int,
        get: unsafe extern "C" fn(Handle, *mut u8) -> c_int,
    ) -> Result<Vec<u8>> {
        let mut length = 0;
        // SAFETY: the program is alive, and the caller has paired the functions.
        unsafe {
            check(size(self.0, &raw mut length))?;
            let mut bytes = vec![0; length];
            check(get(self.0, bytes.as_mut_ptr())).map(|()| bytes)
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: `nvrtcCreateProgram` made it, and nothing uses it after this.
        unsafe { (self.1.nvrtcDestroyProgram)(&raw mut self.0) };
    }
}

fn text(characters: &[u8]) -> &[u8] {
    characters.strip_suffix(&[0]).unwrap_or(characters)
}

/// A file for a GPU of some compute capability.
pub(super) struct Unit {
    source: Source,
    /// The kernel that is wanted from someone's own file. It may be C++.
    entry: Option<String>,
    capability: c_int,
}

impl Unit {
    pub fn translation(source: &str, capability: c_int) -> Self {
        Self { source: Source::new("translation.cu", source), entry: None, capability }
    }

    /// The file may include what is beside it, and the toolkit's headers.
    pub fn own(source: &Source, entry: &str, capability: c_int) -> Self {
        Self { source: source.clone(), entry: Some(entry.into()), capability }
    }

    fn recipe(&self) -> Recipe {
        let recipe = Recipe::new(Api::Cuda, &format!("sm_{}", self.capability)).with("NVRTC");
        recipe.including(&self.source).with(self.entry.as_deref().unwrap_or_default())
    }

    /// From the cache, or else compiled. It splits into the kernel's name and the image.
    pub fn cached(&self) -> Result<Entry> {
        self.recipe().bytes(compiler(), || self.compile().map(|(name, image)| Entry::join(&name, &image)))
    }

    pub fn build(&self) -> Result<Built> {
        self.recipe().build(compiler(), || self.compile().map(|(name, image)| Entry::join(&name, &image)))
    }

    /// The kernel's name in the image, and the image. That is a cubin, since a driver refuses PTX from a toolkit newer
    /// than itself. For a GPU newer than the toolkit it is PTX, which the driver finishes.
    fn compile(&self) -> Result<(String, Vec<u8>)> {
        let (nvrtc, nearest, source) = (nvrtc()?, nearest(self.capability)?, &self.source);
        let is_exact = nearest == self.capability;
        let mut options = vec![format!("--gpu-architecture={}_{nearest}", if is_exact { "sm" } else { "compute" })];
        let refusal = if self.entry.is_some() { Error::Invalid } else { Error::Failed };
        if self.entry.is_some() {
            let beside = Path::new(".").join(&*source.path).with_file_name("");
            let folders = [beside].into_iter().chain(Toolkit::Cuda.headers()?);
            options.extend(folders.map(|folder| format!("-I{}", folder.display())));
        }

        let c_string = |text: &str| CString::new(text).map_err(|error| refusal(format!("{}: {error}", source.path)));
        let (code, path) = (c_string(&source.text)?, c_string(&source.path)?);
        let entry = self.entry.as_deref().map(c_string).transpose()?;
        let options = options.iter().map(|option| c_string(option)).collect::<Result<Vec<_>>>()?;
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
        // SAFETY: the strings outlive the program, the lowered name lives as long as that, and each output is read
        // with its own pair of functions.
        unsafe {
            let mut handle = ptr::null_mut();
            check((nvrtc.nvrtcCreateProgram)(
                &raw mut handle,
                code.as_ptr(),
                path.as_ptr(),
                0,
                ptr::null(),
                ptr::null(),
            ))?;
            let program = Program(handle, nvrtc);
            if let Some(entry) = &entry {
                check((nvrtc.nvrtcAddNameExpression)(handle, entry.as_ptr()))?;
            }
            if let Err(error) = check((nvrtc.nvrtcCompileProgram)(handle, options.len() as c_int, options.as_ptr())) {
                let log = program.output(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)?;
                return Err(refusal(format!("{error}: {}", String::from_utf8_lossy(text(&log)).trim_end())));
            }
            let mut name = c"".as_ptr();
            if let Some(entry) = &entry {
                check((nvrtc.nvrtcGetLoweredName)(handle, entry.as_ptr(), &raw mut name))?;
            }
            let image = match is_exact {
                true => program.output(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)?,
                false => text(&program.output(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)?).to_vec(),
            };
            Ok((CStr::from_ptr(name).to_string_lossy().into_owned(), image))
        }
    }
}

/// A translation's image, for a GPU of this compute capability (90 for sm_90). The cache has no part in it.
pub fn compile(source: &str, capability: c_int) -> Result<Vec<u8>> {
    Ok(Unit::translation(source, capability).compile()?.1)
}
