//! Loads code objects, and turns dispatches and launches into kernels that are ready to enqueue.

use std::{
    collections::{HashMap, HashSet},
    ffi::{CString, c_void},
    ptr,
    rc::Rc,
};

use super::{
    bindings as sys,
    programs::{Code, Target},
    stream::{Owned, Queue},
};
use crate::{
    Argument, Dispatch, Error, Launch, Result, Step, ahead,
    compiled::Compiled,
    device::within,
    store::Entry,
    streams::{Shape, Site, Work, bind},
    translate::{self, Signature},
};

pub(super) struct Module {
    loaded: Owned,
    /// Of the kernel that it was compiled for, if it is native.
    name: String,
    /// The runtime may read it for as long as the module is loaded.
    _image: Vec<u8>,
}

pub(super) type Translated = Compiled<(Rc<Module>, Signature)>;

pub(super) struct Kernels {
    pub target: Target,
    modules: HashMap<Code, Rc<Module>>,
    /// What was compiled ahead, and is not yet loaded.
    images: HashMap<Code, Entry>,
}

impl Kernels {
    pub fn new(target: Target) -> Self {
        Self { target, modules: HashMap::new(), images: HashMap::new() }
    }

    pub fn precompile(&mut self, steps: &[Step], meanwhile: impl FnOnce()) {
        let target = &self.target;
        let launches = steps.iter().filter(|step| matches!(step, Step::Launch(_)));
        let native: HashSet<_> = launches.filter_map(|step| target.code(step).ok()?).collect();
        let all: Vec<_> = native.into_iter().map(Ok).chain(ahead::dispatches(steps).into_iter().map(Err)).collect();
        let compile = |code: &Result<Code, &Dispatch>| {
            let code = code.clone().or_else(|dispatch| target.translation(dispatch).map(|(code, _)| code)).ok()?;
            target.image(&code).ok().map(|image| (code, image))
        };
        self.images.extend(ahead::on_all_cores(&all, compile, meanwhile));
    }

    pub fn module(&mut self, code: Code, Queue { hip, .. }: &Queue) -> Result<Rc<Module>> {
        if let Some(module) = self.modules.get(&code) {
            return Ok(Rc::clone(module));
        }
        let entry = self.images.remove(&code).map_or_else(|| self.target.image(&code), Ok)?;
        let (name, image) = entry.split();
        // A copy, which is aligned as the structs in it have to be.
        let image = image.to_vec();
        // SAFETY: a code object states its own size, and the one function unloads what the other loads.
        let loaded = unsafe {
            Owned::new(hip, "loading a kernel", hip.hipModuleUnload, |it| {
                (hip.hipModuleLoadData)(it, image.as_ptr().cast())
            })
        }?;
        Ok(Rc::clone(self.modules.entry(code).or_insert(Rc::new(Module { loaded, name, _image: image }))))
    }

    /// # Safety
    /// `arguments` match the kernel's parameters in number and size.
    pub unsafe fn ready(
        &self,
        (module, entry): (Rc<Module>, &str),
        Shape { grid, block, shared_bytes }: Shape,
        arguments: &[Argument],
        at: Site<Queue>,
    ) -> Result<Work<Queue>> {
        let (hip, doing) = (at.stream.hip, format!("finding the kernel `{entry}`"));
        let name = CString::new(entry).map_err(|error| Error::Invalid(error.to_string()))?;
        // SAFETY: the module is loaded.
        let function =
            hip.ask(&doing, |it| unsafe { (hip.hipModuleGetFunction)(it, module.loaded.raw, name.as_ptr()) })?;
        // SAFETY: the function is loaded.
        let attribute = |which| hip.ask(&doing, |it| unsafe { (hip.hipFuncGetAttribute)(it, which, function) });
        // A launch past the first would fail with the status of a crash.
        let threads = block.into_iter().map(i64::from).product::<i64>();
        let most = attribute(sys::HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        within(threads, most.into(), "invocations in a workgroup of this kernel")?;
        let bytes = i64::from(shared_bytes) + i64::from(attribute(sys::HIP_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?);
        within(bytes, self.target.limits.workgroup_bytes.into(), "bytes of workgroup memory")?;

        let (arguments, constants) = bind(at.stream, at.buffers, arguments)?;
        let alive = (module, constants);
        Ok(Box::new(move |queue| {
            let _alive = &alive;
            let mut pointers: Vec<*mut c_void> =
                arguments.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
            let (list, stream, [x, y, z]) = (pointers.as_mut_ptr(), queue.stream.raw, block);
            // SAFETY: the runtime only reads the arguments, which the caller matched to the kernel.
            let status = unsafe {
                (hip.hipModuleLaunchKernel)(
                    function,
                    grid[0],
                    grid[1],
                    grid[2],
                    x,
                    y,
                    z,
                    shared_bytes,
                    stream,
                    list,
                    ptr::null_mut(),
                )
            };
            hip.check(status, "launching a kernel")
        }))
    }

    pub fn dispatch(
        &mut self,
        translated: &mut Translated,
        dispatch: &Dispatch,
        at: Site<Queue>,
    ) -> Result<Work<Queue>> {
        let (module, signature) = translated.get(dispatch, || {
            let (code, signature) = self.target.translation(dispatch)?;
            Ok((self.module(code, at.stream)?, signature))
        })?;
        let shape = Shape { grid: dispatch.workgroups, block: signature.workgroup_size, shared_bytes: 0 };
        self.target.admit_grid(shape.grid, shape.block)?;
        // SAFETY: the translator wrote the parameters, and derived the arguments from them.
        unsafe {
            self.ready((Rc::clone(module), &signature.entry), shape, &translate::arguments(signature, dispatch)?, at)
        }
    }

    pub fn launch(&mut self, launch: &Launch, at: Site<Queue>) -> Result<Work<Queue>> {
        let &Launch { grid, block, shared_bytes, ref arguments, .. } = launch;
        let module = self.module(self.target.native(launch)?, at.stream)?;
        // SAFETY: the module compiled only because the kernel's parameters have the sizes of these arguments.
        unsafe { self.ready((Rc::clone(&module), &module.name), Shape { grid, block, shared_bytes }, arguments, at) }
    }
}
