//! A stream on one device, with the runtime's calls that move memory and read the clock.

use std::{
    ffi::{c_int, c_uint, c_void},
    ops::{Deref, DerefMut},
    ptr, slice,
    time::Duration,
};

use super::bindings::{self as sys, Handle, Runtime};
use crate::{
    Result,
    streams::{Allocation, Route, Stream},
};

/// Something of the runtime's, and the function that gives it back.
pub(super) struct Owned {
    pub raw: Handle,
    release: unsafe extern "C" fn(Handle) -> c_int,
}

impl Owned {
    /// # Safety
    /// `release` takes what `make` writes.
    pub unsafe fn new(
        hip: &Runtime,
        doing: &str,
        release: unsafe extern "C" fn(Handle) -> c_int,
        make: impl FnOnce(*mut Handle) -> c_int,
    ) -> Result<Self> {
        hip.ask(doing, make).map(|raw| Self { raw, release })
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: `new`'s caller paired the two, and the runtime waits for any work that still uses it.
        unsafe { (self.release)(self.raw) };
    }
}

pub(super) struct Memory(Owned);

impl Allocation for Memory {
    fn address(&self) -> u64 {
        self.0.raw.expose_provenance() as u64
    }
}

pub(super) fn pointer<T>(address: u64) -> *mut T {
    ptr::with_exposed_provenance_mut(address as usize)
}

/// Page-locked host memory.
pub(super) struct Pinned(Owned, usize);

impl Pinned {
    pub fn new(hip: &Runtime, bytes: u64, flags: c_uint) -> Result<Self> {
        let (doing, bytes) = (format!("locking {bytes} bytes of host memory"), bytes as usize);
        // SAFETY: the one frees what the other allocates. For no bytes it would give null.
        let pages =
            unsafe { Owned::new(hip, &doing, hip.hipHostFree, |it| (hip.hipHostMalloc)(it, bytes.max(1), flags)) };
        Ok(Self(pages?, bytes))
    }
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: these are pages of the system's, in which every byte has some value, and ours until drop.
        unsafe { slice::from_raw_parts(self.0.raw.cast(), self.1) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as above.
        unsafe { slice::from_raw_parts_mut(self.0.raw.cast(), self.1) }
    }
}

pub(super) struct Event(Owned);

pub(super) struct Queue {
    pub hip: &'static Runtime,
    device: c_int,
    pub stream: Owned,
}

fn enter(hip: &Runtime, device: c_int) -> Result<()> {
    // SAFETY: the runtime checks the ordinal.
    hip.check(unsafe { (hip.hipSetDevice)(device) }, "choosing the device")
}

impl Stream for Queue {
    type Owner = c_int;
    type Memory = Memory;
    type Pinned = Pinned;
    type Event = Event;

    fn open(index: usize) -> Result<Self> {
        let (hip, device) = (Runtime::get()?, index as c_int);
        enter(hip, device)?;
        // SAFETY: the one destroys what the other creates.
        let stream = unsafe {
            let create = |it| (hip.hipStreamCreateWithFlags)(it, sys::hipStreamNonBlocking);
            Owned::new(hip, "creating a stream", hip.hipStreamDestroy, create)
        };
        Ok(Self { hip, device, stream: stream? })
    }

    fn another(&self) -> Result<Self> {
        Self::open(self.device as usize)
    }

    fn owner(&self) -> c_int {
        self.device
    }

    fn reach(&self, other: &Self) -> Result<()> {
        self.enter()?;
        if !self.hip.reaches(self.device, other.device)? {
            return Ok(());
        }
        // SAFETY: the runtime checks the ordinal.
        let status = unsafe { (self.hip.hipDeviceEnablePeerAccess)(other.device, 0) };
        let enabled = self.hip.check(status, "enabling peer access");
        if status == sys::hipErrorPeerAccessAlreadyEnabled { Ok(()) } else { enabled }
    }

    fn enter(&self) -> Result<()> {
        enter(self.hip, self.device)
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the stream lives as long as `self`.
        self.hip.check(unsafe { (self.hip.hipStreamSynchronize)(self.stream.raw) }, "waiting for the device")
    }

    fn alloc(&self, bytes: u64) -> Result<Memory> {
        let (hip, doing) = (self.hip, format!("allocating {bytes} bytes"));
        // SAFETY: the one frees what the other allocates.
        unsafe { Owned::new(hip, &doing, hip.hipFree, |it| (hip.hipMalloc)(it, bytes as usize)) }.map(Memory)
    }

    fn pin(&self, bytes: u64) -> Result<Pinned> {
        Pinned::new(self.hip, bytes, sys::hipHostMallocPortable)
    }

    fn free_memory(&self) -> Option<u64> {
        // SAFETY: both pointers are to live integers.
        let free = self.hip.ask("asking for free memory", |it| unsafe { (self.hip.hipMemGetInfo)(it, &mut 0) });
        free.ok().map(|free| free as u64)
    }

    unsafe fn copy(&self, route: Route<c_int>, bytes: usize) -> Result<()> {
        let (hip, stream) = (self.hip, self.stream.raw);
        // SAFETY: the caller vouches for both ends.
        let status = unsafe {
            let copy = |to, from: *const c_void, kind| (hip.hipMemcpyAsync)(to, from, bytes, kind, stream);
            match route {
                Route::Within { from, to } => copy(pointer(to), pointer(from), sys::hipMemcpyDeviceToDevice),
                Route::Up { from, to } => copy(pointer(to), from, sys::hipMemcpyHostToDevice),
                Route::Down { from, to } => copy(to, pointer(from), sys::hipMemcpyDeviceToHost),
                Route::Across { from, to } => {
                    (hip.hipMemcpyPeerAsync)(pointer(to.0), to.1, pointer(from.0), from.1, bytes, stream)
                }
            }
        };
        hip.check(status, "copying")
    }

    unsafe fn zero(&self, at: u64, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        self.hip.check(unsafe { (self.hip.hipMemsetD8Async)(pointer(at), 0, bytes, self.stream.raw) }, "filling")
    }

    unsafe fn set_words(&self, at: u64, word: u32, words: usize) -> Result<()> {
        // SAFETY: the caller vouches for the range.
        let status = unsafe { (self.hip.hipMemsetD32Async)(pointer(at), word.cast_signed(), words, self.stream.raw) };
        self.hip.check(status, "filling")
    }

    /// A default event writes the caches back and empties them, which CUDA's do not: no sample would be warm.
    fn event(&self) -> Result<Event> {
        let hip = self.hip;
        // SAFETY: the one destroys what the other creates.
        let with = |flags| unsafe {
            Owned::new(hip, "creating an event", hip.hipEventDestroy, |it| (hip.hipEventCreateWithFlags)(it, flags))
        };
        with(sys::hipEventDisableSystemFence).or_else(|_| with(sys::hipEventDefault)).map(Event)
    }

    fn record(&self, event: &Event) -> Result<()> {
        // SAFETY: the event and the stream are alive.
        self.hip.check(unsafe { (self.hip.hipEventRecord)(event.0.raw, self.stream.raw) }, "recording an event")
    }

    fn between(&self, start: &Event, end: &Event) -> Result<Option<Duration>> {
        // SAFETY: the pointer is to a live number, and both events are alive.
        let elapsed = |it| unsafe { (self.hip.hipEventElapsedTime)(it, start.0.raw, end.0.raw) };
        let milliseconds = self.hip.ask("reading the device's clock", elapsed)?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).ok())
    }
}
