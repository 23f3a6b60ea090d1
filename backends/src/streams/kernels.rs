//! Loads modules, and turns dispatches and launches into kernels that are ready to enqueue.

use std::{
    collections::{HashMap, HashSet},
    ffi::{CString, c_int},
    ptr,
    rc::Rc,
};

use super::{
    driver::{Driver, Function, LaunchConfig, Route},
    memory::Memory,
    stream::{Stream, Work},
    target::{Code, Image, Target},
};
use crate::{
    Argument, Dispatch, Error, Launch, Result, Step,
    compile::{Arguments, Compiled, distinct_dispatches, on_all_cores},
    toolchain::Owned,
    translate::{self, Signature},
};

/// Both drivers' status for a name that a module does not have.
const NOT_FOUND: c_int = 500;

pub(super) struct Module {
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

/// What has been loaded on one device.
pub(super) struct Modules {
    pub target: Box<dyn Target>,
    loaded: HashMap<Code, Rc<Module>>,
    /// What was compiled ahead, and is not yet loaded.
    images: HashMap<Code, Image>,
}

impl Modules {
    pub fn get(&mut self, code: Code, driver: &Driver) -> Result<Rc<Module>> {
        if let Some(module) = self.loaded.get(&code) {
            return Ok(Rc::clone(module));
        }
        let image = self.images.remove(&code).map_or_else(|| self.target.image(&code), Ok)?;
        let module = Rc::new(Module::load(driver, image)?);
        Ok(Rc::clone(self.loaded.entry(code).or_insert(module)))
    }

    /// Binds a kernel of the module to its arguments.
    ///
    /// # Safety
    /// `arguments` match the kernel's parameters in number and size. Only some drivers let that be checked.
    pub unsafe fn bind(
        &self,
        (module, name): (Rc<Module>, &str),
        config: LaunchConfig,
        arguments: Vec<Argument>,
        memory: &Memory,
    ) -> Result<Work> {
        let stream = &memory.streams.main;
        let upload = |bytes: &[u8]| {
            let copy = stream.alloc(bytes.len() as u64)?;
            // SAFETY: the copy has the length of `bytes`, which outlives the wait.
            unsafe { stream.copy(Route::Upload { from: bytes.as_ptr().cast(), to: copy.raw() }, bytes.len()) }?;
            stream.wait().map(|()| (copy.raw(), copy))
        };
        let arguments = Arguments::new(arguments, |span| memory.address(span), upload)?;

        let Driver { calls, statuses, vendor, .. } = stream.driver;
        let (symbol, mut handle) =
            (CString::new(name).map_err(|error| Error::Invalid(error.to_string()))?, ptr::null_mut());
        // SAFETY: the module is loaded.
        match unsafe { (calls.cuModuleGetFunction)(&raw mut handle, module.loaded.raw(), symbol.as_ptr()) } {
            NOT_FOUND => return Err(Error::Invalid(format!("it has no kernel `{name}`"))),
            status => statuses.check(status, &format!("finding the kernel `{name}`"))?,
        }
        let function = Function { handle, name, config, argument_sizes: arguments.sizes() };
        // SAFETY: the module is loaded.
        unsafe { vendor.configure(&function, self.target.translator().limits) }?;

        let LaunchConfig { grid: [x, y, z], block: [width, height, depth], shared_bytes, .. } = config;
        Ok(Box::new(move |stream: &Stream| {
            let (_loaded, launch, list, none) = (&module, calls.cuLaunchKernel, arguments.list(), ptr::null_mut());
            // SAFETY: the driver only reads the arguments, which the caller matched to the kernel.
            let status =
                unsafe { launch(handle, x, y, z, width, height, depth, shared_bytes, stream.raw(), list, none) };
            statuses.check(status, "launching a kernel")
        }))
    }
}

pub(super) struct Kernels {
    pub modules: Modules,
    translated: Compiled<(Rc<Module>, Signature)>,
}

impl Kernels {
    pub fn new(target: Box<dyn Target>) -> Self {
        let modules = Modules { target, loaded: HashMap::new(), images: HashMap::new() };
        Self { modules, translated: Compiled::new() }
    }

    /// Compiles the steps' kernels on all cores, while this thread does `meanwhile`.
    pub fn precompile(&mut self, steps: &[Step], &Stream { driver, context, .. }: &Stream, meanwhile: impl FnOnce()) {
        let target = &*self.modules.target;
        let launches = steps.iter().filter(|step| matches!(step, Step::Launch(_)));
        let launches: HashSet<_> = launches.filter_map(|step| target.code(step).ok()?).collect();
        let dispatches = distinct_dispatches(steps).into_iter().map(Uncompiled::Wgsl);
        let all: Vec<_> = launches.into_iter().map(Uncompiled::Native).chain(dispatches).collect();
        let compile = |item: &Uncompiled| {
            let code = match item {
                Uncompiled::Native(code) => code.clone(),
                Uncompiled::Wgsl(dispatch) => target.translate(dispatch).ok()?.0,
            };
            let image = target.image(&code).ok()?;
            if matches!(code, Code::Source(_)) {
                return Some((code, image));
            }
            // To load PTX once leaves its machine code in the driver's own cache.
            driver.vendor.enter(context).and_then(|()| Module::load(driver, image)).ok().and(None)
        };
        let images = on_all_cores(&all, compile, meanwhile);
        self.modules.images.extend(images);
    }

    pub fn dispatch(&mut self, dispatch: &Dispatch, memory: &Memory) -> Result<Work> {
        let (module, signature) = self.translated.get(dispatch, || {
            let (code, signature) = self.modules.target.translate(dispatch)?;
            Ok((self.modules.get(code, memory.streams.main.driver)?, signature))
        })?;
        let (grid, block) = (dispatch.workgroups, signature.workgroup_size);
        self.modules.target.admit_grid(grid, block)?;
        let config = LaunchConfig { grid, block, shared_bytes: 0, is_user_code: false };
        let arguments = translate::arguments(signature, dispatch)?;
        // SAFETY: the translator wrote the parameters, and derived the arguments from them.
        unsafe { self.modules.bind((Rc::clone(module), &signature.entry), config, arguments, memory) }
    }

    pub fn launch(&mut self, launch: &Launch, memory: &Memory) -> Result<Work> {
        let &Launch { grid, block, shared_bytes, is_user_code, .. } = launch;
        let (driver, code) = (memory.streams.main.driver, self.modules.target.launch_code(launch)?);
        let in_file = |error: Error| error.in_file(&launch.source.path);
        // A compiler's own messages name the file, and the driver's do not.
        let is_ptx = matches!(code, Code::Ptx(_));
        let module = self.modules.get(code, driver).map_err(|error| if is_ptx { in_file(error) } else { error })?;
        let name = if is_ptx { &launch.entry } else { &module.image.symbol };
        let encode = |argument: &Argument| match argument {
            Argument::TensorMap(map) => {
                driver.vendor.encode_tensor_map(map, memory.address(map.span)?).map(Argument::Value)
            }
            other => Ok(other.clone()),
        };
        let arguments = launch.arguments.iter().map(encode).collect::<Result<_>>()?;
        let config = LaunchConfig { grid, block, shared_bytes, is_user_code };
        // SAFETY: a launch is native code, and its author matches the arguments to it.
        unsafe { self.modules.bind((Rc::clone(&module), name), config, arguments, memory) }.map_err(in_file)
    }
}

enum Uncompiled<'a> {
    Native(Code),
    Wgsl(&'a Dispatch),
}
