//! Compiles dispatches and launches, and binds their arguments.

use std::{collections::HashMap, ffi::CString};

use naga::valid::Capabilities;
use ocl::core::{self, ArgVal, BufferRegion, Context, KernelInfo, KernelInfoResult, Mem, MemFlags, Status};

use super::{devices, explain};
use crate::{
    Argument, Device, Dispatch, Error, Launch, Limits, Program, Result, Step, ahead,
    buffers::Buffers,
    compiled::Compiled,
    matrices,
    translate::{self, Dialect, Signature},
};

pub(super) type Translated = Compiled<(Program, core::Program, Signature)>;

/// A kernel whose arguments are set.
pub(super) struct Ready {
    pub kernel: core::Kernel,
    pub global: [usize; 3],
    pub local: [usize; 3],
    _memory: Vec<Mem>,
}

pub(super) struct Kernels {
    /// By source text.
    programs: HashMap<String, core::Program>,
    context: Context,
    device: core::DeviceId,
    limits: Limits,
    dialect: &'static Dialect,
    lacking: Vec<(Capabilities, &'static str)>,
}

impl Kernels {
    pub fn new(context: Context, handle: core::DeviceId, device: &Device) -> Self {
        // Only NVIDIA's own compiler takes inline PTX.
        let dialect = if device.driver.starts_with("NVIDIA") { &translate::OPENCL_NVIDIA } else { &translate::OPENCL };
        let (limits, lacking) = (device.limits, devices::lacking(handle));
        Self { programs: HashMap::new(), context, device: handle, limits, dialect, lacking }
    }

    fn build(&self, source: &str) -> Result<core::Program> {
        let failed = explain("compiling");
        let text = CString::new(source).map_err(|error| Error::Failed(error.to_string()))?;
        let program = core::create_program_with_source(&self.context, &[text]).map_err(&failed)?;
        // Warnings are off because some drivers print them on the process's own stderr.
        core::build_program(&program, Some(&[self.device]), &c"-w".to_owned(), None, None).map_err(&failed)?;
        Ok(program)
    }

    fn compile(&mut self, source: &str) -> Result<core::Program> {
        if !self.programs.contains_key(source) {
            self.programs.insert(source.to_owned(), self.build(source)?);
        }
        Ok(self.programs[source].clone())
    }

    fn translation(&self, dispatch: &Dispatch) -> Result<(Program, String, Signature)> {
        let program = dispatch.program()?;
        self.limits.admit(program.kernel(), dispatch.workgroups)?;
        program.admit_features(self.lacking.iter().copied())?;
        matrices::admit(&program, devices::products(self.device))?;
        let (source, signature) = translate::for_dispatch(&program, self.dialect, dispatch)?;
        Ok((program, source, signature))
    }

    pub fn precompile(&mut self, steps: &[Step]) {
        let compile = |dispatch: &&Dispatch| {
            let (_, source, _) = self.translation(dispatch).ok()?;
            self.build(&source).ok().map(|program| (source, program))
        };
        let compiled = ahead::on_all_cores(&ahead::dispatches(steps), compile, || {});
        self.programs.extend(compiled);
    }

    fn bind(
        &self,
        (program, entry): (&core::Program, &str),
        [grid, block]: [[u32; 3]; 2],
        arguments: &[Argument],
        buffers: &Buffers<Mem>,
    ) -> Result<Ready> {
        let failed = explain("binding a kernel");
        let kernel = core::create_kernel(program, entry).map_err(|error| match error.api_status() {
            Some(Status::CL_INVALID_KERNEL_NAME) => Error::Invalid(format!("it has no kernel `{entry}`")),
            _ => failed(error),
        })?;
        if let Ok(KernelInfoResult::NumArgs(taken)) = core::get_kernel_info(&kernel, KernelInfo::NumArgs)
            && taken as usize != arguments.len()
        {
            return Err(Error::Invalid(format!(
                "`{entry}` takes {taken} arguments, and was given {}",
                arguments.len()
            )));
        }
        let mut memory = Vec::new();
        for (index, argument) in (0..).zip(arguments) {
            let view = match argument {
                Argument::Pointer(span) => {
                    let region = BufferRegion::<u8>::new(span.offset as usize, span.bytes as usize);
                    Some(core::create_sub_buffer(buffers.get(*span)?, MemFlags::READ_WRITE, &region))
                }
                // SAFETY: the bytes are copied, and not lent.
                Argument::Constant(bytes) => Some(unsafe {
                    core::create_buffer(
                        &self.context,
                        MemFlags::READ_ONLY | MemFlags::COPY_HOST_PTR,
                        bytes.len(),
                        Some(bytes),
                    )
                }),
                Argument::Value(_) => None,
                Argument::TensorMap(_) => return Err(Error::no_tensor_maps()),
            };
            memory.extend(view.transpose().map_err(&failed)?);
            let value = match argument {
                // SAFETY: the pointer and size are those of `bytes`, which the call copies.
                Argument::Value(bytes) => unsafe { ArgVal::from_raw(bytes.len(), bytes.as_ptr().cast(), false) },
                _ => ArgVal::mem(&memory[memory.len() - 1]),
            };
            core::set_kernel_arg(&kernel, index, value).map_err(|error| match error.api_status() {
                Some(Status::CL_INVALID_ARG_SIZE | Status::CL_INVALID_ARG_VALUE | Status::CL_INVALID_MEM_OBJECT) => {
                    Error::Invalid(format!("argument {} of `{entry}` has another type", index + 1))
                }
                _ => failed(error),
            })?;
        }
        let local = block.map(|size| size as usize);
        Ok(Ready { kernel, global: [0, 1, 2].map(|k| local[k] * grid[k] as usize), local, _memory: memory })
    }

    pub fn dispatch(
        &mut self,
        translated: &mut Translated,
        dispatch: &Dispatch,
        buffers: &Buffers<Mem>,
    ) -> Result<Ready> {
        let (program, compiled, signature) = translated.get(dispatch, || {
            let (program, source, signature) = self.translation(dispatch)?;
            Ok((program, self.compile(&source)?, signature))
        })?;
        self.limits.admit(program.kernel(), dispatch.workgroups)?;
        let shape = [dispatch.workgroups, signature.workgroup_size];
        self.bind((compiled, &signature.entry), shape, &translate::arguments(signature, dispatch)?, buffers)
    }

    pub fn launch(&mut self, launch: &Launch, buffers: &Buffers<Mem>) -> Result<Ready> {
        self.limits.admit_grid(launch.grid, launch.block)?;
        let in_file = |why| Error::Invalid(format!("{}: {why}", launch.source.path));
        let program = self.compile(&launch.source.text).map_err(|error| match error {
            Error::Failed(why) => in_file(why),
            other => other,
        })?;
        let ready = self.bind((&program, &launch.entry), [launch.grid, launch.block], &launch.arguments, buffers);
        ready.map_err(|error| if let Error::Invalid(why) = error { in_file(why) } else { error })
    }
}
