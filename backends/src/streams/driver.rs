//! A vendor's driver: the calls that CUDA and HIP have in common, and a trait for those in which they differ.

use std::ffi::{c_int, c_uint, c_void};

use crate::{
    Api, DeviceId, Error, Launch, Limits, Result, TensorMap,
    toolchain::{Handle, Statuses, Text, functions},
};

/// An address in a device's memory. It is an integer to CUDA and a pointer to HIP, which a call passes alike.
pub(crate) type Address = usize;

functions! {
    pub(crate) Calls;
    cuDeviceCanAccessPeer | hipDeviceCanAccessPeer(can: *mut c_int, device: c_int, peer: c_int);
    cuCtxSynchronize | hipDeviceSynchronize();
    cuStreamCreate | hipStreamCreateWithFlags(stream: *mut Handle, flags: c_uint);
    cuStreamSynchronize | hipStreamSynchronize(stream: Handle);
    cuStreamDestroy_v2 | hipStreamDestroy(stream: Handle);
    cuMemGetInfo_v2 | hipMemGetInfo(free: *mut usize, total: *mut usize);
    cuMemAlloc_v2 | hipMalloc(at: *mut Address, bytes: usize);
    cuMemFree_v2 | hipFree(at: Address);
    cuMemHostAlloc | hipHostMalloc(at: *mut *mut c_void, bytes: usize, flags: c_uint);
    cuMemHostGetDevicePointer_v2 | hipHostGetDevicePointer(at: *mut Address, host: *mut c_void, flags: c_uint);
    cuMemFreeHost | hipHostFree(at: *mut c_void);
    cuMemsetD8Async | hipMemsetD8Async(at: Address, value: u8, count: usize, stream: Handle);
    cuMemsetD32Async | hipMemsetD32Async(at: Address, value: c_int, count: usize, stream: Handle);
    cuModuleLoadData | hipModuleLoadData(module: *mut Handle, image: *const c_void);
    cuModuleUnload | hipModuleUnload(module: Handle);
    cuModuleGetFunction | hipModuleGetFunction(function: *mut Handle, module: Handle, name: Text);
    cuLaunchKernel | hipModuleLaunchKernel(
        function: Handle, grid_x: c_uint, grid_y: c_uint, grid_z: c_uint, block_x: c_uint, block_y: c_uint,
        block_z: c_uint, shared_bytes: c_uint, stream: Handle, arguments: *const *const c_void, extra: *mut *mut c_void
    );
    cuEventCreate | hipEventCreateWithFlags(event: *mut Handle, flags: c_uint);
    cuEventRecord | hipEventRecord(event: Handle, stream: Handle);
    // CUDA's drivers before 12.8 lack the `_v2` of this one.
    cuEventElapsedTime | hipEventElapsedTime(milliseconds: *mut f32, start: Handle, end: Handle);
    cuEventDestroy_v2 | hipEventDestroy(event: Handle);
}

/// The flags that a vendor's [`Calls`] take.
pub(crate) struct Flags {
    /// For a stream that does not wait for the default one.
    pub stream: c_uint,
    /// For page-locked memory that every device can copy from.
    pub pinned: c_uint,
    /// For page-locked memory in which a running kernel sees the host's stores.
    pub mapped: c_uint,
    /// For an event that leaves the caches as they are. A driver that refuses it gets 0.
    pub event: c_uint,
}

pub(crate) struct Driver {
    pub calls: Calls,
    pub flags: Flags,
    pub statuses: Statuses,
    pub vendor: &'static dyn Vendor,
}

/// One device, as a driver's calls name it.
#[derive(Clone, Copy)]
pub(crate) struct Context {
    pub device: c_int,
    /// The address of CUDA's context. HIP has none.
    pub handle: usize,
}

/// Keeps a device's context alive.
pub(super) struct Retained(&'static Driver, Context);

impl Retained {
    pub fn new(driver: &'static Driver, device: c_int) -> Result<Self> {
        Ok(Self(driver, driver.vendor.retain(device)?))
    }
}

impl Drop for Retained {
    fn drop(&mut self) {
        self.0.vendor.release(self.1);
    }
}

/// The ends of a copy.
#[derive(Clone, Copy)]
pub(crate) enum Route {
    Within { from: Address, to: Address },
    Upload { from: *const c_void, to: Address },
    Download { from: Address, to: *mut c_void },
    Across { from: (Address, Context), to: (Address, Context) },
}

/// The calls in which the two drivers differ.
pub(crate) trait Vendor: Sync {
    /// The driver's own number for the device of this index.
    fn device(&self, index: usize) -> Result<c_int> {
        Ok(index as c_int)
    }

    fn retain(&self, device: c_int) -> Result<Context> {
        Ok(Context { device, handle: 0 })
    }

    /// Undoes one [`Self::retain`].
    fn release(&self, _context: Context) {}

    /// Makes the device the calling thread's current one.
    fn enter(&self, context: Context) -> Result<()>;

    /// The calling thread's current context, in a form that only [`Self::enter`] has a use for.
    fn current(&self) -> Option<Context> {
        None
    }

    /// Lets the current device reach the peer's memory. To do so twice is no error.
    fn enable_peer_access(&self, peer: Context) -> Result<()>;

    /// Enqueues a copy.
    ///
    /// # Safety
    /// The stream is alive, and both ends have so many bytes until it has been waited for.
    unsafe fn copy(&self, route: Route, bytes: usize, stream: Handle) -> Result<()>;

    /// A better reason than the status alone gives for refusing this image, which ends in a NUL.
    fn explain_refusal(&self, _status: c_int, _image: &[u8]) -> Option<Error> {
        None
    }

    /// Refuses a launch that the kernel cannot take, and sets the kernel up for any other.
    ///
    /// # Safety
    /// The function's module is loaded.
    unsafe fn configure(&self, function: Handle, launch: &Launch, limits: Limits) -> Result<()>;

    /// The bytes of the kernel's argument that describes the matrix at `start`.
    fn encode_tensor_map(&self, _map: &TensorMap, _start: Address) -> Result<Vec<u8>> {
        Err(Error::no_tensor_maps())
    }
}

impl Driver {
    /// Whether one device can be let into another's memory.
    pub fn can_access_peer(&self, device: c_int, peer: c_int) -> Result<bool> {
        // SAFETY: the pointer is to a live integer, and the driver checks the devices' numbers.
        let ask = |can| unsafe { (self.calls.cuDeviceCanAccessPeer)(can, device, peer) };
        Ok(self.statuses.ask("asking about peer access", ask)? != 0)
    }

    /// The ids of those among `count` devices whose memory the device of this index can reach.
    pub fn peers(&self, api: Api, index: usize, count: usize) -> Result<Vec<String>> {
        let mut peers = Vec::new();
        for other in (0..count).filter(|&other| other != index) {
            if self.can_access_peer(self.vendor.device(index)?, self.vendor.device(other)?)? {
                peers.push(DeviceId { api, index: other }.to_string());
            }
        }
        Ok(peers)
    }
}
