//! Loads plans as commands, and runs them in the pool.

use std::{
    sync::{Arc, PoisonError, RwLock},
    time::Instant,
};

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

use super::{
    devices,
    workers::{Kernel, Workers},
};
use crate::{
    Backend, Buffer, Call, Device, Dispatch, Error, Functions, Place, Plan, Result, Run, Slot, Span, Step, Timing,
    cc::Kernels,
    loaded::Plans,
    memory::{Pages, Table, fill, share},
};

/// A shader's private arrays are on the stack. The memory is only reserved until it is used.
const STACK_BYTES: usize = 64 << 20;

/// A buffer's memory. The lock is never waited for, and only refuses a call whose output is also another of its spans.
pub(super) type Memory = RwLock<Pages>;

pub(super) fn pages(buffers: &mut Table<Memory>, span: Span) -> Result<&mut Pages> {
    Ok(buffers.get_mut(span)?.get_mut().unwrap_or_else(PoisonError::into_inner))
}

enum Command {
    Call(Call),
    Kernel(Kernel),
}

fn copy(from: Span, to: Span) -> Call {
    let function = Arc::new(|inputs: &[&[u8]], outputs: &mut [&mut [u8]]| {
        let share = share(inputs[0].len());
        let parts = outputs[0].par_chunks_mut(share).zip(inputs[0].par_chunks(share));
        parts.for_each(|(to, from)| to.copy_from_slice(from));
    });
    Call { inputs: vec![from], outputs: vec![to.with_bytes(from.bytes)], function }
}

fn zero(span: Span) -> Call {
    let function = Arc::new(|_: &[&[u8]], outputs: &mut [&mut [u8]]| {
        let share = share(outputs[0].len());
        outputs[0].par_chunks_mut(share).for_each(|part| part.fill(0));
    });
    Call { inputs: Vec::new(), outputs: vec![span], function }
}

fn execute_call(call: &Call, buffers: &Table<Memory>) -> Result<()> {
    let aliased = || Error::Failed("a call writes to a buffer that it also uses otherwise".into());
    let reading = call.inputs.iter().map(|&span| buffers.get(span)?.try_read().map_err(|_| aliased()));
    let reading = reading.collect::<Result<Vec<_>>>()?;
    let writing = call.outputs.iter().map(|&span| buffers.get(span)?.try_write().map_err(|_| aliased()));
    let mut writing = writing.collect::<Result<Vec<_>>>()?;
    let inputs: Vec<_> = reading.iter().zip(&call.inputs).map(|(pages, &span)| pages.bytes(span)).collect();
    let mut outputs: Vec<_> =
        writing.iter_mut().zip(&call.outputs).map(|(pages, &span)| pages.bytes_mut(span)).collect();
    (call.function)(&inputs, &mut outputs);
    Ok(())
}

pub(super) struct Cpu {
    pub pool: ThreadPool,
    pub buffers: Table<Memory>,
    kernels: Kernels,
    workers: Workers,
    plans: Plans<Command>,
}

pub(crate) fn open(_: &Device) -> Result<Box<dyn Backend>> {
    let pool = ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
    let pool = pool.map_err(|error| Error::Failed(format!("no threads: {error}")))?;
    let (kernels, workers) = (devices::kernels()?, Workers::new(pool.current_num_threads()));
    Ok(Box::new(Cpu { pool, buffers: Table::new(), kernels, workers, plans: Plans::new() }))
}

impl Cpu {
    fn kernel(&mut self, dispatch: &Dispatch) -> Result<Kernel> {
        // The address does not come from a borrow of the bytes, so it is good for as long as the buffer lives.
        let locate =
            |span: Span| Ok(pages(&mut self.buffers, span)?.start().expose_provenance() + span.offset as usize);
        let upload = |bytes: &[u8]| {
            let mut pages = Pages::new(bytes.len() as u64)?;
            pages.all()[..bytes.len()].copy_from_slice(bytes);
            Ok((pages.start().expose_provenance(), pages))
        };
        // SAFETY: the kernels are in the dialect whose entry points the workers call.
        let kernel: Kernel = unsafe { self.kernels.bind(dispatch, |_| Ok(()), locate, upload) }?;
        self.workers.reserve_scratch(kernel.scratch_bytes)?;
        Ok(kernel)
    }

    fn command(&mut self, step: &Step) -> Result<Command> {
        Ok(match *step {
            Step::Dispatch(ref dispatch) => Command::Kernel(self.kernel(dispatch)?),
            Step::Call(ref call) => Command::Call(call.clone()),
            Step::Copy { from, to } => Command::Call(copy(from, to)),
            Step::Zero(span) => Command::Call(zero(span)),
            _ => return Err(step.unsupported()),
        })
    }
}

impl Backend for Cpu {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        if at != Place::Device {
            return Err(Error::Unsupported("the CPU has one kind of memory".into()));
        }
        let pages = self.pool.install(|| Pages::new(bytes))?;
        Ok(self.buffers.insert(at, RwLock::new(pages), bytes))
    }

    fn free(&mut self, buffer: Buffer) {
        self.plans.clear();
        self.buffers.remove(buffer);
    }

    fn fill(&mut self, to: Span, pattern: [u8; 8]) -> Result<()> {
        let bytes = pages(&mut self.buffers, to)?.bytes_mut(to);
        self.pool.install(|| fill(bytes, pattern));
        Ok(())
    }

    fn store(&mut self, to: Span, make: &mut dyn FnMut(&mut [u8])) -> Result<()> {
        make(pages(&mut self.buffers, to)?.bytes_mut(to));
        Ok(())
    }

    fn fetch(&mut self, from: Span) -> Result<&[u8]> {
        Ok(pages(&mut self.buffers, from)?.bytes(from))
    }

    fn precompile(&mut self, steps: &[Step]) {
        self.kernels.precompile(steps);
    }

    fn load_into(&mut self, slot: Slot, plan: &Plan) -> Result<()> {
        self.plans.remove(&slot);
        let loaded = plan.commands(|step| self.command(step))?;
        self.plans.insert(slot, loaded);
        Ok(())
    }

    fn functions(&mut self) -> Result<&mut dyn Functions> {
        Ok(self)
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        let Self { pool, buffers, workers, plans, .. } = self;
        let mut execute = |command: &Command| {
            match command {
                Command::Call(call) => execute_call(call, buffers)?,
                // SAFETY: scratch was reserved for the kernel as it was loaded, and freeing a buffer drops it.
                Command::Kernel(kernel) => unsafe { workers.run(kernel) },
            }
            Ok::<_, Error>(())
        };
        // The clock is read inside the pool, whose threads the flush has just woken.
        pool.install(|| {
            how.preparing(plans).try_for_each(&mut execute)?;
            let start = Instant::now();
            how.executing(plans).try_for_each(execute)?;
            Ok(Timing { host: start.elapsed(), ..Timing::default() })
        })
    }
}
