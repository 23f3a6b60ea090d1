//! Lists the CUDA devices, or says why there are none.

use cudarc::driver::{
    DriverError,
    result::{self, device},
    sys::{self, CUdevice_attribute as Attribute},
};

use super::{
    ceilings::{ChipFacts, has_whole_matrix_units},
    driver::{self, attribute, capability, explain},
    target::device_of,
};
use crate::{
    Absence, Api, Device, DeviceId, Kind, Limits, Listing, Topology,
    device::pci_address,
    sensors::Nvml,
    toolchain::{self, Toolkit},
};

/// The oldest driver that will do is CUDA 12.0's.
const OLDEST: i32 = 12_000;

/// The driver's own release, such as 580.65.06, which only its kernel module tells.
fn release() -> Option<String> {
    std::fs::read_to_string("/sys/module/nvidia/version").ok().map(|text| text.trim().to_owned())
}

fn facts(device: sys::CUdevice, name: &str, address: &str) -> Result<ChipFacts, DriverError> {
    let get = |which| attribute(device, which).map(f64::from);
    // On a card that boosts past its rated clock, only NVML tells how far.
    let max_hertz = Nvml::open(address).map_or(0.0, |sensors| sensors.max_hertz);
    Ok(ChipFacts {
        capability: capability(device)?,
        has_whole_matrix_units: has_whole_matrix_units(capability(device)?, name),
        multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        hertz: max_hertz.max(1e3 * get(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?),
        f32_per_f64: get(Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?,
        memory_hertz: 1e3 * get(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?,
        bus_bits: get(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?,
    })
}

fn chip(device: sys::CUdevice) -> Result<String, DriverError> {
    let get = |which| attribute(device, which);
    Ok(pci_address(
        get(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
        get(Attribute::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
        get(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?,
        0,
    ))
}

fn limits(device: sys::CUdevice, memory: u64) -> Result<Limits, DriverError> {
    let get = |which| attribute(device, which);
    Ok(Limits {
        workgroups: [
            get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
            get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
        ],
        workgroup_size: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
        workgroup_shape: [
            get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
            get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
        ],
        workgroup_bytes: get(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
        ..Limits::usual(memory)
    })
}

fn describe(index: usize, count: usize, version: i32) -> Result<Device, DriverError> {
    let handle = device::get(index as i32)?;
    let (get, name, chip) = (|which| attribute(handle, which), device::get_name(handle)?, chip(handle)?);
    // SAFETY: the driver gave out `handle`.
    let memory = unsafe { device::total_mem(handle) }? as u64;
    let cuda = format!("CUDA {}.{}", version / 1000, version % 1000 / 10);
    let kind = if get(Attribute::CU_DEVICE_ATTRIBUTE_INTEGRATED)? == 0 { Kind::Discrete } else { Kind::Integrated };
    // An integrated GPU's clocks depend on the board's power mode, which the attributes do not follow.
    let ceilings = facts(handle, &name, &chip).ok().filter(|_| kind == Kind::Discrete).and_then(ChipFacts::ceilings);
    let link = Nvml::open(&chip).and_then(|sensors| sensors.link());
    let peer_access = driver::get().and_then(|driver| driver.peers(Api::Cuda, index, count)).ok();
    Ok(Device {
        id: DeviceId { api: Api::Cuda, index },
        model: name.clone(),
        name,
        chip,
        kind,
        driver: release().map_or_else(|| cuda.clone(), |release| format!("NVIDIA {release}, {cuda}")),
        memory_bytes: Some(memory),
        cache_bytes: Some(get(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into()),
        units: Some(get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?),
        ceilings,
        topology: Topology { link, numa_node: None, peer_access },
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
