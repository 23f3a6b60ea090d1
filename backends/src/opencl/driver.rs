//! The driver's errors, a context's queues, and page-locked memory.

use std::ops::{Deref, DerefMut};

use ocl::core::{
    self, CommandQueue, CommandQueueProperties, Context, ContextProperties, Event, MapFlags, Mem, MemFlags, MemMap,
    PlatformId, Status,
};

use crate::{Error, Place, Result};

/// No command waits for an event, since each queue is in order.
pub(super) const NO_WAIT: Option<&Event> = None;

pub(super) fn explain(doing: &str) -> impl Fn(core::Error) -> Error {
    move |error| match error.api_status() {
        Some(
            status @ (Status::CL_MEM_OBJECT_ALLOCATION_FAILURE
            | Status::CL_INVALID_BUFFER_SIZE
            | Status::CL_INVALID_WORK_GROUP_SIZE),
        ) => Error::Unsupported(format!("{doing}: {status:?}")),
        // These are how drivers report a kernel's fault.
        Some(status @ (Status::CL_OUT_OF_RESOURCES | Status::CL_INVALID_COMMAND_QUEUE)) => {
            Error::Lost(format!("{doing}: {status:?}"))
        }
        Some(status) => Error::Failed(format!("{doing}: {status:?}")),
        None => Error::Failed(format!("{doing}: {}", error.to_string().trim())),
    }
}

pub(super) fn wait(queue: &CommandQueue) -> Result<()> {
    core::finish(queue).map_err(explain("waiting for the device"))
}

fn queue_on(context: &Context, device: core::DeviceId) -> Result<CommandQueue> {
    core::create_command_queue(context, device, Some(CommandQueueProperties::PROFILING_ENABLE))
        .map_err(explain("making a queue"))
}

pub(super) struct Queues {
    /// The queue that plans run on.
    pub main: CommandQueue,
    peer: Option<CommandQueue>,
    pub context: Context,
}

impl Queues {
    pub fn new(platform: PlatformId, device: core::DeviceId, peer: Option<core::DeviceId>) -> Result<Self> {
        let (properties, devices) = (ContextProperties::new().platform(platform), [Some(device), peer]);
        let devices: Vec<_> = devices.into_iter().flatten().collect();
        let context =
            core::create_context(Some(&properties), &devices, None, None).map_err(explain("opening the device"))?;
        let (main, peer) = (queue_on(&context, device)?, peer.map(|peer| queue_on(&context, peer)).transpose()?);
        Ok(Self { main, peer, context })
    }

    /// The queue that writes a place's memory.
    pub fn of(&self, place: Place) -> Result<&CommandQueue> {
        if place == Place::Peer { self.peer.as_ref().ok_or_else(Error::no_peer) } else { Ok(&self.main) }
    }

    /// A new queue on the device that writes a place's memory.
    pub fn another(&self, place: Place) -> Result<CommandQueue> {
        queue_on(&self.context, self.of(place)?.device().map_err(explain("making a queue"))?)
    }

    pub fn wait(&self) -> Result<()> {
        self.peer.iter().chain([&self.main]).try_for_each(wait)
    }

    pub fn pin(&self, bytes: u64) -> Result<Pinned> {
        let (doing, bytes, queue) = (format!("locking {bytes} bytes of host memory"), bytes as usize, &self.main);
        let (flags, access) = (MemFlags::READ_WRITE | MemFlags::ALLOC_HOST_PTR, MapFlags::READ | MapFlags::WRITE);
        // SAFETY: no host memory is lent to the buffer.
        let memory = unsafe { core::create_buffer::<_, u8>(&self.context, flags, bytes, None) };
        let memory = memory.map_err(explain(&doing))?;
        // SAFETY: the call blocks, and no command ever uses the buffer itself.
        let map =
            unsafe { core::enqueue_map_buffer(queue, &memory, true, access, 0, bytes, NO_WAIT, None::<&mut Event>) };
        Ok(Pinned { map: map.map_err(explain(&doing))?, bytes, memory, queue: queue.clone() })
    }
}

/// Page-locked host memory. OpenCL has no call for it, but drivers give it to a buffer that asks for host memory, and
/// recognise the mapped pointer in a read or a write.
pub(super) struct Pinned {
    map: MemMap<u8>,
    bytes: usize,
    memory: Mem,
    queue: CommandQueue,
}

impl Deref for Pinned {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: so many bytes are mapped until drop.
        unsafe { self.map.as_slice(self.bytes) }
    }
}

impl DerefMut for Pinned {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: so many bytes are mapped until drop, and only here.
        unsafe { self.map.as_slice_mut(self.bytes) }
    }
}

impl Drop for Pinned {
    /// The queue is in order, so an upload that still reads the memory ends first.
    fn drop(&mut self) {
        core::enqueue_unmap_mem_object(&self.queue, &self.memory, &self.map, NO_WAIT, None::<&mut Event>).ok();
        core::finish(&self.queue).ok();
    }
}
