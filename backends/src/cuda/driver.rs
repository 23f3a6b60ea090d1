//! Owning wrappers over the CUDA driver's objects.
//!
//! Each is used only while its [`Context`] is current on the calling thread, and is dropped first.

use std::{
    ffi::{CStr, CString, c_void},
    ops::{Deref, DerefMut},
    rc::Rc,
    time::Duration,
};

use cudarc::driver::{DriverError, result, sys};

use crate::{
    Error, Result,
    streams::{Shape, Stream},
};

/// Errors from 700 up come from a running kernel, and leave the context unusable.
pub(super) fn explain(doing: &str) -> impl Fn(DriverError) -> Error {
    move |error| {
        let text = error.error_string().map(|text| text.to_string_lossy().into_owned()).unwrap_or_default();
        let message = format!("{doing}: {text} ({:?})", error.0);
        match error.0 {
            sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY
            | sys::CUresult::CUDA_ERROR_NO_BINARY_FOR_GPU
            | sys::CUresult::CUDA_ERROR_UNSUPPORTED_PTX_VERSION
            | sys::CUresult::CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => Error::Unsupported(message),
            code if code as u32 >= 700 => Error::Lost(message),
            _ => Error::Failed(message),
        }
    }
}

/// A device's primary context, and a stream in it.
pub(super) struct Context {
    pub device: sys::CUdevice,
    pub context: sys::CUcontext,
    pub stream: sys::CUstream,
}

impl Context {
    pub fn new(device: sys::CUdevice) -> Result<Self> {
        // SAFETY: the driver gave out `device`.
        let context = unsafe { result::primary_ctx::retain(device) }.map_err(explain("opening the device"))?;
        let mut this = Self { device, context, stream: std::ptr::null_mut() };
        this.enter()?;
        this.stream =
            result::stream::create(result::stream::StreamKind::NonBlocking).map_err(explain("creating a stream"))?;
        Ok(this)
    }

    /// Enters the context in whichever thread calls it.
    pub fn entrance(&self) -> impl Fn() -> Result<()> + Sync + '_ {
        let handle = self.context.expose_provenance();
        move || {
            // SAFETY: the context is retained until `self` is dropped, and any thread may make it current.
            let entered = unsafe { result::ctx::set_current(std::ptr::with_exposed_provenance_mut(handle)) };
            entered.map_err(explain("entering the context"))
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the stream is ours (a null one is refused), and `new` retained the context once.
        unsafe {
            result::stream::destroy(self.stream).ok();
            result::primary_ctx::release(self.device).ok();
        }
    }
}

pub(super) struct Memory(pub sys::CUdeviceptr);

impl Memory {
    pub fn new(bytes: u64) -> Result<Self> {
        // SAFETY: the memory is only reached through copies and kernels, so may be uninitialised.
        unsafe { result::malloc_sync(bytes as usize) }.map(Self).map_err(explain(&format!("allocating {bytes} bytes")))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it, and the driver waits for any work that still uses it.
        unsafe { result::free_sync(self.0) }.ok();
    }
}

/// Page-locked host memory.
pub(super) struct Pinned(*mut [u8]);

impl Pinned {
    pub fn new(bytes: u64, flags: u32) -> Result<Self> {
        // SAFETY: the driver hands out pages of the system's, in which every byte has some value.
        let start = unsafe { result::malloc_host(bytes as usize, flags) };
        let start = start.map_err(explain(&format!("locking {bytes} bytes of host memory")))?;
        Ok(Self(std::ptr::slice_from_raw_parts_mut(start.cast(), bytes as usize)))
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the memory is ours until drop.
        unsafe { &*self.0 }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: the memory is ours until drop.
        unsafe { &mut *self.0 }
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it, and the driver waits for any copy that still uses it.
        unsafe { result::free_host(self.0.cast()) }.ok();
    }
}

pub(super) struct Module(sys::CUmodule);

impl Module {
    /// `image` is a cubin or PTX text.
    pub fn load(image: &[u8]) -> Result<Rc<Self>> {
        let terminated = [image, &[0]].concat();
        // SAFETY: a cubin states its own size, and PTX ends at the NUL.
        let module = unsafe { result::module::load_data(terminated.as_ptr().cast()) };
        match module {
            Err(DriverError(sys::CUresult::CUDA_ERROR_INVALID_PTX | sys::CUresult::CUDA_ERROR_INVALID_IMAGE)) => {
                Err(Error::Invalid(format!("the driver refuses it: {}", Self::complaint(&terminated))))
            }
            module => Ok(Rc::new(Self(module.map_err(explain("loading a kernel"))?))),
        }
    }

    /// What the driver's assembler says of an image that it has refused.
    fn complaint(terminated: &[u8]) -> String {
        use sys::CUjit_option::{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
        let (mut log, mut module) = ([0_u8; 4096], std::ptr::null_mut());
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len())];
        // SAFETY: the image ends in a NUL, there are two options, and the log has the stated size.
        unsafe {
            sys::cuModuleLoadDataEx(
                &raw mut module,
                terminated.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        };
        CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().trim().to_owned()
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: every `Launcher` that uses the module keeps it alive.
        unsafe { result::module::unload(self.0) }.ok();
    }
}

/// The sizes of a kernel's first parameters. `None` before CUDA 12.4, whose drivers do not tell.
fn parameter_sizes(function: sys::CUfunction, most: usize) -> Option<Vec<usize>> {
    type ParamInfo = unsafe extern "C" fn(sys::CUfunction, usize, *mut usize, *mut usize) -> sys::CUresult;
    // SAFETY: that is the symbol's signature.
    let info = unsafe { sys::culib().get::<ParamInfo>(b"cuFuncGetParamInfo\0") }.ok()?;
    let size = |index| {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: the function is loaded, and an index past its parameters is an error.
        unsafe { info(function, index, &raw mut offset, &raw mut size) }.result().ok().map(|()| size)
    };
    Some((0..most).map_while(size).collect())
}

/// A kernel with its grid and its arguments' bytes.
pub(super) struct Launcher {
    _module: Rc<Module>,
    function: sys::CUfunction,
    shape: Shape,
    arguments: Vec<Vec<u8>>,
}

impl Launcher {
    /// # Safety
    /// `arguments` match the kernel's parameters in number and size. Only newer drivers let that be checked.
    /// Their number takes a call that fails, which compute-sanitizer reports, so it is checked only in a user's kernel.
    pub unsafe fn new(
        module: Rc<Module>,
        entry: &str,
        shape: Shape,
        arguments: Vec<Vec<u8>>,
        is_user_code: bool,
    ) -> Result<Self> {
        let name = CString::new(entry).map_err(|error| Error::Invalid(error.to_string()))?;
        // SAFETY: the module is loaded.
        let function = unsafe { result::module::get_function(module.0, name) }.map_err(|error| match error.0 {
            sys::CUresult::CUDA_ERROR_NOT_FOUND => Error::Invalid(format!("it has no kernel `{entry}`")),
            _ => explain(&format!("finding the kernel `{entry}`"))(error),
        })?;
        let given: Vec<_> = arguments.iter().map(Vec::len).collect();
        let most = if is_user_code { usize::MAX } else { given.len() };
        if let Some(taken) = parameter_sizes(function, most).filter(|taken| *taken != given) {
            return Err(Error::Invalid(format!(
                "`{entry}` takes arguments of {taken:?} bytes, and was given {given:?}"
            )));
        }
        if let bytes @ 1.. = shape.shared_bytes {
            let which = sys::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is loaded.
            unsafe { sys::cuFuncSetAttribute(function, which, bytes.try_into().unwrap_or(i32::MAX)) }
                .result()
                .map_err(|_| {
                    Error::Unsupported(format!("needs {bytes} bytes of shared memory, which is past the limit"))
                })?;
        }
        Ok(Self { _module: module, function, shape, arguments })
    }

    pub fn enqueue(&self, context: &Context) -> Result<()> {
        let mut pointers: Vec<*mut c_void> =
            self.arguments.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
        let Shape { grid, block, shared_bytes } = self.shape;
        // SAFETY: the driver only reads the arguments, which `new`'s caller matched to the kernel.
        unsafe {
            result::launch_kernel(self.function, grid.into(), block.into(), shared_bytes, context.stream, &mut pointers)
        }
        .map_err(explain("launching a kernel"))
    }
}

pub(super) struct Event(sys::CUevent);

impl Event {
    pub fn new() -> Result<Self> {
        result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT).map(Self).map_err(explain("creating an event"))
    }

    pub fn record(&self, context: &Context) -> Result<()> {
        // SAFETY: the event and the stream are alive.
        unsafe { result::event::record(self.0, context.stream) }.map_err(explain("recording an event"))
    }

    /// Both events have happened. `None` if the later one has the earlier stamp.
    pub fn until(&self, end: &Self) -> Result<Option<Duration>> {
        type ElapsedTime = unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> sys::CUresult;
        let mut milliseconds = 0.0;
        // SAFETY: that is the symbol's signature in CUDA 12 and 13, and both events are alive.
        // cudarc would call `cuEventElapsedTime_v2`, which drivers before 12.8 lack.
        let status = unsafe {
            let elapsed = sys::culib().get::<ElapsedTime>(b"cuEventElapsedTime\0");
            elapsed.map_err(|error| Error::Failed(error.to_string()))?(&raw mut milliseconds, self.0, end.0)
        };
        status.result().map_err(explain("reading the device's clock"))?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).ok())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: `new` created it.
        unsafe { result::event::destroy(self.0) }.ok();
    }
}
