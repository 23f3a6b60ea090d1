//! The host's own processor: memory from the allocator, and a pool with a thread for each core.
//! It runs Rust functions, and WGSL by way of C.

mod grid;
mod memory;
mod native;
mod system;

use std::time::Instant;

use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

use crate::{
    Backend, Buffer, Call, Dispatch, Error, Place, Plan, Result, Run, Slot, Span, Step, Timing,
    buffers::Buffers,
    cc::{Kernels, Pointee, Translated},
    slot::Slots,
};
use grid::{Crew, Grid};
use memory::{Memory, share};
pub(crate) use memory::{Pages, fill};
pub use memory::{read_cache_lines, write_cache_lines};
pub(crate) use native::{build, devices, target};
pub use system::available_memory;
pub(crate) use system::device;

/// A shader's private arrays are on the stack. It is only reserved.
const STACK_BYTES: usize = 64 << 20;

enum Command {
    Call(Call),
    Grid(Grid),
}

#[derive(Default)]
struct Loaded {
    restore: Vec<Command>,
    steps: Vec<Command>,
    /// The uniforms that kernels take by address.
    constants: Vec<Pages>,
}

pub(crate) struct Cpu {
    pool: ThreadPool,
    buffers: Buffers<Memory>,
    kernels: Kernels,
    crew: Crew,
    loaded: Slots<Loaded>,
}

fn call(inputs: &[Span], outputs: &[Span], function: fn(&[&[u8]], &mut [&mut [u8]])) -> Call {
    Call { inputs: inputs.to_vec(), outputs: outputs.to_vec(), function: std::sync::Arc::new(function) }
}

fn copy(inputs: &[&[u8]], outputs: &mut [&mut [u8]]) {
    let (from, share) = (inputs[0], share(inputs[0].len()));
    outputs[0].par_chunks_mut(share).zip(from.par_chunks(share)).for_each(|(to, from)| to.copy_from_slice(from));
}

fn zero(_: &[&[u8]], outputs: &mut [&mut [u8]]) {
    let share = share(outputs[0].len());
    outputs[0].par_chunks_mut(share).for_each(|part| part.fill(0));
}

impl Cpu {
    pub fn open() -> Result<Self> {
        let pool = ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
        let pool = pool.map_err(|error| Error::Failed(format!("no threads: {error}")))?;
        let (kernels, crew) = (native::kernels()?, Crew::new(pool.current_num_threads())?);
        Ok(Self { pool, buffers: Buffers::new(), kernels, crew, loaded: Slots::default() })
    }

    fn grid(&mut self, slot: Slot, translated: &mut Translated, dispatch: &Dispatch) -> Result<Grid> {
        let place = |pointee: Pointee| match pointee {
            Pointee::Span(span) => Ok(self.buffers.get_mut(span)?.address(span)),
            Pointee::Constant(bytes) => {
                let mut pages = Pages::new(bytes.len() as u64)?;
                pages[..bytes.len()].copy_from_slice(bytes);
                let address = pages.start();
                self.loaded[slot].constants.push(pages);
                Ok(address)
            }
        };
        // SAFETY: the kernels are in the dialect whose entry points a grid has.
        let grid: Grid = unsafe { self.kernels.bind((dispatch, translated), |_| Ok(()), place) }?;
        self.crew.equip(grid.scratch_bytes)?;
        Ok(grid)
    }

    fn command(&mut self, slot: Slot, translated: &mut Translated, step: &Step) -> Result<Command> {
        Ok(match step {
            Step::Dispatch(dispatch) => Command::Grid(self.grid(slot, translated, dispatch)?),
            Step::Call(call) => Command::Call(call.clone()),
            Step::Copy { from, to } => Command::Call(call(&[*from], &[Span { bytes: from.bytes, ..*to }], copy)),
            Step::Zero(span) => Command::Call(call(&[], &[*span], zero)),
            other => return Err(Error::foreign_step("the CPU", other)),
        })
    }
}

fn execute(buffers: &Buffers<Memory>, call: &Call) -> Result<()> {
    let reading = call.inputs.iter().map(|&span| buffers.get(span)?.read()).collect::<Result<Vec<_>>>()?;
    let mut writing = call.outputs.iter().map(|&span| buffers.get(span)?.write()).collect::<Result<Vec<_>>>()?;
    let inputs: Vec<_> = reading.iter().zip(&call.inputs).map(|(pages, &span)| pages.bytes(span)).collect();
    let mut outputs: Vec<_> =
        writing.iter_mut().zip(&call.outputs).map(|(pages, &span)| pages.bytes_mut(span)).collect();
    (call.function)(&inputs, &mut outputs);
    Ok(())
}

impl Backend for Cpu {
    fn alloc_at(&mut self, bytes: u64, at: Place) -> Result<Buffer> {
        if at != Place::Device {
            return Err(Error::Unsupported("the CPU has one kind of memory".into()));
        }
        let memory = self.pool.install(|| Memory::new(bytes))?;
        Ok(self.buffers.insert_at(at, memory, bytes))
    }

    fn free(&mut self, buffer: Buffer) {
        self.loaded = Slots::default();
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
        self.loaded[slot] = Loaded::default();
        let mut translated = Translated::new();
        let mut commands =
            |steps: &[Step]| steps.iter().map(|step| self.command(slot, &mut translated, step)).collect::<Result<_>>();
        (self.loaded[slot].restore, self.loaded[slot].steps) = (commands(&plan.restore)?, commands(&plan.steps)?);
        Ok(())
    }

    fn run(&mut self, how: Run) -> Result<Timing> {
        let Self { pool, buffers, crew, loaded, .. } = self;
        let (buffers, Loaded { restore, steps, .. }, flush) =
            (&*buffers, &loaded[how.slot], &loaded[Slot::Flush].steps);
        let mut obey = |command: &Command| match command {
            Command::Call(call) => execute(buffers, call),
            Command::Grid(grid) => {
                // SAFETY: the crew was equipped for it, and freeing a buffer drops the commands.
                unsafe { crew.run(grid) };
                Ok(())
            }
        };
        // Timed from inside the pool, whose threads the flush has just woken.
        pool.install(|| {
            how.restoring(restore).iter().chain(how.flushing(flush)).try_for_each(&mut obey)?;
            let start = Instant::now();
            how.repeating(steps).try_for_each(obey)?;
            Ok(Timing { host: start.elapsed(), ..Timing::default() })
        })
    }

    fn free_memory(&self) -> Option<u64> {
        available_memory()
    }
}
