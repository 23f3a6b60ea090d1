//! Loads modules, and turns launches into kernels that are ready to enqueue.

use std::{
    collections::HashMap,
    ffi::{CString, c_int},
    ptr,
    rc::Rc,
    sync::Arc,
};

use super::{
    driver::{Driver, Route},
    stream::{Memory, Stream, Work},
    target::{Image, Target},
};
use crate::{
    Argument, Error, Language, Launch, Result, Step,
    compile::{Arguments, on_all_cores},
    toolchain::Owned,
};

/// Both drivers' status for a name that a module does not have.
const NOT_FOUND: c_int = 500;

struct Module {
    loaded: Owned,
    /// HIP's runtime may read the image for as long as the module is loaded.
    image: Image,
}

impl Module {
    /// Loads the image on the calling thread's current device.
    fn load(driver: &Driver, mut image: Image) -> Result<Self> {
        image.bytes.push(0);
        let mut status = 0;
        // SAFETY: machine code states its own size, PTX ends at the NUL, and the one unloads what the other loads.
        let loaded = unsafe {
            let load = |module| {
                status = (driver.calls.cuModuleLoadData)(module, image.bytes.as_ptr().cast());
                status
            };
            driver.statuses.own("loading a kernel", load, driver.calls.cuModuleUnload)
        };
        let loaded = loaded.map_err(|error| driver.vendor.explain_refusal(status, &image.bytes).unwrap_or(error))?;
        Ok(Self { loaded, image })
    }
}

/// All that tells modules apart: the text, and the file, kernel and argument sizes of hand-written C++. The file
/// matters, since the same text may include other files in another folder.
type Key = (Arc<str>, Option<(Arc<str>, String, Vec<usize>)>);

fn key(kernel: &Launch) -> Key {
    let is_instance = matches!(kernel.language, Language::Cuda | Language::Hip);
    let instance = is_instance.then(|| (kernel.source.path.clone(), kernel.entry.clone(), kernel.argument_sizes()));
    (kernel.source.text.clone(), instance)
}

/// What has been loaded on one device.
pub(super) struct Kernels {
    pub target: Target,
    loaded: HashMap<Key, Rc<Module>>,
    /// What was compiled ahead, and is not yet loaded.
    images: HashMap<Key, Image>,
}

impl Kernels {
    pub fn new(target: Target) -> Self {
        Self { target, loaded: HashMap::new(), images: HashMap::new() }
    }

    /// Compiles the steps' kernels on all cores, while this thread does `meanwhile`.
    pub fn precompile(&mut self, steps: &[Step], &Stream { driver, context, .. }: &Stream, meanwhile: impl FnOnce()) {
        let compile = |step: &Step| {
            let kernel = self.target.kernel(step).ok()??;
            let image = self.target.image(&kernel).ok()?;
            if kernel.language != Language::Ptx {
                return Some((key(&kernel), image));
            }
            // To load PTX once leaves its machine code in the driver's own cache.
            driver.vendor.enter(context).and_then(|()| Module::load(driver, image)).ok().and(None)
        };
        let images = on_all_cores(steps, compile, meanwhile);
        self.images.extend(images);
    }

    fn module(&mut self, kernel: &Launch, driver: &Driver) -> Result<Rc<Module>> {
        let key = key(kernel);
        if let Some(module) = self.loaded.get(&key) {
            return Ok(Rc::clone(module));
        }
        let image = self.images.remove(&key).map_or_else(|| self.target.image(kernel), Ok)?;
        let module = Rc::new(Module::load(driver, image)?);
        Ok(Rc::clone(self.loaded.entry(key).or_insert(module)))
    }

    pub fn launch(&mut self, mut launch: Launch, memory: &Memory) -> Result<Work> {
        self.target.admit(&launch)?;
        // A compiler's own messages name the file, and the driver's do not.
        let in_file = |error| if launch.language == Language::Ptx { launch.in_file(error) } else { error };
        let module = self.module(&launch, memory.stream.driver).map_err(in_file)?;
        if !module.image.symbol.is_empty() {
            launch.entry.clone_from(&module.image.symbol);
        }
        for argument in &mut launch.arguments {
            if let Argument::TensorMap(map) = argument {
                let start = memory.address(map.span)?;
                *argument = Argument::Value(memory.stream.driver.vendor.encode_tensor_map(map, start)?);
            }
        }
        self.bind(module, &launch, memory).map_err(|error| launch.in_file(error))
    }

    /// Binds the launch's kernel, which is in the module, to its arguments.
    fn bind(&self, module: Rc<Module>, launch: &Launch, memory: &Memory) -> Result<Work> {
        let (stream, name) = (&memory.stream, launch.entry.as_str());
        let upload = |bytes: &[u8]| {
            let copy = stream.alloc(bytes.len() as u64)?;
            // SAFETY: the copy has the length of `bytes`, which outlives the wait.
            unsafe { stream.copy(Route::Upload { from: bytes.as_ptr().cast(), to: copy.raw() }, bytes.len()) }?;
            stream.wait().map(|()| (copy.raw(), copy))
        };
        let arguments = Arguments::new(&launch.arguments, |span| memory.address(span), upload)?;

        let Driver { calls, statuses, vendor, .. } = stream.driver;
        let symbol = CString::new(name).map_err(|error| Error::Invalid(error.to_string()))?;
        let mut handle = ptr::null_mut();
        // SAFETY: the module is loaded.
        match unsafe { (calls.cuModuleGetFunction)(&raw mut handle, module.loaded.raw(), symbol.as_ptr()) } {
            NOT_FOUND => return Err(Error::Invalid(format!("it has no kernel `{name}`"))),
            status => statuses.check(status, &format!("finding the kernel `{name}`"))?,
        }
        // SAFETY: the module is loaded.
        unsafe { vendor.configure(handle, launch, self.target.translator.limits) }?;

        let Launch { grid: [x, y, z], block: [width, height, depth], shared_bytes, .. } = *launch;
        Ok(Box::new(move |stream: &Stream| {
            let (_loaded, launch, list, none) = (&module, calls.cuLaunchKernel, arguments.list(), ptr::null_mut());
            // SAFETY: the driver only reads the arguments. The translator derives them from the kernel, and the author
            // of native code matches them to it, which only some drivers let be checked.
            let status =
                unsafe { launch(handle, x, y, z, width, height, depth, shared_bytes, stream.raw(), list, none) };
            statuses.check(status, "launching a kernel")
        }))
    }
}
