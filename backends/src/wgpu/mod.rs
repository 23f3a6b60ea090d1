//! Vulkan, Metal and DX12, through wgpu. Timed by timestamp queries.

mod commands;
mod devices;
mod gpu;
mod loops;
mod staging;

use std::time::{Duration, Instant};

use wgpu::{BufferUsages, Features, QuerySet};

use crate::{Backend, Buffer, Device, Error, Kind, Limits, Plan, Result, Run, Step, Timing, buffers::Buffers, cpu};
use commands::Command;
pub(crate) use devices::devices;
use gpu::Gpu;
use staging::Staging;

pub(crate) struct Wgpu {
    restore: Vec<Command>,
    steps: Vec<Command>,
    buffers: Buffers<wgpu::Buffer>,
    staging: Staging,
    /// Two timestamps, and the buffer that they are resolved into.
    stamps: Option<(QuerySet, wgpu::Buffer)>,
    limits: Limits,
    loop_limit: Option<u64>,
    kind: Kind,
    gpu: Gpu,
}

impl Wgpu {
    pub fn open(device: &Device) -> Result<Self> {
        let adapter = devices::adapters(device.id.api).into_iter().nth(device.id.index);
        let gpu = Gpu::open(&adapter.ok_or_else(|| Error::Failed(format!("{} is gone", device.id)))?)?;
        let stamps = if gpu.device.features().contains(Features::TIMESTAMP_QUERY) {
            let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
            Some((
                gpu.device.create_query_set(&queries),
                gpu.buffer(16, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?,
            ))
        } else {
            None
        };
        let mut this = Self {
            restore: Vec::new(),
            steps: Vec::new(),
            buffers: Buffers::new(),
            staging: Staging::new(&gpu)?,
            stamps,
            limits: device.limits,
            loop_limit: None,
            kind: device.kind,
            gpu,
        };
        if device.kind == Kind::Emulated {
            this.loop_limit = loops::limit(&mut this)?;
        }
        Ok(this)
    }

    fn command(&self, step: &Step) -> Result<Command> {
        match *step {
            Step::Dispatch(ref dispatch) => {
                let kernel = dispatch.shader.kernel(&dispatch.entry)?;
                self.limits.admit(&kernel, dispatch.workgroups)?;
                if let Some(limit) = self.loop_limit.filter(|&limit| dispatch.loop_iterations > limit) {
                    let wanted = dispatch.loop_iterations;
                    return Err(Error::Unsupported(format!(
                        "needs {wanted} loop iterations; this driver ends loops after {limit}"
                    )));
                }
                Command::dispatch(&self.gpu, &self.buffers, &kernel, dispatch)
            }
            Step::Copy { from, to } => Command::copy(&self.buffers, from, to),
            Step::Zero(span) => Command::zero(&self.buffers, span),
            _ => Err(Error::foreign_step("wgpu", step)),
        }
    }

    /// Resolved in a later submission: in the same one, Metal can read a stamp before it is written.
    fn elapsed(&self, (queries, resolved): &(QuerySet, wgpu::Buffer)) -> Result<Option<Duration>> {
        self.gpu.execute(self.gpu.record(|encoder| encoder.resolve_query_set(queries, 0..2, resolved, 0)))?;
        let mut ticks = [0_u64; 2];
        self.staging.read(&self.gpu, resolved, 0, bytemuck::bytes_of_mut(&mut ticks))?;
        let seconds = ticks[1].checked_sub(ticks[0]).map(|ticks| ticks as f64 * self.gpu.nanoseconds_per_tick() / 1e9);
        Ok(seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()))
    }

    fn unload(&mut self) {
        self.restore.clear();
        self.steps.clear();
    }
}

impl Backend for Wgpu {
    fn alloc(&mut self, bytes: u64) -> Result<Buffer> {
        let buffer = self.gpu.buffer(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)?;
        Ok(self.buffers.insert(buffer, bytes))
    }

    fn free(&mut self, buffer: Buffer) {
        self.unload();
        self.buffers.remove(buffer).inspect(wgpu::Buffer::destroy);
    }

    fn write(&mut self, to: Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        self.staging.write(&self.gpu, self.buffers.get(to.span(offset, bytes.len() as u64))?, offset, bytes)
    }

    fn read(&mut self, from: Buffer, offset: u64, bytes: &mut [u8]) -> Result<()> {
        self.staging.read(&self.gpu, self.buffers.get(from.span(offset, bytes.len() as u64))?, offset, bytes)
    }

    fn load(&mut self, plan: &Plan) -> Result<()> {
        self.unload();
        let commands = |steps: &[Step]| steps.iter().map(|step| self.command(step)).collect::<Result<Vec<_>>>();
        (self.restore, self.steps) = (commands(&plan.restore)?, commands(&plan.steps)?);
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        let flush = how.flush.iter().map(|&span| Command::zero(&self.buffers, span)).collect::<Result<Vec<_>>>()?;
        let untimed = self.gpu.record(|encoder| {
            commands::record(encoder, how.restoring(&self.restore), None);
            commands::record(encoder, &flush, None);
        });
        let can_stamp = self.steps.iter().all(Command::is_dispatch)
            || self.gpu.device.features().contains(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);
        let stamps = self.stamps.as_ref().filter(|_| can_stamp);
        let timed = self.gpu.record(|encoder| {
            commands::record(encoder, how.repeating(&self.steps), stamps.map(|(queries, _)| queries))
        });

        self.gpu.execute(untimed)?;
        let begun = Instant::now();
        self.gpu.execute(timed)?;
        let host = begun.elapsed();
        let device = stamps.map(|stamps| self.elapsed(stamps)).transpose()?.flatten();
        Ok(Timing { host, device, ..Timing::default() })
    }

    fn free_memory(&self) -> Option<u64> {
        (self.kind != Kind::Discrete).then(cpu::available_memory).flatten()
    }
}
