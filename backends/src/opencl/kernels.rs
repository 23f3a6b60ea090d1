//! Compiles dispatches and launches, and binds their arguments.

use std::{collections::HashMap, ffi::CString};

use ocl::core::{self, ArgVal, BufferRegion, Context, KernelInfo, KernelInfoResult, Mem, MemFlags, Program, Status};

use super::{devices, driver::explain};
use crate::{
    Argument, Device, Dispatch, Error, Launch, Result, Step,
    compile::{Compiled, Translator, distinct_dispatches, on_all_cores},
    memory::Table,
    translate::{self, Signature},
};

/// A kernel whose arguments are set.
pub(super) struct BoundKernel {
    pub kernel: core::Kernel,
    pub global: [usize; 3],
    pub local: [usize; 3],
    _memory: Vec<Mem>,
}

struct Programs {
    /// What has been built, by source.
    built: HashMap<String, Program>,
    context: Context,
    device: core::DeviceId,
}

impl Programs {
    fn build(&self, source: &str) -> Result<Program> {
        let failed = explain("compiling");
        let text = CString::new(source).map_err(|error| Error::Failed(error.to_string()))?;
        let program = core::create_program_with_source(&self.context, &[text]).map_err(&failed)?;
        // Warnings are off because some drivers print them on the process's own stderr.
        core::build_program(&program, Some(&[self.device]), &c"-w".to_owned(), None, None).map_err(&failed)?;
        Ok(program)
    }

    fn get(&mut self, source: &str) -> Result<Program> {
        if !self.built.contains_key(source) {
            self.built.insert(source.to_owned(), self.build(source)?);
        }
        Ok(self.built[source].clone())
    }

    fn bind(
        &self,
        (program, entry): (&Program, &str),
        [grid, block]: [[u32; 3]; 2],
        arguments: &[Argument],
        buffers: &Table<Mem>,
    ) -> Result<BoundKernel> {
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

pub(super) struct Kernels {
    translated: Compiled<(Program, Signature)>,
    programs: Programs,
    translator: Translator,
}

impl Kernels {
    pub fn new(context: Context, handle: core::DeviceId, device: &Device) -> Self {
        // Only NVIDIA's own compiler takes inline PTX.
        let dialect = if device.driver.starts_with("NVIDIA") { &translate::OPENCL_NVIDIA } else { &translate::OPENCL };
        let (products, lacking) = (devices::products(handle), devices::lacking(handle));
        let translator = Translator { dialect, limits: device.limits, products, lacking };
        let programs = Programs { built: HashMap::new(), context, device: handle };
        Self { translated: Compiled::new(), programs, translator }
    }

    pub fn precompile(&mut self, steps: &[Step]) {
        let compile = |dispatch: &&Dispatch| {
            let (source, _) = self.translator.translate(dispatch).ok()?;
            self.programs.build(&source).ok().map(|program| (source, program))
        };
        let compiled = on_all_cores(&distinct_dispatches(steps), compile, || {});
        self.programs.built.extend(compiled);
    }

    pub fn dispatch(&mut self, dispatch: &Dispatch, buffers: &Table<Mem>) -> Result<BoundKernel> {
        let (program, signature) = self.translated.get(dispatch, || {
            let (source, signature) = self.translator.translate(dispatch)?;
            Ok((self.programs.get(&source)?, signature))
        })?;
        let [grid, block] = [dispatch.workgroups, signature.workgroup_size];
        self.translator.limits.admit_grid(grid, block)?;
        let arguments = translate::arguments(signature, dispatch)?;
        self.programs.bind((program, &signature.entry), [grid, block], &arguments, buffers)
    }

    pub fn launch(&mut self, launch: &Launch, buffers: &Table<Mem>) -> Result<BoundKernel> {
        let Launch { source, entry, grid, block, arguments, .. } = launch;
        self.translator.limits.admit_grid(*grid, *block)?;
        // A hand-written file that does not compile is its author's mistake.
        let blame = |error| if let Error::Failed(why) = error { Error::Invalid(why) } else { error };
        let program = self.programs.get(&source.text).map_err(blame);
        let bound = program.and_then(|it| self.programs.bind((&it, entry), [*grid, *block], arguments, buffers));
        bound.map_err(|error| error.in_file(&source.path))
    }
}
