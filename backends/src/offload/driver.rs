//! An open device: its memory, and the proof that regions run on it.

use std::{cell::Cell, ffi::c_int, rc::Rc};

use cudarc::driver::sys::{self as cuda, CUpointer_attribute};

use super::{
    devices::Found,
    runtime::{self, Entered, Runtime},
    stacks,
    target::Vendor,
};
use crate::{Api, Error, Result, toolchain::Library};

/// The alignment that a kernel's scratch needs. The host's allocator promises less.
const ALIGNMENT: u64 = 256;

/// A fill or a copy gets a team for so many bytes.
const TEAM_BYTES: u64 = 4096;

/// On NVIDIA's GPUs, a launch with arguments makes libgomp free the stacks of more warps than this.
const MOST_WARPS: u32 = 1024;

pub(super) struct Processor {
    pub runtime: Runtime,
    /// The runtime's number for the device.
    pub number: c_int,
    pub is_gpu: bool,
    /// The number of workgroups at once that keep the device busy.
    most_teams: u32,
    /// The largest stack for a lane that a library has asked for.
    lane_bytes: Cell<u64>,
}

pub(super) struct Memory {
    processor: Rc<Processor>,
    allocation: *mut u8,
}

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Upload,
    Download,
    Within,
}

/// The ordinal of the NVIDIA GPU that an allocation is on, which only its driver tells.
fn cuda_ordinal(memory: *mut u8) -> Option<usize> {
    let (mut ordinal, which): (c_int, _) = (-1, CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL);
    // SAFETY: this attribute is an integer, and the driver checks the address.
    unsafe { cuda::cuPointerGetAttribute((&raw mut ordinal).cast(), which, memory.addr() as u64) }.result().ok()?;
    ordinal.try_into().ok()
}

impl Processor {
    /// Opens the device, and gives a word of its memory that is to be kept. A launch allocates its arguments, and that
    /// takes several times as long if the driver has no small block in use.
    pub fn open(Found { device, target, runtime, ordinal, vendor_count, .. }: Found) -> Result<(Rc<Self>, Memory)> {
        let (vendor, others) = (target.vendor(), runtime.count().saturating_sub(vendor_count));
        if vendor == Some(Vendor::NVIDIA) {
            // libgomp would adopt this thread's context, which the CUDA backend may since have released.
            // SAFETY: a null context is allowed.
            unsafe { cuda::cuCtxSetCurrent(std::ptr::null_mut()) };
        }
        let number = match vendor {
            // SAFETY: the call has no precondition.
            None => unsafe { (runtime.host)() },
            // OpenMP numbers one vendor's GPUs after the other's. If the shim cannot run on device 0, ours come second.
            Some(_) if others > 0 && runtime::is_on_host(&runtime.shim, 0, &runtime.enter(0))? => {
                (others + ordinal) as c_int
            }
            Some(_) => ordinal as c_int,
        };
        // A team is as wide as a warp or a wavefront. A `parallel` region gets few, since each costs it time. libgomp
        // overrates how many of its own a multiprocessor holds, and those past 16 would run after the rest.
        let is_parallel = target.api == Api::OpenMp && !runtime.has_one_thread_teams;
        let each = match target.api {
            Api::OpenMp if is_parallel => 8,
            Api::OpenMp => 16,
            _ => 32,
        };
        let enough = each * device.units.unwrap_or(1);
        let most_teams = match vendor {
            None => rayon::current_num_threads() as u32,
            Some(Vendor::NVIDIA) if runtime.is_gcc && is_parallel => enough.min(MOST_WARPS),
            Some(_) => enough,
        };
        let processor =
            Rc::new(Self { runtime, number, is_gpu: vendor.is_some(), most_teams, lane_bytes: Cell::new(0) });
        processor.accept(&processor.runtime.shim)?;
        let kept = Memory::new(&processor, 4)?;
        if vendor == Some(Vendor::NVIDIA) && cuda_ordinal(kept.allocation) != Some(ordinal) {
            return Err(Error::Failed(format!("{}'s device {number} is not cuda:{ordinal}", target.title())));
        }
        Ok((processor, kept))
    }

    pub fn enter(&self) -> Entered {
        self.runtime.enter(self.number)
    }

    /// Refuses a library whose regions would not run here, and makes room for the others' stacks.
    pub fn accept(&self, library: &Library) -> Result<()> {
        let [its, ours] = [runtime::compiler_version(library)?, runtime::compiler_version(&self.runtime.shim)?];
        if its != ours {
            let why = format!("the cache has this kernel from compiler {its} and its runtime from {ours}: use one");
            return Err(Error::Unsupported(why));
        }
        if runtime::is_on_host(library, self.number, &self.enter())? && self.is_gpu {
            let why =
                "the region ran on the host, and not on the GPU: the runtime has no code for it, or no such device";
            return Err(Error::Failed(why.into()));
        }
        // SAFETY: the probe defines it so. It is 0 unless GCC's OpenMP built the library for NVIDIA's GPUs.
        let lane_bytes = unsafe { *library.find::<*const u64>("crossflop_lane_bytes")? };
        if lane_bytes > self.lane_bytes.get() {
            stacks::set_for_threads(lane_bytes)?;
            self.lane_bytes.set(lane_bytes);
        }
        Ok(())
    }

    pub fn teams(&self, workgroups: u64) -> u32 {
        workgroups.clamp(1, self.most_teams.max(1).into()) as u32
    }

    /// # Safety
    /// The device is entered, and the address has so many bytes.
    pub unsafe fn fill(&self, to: *mut u8, bytes: u64, pattern: [u8; 8]) {
        let [even, odd]: [u32; 2] = bytemuck::cast(pattern);
        // SAFETY: the caller vouches for it.
        unsafe { (self.runtime.fill)(self.number, self.teams(bytes / TEAM_BYTES), to, bytes / 4, even, odd) }
    }

    /// A download waits for the copies before it. Any other copy may return before the bytes have arrived.
    ///
    /// # Safety
    /// The device is entered, and each address has so many bytes on its side.
    pub unsafe fn copy(&self, direction: Direction, to: *mut u8, from: *const u8, bytes: u64) -> Result<()> {
        // SAFETY: the caller vouches for it.
        let status = unsafe {
            match direction {
                Direction::Within => (self.runtime.copy)(self.number, self.teams(bytes / TEAM_BYTES), to, from, bytes),
                _ if bytes == 0 => 0,
                Direction::Upload => (self.runtime.upload)(self.number, to, from, bytes),
                Direction::Download => (self.runtime.download)(self.number, to, from, bytes),
            }
        };
        if status == 0 { Ok(()) } else { Err(Error::Lost(format!("the runtime's copy gave error {status}"))) }
    }
}

impl Memory {
    pub fn new(processor: &Rc<Processor>, bytes: u64) -> Result<Self> {
        let _entered = processor.enter();
        // SAFETY: the device is entered.
        let allocation = unsafe { (processor.runtime.alloc)(processor.number, bytes.saturating_add(ALIGNMENT)) };
        if allocation.is_null() {
            return Err(Error::Unsupported(format!("no room for {bytes} bytes")));
        }
        Ok(Self { processor: Rc::clone(processor), allocation })
    }

    pub fn start(&self) -> *mut u8 {
        self.allocation.map_addr(|address| address.next_multiple_of(ALIGNMENT as usize))
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let _entered = self.processor.enter();
        // SAFETY: the runtime gave the memory out, and nothing runs between the backend's calls.
        unsafe { (self.processor.runtime.free)(self.processor.number, self.allocation) }
    }
}
