//! Loads plans as commands, and runs them in the pool.

use std::time::Instant;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::{
    commands::{Command, Memory},
    devices,
    workers::{Kernel, Workers},
};
use crate::{
    Backend, Buffer, Device, Dispatch, Error, Place, Plan, Result, Run, Slot, Span, Step, Timing, available_memory,
    cc::Kernels,
    loaded::{Loaded, Plans},
    memory::{Pages, Table, fill},
};

/// A shader's private arrays are on the stack. The memory is only reserved until it is used.
const STACK_BYTES: usize = 64 << 20;

struct Cpu {
    pool: ThreadPool,
    buffers: Table<Memory>,
    kernels: Kernels,
    workers: Workers,
    plans: Plans<Command>,
}

pub(crate) fn open(_: &Device) -> Result<Box<dyn Backend>> {
    let pool = ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    let pool = pool.map_err(|error| Error::Failed(format!("no threads: {error}")))?;
    let (kernels, workers) = (devices::kernels()?, Workers::new(pool.current_num_threads())?);
    Ok(Box::new(Cpu { pool, buffers: Table::new(), kernels, workers, plans: Plans::default() }))
}

impl Cpu {
    fn kernel(&mut self, dispatch: &Dispatch) -> Result<Kernel> {
        // The address does not come from a borrow of the bytes, so it is good for as long as the buffer lives.
        let locate =
            |span: Span| Ok(self.buffers.get_mut(span)?.pages().start().expose_provenance() + span.offset as usize);
        let copy = |bytes: &[u8]| {
            let mut pages = Pages::new(bytes.len() as u64)?;
            pages[..bytes.len()].copy_from_slice(bytes);
            Ok((pages.start().expose_provenance(), pages))
        };
        // SAFETY: the kernels are in the dialect whose entry points the workers call.
        let kernel: Kernel = unsafe { self.kernels.bind(dispatch, |_| Ok(()), locate, copy) }?;
        self.workers.reserve_scratch(kernel.scratch_bytes)?;
        Ok(kernel)
    }

    fn command(&mut self, step: &Step) -> Result<Command> {
        Ok(match *step {
            Step::Dispatch(ref dispatch) => Command::Kernel(self.kernel(dispatch)?),
            Step::Call(ref call) => Command::Call(call.clone()),
            Step::Copy { from, to } => Command::copy(from, to),
            Step::Zero(span) => Command::zero(span),
            _ => return Err(step.unsupported_by("the CPU")),
        })
    }
}

impl Backend for Cpu {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        if at != Place::Device {
            return Err(Error::Unsupported("the CPU has one kind of memory".into()));
        }
        let pages = self.pool.install(|| Pages::new(bytes))?;
        Ok(self.buffers.insert(at, Memory(pages.into()), bytes))
    }

    fn free(&mut self, buffer: Buffer) {
        self.plans = Plans::default();
        self.buffers.remove(buffer);
    }

    fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        let bytes = self.buffers.get_mut(to)?.pages().bytes_mut(to);
        self.pool.install(|| fill(bytes, pattern));
        Ok(())
    }

    fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        make(self.buffers.get_mut(to)?.pages().bytes_mut(to));
        Ok(())
    }

    fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        Ok(self.buffers.get_mut(from)?.pages().bytes(from))
    }

    fn precompile(&mut self, steps: &[Step]) {
        self.kernels.precompile(steps);
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        self.plans[slot] = Loaded::default();
        self.plans[slot] = Loaded::new(plan, |step| self.command(step))?;
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        let Self { pool, buffers, workers, plans, .. } = self;
        // SAFETY: scratch was reserved for each kernel as it was loaded, and freeing a buffer drops the commands.
        let mut execute = |command: &Command| unsafe { command.execute(buffers, workers) };
        // The clock is read inside the pool, whose threads the flush has just woken.
        pool.install(|| {
            plans.untimed(how).try_for_each(&mut execute)?;
            let start = Instant::now();
            plans.timed(how).try_for_each(execute)?;
            Ok(Timing { host: start.elapsed(), ..Timing::default() })
        })
    }

    fn free_memory(&self) -> Option<u64> {
        available_memory()
    }
}
