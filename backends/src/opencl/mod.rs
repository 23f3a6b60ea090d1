//! OpenCL: WGSL translated to OpenCL C, on one in-order queue. Timed by the commands' profiling stamps.

mod devices;
#[cfg(not(target_os = "macos"))]
mod loader;

use std::{
    collections::HashMap,
    ffi::CString,
    time::{Duration, Instant},
};

use ocl::core::{
    self, ArgVal, BufferRegion, CommandQueue, CommandQueueProperties, Context, ContextProperties, Event, Mem, MemFlags,
    ProfilingInfo, Program, Status,
};

use crate::{
    Argument, Backend, Buffer, Device, Dispatch, Error, Kind, Limits, Plan, Result, Run, Span, Step, Timing,
    buffers::Buffers, cpu, translate,
};
pub(crate) use devices::devices;

fn explain(doing: &str) -> impl Fn(core::Error) -> Error {
    move |error| match error.api_status() {
        Some(
            status @ (Status::CL_MEM_OBJECT_ALLOCATION_FAILURE
            | Status::CL_INVALID_BUFFER_SIZE
            | Status::CL_INVALID_WORK_GROUP_SIZE),
        ) => Error::Unsupported(format!("{doing}: {status:?}")),
        // These are how drivers report a kernel's fault.
        Some(status @ (Status::CL_OUT_OF_RESOURCES | Status::CL_INVALID_COMMAND_QUEUE)) => {
            Error::Lost(format!("{doing}: {status:?}"))
        }
        Some(status) => Error::Failed(format!("{doing}: {status:?}")),
        None => Error::Failed(format!("{doing}: {}", error.to_string().trim())),
    }
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|error| Error::Failed(error.to_string()))
}

enum Command {
    Kernel { kernel: core::Kernel, global: [usize; 3], local: [usize; 3], _views: Vec<Mem> },
    Copy { from: Span, to: Span },
    Zero(Span),
}

pub(crate) struct OpenCl {
    restore: Vec<Command>,
    steps: Vec<Command>,
    /// By source text.
    programs: HashMap<String, Program>,
    buffers: Buffers<Mem>,
    queue: CommandQueue,
    context: Context,
    device: core::DeviceId,
    limits: Limits,
    kind: Kind,
}

impl OpenCl {
    pub fn open(device: &Device) -> Result<Self> {
        let handles = devices::handles().get(device.id.index).copied();
        let (platform, handle) = handles.ok_or_else(|| Error::Failed(format!("{} is gone", device.id)))?;
        let failed = explain("opening the device");
        let properties = ContextProperties::new().platform(platform);
        let context = core::create_context(Some(&properties), &[handle], None, None).map_err(&failed)?;
        let queue = core::create_command_queue(&context, handle, Some(CommandQueueProperties::PROFILING_ENABLE))
            .map_err(&failed)?;
        Ok(Self {
            restore: Vec::new(),
            steps: Vec::new(),
            programs: HashMap::new(),
            buffers: Buffers::new(),
            queue,
            context,
            device: handle,
            limits: device.limits,
            kind: device.kind,
        })
    }

    fn program(&mut self, source: &str) -> Result<&Program> {
        if !self.programs.contains_key(source) {
            let failed = explain("compiling");
            let program = core::create_program_with_source(&self.context, &[c_string(source)?]).map_err(&failed)?;
            // Warnings are off because some drivers print them on the process's own stderr.
            core::build_program(&program, Some(&[self.device]), &c_string("-w")?, None, None).map_err(&failed)?;
            self.programs.insert(source.to_owned(), program);
        }
        Ok(&self.programs[source])
    }

    fn kernel(&mut self, dispatch: &Dispatch) -> Result<Command> {
        let parsed = dispatch.shader.kernel(&dispatch.entry)?;
        self.limits.admit(&parsed, dispatch.workgroups)?;
        let code = translate::translate(&parsed, &translate::OPENCL, dispatch.checks)?;
        let failed = explain("binding a kernel");
        let kernel = core::create_kernel(self.program(&code.source)?, &code.entry).map_err(&failed)?;
        let mut views = Vec::new();
        for (index, argument) in (0..).zip(code.arguments(dispatch)?) {
            match argument {
                Argument::Pointer(span) => {
                    let region = BufferRegion::<u8>::new(span.offset as usize, span.bytes as usize);
                    let view = core::create_sub_buffer(self.buffers.get(span)?, MemFlags::READ_WRITE, &region)
                        .map_err(&failed)?;
                    core::set_kernel_arg(&kernel, index, ArgVal::mem(&view)).map_err(&failed)?;
                    views.push(view);
                }
                Argument::Value(bytes) => {
                    // SAFETY: the pointer and size are those of `bytes`, which the call copies.
                    let value = unsafe { ArgVal::from_raw(bytes.len(), bytes.as_ptr().cast(), false) };
                    core::set_kernel_arg(&kernel, index, value).map_err(&failed)?;
                }
            }
        }
        let local = code.workgroup_size.map(|size| size as usize);
        let global = [0, 1, 2].map(|k| local[k] * dispatch.workgroups[k] as usize);
        Ok(Command::Kernel { kernel, global, local, _views: views })
    }

    fn command(&mut self, step: &Step) -> Result<Command> {
        match *step {
            Step::Dispatch(ref dispatch) => self.kernel(dispatch),
            Step::Copy { from, to } => Ok(Command::Copy { from, to: Span { bytes: from.bytes, ..to } }),
            Step::Zero(span) => Ok(Command::Zero(span)),
            _ => Err(Error::foreign_step("OpenCL", step)),
        }
    }

    fn enqueue(&self, command: &Command) -> Result<Event> {
        let (queue, mut event) = (&self.queue, Event::null());
        let (after, done) = (None::<&Event>, Some(&mut event));
        match *command {
            Command::Kernel { ref kernel, ref global, local, .. } => {
                // SAFETY: every argument is set, and the command keeps the buffers behind them alive.
                unsafe { core::enqueue_kernel(queue, kernel, 3, None, global, Some(local), after, done) }
            }
            Command::Copy { from, to } => {
                let (source, target) = (self.buffers.get(from)?, self.buffers.get(to)?);
                core::enqueue_copy_buffer::<u8, _, _, _>(
                    queue,
                    source,
                    target,
                    from.offset as usize,
                    to.offset as usize,
                    from.bytes as usize,
                    after,
                    done,
                )
            }
            Command::Zero(span) => {
                let (first, words) = (span.offset as usize / 4, span.bytes as usize / 4);
                core::enqueue_fill_buffer(queue, self.buffers.get(span)?, 0_u32, first, words, after, done, None)
            }
        }
        .map_err(explain("enqueuing"))?;
        Ok(event)
    }

    fn enqueue_all<'a>(&self, commands: impl IntoIterator<Item = &'a Command>) -> Result<Vec<Event>> {
        commands.into_iter().map(|command| self.enqueue(command)).collect()
    }

    fn wait(&self) -> Result<()> {
        core::finish(&self.queue).map_err(explain("waiting for the device"))
    }

    fn unload(&mut self) {
        self.restore.clear();
        self.steps.clear();
    }
}

fn elapsed(events: &[Event]) -> Option<Duration> {
    let stamp = |event: &Event, which| core::get_event_profiling_info(event, which).ok()?.time().ok();
    let (start, end) = (stamp(events.first()?, ProfilingInfo::Start)?, stamp(events.last()?, ProfilingInfo::End)?);
    end.checked_sub(start).map(Duration::from_nanos)
}

/// Keeps the device busy while the timed steps are enqueued, by writing some of the flush again.
///
/// On an idle queue, NVIDIA's driver stamps a command's start microseconds before it runs. Holding
/// the queue with a user event is worse still: it then submits the commands one by one.
fn hold(flush: Span, flush_time: Duration) -> Option<Command> {
    const WANTED: Duration = Duration::from_micros(200);
    let bytes = (flush.bytes as f64 * WANTED.div_duration_f64(flush_time).min(1.0)) as u64 / 4 * 4;
    (bytes > 0).then_some(Command::Zero(Span { bytes, ..flush }))
}

impl Backend for OpenCl {
    fn alloc(&mut self, bytes: u64) -> Result<Buffer> {
        // SAFETY: no host memory is lent to the buffer.
        let memory = unsafe { core::create_buffer::<_, u8>(&self.context, MemFlags::READ_WRITE, bytes as usize, None) };
        Ok(self.buffers.insert(memory.map_err(explain(&format!("allocating {bytes} bytes")))?, bytes))
    }

    fn free(&mut self, buffer: Buffer) {
        self.unload();
        self.buffers.remove(buffer);
    }

    fn write(&mut self, to: Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        let memory = self.buffers.get(to.span(offset, bytes.len() as u64))?;
        // SAFETY: the call blocks, so `bytes` outlives the transfer.
        unsafe {
            core::enqueue_write_buffer(
                &self.queue,
                memory,
                true,
                offset as usize,
                bytes,
                None::<&Event>,
                None::<&mut Event>,
            )
        }
        .map_err(explain("uploading"))
    }

    fn read(&mut self, from: Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        let memory = self.buffers.get(from.span(offset, bytes.len() as u64))?;
        // SAFETY: the call blocks, so `bytes` outlives the transfer.
        unsafe {
            core::enqueue_read_buffer(
                &self.queue,
                memory,
                true,
                offset as usize,
                bytes,
                None::<&Event>,
                None::<&mut Event>,
            )
        }
        .map_err(explain("downloading"))
    }

    fn load(&mut self, plan: &Plan) -> Result<()> {
        self.unload();
        let mut commands = |steps: &[Step]| steps.iter().map(|step| self.command(step)).collect::<Result<Vec<_>>>();
        (self.restore, self.steps) = (commands(&plan.restore)?, commands(&plan.steps)?);
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        let flush: Vec<_> = how.flush.iter().copied().map(Command::Zero).collect();
        let untimed = self.enqueue_all(how.restoring(&self.restore).iter().chain(&flush))?;
        self.wait()?;
        let hold =
            how.flush.last().filter(|_| how.hold).and_then(|&span| hold(span, elapsed(&untimed[untimed.len() - 1..])?));

        let begun = Instant::now();
        let holding = self.enqueue_all(&hold)?;
        let events = self.enqueue_all(how.repeating(&self.steps))?;
        self.wait()?;
        Ok(Timing { host: begun.elapsed(), device: elapsed(&events), held: elapsed(&holding).unwrap_or_default() })
    }

    fn free_memory(&self) -> Option<u64> {
        (self.kind != Kind::Discrete).then(cpu::available_memory).flatten()
    }
}
