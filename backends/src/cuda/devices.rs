//! Lists the CUDA devices, or says why there are none.

use cudarc::driver::{
    DriverError,
    result::{self, device},
    sys::{self, CUdevice_attribute as Attribute},
};

use super::{
    ceilings::{Silicon, has_whole_matrix_units},
    driver::explain,
    nvrtc,
};
use crate::{
    Absence, Api, Device, DeviceId, Kind, Limits, Topology, chips, matrices,
    sensors::Nvml,
    toolchain::{self, Toolkit},
};

/// CUDA 12.0, as the driver numbers it.
const OLDEST: i32 = 12_000;

fn attribute(device: sys::CUdevice, attribute: Attribute) -> Result<u32, DriverError> {
    // SAFETY: the driver checks the device's ordinal.
    unsafe { device::get_attribute(device, attribute) }.map(i32::cast_unsigned)
}

/// 90 for sm_90.
pub(super) fn capability(device: sys::CUdevice) -> Result<i32, DriverError> {
    let major = attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    Ok((10 * major + attribute(device, Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?).cast_signed())
}

/// The driver's own release, such as 580.65.06, which only its kernel module tells.
fn release() -> Option<String> {
    std::fs::read_to_string("/sys/module/nvidia/version").ok().map(|text| text.trim().to_owned())
}

fn silicon(device: sys::CUdevice, name: &str, address: &str) -> Result<Silicon, DriverError> {
    let get = |which| attribute(device, which).map(f64::from);
    // On a card that boosts past its rated clock, only NVML tells how far.
    let top_hertz = Nvml::open(address).map_or(0.0, |sensors| sensors.max_hertz);
    Ok(Silicon {
        capability: capability(device)?,
        has_whole_matrix_units: has_whole_matrix_units(capability(device)?, name),
        multiprocessors: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        hertz: top_hertz.max(1e3 * get(Attribute::CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?),
        f32_per_f64: get(Attribute::CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)?,
        memory_hertz: 1e3 * get(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?,
        bus_bits: get(Attribute::CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?,
    })
}

/// Whether one device can be let into another's memory.
pub(super) fn reaches(device: sys::CUdevice, other: sys::CUdevice) -> Result<bool, DriverError> {
    let mut can = 0;
    // SAFETY: the pointer is to a live integer, and the driver checks the ordinals.
    unsafe { sys::cuDeviceCanAccessPeer(&raw mut can, device, other) }.result().map(|()| can != 0)
}

fn peer_access(index: usize) -> Result<Vec<String>, DriverError> {
    let (handle, mut peers) = (device::get(index as i32)?, Vec::new());
    for other in (0..device::get_count()? as usize).filter(|&other| other != index) {
        if reaches(handle, device::get(other as i32)?)? {
            peers.push(DeviceId { api: Api::Cuda, index: other }.to_string());
        }
    }
    Ok(peers)
}

fn chip(device: sys::CUdevice) -> Result<String, DriverError> {
    let get = |which| attribute(device, which);
    Ok(chips::pci_address(
        get(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
        get(Attribute::CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
        get(Attribute::CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?,
        0,
    ))
}

/// For [`Device::compiler`] and [`Device::notes`].
pub(super) fn compiler(capability: i32) -> (Option<String>, Vec<String>) {
    match nvrtc::nearest(capability) {
        Ok(_) => {
            (nvrtc::version().map(|(major, minor)| format!("NVRTC {major}.{minor} for sm_{capability}")), Vec::new())
        }
        Err(why) => (None, vec![format!("nothing here compiles WGSL or CUDA C for it. {why}")]),
    }
}

fn describe(index: usize, version: i32) -> Result<Device, DriverError> {
    let handle = device::get(index as i32)?;
    let get = |which| attribute(handle, which);
    let name = device::get_name(handle)?;
    // SAFETY: the driver gave out `handle`.
    let memory = unsafe { device::total_mem(handle) }? as u64;
    let cuda = format!("CUDA {}.{}", version / 1000, version % 1000 / 10);
    let capability = capability(handle)?;
    let (chip, (compiler, notes)) = (chip(handle)?, compiler(capability));
    let kind = if get(Attribute::CU_DEVICE_ATTRIBUTE_INTEGRATED)? == 0 { Kind::Discrete } else { Kind::Integrated };
    // An integrated GPU's clocks depend on the board's power mode, which the attributes do not follow.
    let ceilings = silicon(handle, &name, &chip).ok().filter(|_| kind == Kind::Discrete).and_then(Silicon::ceilings);
    let link = Nvml::open(&chip).and_then(|sensors| sensors.link());
    Ok(Device {
        id: DeviceId { api: Api::Cuda, index },
        model: name.clone(),
        name,
        chip,
        kind,
        arch: Some(format!("sm_{capability}")),
        driver: release().map_or_else(|| cuda.clone(), |release| format!("NVIDIA {release}, {cuda}")),
        compiler,
        memory_bytes: Some(memory),
        cache_bytes: Some(get(Attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?.into()),
        units: Some(get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?),
        ceilings,
        topology: Topology { link, numa_node: None, peer_access: peer_access(index).ok() },
        f64: true,
        matrix_side: matrices::side(matrices::translated(capability)),
        limits: Limits {
            buffer_bytes: memory,
            binding_bytes: memory,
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
        },
        notes,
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
    Toolkit::Cuda.root().map_err(|misconfigured| Absence::misconfigured(Api::Cuda, misconfigured))?;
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

pub(crate) fn devices() -> Result<Vec<Device>, Absence> {
    let (count, mut version) = (start()?, 0);
    // SAFETY: the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result().map_err(failed)?;
    if version < OLDEST {
        let reason = format!("the driver is for CUDA {}", version / 1000);
        return Err(Absence::broken(Api::Cuda, reason, Some("Install release 525 or later")));
    }
    (0..count).map(|index| describe(index, version).map_err(failed)).collect()
}

/// Loads neither NVML nor NVRTC, and any driver will do.
pub(crate) fn architectures() -> Result<Vec<(String, String)>, Absence> {
    let both = |handle| Ok((chip(handle)?, format!("sm_{}", capability(handle)?)));
    (0..start()?).map(|index| device::get(index as i32).and_then(both).map_err(failed)).collect()
}
