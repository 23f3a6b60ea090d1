//! An open wgpu device, whose errors come back as values.

use std::sync::{Arc, Mutex, mpsc};

use wgpu::{Adapter, Buffer, BufferDescriptor, BufferUsages, CommandEncoder, Features, MapMode, PollType};

use crate::{Error, Result};

pub(super) struct Gpu {
    pub device: wgpu::Device,
    queue: wgpu::Queue,
    /// The first error since the last [`Gpu::status`]. wgpu reports errors only to callbacks.
    error: Arc<Mutex<Option<Error>>>,
}

impl Gpu {
    pub fn open(adapter: &Adapter) -> Result<Self> {
        let wanted = Features::TIMESTAMP_QUERY
            | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
            | Features::SHADER_F64
            | Features::SHADER_F16
            | Features::SHADER_I16
            | Features::SHADER_INT64
            | Features::SUBGROUP
            | Features::SUBGROUP_BARRIER
            | Features::SHADER_FLOAT32_ATOMIC
            | Features::SHADER_INT64_ATOMIC_MIN_MAX
            | Features::SHADER_INT64_ATOMIC_ALL_OPS
            | Features::MEMORY_DECORATION_COHERENT
            | Features::MEMORY_DECORATION_VOLATILE;
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & wanted,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| Error::Failed(format!("opening the device: {error}")))?;

        let error = Arc::new(Mutex::new(None));
        let first = Arc::clone(&error);
        let note = move |error| {
            if let Ok(mut first) = first.lock() {
                first.get_or_insert(error);
            }
        };
        let note_loss = note.clone();
        device.set_device_lost_callback(move |_, message| {
            note_loss(Error::Lost(format!("the device was lost: {message}")))
        });
        device.on_uncaptured_error(Arc::new(move |error| {
            note(match error {
                wgpu::Error::OutOfMemory { .. } => Error::Unsupported("the device is out of memory".into()),
                other => Error::Failed(other.to_string().split_whitespace().collect::<Vec<_>>().join(" ")),
            });
        }));
        Ok(Self { device, queue, error })
    }

    pub fn status(&self) -> Result<()> {
        self.error.lock().ok().and_then(|mut first| first.take()).map_or(Ok(()), Err)
    }

    pub fn nanoseconds_per_tick(&self) -> f64 {
        self.queue.get_timestamp_period().into()
    }

    pub fn buffer(&self, size: u64, usage: BufferUsages) -> Result<Buffer> {
        let buffer =
            self.device.create_buffer(&BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        self.status().map(|()| buffer)
    }

    pub fn uniform(&self, bytes: &[u8]) -> Result<Buffer> {
        let buffer = self.buffer(bytes.len() as u64, BufferUsages::UNIFORM | BufferUsages::COPY_DST)?;
        self.queue.write_buffer(&buffer, 0, bytes);
        self.status().map(|()| buffer)
    }

    pub fn wait(&self) -> Result<()> {
        let waited = self.device.poll(PollType::wait_indefinitely());
        self.status()?;
        waited.map(drop).map_err(|error| Error::Lost(format!("waiting for the device: {error}")))
    }

    pub fn record(&self, record: impl FnOnce(&mut CommandEncoder)) -> wgpu::CommandBuffer {
        let mut encoder = self.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        record(&mut encoder);
        encoder.finish()
    }

    /// Submits, and waits.
    pub fn execute(&self, commands: wgpu::CommandBuffer) -> Result<()> {
        self.queue.submit([commands]);
        self.wait()
    }

    /// Maps the start of a buffer for the length of `access`.
    pub fn mapped<E: std::fmt::Display>(
        &self,
        buffer: &Buffer,
        mode: MapMode,
        bytes: u64,
        access: impl FnOnce() -> Result<(), E>,
    ) -> Result<()> {
        let failed = |error: &dyn std::fmt::Display| Error::Lost(format!("mapping a buffer: {error}"));
        let (sender, receiver) = mpsc::channel();
        buffer.map_async(mode, ..bytes, move |outcome| drop(sender.send(outcome)));
        self.wait()?;
        receiver.try_recv().map_err(|error| failed(&error))?.map_err(|error| failed(&error))?;
        let outcome = access().map_err(|error| failed(&error));
        buffer.unmap();
        outcome
    }
}
