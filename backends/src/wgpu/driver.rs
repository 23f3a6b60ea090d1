//! An open wgpu device, whose errors come back as values.

use std::sync::{Arc, Mutex, mpsc};

use itertools::Itertools;
use naga::valid::Capabilities;
use wgpu::{Adapter, Buffer, BufferDescriptor, BufferUsages, CommandEncoder, Features, MapMode, PollType};

use super::devices;
use crate::{Error, Limits, Result, compile::matrices::Product, toolchain::lock};

/// What a shader may need: as wgpu has it, as naga has it, and in words.
const SHADER_FEATURES: [(Features, Capabilities, &str); 13] = [
    (Features::IMMEDIATES, Capabilities::IMMEDIATES, "immediates"),
    (Features::SHADER_F64, Capabilities::FLOAT64, "f64"),
    (Features::SHADER_F16, Capabilities::SHADER_FLOAT16, "f16"),
    (Features::SHADER_I16, Capabilities::SHADER_INT16, "integers of 16 bits"),
    (Features::SHADER_INT64, Capabilities::SHADER_INT64, "integers of 64 bits"),
    (Features::SUBGROUP, Capabilities::SUBGROUP, "subgroups"),
    (Features::SUBGROUP_BARRIER, Capabilities::SUBGROUP_BARRIER, "subgroup barrier"),
    (Features::EXPERIMENTAL_COOPERATIVE_MATRIX, Capabilities::COOPERATIVE_MATRIX, "cooperative matrices"),
    (Features::SHADER_FLOAT32_ATOMIC, Capabilities::SHADER_FLOAT32_ATOMIC, "atomic f32"),
    (Features::SHADER_INT64_ATOMIC_MIN_MAX, Capabilities::SHADER_INT64_ATOMIC_MIN_MAX, "atomics of 64 bits"),
    (Features::SHADER_INT64_ATOMIC_ALL_OPS, Capabilities::SHADER_INT64_ATOMIC_ALL_OPS, "atomics of 64 bits"),
    (Features::MEMORY_DECORATION_COHERENT, Capabilities::MEMORY_DECORATION_COHERENT, "`@coherent`"),
    (Features::MEMORY_DECORATION_VOLATILE, Capabilities::MEMORY_DECORATION_VOLATILE, "`@volatile`"),
];

pub(super) struct Gpu {
    pub device: wgpu::Device,
    pub limits: Limits,
    pub products: Vec<Product>,
    pub queue: wgpu::Queue,
    errors: Arc<Mutex<Errors>>,
}

/// What wgpu has reported, which it does only to callbacks.
#[derive(Default)]
struct Errors {
    /// The first error since the last [`Gpu::status`].
    first: Option<Error>,
    count: u64,
}

impl Gpu {
    pub fn open(adapter: &Adapter, limits: Limits) -> Result<Self> {
        let timing = Features::TIMESTAMP_QUERY | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS;
        let for_shaders = SHADER_FEATURES.iter().fold(Features::empty(), |all, (feature, ..)| all | *feature);
        let descriptor = wgpu::DeviceDescriptor {
            required_features: adapter.features() & (for_shaders | timing | Features::MAPPABLE_PRIMARY_BUFFERS),
            required_limits: adapter.limits(),
            // SAFETY: the only one is cooperative matrices, and a pipeline admits just the shapes that are listed.
            experimental_features: unsafe { wgpu::ExperimentalFeatures::enabled() },
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))
            .map_err(|error| Error::Failed(format!("opening the device: {error}")))?;

        let errors = Arc::<Mutex<Errors>>::default();
        let shared = Arc::clone(&errors);
        let note = move |error| {
            let mut errors = lock(&shared);
            errors.count += 1;
            errors.first.get_or_insert(error);
        };
        let note_loss = note.clone();
        device.set_device_lost_callback(move |_, why| note_loss(Error::Lost(format!("the device was lost: {why}"))));
        device.on_uncaptured_error(Arc::new(move |error| {
            note(match error {
                wgpu::Error::OutOfMemory { .. } => Error::Unsupported("the device is out of memory".into()),
                other => Error::Failed(other.to_string().split_whitespace().join(" ")),
            });
        }));
        Ok(Self { device, limits, products: devices::products(adapter), queue, errors })
    }

    /// The number of errors that wgpu has reported so far.
    pub fn errors(&self) -> u64 {
        lock(&self.errors).count
    }

    pub fn status(&self) -> Result<()> {
        lock(&self.errors).first.take().map_or(Ok(()), Err)
    }

    pub fn lacking(&self) -> impl Iterator<Item = (Capabilities, &'static str)> {
        let missing = SHADER_FEATURES.into_iter().filter(|(feature, ..)| !self.device.features().contains(*feature));
        let never = [(Capabilities::DEBUG_PRINTF, "`debugPrintf`")];
        missing.map(|(_, capability, name)| (capability, name)).chain(never)
    }

    pub fn buffer(&self, size: u64, usage: BufferUsages) -> Result<Buffer> {
        let buffer =
            self.device.create_buffer(&BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        self.status().map(|()| buffer)
    }

    /// A buffer that holds these bytes, and zeroes up to a multiple of 16.
    pub fn constant(&self, bytes: &[u8]) -> Result<Buffer> {
        let mut padded = bytes.to_vec();
        padded.resize(bytes.len().next_multiple_of(16), 0);
        let buffer =
            self.buffer(padded.len() as u64, BufferUsages::UNIFORM | BufferUsages::STORAGE | BufferUsages::COPY_DST)?;
        self.queue.write_buffer(&buffer, 0, &padded);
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

    pub fn submit(&self, record: impl FnOnce(&mut CommandEncoder)) -> Result<()> {
        self.queue.submit([self.record(record)]);
        self.status()
    }

    pub fn execute(&self, commands: wgpu::CommandBuffer) -> Result<()> {
        self.queue.submit([commands]);
        self.wait()
    }

    /// Waits for all that was submitted, and maps the start of a buffer.
    pub fn map(&self, buffer: &Buffer, mode: MapMode, bytes: u64) -> Result<()> {
        let (sender, receiver) = mpsc::channel();
        buffer.map_async(mode, ..bytes, move |outcome| drop(sender.send(outcome)));
        self.wait()?;
        receiver.try_recv().map_err(unmappable)?.map_err(unmappable)
    }

    /// Waits for all that was submitted, and shows `read` the whole of a buffer.
    pub fn read<T>(&self, buffer: &Buffer, read: impl FnOnce(&[u8]) -> T) -> Result<T> {
        self.map(buffer, MapMode::Read, buffer.size())?;
        let outcome = buffer.get_mapped_range(..).map(|view| read(&view));
        buffer.unmap();
        outcome.map_err(unmappable)
    }
}

pub(super) fn unmappable(error: impl std::fmt::Display) -> Error {
    Error::Lost(format!("mapping a buffer: {error}"))
}
