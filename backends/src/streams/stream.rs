//! A stream on one device, with the checked calls that allocate, move memory and read the clock, and the buffers
//! that its work reaches.

use std::{
    ffi::{c_int, c_uint},
    time::Duration,
};

use super::driver::{Address, Context, Driver, Route};
use crate::{
    Error, Place, Result, Span,
    memory::{Buffers, HostMemory},
    toolchain::{Handle, Owned},
};

/// Puts a kernel or a routine on a stream. The closure owns whatever was prepared for that, and the backend drops it
/// when any buffer is freed.
pub(crate) type Work = Box<dyn Fn(&Stream) -> Result<()>>;

/// The calls that order a stream against all the others of its device, whoever made them.
#[derive(Clone, Copy)]
pub(crate) struct AllStreams {
    /// Makes all later work on the stream's device wait for an event.
    pub wait_for: fn(&Stream, &Owned) -> Result<()>,
    /// Makes the stream wait for all earlier work on its device.
    pub join: fn(&Stream) -> Result<()>,
}

/// A queue on one device. Any thread may enter it. What it makes is used only while it is entered on the calling
/// thread, and is dropped before it.
pub(crate) struct Stream {
    pub driver: &'static Driver,
    pub context: Context,
    /// `None` for the default stream, and once the stream has been destroyed, which is before its context is released.
    stream: Option<Owned>,
}

impl Stream {
    /// Makes a stream on the device that the driver knows by this number, and leaves it entered.
    pub fn new(driver: &'static Driver, device: c_int) -> Result<Self> {
        let mut this = Self { driver, context: driver.vendor.retain(device)?, stream: None };
        this.enter()?;
        // SAFETY: the one destroys what the other creates.
        this.stream = Some(unsafe {
            let create = |stream| (driver.calls.cuStreamCreate)(stream, driver.flags.stream);
            driver.statuses.own("creating a stream", create, driver.calls.cuStreamDestroy_v2)
        }?);
        Ok(this)
    }

    /// The device's default stream, which every library in the process shares.
    pub fn default_stream(&self) -> Result<Self> {
        Ok(Self { driver: self.driver, context: self.driver.vendor.retain(self.context.device)?, stream: None })
    }

    pub fn raw(&self) -> Handle {
        self.stream.as_ref().map_or(Handle::default(), Owned::raw)
    }

    /// Makes the stream's device the calling thread's current one.
    pub fn enter(&self) -> Result<()> {
        self.driver.vendor.enter(self.context)
    }

    /// Lets this device reach the other's memory. If it cannot, copies go by way of the host.
    pub fn enable_peer_access(&self, peer: &Self) -> Result<()> {
        self.enter()?;
        if self.driver.can_access_peer(self.context.device, peer.context.device)? {
            self.driver.vendor.enable_peer_access(peer.context)?;
        }
        Ok(())
    }

    pub fn wait(&self) -> Result<()> {
        let Driver { calls, statuses, .. } = self.driver;
        // SAFETY: the stream lives as long as `self`.
        statuses.check(unsafe { (calls.cuStreamSynchronize)(self.raw()) }, "waiting for the device")
    }

    /// Waits for every stream of the device.
    pub fn wait_for_the_device(&self) -> Result<()> {
        let Driver { calls, statuses, .. } = self.driver;
        // SAFETY: the call takes nothing.
        statuses.check(unsafe { (calls.cuCtxSynchronize)() }, "waiting for the device")
    }

    pub fn alloc(&self, bytes: u64) -> Result<Owned<Address>> {
        let Driver { calls, statuses, .. } = self.driver;
        let doing = format!("allocating {bytes} bytes");
        // SAFETY: the one frees what the other allocates.
        unsafe { statuses.own(&doing, |at| (calls.cuMemAlloc_v2)(at, bytes as usize), calls.cuMemFree_v2) }
    }

    pub fn pin(&self, bytes: u64) -> Result<HostMemory> {
        self.pin_with(bytes, self.driver.flags.pinned)
    }

    fn pin_with(&self, bytes: u64, flags: c_uint) -> Result<HostMemory> {
        let Driver { calls, statuses, .. } = self.driver;
        let (doing, bytes) = (format!("locking {bytes} bytes of host memory"), bytes as usize);
        // SAFETY: the one frees what the other allocates, which for no bytes would be null. Those are pages of the
        // system's, in which every byte has some value.
        unsafe {
            let pages =
                statuses.own(&doing, |at| (calls.cuMemHostAlloc)(at, bytes.max(1), flags), calls.cuMemFreeHost)?;
            Ok(HostMemory::new(pages.raw().cast(), bytes, pages))
        }
    }

    /// Host memory that a running kernel can read, and its address on the device.
    pub fn map(&self, bytes: u64) -> Result<(HostMemory, Address)> {
        let Driver { calls, statuses, flags, .. } = self.driver;
        let pages = self.pin_with(bytes, flags.mapped)?;
        // SAFETY: the pages were allocated as mapped memory just above.
        let locate = |at| unsafe { (calls.cuMemHostGetDevicePointer_v2)(at, pages.start().cast(), 0) };
        statuses.ask("mapping host memory", locate).map(|address| (pages, address))
    }

    pub fn free_memory(&self) -> Option<u64> {
        // SAFETY: both pointers are to live integers.
        let ask = |free| unsafe { (self.driver.calls.cuMemGetInfo_v2)(free, &mut 0) };
        self.driver.statuses.ask("asking for free memory", ask).ok().map(|free| free as u64)
    }

    /// # Safety
    /// Both ends have so many bytes, until the stream has been waited for.
    pub unsafe fn copy(&self, route: Route, bytes: usize) -> Result<()> {
        // SAFETY: the caller vouches for both ends.
        unsafe { self.driver.vendor.copy(route, bytes, self.raw()) }
    }

    pub fn event_with(&self, flags: c_uint) -> Result<Owned> {
        let Driver { calls, statuses, .. } = self.driver;
        // SAFETY: the one destroys what the other creates.
        unsafe {
            statuses.own("creating an event", |event| (calls.cuEventCreate)(event, flags), calls.cuEventDestroy_v2)
        }
    }

    pub fn event(&self) -> Result<Owned> {
        self.event_with(self.driver.flags.event).or_else(|_| self.event_with(0))
    }

    pub fn record(&self, event: &Owned) -> Result<()> {
        // SAFETY: the event and the stream are alive.
        let status = unsafe { (self.driver.calls.cuEventRecord)(event.raw(), self.raw()) };
        self.driver.statuses.check(status, "recording an event")
    }

    /// The time between two events that have happened. `None` if the later one has the earlier timestamp.
    pub fn elapsed(&self, start: &Owned, end: &Owned) -> Result<Option<Duration>> {
        // SAFETY: the pointer is to a live number, and both events are alive.
        let ask = |time| unsafe { (self.driver.calls.cuEventElapsedTime)(time, start.raw(), end.raw()) };
        let milliseconds = self.driver.statuses.ask("reading the device's clock", ask)?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).ok())
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.stream = None;
        self.driver.vendor.release(self.context);
    }
}

/// A backend's buffers and streams. The streams come last, so that they are dropped after all that they have made.
pub(crate) struct Memory {
    pub buffers: Buffers<Owned<Address>>,
    pub peer: Option<Stream>,
    /// The stream that plans run on.
    pub stream: Stream,
}

impl Memory {
    /// Where a span starts, once it is known to lie inside a buffer on a device.
    pub fn address(&self, span: Span) -> Result<Address> {
        Ok(self.buffers.device.get(span)?.raw() + span.offset as usize)
    }

    /// The stream of the device that a place's memory belongs to.
    pub fn stream_of(&self, place: Place) -> Result<&Stream> {
        if place == Place::Peer { self.peer.as_ref().ok_or_else(Error::no_peer) } else { Ok(&self.stream) }
    }

    pub fn enter(&self, place: Place) -> Result<&Stream> {
        self.stream_of(place).and_then(|stream| stream.enter().map(|()| stream))
    }

    /// Waits for both devices.
    pub fn wait(&self) -> Result<()> {
        self.peer.iter().chain([&self.stream]).try_for_each(Stream::wait)
    }

    /// Waits for both devices, and leaves the main stream entered.
    pub fn settle(&self) -> Result<()> {
        self.stream.enter().and_then(|()| self.wait())
    }
}
