//! Turns steps into calls that need no more looking up, and makes them.

use std::{
    ffi::{c_int, c_void},
    ptr,
};

use super::{Offload, address, processor::Memory, runtime::Inside};
use crate::{
    Dispatch, Error, Place, Result, Slot, Span, Step,
    cc::{Bound, Pointee, Translated},
};

/// The kernels' scratch may take one part in so many of the device's memory.
const SCRATCH_SHARE: u64 = 32;

type Entry = unsafe extern "C" fn(
    arguments: *const *const c_void,
    workgroups: *const [u32; 3],
    device: c_int,
    teams: u32,
    scratch: *mut u8,
);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Way {
    Up,
    Down,
    Within,
}

pub(super) enum Command {
    Region { kernel: Bound<Entry>, teams: u32 },
    Copy { way: Way, to: *mut u8, from: *mut u8, bytes: u64 },
    Fill { to: *mut u8, bytes: u64, pattern: [u8; 8] },
}

/// The shim's loops go by words.
fn whole_words(span: Span) -> Result<u64> {
    match (span.offset | span.bytes) % 4 {
        0 => Ok(span.bytes),
        _ => Err(Error::Unsupported("this API copies and fills in multiples of 4 bytes".into())),
    }
}

impl Offload {
    pub(super) fn filling(&self, to: Span, pattern: [u8; 8]) -> Result<Command> {
        Ok(Command::Fill { to: address(&self.buffers, to)?, bytes: whole_words(to)?, pattern })
    }

    fn copying(&self, from: Span, to: Span) -> Result<Command> {
        let to = Span { bytes: from.bytes, ..to };
        let way = match [from, to].map(|span| span.buffer.place()) {
            [Place::Pageable, Place::Device] => Way::Up,
            [Place::Device, Place::Pageable] => Way::Down,
            [Place::Device, Place::Device] => whole_words(from).and(whole_words(to)).map(|_| Way::Within)?,
            places => return Err(Error::no_route(places)),
        };
        let find = |span: Span| match span.buffer.place() {
            Place::Device => address(&self.buffers, span),
            _ => self.host.address(span),
        };
        Ok(Command::Copy { way, to: find(to)?, from: find(from)?, bytes: from.bytes })
    }

    fn region(&mut self, slot: Slot, translated: &mut Translated, dispatch: &Dispatch) -> Result<Command> {
        let processor = &self.processor;
        let place = |pointee: Pointee| match pointee {
            Pointee::Span(span) => address(&self.buffers, span),
            Pointee::Constant(bytes) => {
                let memory = Memory::new(processor, bytes.len() as u64)?;
                let start = memory.start();
                self.loaded[slot].constants.push(memory);
                // SAFETY: `load` has entered the device, and the memory is as long as the bytes.
                unsafe { processor.upload(start, bytes.as_ptr(), bytes.len() as u64) }.map(|()| start)
            }
        };
        // SAFETY: the kernels are in one of the two dialects that have such entry points.
        let kernel = unsafe { self.kernels.bind((dispatch, translated), |library| processor.accept(library), place) }?;
        let room = self.memory_bytes.unwrap_or(u64::MAX) / SCRATCH_SHARE / kernel.scratch_bytes.max(1);
        let teams = processor.teams(kernel.count().min(room));
        self.loaded[slot].scratch_bytes =
            self.loaded[slot].scratch_bytes.max(kernel.scratch_bytes.saturating_mul(teams.into()));
        Ok(Command::Region { kernel, teams })
    }

    pub(super) fn command(&mut self, slot: Slot, translated: &mut Translated, step: &Step) -> Result<Command> {
        match *step {
            Step::Dispatch(ref dispatch) => self.region(slot, translated, dispatch),
            Step::Copy { from, to } => self.copying(from, to),
            Step::Zero(span) => self.filling(span, [0; 8]),
            _ => Err(Error::foreign_step("this API", step)),
        }
    }

    /// Returns when the last has ended on the device. Kernels take the scratch of the plan in `slot`.
    pub(super) fn execute<'a>(
        &self,
        slot: Slot,
        commands: impl IntoIterator<Item = &'a Command>,
        _: &Inside,
    ) -> Result<()> {
        let (processor, mut is_in_flight) = (&*self.processor, false);
        let scratch = self.loaded[slot].scratch.as_ref().map_or(ptr::null_mut(), Memory::start);
        for command in commands {
            // SAFETY: each range was found inside a buffer, and freeing one drops the commands. The translator wrote a
            // kernel and derived its arguments, and `load` made scratch for its teams.
            unsafe {
                match *command {
                    Command::Region { ref kernel, teams } => {
                        let (arguments, workgroups) = (kernel.arguments.list(), &raw const kernel.workgroups);
                        (kernel.entry)(arguments, workgroups, processor.number, teams, scratch);
                    }
                    Command::Copy { way: Way::Up, to, from, bytes } => processor.upload(to, from, bytes)?,
                    Command::Copy { way: Way::Down, to, from, bytes } => processor.download(to, from, bytes)?,
                    Command::Copy { way: Way::Within, to, from, bytes } => processor.copy(to, from, bytes)?,
                    Command::Fill { to, bytes, pattern } => processor.fill(to, bytes, pattern),
                }
            }
            is_in_flight = matches!(command, Command::Copy { way: Way::Up | Way::Within, .. });
        }
        // SAFETY: both are a word long.
        if is_in_flight { unsafe { processor.download([0; 4].as_mut_ptr(), self.word.start(), 4) } } else { Ok(()) }
    }
}
