//! Lists the CUDA devices, or says why there are none.

use cudarc::driver::{
    DriverError,
    result::{self, device},
    sys,
};

use super::{
    ceilings::ChipFacts,
    driver::{self, attributes, capability, explain},
    nvrtc::device_of,
};
use crate::{
    Absence, Api, Device, DeviceId, Kind, Limits, Listing, Topology,
    device::pci_address,
    sensors::nvml::Nvml,
    toolchain::{self, Toolkit},
};

const OLDEST: i32 = 12_000;

fn facts<'a>(device: sys::CUdevice, name: &'a str, sensors: Option<&Nvml>) -> Result<ChipFacts<'a>, DriverError> {
    let [multiprocessors, kilohertz, memory_kilohertz, bus_bits] =
        attributes!(device, MULTIPROCESSOR_COUNT, CLOCK_RATE, MEMORY_CLOCK_RATE, GLOBAL_MEMORY_BUS_WIDTH)
            .map(f64::from);
    let [f32_per_f64] = attributes!(device, SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO).map(f64::from);
    Ok(ChipFacts {
        name,
        capability: capability(device)?,
        multiprocessors,
        // On a card that boosts past its rated clock, only NVML tells how far.
        hertz: sensors.map_or(0.0, |sensors| sensors.max_hertz).max(1e3 * kilohertz),
        f32_per_f64,
        memory_hertz: 1e3 * memory_kilohertz,
        bus_bits,
    })
}

fn chip(device: sys::CUdevice) -> Result<String, DriverError> {
    let [domain, bus, slot] = attributes!(device, PCI_DOMAIN_ID, PCI_BUS_ID, PCI_DEVICE_ID);
    Ok(pci_address(domain, bus, slot, 0))
}

fn limits(device: sys::CUdevice, memory: u64) -> Result<Limits, DriverError> {
    let workgroups = attributes!(device, MAX_GRID_DIM_X, MAX_GRID_DIM_Y, MAX_GRID_DIM_Z);
    let workgroup_shape = attributes!(device, MAX_BLOCK_DIM_X, MAX_BLOCK_DIM_Y, MAX_BLOCK_DIM_Z);
    let [workgroup_size, workgroup_bytes] =
        attributes!(device, MAX_THREADS_PER_BLOCK, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    Ok(Limits { workgroups, workgroup_size, workgroup_shape, workgroup_bytes, ..Limits::usual(memory) })
}

fn describe(index: usize, count: usize, version: i32) -> Result<Device, DriverError> {
    let handle = device::get(index as i32)?;
    let (name, chip) = (device::get_name(handle)?, chip(handle)?);
    let [is_integrated, cache_bytes, units] = attributes!(handle, INTEGRATED, L2_CACHE_SIZE, MULTIPROCESSOR_COUNT);
    // SAFETY: the driver gave out `handle`.
    let memory = unsafe { device::total_mem(handle) }? as u64;
    // Only the driver's kernel module tells its release, such as 580.65.06.
    let release = std::fs::read_to_string("/sys/module/nvidia/version");
    let cuda = format!("CUDA {}.{}", version / 1000, version % 1000 / 10);
    let kind = if is_integrated == 0 { Kind::Discrete } else { Kind::Integrated };
    let sensors = Nvml::open(&chip);
    // An integrated GPU's clocks depend on the board's power mode, which the attributes do not follow.
    let facts = facts(handle, &name, sensors.as_ref()).ok().filter(|_| kind == Kind::Discrete);
    let peer_access = driver::get().and_then(|driver| driver.peers(Api::Cuda, index, count)).ok();
    Ok(Device {
        id: DeviceId { api: Api::Cuda, index },
        ceilings: facts.and_then(ChipFacts::ceilings),
        name,
        chip,
        kind,
        driver: release.map(|release| format!("NVIDIA {}, {cuda}", release.trim())).unwrap_or(cuda),
        memory_bytes: Some(memory),
        cache_bytes: Some(cache_bytes.into()),
        units: Some(units),
        topology: Topology { link: sensors.as_ref().and_then(Nvml::link), numa_node: None, peer_access },
        ..device_of(capability(handle)?, limits(handle, memory)?)
    })
}

/// A login node may have the driver's library and no GPU, or the toolkit's stub of that library.
fn failed(error: DriverError) -> Absence {
    let is_missing = matches!(error.0, sys::CUresult::CUDA_ERROR_NO_DEVICE | sys::CUresult::CUDA_ERROR_STUB_LIBRARY);
    let reason = explain("the driver did not start")(error).to_string();
    let remedy = Some("See whether nvidia-smi lists a GPU, and what CUDA_VISIBLE_DEVICES hides");
    if is_missing { Absence::new(Api::Cuda, reason, remedy) } else { Absence::broken(Api::Cuda, reason, remedy) }
}

/// Starts the driver, and counts its devices.
fn start() -> Result<usize, Absence> {
    if cfg!(target_os = "macos") {
        return Err(Absence::new(Api::Cuda, "macOS has no CUDA", None));
    }
    Toolkit::Cuda.root().map_err(|mistake| Absence::misconfigured(Api::Cuda, mistake))?;
    // SAFETY: loading the driver's library has no precondition.
    if !unsafe { sys::is_culib_present() } {
        if let Some(why) = toolchain::why_unloadable("libcuda.so.1") {
            return Err(Absence::broken(Api::Cuda, why, Some("Reinstall NVIDIA's driver")));
        }
        let remedy =
            "With an NVIDIA GPU, install NVIDIA's driver; in a container, pass the GPU in (docker run --gpus all)";
        return Err(Absence::new(Api::Cuda, "the driver's library (libcuda, nvcuda.dll) was not found", Some(remedy)));
    }
    result::init().and_then(|()| device::get_count()).map(|count| count as usize).map_err(failed)
}

pub(crate) fn list(_: Api) -> Listing {
    let (count, mut version) = (start()?, 0);
    // SAFETY: the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result().map_err(failed)?;
    if version < OLDEST {
        let reason = format!("the driver is for CUDA {}", version / 1000);
        return Err(Absence::broken(Api::Cuda, reason, Some("Install release 525 or later")));
    }
    (0..count).map(|index| describe(index, count, version).map_err(failed)).collect()
}

/// The chip and the architecture of each GPU. Neither NVML nor NVRTC is loaded, and any driver will do.
pub(crate) fn architectures() -> Result<Vec<(String, String)>, Absence> {
    let both = |handle| Ok((chip(handle)?, format!("sm_{}", capability(handle)?)));
    (0..start()?).map(|index| device::get(index as i32).and_then(both).map_err(failed)).collect()
}
