//! The driver's errors, a context's queues, and the calls that allocate and move memory.

use ocl::core::{
    self, CommandQueue, CommandQueueProperties, Context, ContextProperties, Event, MapFlags, Mem, MemFlags, MemMap,
    PlatformId, Status,
};

use crate::{Error, Place, Result, memory::HostMemory};

/// No command waits for an event, since each queue is in order.
pub(super) const NO_WAIT: Option<&Event> = None;

/// Where a command is to put its event, if it gets one.
pub(super) type Done<'a> = Option<&'a mut Event>;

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

/// # Safety
/// `from` is left as it is until the queue has been waited for.
pub(super) unsafe fn upload(queue: &CommandQueue, to: &Mem, at: u64, from: &[u8], done: Done) -> Result<()> {
    if from.is_empty() {
        return Ok(());
    }
    // SAFETY: the caller sees to it.
    unsafe { core::enqueue_write_buffer(queue, to, false, at as usize, from, NO_WAIT, done) }
        .map_err(explain("uploading"))
}

/// # Safety
/// `to` is left alone until the queue has been waited for.
pub(super) unsafe fn download(queue: &CommandQueue, from: &Mem, at: u64, to: &mut [u8], done: Done) -> Result<()> {
    if to.is_empty() {
        return Ok(());
    }
    // SAFETY: the caller sees to it.
    unsafe { core::enqueue_read_buffer(queue, from, false, at as usize, to, NO_WAIT, done) }
        .map_err(explain("downloading"))
}

fn queue_on(context: &Context, device: core::DeviceId) -> Result<CommandQueue> {
    core::create_command_queue(context, device, Some(CommandQueueProperties::PROFILING_ENABLE))
        .map_err(explain("making a queue"))
}

pub(super) struct Queues {
    pub main: CommandQueue,
    peer: Option<CommandQueue>,
    pub context: Context,
}

impl Queues {
    pub fn new(platform: PlatformId, device: core::DeviceId, peer: Option<core::DeviceId>) -> Result<Self> {
        let properties = ContextProperties::new().platform(platform);
        let devices: Vec<_> = [device].into_iter().chain(peer).collect();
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

    pub fn alloc(&self, bytes: u64, flags: MemFlags, doing: &str) -> Result<Mem> {
        // SAFETY: no host memory is lent to the buffer.
        unsafe { core::create_buffer::<_, u8>(&self.context, flags, bytes as usize, None) }.map_err(explain(doing))
    }

    /// Page-locked host memory. OpenCL has no call for it, but drivers give it to a buffer that asks for host memory,
    /// and recognise the mapped pointer in a read or a write.
    pub fn pin(&self, bytes: u64) -> Result<HostMemory> {
        let doing = format!("locking {bytes} bytes of host memory");
        let memory = self.alloc(bytes, MemFlags::READ_WRITE | MemFlags::ALLOC_HOST_PTR, &doing)?;
        let (queue, access, bytes) = (self.main.clone(), MapFlags::READ | MapFlags::WRITE, bytes as usize);
        // SAFETY: the call blocks, and no command ever uses the buffer itself.
        let map = unsafe { core::enqueue_map_buffer(&queue, &memory, true, access, 0, bytes, NO_WAIT, Done::None) };
        // The queue is in order, so an upload that still reads the memory ends first.
        let mut mapping = scopeguard::guard(map.map_err(explain(&doing))?, move |map: MemMap<u8>| {
            core::enqueue_unmap_mem_object(&queue, &memory, &map, NO_WAIT, Done::None).ok();
            core::finish(&queue).ok();
        });
        // SAFETY: so many bytes are mapped until the mapping is dropped, and only here.
        Ok(unsafe { HostMemory::new(mapping.as_mut_ptr(), bytes, mapping) })
    }
}
