//! Loads plans as commands, and submits them between two timestamps.

use std::time::Instant;

use wgpu::{BufferUsages, Features};

use super::{
    commands::{self, Command, Timestamps},
    devices,
    driver::Gpu,
    kernels::Pipeline,
    loop_cap::LoopCap,
    memory::Staging,
};
use crate::{
    Backend, Buffer, Device, Dispatch, Error, Kind, Place, Plan, Result, Run, Slot, Span, Step, Timing,
    compile::on_all_cores, loaded::Plans, memory::Buffers,
};

struct Wgpu {
    plans: Plans<Command>,
    /// A plan that stands in for the loaded one once, to see whether the driver cuts a loop short.
    watched: Plans<Command>,
    precompiled: Vec<Pipeline>,
    /// Only pageable memory is the host's own here. Pinned memory is a buffer of wgpu's.
    buffers: Buffers<wgpu::Buffer>,
    staging: Staging,
    timestamps: Option<Timestamps>,
    loop_cap: Option<LoopCap>,
    gpu: Gpu,
}

pub(crate) fn open(device: &Device) -> Result<Box<dyn Backend>> {
    let adapter = devices::adapters(device.id.api).into_iter().nth(device.id.index);
    let gpu = Gpu::open(&adapter.ok_or_else(|| Error::Failed(format!("{} is gone", device.id)))?, device.limits)?;
    let has_clock = gpu.device.features().contains(Features::TIMESTAMP_QUERY);
    let mut backend = Wgpu {
        plans: Plans::new(),
        watched: Plans::new(),
        precompiled: Vec::new(),
        buffers: Buffers::new(),
        staging: Staging::default(),
        timestamps: has_clock.then(|| Timestamps::new(&gpu)).transpose()?,
        loop_cap: None,
        gpu,
    };
    if device.kind == Kind::Emulated {
        backend.loop_cap = LoopCap::find(&mut backend)?;
    }
    Ok(Box::new(backend))
}

impl Wgpu {
    fn dispatch(&self, compiled: &mut Vec<Pipeline>, dispatch: &Dispatch, watch: bool) -> Result<Command> {
        self.loop_cap.map_or(Ok(()), |cap| cap.admit(dispatch))?;
        let watched = self.loop_cap.filter(|_| watch).map(|cap| cap.watched(dispatch));
        let dispatch = watched.as_ref().unwrap_or(dispatch);
        let bind = |pipeline: &Pipeline| Command::dispatch(&self.gpu, &self.buffers.device, pipeline, dispatch);
        let mut known = compiled.iter().chain(&self.precompiled);
        if let Some(pipeline) = known.find(|it| it.dispatch.has_program_of(dispatch)) {
            return bind(pipeline);
        }
        let program = if watched.is_some() { LoopCap::watched_program(dispatch) } else { dispatch.program() }?;
        let pipeline = Pipeline::new(&self.gpu, program, dispatch)?;
        bind(&pipeline).inspect(|_| compiled.push(pipeline))
    }

    fn commands(&self, plan: &Plan, watch: bool) -> Result<Plan<Command>> {
        let mut compiled = Vec::new();
        plan.commands(|step| match *step {
            Step::Dispatch(ref dispatch) => self.dispatch(&mut compiled, dispatch, watch),
            Step::Copy { from, to } => Command::copy(&self.gpu, &self.buffers, from, to),
            Step::ConcurrentCopies(_) => {
                Err(Error::Unsupported("wgpu has no second queue, to run two copies at once".into()))
            }
            Step::Zero(span) => Ok(Command::Zero(self.buffers.device.get(span)?.clone(), span)),
            _ => Err(step.unsupported()),
        })
    }

    fn execute(&self, how: Run) -> Result<Timing> {
        let (gpu, plans, steps) = (&self.gpu, &self.plans, how.steps(&self.plans));
        let prepare = || commands::execute(gpu, how.preparing(plans)).and_then(|()| gpu.wait());
        if !how.timestamps || steps.iter().any(Command::is_pageable) {
            prepare()?;
            let begun = Instant::now();
            commands::execute(gpu, how.executing(plans))?;
            return Ok(Timing { host: begun.elapsed(), ..Timing::default() });
        }
        let can_stamp = steps.iter().all(Command::is_dispatch)
            || gpu.device.features().contains(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
        let timestamps = self.timestamps.as_ref().filter(|_| can_stamp);
        let timed =
            gpu.record(|encoder| commands::record(encoder, how.executing(plans), timestamps.map(|it| &it.queries)));

        prepare()?;
        let begun = Instant::now();
        gpu.execute(timed)?;
        let host = begun.elapsed();
        let device = timestamps.map(|timestamps| timestamps.elapsed(gpu)).transpose()?.flatten();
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
            Place::Pageable => return self.buffers.alloc_pageable(bytes),
            Place::Peer => return Err(Error::no_peer()),
        };
        let buffer = self.gpu.buffer(bytes, usage | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)?;
        Ok(self.buffers.device.insert(at, buffer, bytes))
    }

    fn free(&mut self, buffer: Buffer) {
        (self.plans, self.watched) = Default::default();
        self.buffers.remove(buffer).inspect(wgpu::Buffer::destroy);
    }

    fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        match to.place() {
            Place::Pageable => self.buffers.fill_on_host(to, pattern),
            _ => self.staging.fill(&self.gpu, self.buffers.device.get(to)?, to, pattern),
        }
    }

    fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        match to.place() {
            Place::Pageable => self.buffers.host_bytes(to).map(make),
            _ => self.staging.store(&self.gpu, self.buffers.device.get(to)?, to, make),
        }
    }

    fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        match from.place() {
            Place::Pageable => Ok(self.buffers.host_bytes(from)?),
            _ => self.staging.fetch(&self.gpu, self.buffers.device.get(from)?, from),
        }
    }

    fn precompile(&mut self, steps: &[Step]) {
        let gpu = &self.gpu;
        let compile = |step: &Step| {
            let Step::Dispatch(dispatch) = step else { return None };
            Pipeline::new(gpu, dispatch.program().ok()?, dispatch).ok()
        };
        let errors = gpu.errors();
        let made = on_all_cores(steps, compile, || ());
        // wgpu does not say which pipeline an error is of, so after one none of them is sure to be sound.
        if gpu.errors() == errors {
            self.precompiled.extend(made);
        }
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        self.plans.remove(&slot);
        self.watched.remove(&slot);
        self.plans.insert(slot, self.commands(plan, false)?);
        let is_unknown = |step: &Step| matches!(step, Step::Dispatch(Dispatch { loop_iterations: None, .. }));
        if self.loop_cap.is_some() && plan.restore.iter().chain(&plan.steps).any(is_unknown) {
            self.watched.insert(slot, self.commands(plan, true)?);
        }
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        self.buffers.flush_host_caches(how.flushes);
        let watched = if how.executions > 0 { self.watched.remove(&how.slot) } else { None };
        let Some((watched, cap)) = watched.zip(self.loop_cap) else { return self.execute(how) };
        cap.reset(self)?;
        let plain = self.plans.insert(how.slot, watched);
        let timing = self.execute(how);
        self.plans.extend(plain.map(|plain| (how.slot, plain)));
        timing.and_then(|timing| cap.check(self).map(|()| timing))
    }
}
