//! CUDA, through the driver's API: PTX, WGSL by way of NVRTC, and cuBLAS. Timed by events.

mod ceilings;
mod cublas;
mod cupti;
mod devices;
mod driver;
mod hold;
pub mod nvrtc;

use std::{collections::HashMap, rc::Rc, time::Instant};

use cudarc::driver::result;

use crate::{
    Activity, Argument, Backend, Buffer, Counters, Device, Error, Limits, Plan, Result, Run, Span, Step, Timing,
    buffers::Buffers, translate,
};
use cublas::{Cublas, Routine};
pub(crate) use devices::devices;
use driver::{Context, Event, Launcher, Memory, Module, explain};
use hold::Hold;

enum Command {
    Launch(Launcher),
    Copy { from: u64, to: u64, bytes: usize },
    Zero { at: u64, bytes: usize },
    Blas(Rc<Cublas>, Routine),
}

#[derive(Default)]
struct Loaded {
    restore: Vec<Command>,
    steps: Vec<Command>,
    /// A first launch may load code, which would wait for the hold to end. So it goes without one.
    has_run: bool,
}

pub(crate) struct Cuda {
    loaded: Loaded,
    /// By source text: PTX, or translated WGSL.
    modules: HashMap<String, Rc<Module>>,
    cublas: Option<Rc<Cublas>>,
    buffers: Buffers<Memory>,
    hold: Hold,
    start: Event,
    end: Event,
    limits: Limits,
    index: usize,
    capability: i32,
    /// Last, so that it is dropped after all that lives in it.
    context: Context,
}

fn address(buffers: &Buffers<Memory>, span: Span) -> Result<u64> {
    Ok(buffers.get(span)?.0 + span.offset)
}

impl Cuda {
    pub fn open(device: &Device) -> Result<Self> {
        let handle = result::device::get(device.id.index as i32).map_err(explain("opening the device"))?;
        let context = Context::new(handle)?;
        Ok(Self {
            loaded: Loaded::default(),
            modules: HashMap::new(),
            cublas: None,
            buffers: Buffers::new(),
            hold: Hold::new()?,
            start: Event::new()?,
            end: Event::new()?,
            limits: device.limits,
            index: device.id.index,
            capability: devices::capability(handle).map_err(explain("opening the device"))?,
            context,
        })
    }

    fn module(&mut self, source: &str, image: impl FnOnce() -> Result<Vec<u8>>) -> Result<Rc<Module>> {
        if !self.modules.contains_key(source) {
            self.modules.insert(source.to_owned(), Module::load(&image()?)?);
        }
        Ok(Rc::clone(&self.modules[source]))
    }

    fn argument_bytes(&self, arguments: &[Argument]) -> Result<Vec<Vec<u8>>> {
        let bytes = |argument: &Argument| match argument {
            Argument::Pointer(span) => Ok(address(&self.buffers, *span)?.to_ne_bytes().to_vec()),
            Argument::Value(bytes) => Ok(bytes.clone()),
        };
        arguments.iter().map(bytes).collect()
    }

    fn zero(&self, span: Span) -> Result<Command> {
        Ok(Command::Zero { at: address(&self.buffers, span)?, bytes: span.bytes as usize })
    }

    fn command(&mut self, step: &Step) -> Result<Command> {
        Ok(match step {
            Step::Dispatch(dispatch) => {
                let kernel = dispatch.shader.kernel(&dispatch.entry)?;
                self.limits.admit(&kernel, dispatch.workgroups)?;
                let code = translate::translate(&kernel, &translate::CUDA, dispatch.checks)?;
                let capability = self.capability;
                let module = self.module(&code.source, || nvrtc::compile(&code.source, capability))?;
                let arguments = self.argument_bytes(&code.arguments(dispatch)?)?;
                // SAFETY: the translator wrote the parameters, and derived the arguments from them.
                Command::Launch(unsafe {
                    Launcher::new(module, &code.entry, dispatch.workgroups, code.workgroup_size, arguments)
                }?)
            }
            Step::Launch(launch) => {
                self.limits.admit_grid(launch.grid)?;
                let module = self.module(&launch.ptx, || Ok(launch.ptx.as_bytes().to_vec()))?;
                let arguments = self.argument_bytes(&launch.arguments)?;
                // SAFETY: a launch is native code, and its author matches the arguments to it.
                Command::Launch(unsafe { Launcher::new(module, &launch.entry, launch.grid, launch.block, arguments) }?)
            }
            &Step::Copy { from, to } => Command::Copy {
                from: address(&self.buffers, from)?,
                to: address(&self.buffers, Span { bytes: from.bytes, ..to })?,
                bytes: from.bytes as usize,
            },
            &Step::Zero(span) => self.zero(span)?,
            &Step::Blas(blas) => {
                let cublas = match &self.cublas {
                    Some(cublas) => cublas,
                    None => self.cublas.insert(Rc::new(Cublas::new(&self.context)?)),
                };
                Command::Blas(Rc::clone(cublas), Routine::new(blas, &self.buffers)?)
            }
            Step::Call(_) => return Err(Error::foreign_step("CUDA", step)),
        })
    }

    fn enqueue<'a>(&self, commands: impl IntoIterator<Item = &'a Command>) -> Result<()> {
        let stream = self.context.stream;
        commands.into_iter().try_for_each(|command| match *command {
            Command::Launch(ref launcher) => launcher.enqueue(&self.context),
            Command::Copy { from, to, bytes } => {
                // SAFETY: both ranges were found inside buffers, and freeing one drops the commands.
                unsafe { result::memcpy_dtod_async(to, from, bytes, stream) }.map_err(explain("copying"))
            }
            Command::Zero { at, bytes } => {
                // SAFETY: as for a copy.
                unsafe { result::memset_d8_async(at, 0, bytes, stream) }.map_err(explain("filling"))
            }
            Command::Blas(ref cublas, ref routine) => cublas.enqueue(routine),
        })
    }

    /// Restores, flushes and waits.
    fn prepare(&self, how: Run) -> Result<()> {
        self.context.enter()?;
        let flush = how.flush.iter().map(|&span| self.zero(span)).collect::<Result<Vec<_>>>()?;
        self.enqueue(how.restoring(&self.loaded.restore).iter().chain(&flush))?;
        self.context.wait()
    }

    /// The steps alone, with no events and no hold for a profiler to see.
    fn execute(&self) -> Result<()> {
        self.enqueue(&self.loaded.steps)?;
        self.context.wait()
    }
}

impl Backend for Cuda {
    fn alloc(&mut self, bytes: u64) -> Result<Buffer> {
        self.context.enter()?;
        Ok(self.buffers.insert(Memory::new(bytes)?, bytes))
    }

    fn free(&mut self, buffer: Buffer) {
        self.context.enter().ok();
        self.loaded = Loaded::default();
        self.buffers.remove(buffer);
    }

    fn write(&mut self, to: Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        self.context.enter()?;
        let to = address(&self.buffers, to.span(offset, bytes.len() as u64))?;
        // SAFETY: the range is inside a buffer, and `bytes` outlives the wait.
        unsafe { result::memcpy_htod_async(to, bytes, self.context.stream) }.map_err(explain("uploading"))?;
        self.context.wait()
    }

    fn read(&mut self, from: Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.context.enter()?;
        let from = address(&self.buffers, from.span(offset, bytes.len() as u64))?;
        // SAFETY: the range is inside a buffer, and `bytes` outlives the wait.
        unsafe { result::memcpy_dtoh_async(bytes, from, self.context.stream) }.map_err(explain("downloading"))?;
        self.context.wait()
    }

    fn load(&mut self, plan: &Plan) -> Result<()> {
        self.context.enter()?;
        self.loaded = Loaded::default();
        let mut commands = |steps: &[Step]| steps.iter().map(|step| self.command(step)).collect::<Result<_>>();
        let (restore, steps) = (commands(&plan.restore)?, commands(&plan.steps)?);
        self.loaded = Loaded { restore, steps, has_run: false };
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.prepare(how)?;
        let begun = Instant::now();
        let timed = || {
            self.start.record(&self.context)?;
            self.enqueue(how.repeating(&self.loaded.steps))?;
            self.end.record(&self.context)
        };
        if how.hold && self.loaded.has_run { self.hold.during(&self.context, timed) } else { timed() }?;
        self.context.wait()?;
        let host = begun.elapsed();
        self.loaded.has_run |= how.executions > 0;
        Ok(Timing { host, device: self.start.until(&self.end)?, ..Timing::default() })
    }

    fn free_memory(&self) -> Option<u64> {
        self.context.enter().ok()?;
        result::mem_get_info().ok().map(|(free, _)| free as u64)
    }

    fn can_profile(&self) -> Result<()> {
        cupti::presence()
    }

    fn trace(&mut self, flush: &[Span]) -> Result<Vec<Activity>> {
        self.prepare(Run::preparation(flush))?;
        cupti::trace(|| self.execute())
    }

    fn count(&mut self, flush: &[Span], kernels: usize) -> Result<Vec<Counters>> {
        self.context.enter()?;
        let prepare = || self.prepare(Run::preparation(flush));
        cupti::count(self.index, self.context.context, kernels, prepare, || self.execute())
    }
}

impl Drop for Cuda {
    fn drop(&mut self) {
        self.context.enter().ok();
    }
}
