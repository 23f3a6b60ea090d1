//! Copies between the device and memory that wgpu did not allocate. No command can reach that, so
//! the host takes the bytes the rest of the way.

use wgpu::{Buffer, BufferUsages};

use super::driver::Gpu;
use crate::{Place, Result, Span, memory::Buffers};

pub(super) struct Pageable {
    host: *mut [u8],
    device: Buffer,
    offset: u64,
    /// The buffer that a download goes through. wgpu stages an upload itself.
    readable: Option<Buffer>,
}

impl Pageable {
    pub fn new(gpu: &Gpu, buffers: &Buffers<Buffer>, from: Span, to: Span) -> Result<Self> {
        let (host, device, readable) = match [from.place(), to.place()] {
            [Place::Pageable, Place::Device] => (from, to, None),
            [Place::Device, Place::Pageable] => {
                (to, from, Some(gpu.buffer(from.bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?))
            }
            places => return Err(Place::no_route(places)),
        };
        let host = buffers.host_pointer(host)?;
        Ok(Self { host, device: buffers.device.get(device)?.clone(), offset: device.offset, readable })
    }

    /// Returns when the bytes have arrived.
    pub fn execute(&self, gpu: &Gpu) -> Result<()> {
        // SAFETY: the bytes are inside a buffer, freeing which drops this, and a run borrows the backend.
        let host = unsafe { &mut *self.host };
        let Some(readable) = &self.readable else { return gpu.write(&self.device, self.offset, host) };
        let bytes = readable.size();
        gpu.submit(gpu.record(|encoder| encoder.copy_buffer_to_buffer(&self.device, self.offset, readable, 0, bytes)))?;
        gpu.read(readable, |bytes| host.copy_from_slice(bytes))
    }
}
