//! What a vendor supplies to [`super::Streams`]: its driver's calls, and its way from a step to a kernel.

use std::{ffi::c_void, ops::DerefMut, time::Duration};

use super::Hold;
use crate::{Activity, Argument, Counters, Error, Result, Span, Step, backend::no_profiler, buffers::Buffers};

/// The ends of a copy. `Owner` names a device to its driver.
#[derive(Clone, Copy)]
pub(crate) enum Route<Owner> {
    Within { from: u64, to: u64 },
    Up { from: *const c_void, to: u64 },
    Down { from: u64, to: *mut c_void },
    Across { from: (u64, Owner), to: (u64, Owner) },
}

/// An allocation on a device, which is freed when it is dropped.
pub(crate) trait Allocation: 'static {
    fn address(&self) -> u64;
}

/// A queue on one device. What it makes is used only while it is entered on the calling thread, and is dropped first.
/// Any thread may enter it.
pub(crate) trait Stream: Sized {
    type Owner: Copy;
    type Memory: Allocation;
    /// Page-locked host memory.
    type Pinned: DerefMut<Target = [u8]> + 'static;
    type Event;

    /// Leaves it entered.
    fn open(index: usize) -> Result<Self>;

    /// Another on the same device.
    fn another(&self) -> Result<Self>;

    fn owner(&self) -> Self::Owner;

    /// Lets this device reach the other's memory, if it can. Else copies go by way of the host.
    fn reach(&self, other: &Self) -> Result<()>;

    /// Makes its device the calling thread's.
    fn enter(&self) -> Result<()>;

    fn wait(&self) -> Result<()>;

    fn alloc(&self, bytes: u64) -> Result<Self::Memory>;

    fn pin(&self, bytes: u64) -> Result<Self::Pinned>;

    fn free_memory(&self) -> Option<u64>;

    /// # Safety
    /// Both ends have so many bytes, until the stream has been waited for.
    unsafe fn copy(&self, route: Route<Self::Owner>, bytes: usize) -> Result<()>;

    /// # Safety
    /// As for [`Self::copy`].
    unsafe fn zero(&self, at: u64, bytes: usize) -> Result<()>;

    /// # Safety
    /// As for [`Self::copy`].
    unsafe fn set_words(&self, at: u64, word: u32, words: usize) -> Result<()>;

    fn event(&self) -> Result<Self::Event>;

    fn record(&self, event: &Self::Event) -> Result<()>;

    /// Both events have happened. `None` if the later one has the earlier stamp.
    fn between(&self, start: &Self::Event, end: &Self::Event) -> Result<Option<Duration>>;
}

/// Puts a kernel or a routine on the stream. It owns whatever was prepared for that, and is dropped when any buffer is freed.
pub(crate) type Work<S> = Box<dyn Fn(&S) -> Result<()>>;

/// Something that a profiler has the device do, and waits for.
pub(crate) type Pass<'a> = &'a dyn Fn() -> Result<()>;

/// A device's compiled kernels and open libraries. The stream is entered before each call.
pub(crate) trait Vendor {
    type Stream: Stream;
    /// What one step of a plan leaves for the next, so that a shader is translated once.
    type Translated;

    fn translated() -> Self::Translated;

    /// `None` if its kernel cannot be had.
    fn hold(&mut self, stream: &Self::Stream) -> Result<Option<Hold<Self::Stream>>>;

    /// As [`crate::Backend::precompile`].
    fn precompile(&mut self, steps: &[Step], at: Site<Self::Stream>);

    /// Any step but a copy or a fill.
    fn prepare(
        &mut self,
        step: &Step,
        translated: &mut Self::Translated,
        at: Site<Self::Stream>,
    ) -> Result<Work<Self::Stream>>;

    fn can_profile(&self) -> Result<()> {
        Err(no_profiler())
    }

    fn trace(&self, _prepare: Pass, _execute: Pass) -> Result<Vec<Activity>> {
        Err(no_profiler())
    }

    fn count(&self, _stream: &Self::Stream, _kernels: usize, _prepare: Pass, _execute: Pass) -> Result<Vec<Counters>> {
        Err(no_profiler())
    }
}

pub(crate) fn address(buffers: &Buffers<impl Allocation>, span: Span) -> Result<u64> {
    Ok(buffers.get(span)?.address() + span.offset)
}

/// Where a step will run.
pub(crate) struct Site<'a, S: Stream> {
    pub stream: &'a S,
    pub buffers: &'a Buffers<S::Memory>,
}

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
}

impl Shape {
    pub const ONE_THREAD: Self = Self { grid: [1; 3], block: [1; 3], shared_bytes: 0 };
}

/// The bytes of each of a kernel's arguments, and the memory behind the constant ones.
pub(crate) type Bound<Memory> = (Vec<Vec<u8>>, Vec<Memory>);

pub(crate) fn bind<S: Stream>(
    stream: &S,
    buffers: &Buffers<S::Memory>,
    arguments: &[Argument],
) -> Result<Bound<S::Memory>> {
    let mut constants = Vec::new();
    let bytes = |argument: &Argument| match argument {
        Argument::Pointer(span) => Ok(address(buffers, *span)?.to_ne_bytes().to_vec()),
        Argument::Constant(bytes) => {
            let memory = stream.alloc(bytes.len() as u64)?;
            let to = memory.address();
            constants.push(memory);
            // SAFETY: the memory has the length of `bytes`, which outlives the wait.
            unsafe { stream.copy(Route::Up { from: bytes.as_ptr().cast(), to }, bytes.len()) }?;
            stream.wait().map(|()| to.to_ne_bytes().to_vec())
        }
        Argument::Value(bytes) => Ok(bytes.clone()),
        Argument::TensorMap(_) => Err(Error::no_tensor_maps()),
    };
    Ok((arguments.iter().map(bytes).collect::<Result<_>>()?, constants))
}
