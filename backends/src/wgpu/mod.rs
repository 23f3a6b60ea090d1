//! Vulkan, Metal and DX12, through wgpu. Timed by timestamp queries.

mod commands;
mod devices;
mod gpu;
mod loops;
mod pageable;
mod pipeline;
mod staging;
mod stamps;

use std::{sync::Arc, time::Instant};

use wgpu::{BufferUsages, Features};

use crate::{
    Backend, Buffer, Device, Dispatch, Error, Kind, Limits, Place, Plan, Result, Run, Slot, Span, Step, Timing, ahead,
    buffers::Buffers, compiled::Compiled, cpu, host::HostMemory, slot::Slots,
};
use commands::Command;
pub(crate) use devices::devices;
use gpu::Gpu;
use pipeline::Pipeline;
use staging::Staging;
use stamps::Stamps;

#[derive(Default)]
struct Loaded {
    restore: Vec<Command>,
    steps: Vec<Command>,
}

pub(crate) struct Wgpu {
    loaded: Slots<Loaded>,
    /// Stands in for `loaded` once, to see whether the driver cuts a loop short.
    watched: Slots<Option<Loaded>>,
    /// What was compiled ahead.
    pipelines: Vec<(Dispatch, Arc<Pipeline>)>,
    buffers: Buffers<wgpu::Buffer>,
    /// Only what is pageable: pinned memory is a buffer of wgpu's.
    host: HostMemory,
    staging: Staging,
    stamps: Option<Stamps>,
    limits: Limits,
    /// The driver's cap on loop iterations, and the buffer in which the watch reports.
    loop_limit: Option<(u64, Buffer)>,
    kind: Kind,
    gpu: Gpu,
}

impl Wgpu {
    pub fn open(device: &Device) -> Result<Self> {
        let adapter = devices::adapters(device.id.api).into_iter().nth(device.id.index);
        let gpu = Gpu::open(&adapter.ok_or_else(|| Error::Failed(format!("{} is gone", device.id)))?)?;
        let mut this = Self {
            loaded: Slots::default(),
            watched: Slots::default(),
            pipelines: Vec::new(),
            buffers: Buffers::new(),
            host: HostMemory::new(),
            staging: Staging::default(),
            stamps: Stamps::new(&gpu)?,
            limits: device.limits,
            loop_limit: None,
            kind: device.kind,
            gpu,
        };
        if device.kind == Kind::Emulated
            && let Some(limit) = loops::limit(&mut this)?
        {
            this.loop_limit = Some((limit, this.alloc(size_of::<loops::Passes>() as u64)?));
        }
        Ok(this)
    }

    fn dispatch(
        &self,
        compiled: &mut Compiled<Arc<Pipeline>>,
        dispatch: &Dispatch,
        is_watched: bool,
    ) -> Result<Command> {
        if let Some((limit, _)) = self.loop_limit.filter(|&(limit, _)| dispatch.loop_iterations > Some(limit)) {
            return Err(loops::cut_short(limit, dispatch.loop_iterations));
        }
        let passes =
            self.loop_limit.filter(|_| is_watched).map(|(_, it)| it.span(0, size_of::<loops::Passes>() as u64));
        let watched = passes.map(|passes| loops::watched(dispatch, passes));
        let dispatch = watched.as_ref().unwrap_or(dispatch);
        let pipeline = compiled.get(dispatch, || {
            if let Some((_, pipeline)) = self.pipelines.iter().find(|(known, _)| known.has_program_of(dispatch)) {
                return Ok(Arc::clone(pipeline));
            }
            let program = if watched.is_some() { loops::watched_program(dispatch) } else { dispatch.program() }?;
            self.limits.admit(program.kernel(), dispatch.workgroups)?;
            Pipeline::new(&self.gpu, program, dispatch.checks).map(Arc::new)
        })?;
        self.limits.admit(pipeline.program.kernel(), dispatch.workgroups)?;
        Command::dispatch(&self.gpu, &self.buffers, pipeline, dispatch)
    }

    fn commands(&self, plan: &Plan, is_watched: bool) -> Result<Loaded> {
        let mut compiled = Compiled::new();
        let mut command = |step: &Step| match *step {
            Step::Dispatch(ref dispatch) => self.dispatch(&mut compiled, dispatch, is_watched),
            Step::Copy { from, to } => Command::copy(self, from, to),
            Step::ConcurrentCopies(_) => {
                Err(Error::Unsupported("wgpu has no second queue, to run two copies at once".into()))
            }
            Step::Zero(span) => Command::zero(&self.buffers, span),
            _ => Err(Error::foreign_step("wgpu", step)),
        };
        let mut commands = |steps: &[Step]| steps.iter().map(&mut command).collect::<Result<_>>();
        Ok(Loaded { restore: commands(&plan.restore)?, steps: commands(&plan.steps)? })
    }

    fn execute(&self, loaded: &Loaded, how: Run) -> Result<Timing> {
        let untimed = how.restoring(&loaded.restore).iter().chain(how.flushing(&self.loaded[Slot::Flush].steps));
        if !how.timestamps || !loaded.steps.iter().all(Command::is_recorded) {
            commands::in_turn(&self.gpu, untimed).and_then(|()| self.gpu.wait())?;
            let begun = Instant::now();
            commands::in_turn(&self.gpu, how.repeating(&loaded.steps))?;
            return Ok(Timing { host: begun.elapsed(), ..Timing::default() });
        }
        let can_stamp = loaded.steps.iter().all(Command::is_dispatch)
            || self.gpu.device.features().contains(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
        let stamps = self.stamps.as_ref().filter(|_| can_stamp);
        let timed = self.gpu.record(|encoder| {
            commands::record(encoder, how.repeating(&loaded.steps), stamps.map(|stamps| &stamps.queries))
        });

        commands::in_turn(&self.gpu, untimed).and_then(|()| self.gpu.wait())?;
        let begun = Instant::now();
        self.gpu.execute(timed)?;
        let host = begun.elapsed();
        let device = stamps.map(|stamps| stamps.elapsed(&self.gpu)).transpose()?.flatten();
        Ok(Timing { host, device, ..Timing::default() })
    }
}

impl Backend for Wgpu {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        let usage = match at {
            Place::Device => BufferUsages::STORAGE | BufferUsages::UNIFORM,
            // wgpu puts a buffer that the host may write in the device's own memory, where it can. An
            // upload from that would cross no link, so both ways use one that the host may read.
            Place::Pinned if self.gpu.device.features().contains(Features::MAPPABLE_PRIMARY_BUFFERS) => {
                BufferUsages::MAP_READ
            }
            Place::Pinned => {
                return Err(Error::Unsupported("the device cannot copy from a buffer that the host reads".into()));
            }
            Place::Pageable => return self.host.pageable(bytes),
            Place::Peer => return Err(Error::no_peer()),
        };
        let buffer = self.gpu.buffer(bytes, usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)?;
        Ok(self.buffers.insert_at(at, buffer, bytes))
    }

    fn free(&mut self, buffer: Buffer) {
        (self.loaded, self.watched) = Default::default();
        self.buffers.remove(buffer).inspect(wgpu::Buffer::destroy);
        self.host.free(buffer);
    }

    fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        if to.buffer.place() == Place::Pageable {
            self.host.fill(to, pattern)
        } else {
            self.staging.fill(&self.gpu, self.buffers.get(to)?, to.offset, to.bytes, pattern)
        }
    }

    fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        if to.buffer.place() == Place::Pageable {
            self.host.bytes(to).map(make)
        } else {
            self.staging.store(&self.gpu, self.buffers.get(to)?, to.offset, to.bytes, make)
        }
    }

    fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        if from.buffer.place() == Place::Pageable {
            Ok(self.host.bytes(from)?)
        } else {
            self.staging.fetch(&self.gpu, self.buffers.get(from)?, from.offset, from.bytes)
        }
    }

    fn precompile(&mut self, steps: &[Step]) {
        let (gpu, limits) = (&self.gpu, self.limits);
        let compile = |&dispatch: &&Dispatch| {
            let program =
                dispatch.program().ok().filter(|it| limits.admit(it.kernel(), dispatch.workgroups).is_ok())?;
            Some(Pipeline::new(gpu, program, dispatch.checks).map(|pipeline| (dispatch.clone(), Arc::new(pipeline))))
        };
        let errors = gpu.errors();
        let made = ahead::on_all_cores(&ahead::dispatches(steps), compile, || ());
        // wgpu does not say which pipeline an error is of, so after one none of them is sure to be sound.
        if gpu.errors() == errors {
            self.pipelines.extend(made.into_iter().flatten());
        }
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        (self.loaded[slot], self.watched[slot]) = Default::default();
        self.loaded[slot] = self.commands(plan, false)?;
        let is_unknown = |step: &Step| matches!(step, Step::Dispatch(Dispatch { loop_iterations: None, .. }));
        if self.loop_limit.is_some() && plan.restore.iter().chain(&plan.steps).any(is_unknown) {
            self.watched[slot] = Some(self.commands(plan, true)?);
        }
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.host.flush_along_with(how);
        let Some((watched, (limit, buffer))) =
            self.watched[how.slot].take_if(|_| how.executions > 0).zip(self.loop_limit)
        else {
            return self.execute(&self.loaded[how.slot], how);
        };
        let mut passes = loops::UNCUT;
        self.write(buffer, 0, bytemuck::bytes_of(&passes))?;
        let timing = self.execute(&watched, how)?;
        self.read(buffer, 0, bytemuck::bytes_of_mut(&mut passes))?;
        if passes == loops::UNCUT { Ok(timing) } else { Err(loops::cut_short(limit, None)) }
    }

    fn free_memory(&self) -> Option<u64> {
        (self.kind != Kind::Discrete).then(cpu::available_memory).flatten()
    }
}
