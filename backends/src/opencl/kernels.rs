//! Compiles kernels, and binds their arguments.

use std::{collections::HashMap, ffi::CString, sync::Arc};

use ocl::core::{self, ArgVal, BufferRegion, Context, KernelInfo, KernelInfoResult, Mem, MemFlags, Program, Status};

use super::{devices, driver::explain};
use crate::{
    Argument, Device, Error, Language, Launch, Result, Step,
    compile::on_all_cores,
    memory::Table,
    translate::{self, Translator},
};

pub(super) struct BoundKernel {
    pub kernel: core::Kernel,
    pub global: [usize; 3],
    pub local: [usize; 3],
    _memory: Vec<Mem>,
}

pub(super) struct Kernels {
    built: HashMap<Arc<str>, Program>,
    context: Context,
    device: core::DeviceId,
    pub translator: Translator,
}

impl Kernels {
    pub fn new(context: Context, handle: core::DeviceId, device: &Device) -> Self {
        // Only NVIDIA's own compiler takes inline PTX.
        let dialect = if device.driver.starts_with("NVIDIA") { &translate::OPENCL_NVIDIA } else { &translate::OPENCL };
        let mut translator = Translator::new(dialect, device.limits);
        (translator.products, translator.lacking) = (devices::products(handle), devices::lacking(handle));
        translator.capability = devices::capability(handle);
        Self { built: HashMap::new(), context, device: handle, translator }
    }

    fn build(&self, source: &str) -> Result<Program> {
        let failed = explain("compiling");
        let text = CString::new(source).map_err(|error| Error::Failed(error.to_string()))?;
        let program = core::create_program_with_source(&self.context, &[text]).map_err(&failed)?;
        // Warnings are off because some drivers print them on the process's own stderr.
        core::build_program(&program, Some(&[self.device]), &c"-w".to_owned(), None, None).map_err(&failed)?;
        Ok(program)
    }

    pub fn precompile(&mut self, steps: &[Step]) {
        let compile = |step: &Step| {
            let text = match step {
                Step::Dispatch(dispatch) => self.translator.translate(dispatch).ok()?.0.source.text,
                Step::Launch(launch) if launch.language == Language::OpenCl => Arc::clone(&launch.source.text),
                _ => return None,
            };
            self.build(&text).ok().map(|program| (text, program))
        };
        let compiled = on_all_cores(steps, compile, || {});
        self.built.extend(compiled);
    }

    pub fn launch(&mut self, launch: &Launch, buffers: &Table<Mem>) -> Result<BoundKernel> {
        self.translator.limits.admit_grid(launch.grid, launch.block)?;
        let text = &launch.source.text;
        if !self.built.contains_key(text) {
            let program = self.build(text).map_err(|error| match error {
                // A hand-written file that does not compile is its author's mistake.
                Error::Failed(why) if !launch.is_generated() => launch.in_file(Error::Invalid(why)),
                other => other,
            })?;
            self.built.insert(Arc::clone(text), program);
        }
        self.bind(&self.built[text], launch, buffers).map_err(|error| launch.in_file(error))
    }

    fn bind(&self, program: &Program, launch: &Launch, buffers: &Table<Mem>) -> Result<BoundKernel> {
        let Launch { entry, grid, block, arguments, .. } = launch;
        let (failed, given) = (explain("binding a kernel"), arguments.len());
        let kernel = core::create_kernel(program, entry).map_err(|error| match error.api_status() {
            Some(Status::CL_INVALID_KERNEL_NAME) => Error::Invalid(format!("it has no kernel `{entry}`")),
            _ => failed(error),
        })?;
        if let Ok(KernelInfoResult::NumArgs(taken)) = core::get_kernel_info(&kernel, KernelInfo::NumArgs)
            && taken as usize != given
        {
            return Err(Error::Invalid(format!("`{entry}` takes {taken} arguments, and was given {given}")));
        }
        let mut memory = Vec::new();
        for (index, argument) in (0..).zip(arguments) {
            let mut keep = |buffer: core::Result<Mem>| buffer.map(|buffer| memory.push(buffer)).map_err(&failed);
            let value = match argument {
                Argument::Pointer(span) => {
                    let region = BufferRegion::<u8>::new(span.offset as usize, span.bytes as usize);
                    keep(core::create_sub_buffer(buffers.get(*span)?, MemFlags::READ_WRITE, &region))?;
                    ArgVal::mem(&memory[memory.len() - 1])
                }
                Argument::Constant(bytes) => {
                    let flags = MemFlags::READ_ONLY | MemFlags::COPY_HOST_PTR;
                    // SAFETY: the bytes are copied, and not lent.
                    keep(unsafe { core::create_buffer(&self.context, flags, bytes.len(), Some(bytes)) })?;
                    ArgVal::mem(&memory[memory.len() - 1])
                }
                // SAFETY: the pointer and size are those of `bytes`, which the call copies.
                Argument::Value(bytes) => unsafe { ArgVal::from_raw(bytes.len(), bytes.as_ptr().cast(), false) },
                Argument::TensorMap(_) => return Err(Error::no_tensor_maps()),
            };
            core::set_kernel_arg(&kernel, index, value).map_err(|error| match error.api_status() {
                Some(Status::CL_INVALID_ARG_SIZE | Status::CL_INVALID_ARG_VALUE | Status::CL_INVALID_MEM_OBJECT) => {
                    Error::Invalid(format!("argument {} of `{entry}` has another type", index + 1))
                }
                _ => failed(error),
            })?;
        }
        let local = block.map(|size| size as usize);
        Ok(BoundKernel { kernel, global: [0, 1, 2].map(|k| local[k] * grid[k] as usize), local, _memory: memory })
    }
}
