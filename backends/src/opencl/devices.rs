//! Lists the OpenCL devices of every platform, or says why there are none.

use naga::valid::Capabilities;
use ocl::core::{self, DeviceInfo, DeviceType, PlatformId, PlatformInfo, ffi};

use crate::{
    Absence, Api, Device, DeviceId, Kind, Limits, Listing,
    compile::matrices::{self, Product},
};

const PCI_BUS_INFO_KHR: u32 = 0x410F;
const COMPUTE_CAPABILITY_MAJOR_NV: u32 = 0x4000;
const PCI_BUS_ID_NV: u32 = 0x4008;
const PCI_SLOT_ID_NV: u32 = 0x4009;
const PCI_DOMAIN_ID_NV: u32 = 0x400A;
const TOPOLOGY_AMD: u32 = 0x4037;

fn property<T: bytemuck::Pod>(device: core::DeviceId, name: u32) -> Option<T> {
    bytemuck::try_pod_read_unaligned(&core::get_device_info_raw(device, name).ok()?).ok()
}

fn text(device: core::DeviceId, name: DeviceInfo) -> String {
    crate::toolchain::text(&core::get_device_info_raw(device, name as u32).unwrap_or_default())
}

/// Each vendor has its own extension for the address, and few have the standard one.
fn pci_address(device: core::DeviceId) -> Option<String> {
    let standard = || property::<[u32; 4]>(device, PCI_BUS_INFO_KHR);
    let nvidia = || {
        let (bus, slot): (u32, u32) = (property(device, PCI_BUS_ID_NV)?, property(device, PCI_SLOT_ID_NV)?);
        Some([property(device, PCI_DOMAIN_ID_NV).unwrap_or(0), bus, slot >> 3, slot & 7])
    };
    let amd = || {
        property::<[u8; 24]>(device, TOPOLOGY_AMD)
            .map(|[.., bus, slot, function]| [0, bus, slot, function].map(u32::from))
    };
    let [domain, bus, slot, function] = standard().or_else(nvidia).or_else(amd)?;
    Some(crate::device::pci_address(domain, bus, slot, function))
}

/// The first compute capability of the device's generation. Only NVIDIA's GPUs have one.
pub(super) fn capability(device: core::DeviceId) -> Option<i32> {
    property::<i32>(device, COMPUTE_CAPABILITY_MAJOR_NV).map(|major| 10 * major)
}

/// The products of cooperative matrices that the translator offers. It emulates them on all but NVIDIA's GPUs.
pub(super) fn products(device: core::DeviceId) -> &'static [Product] {
    capability(device).map_or(matrices::IN_SUBGROUPS_OF_32, matrices::translated)
}

fn describe(index: usize, platform: PlatformId, device: core::DeviceId) -> Device {
    let wide = |name: DeviceInfo| property::<u64>(device, name as u32);
    let narrow = |value: u64| u32::try_from(value).unwrap_or(u32::MAX);
    let kind = if wide(DeviceInfo::Type).is_some_and(|bits| bits & DeviceType::CPU.bits() != 0) {
        Kind::Emulated
    } else if property::<u32>(device, DeviceInfo::HostUnifiedMemory as u32) == Some(1) {
        Kind::Integrated
    } else {
        Kind::Discrete
    };
    let vendor = core::get_platform_info(platform, PlatformInfo::Name).map(|name| name.to_string()).unwrap_or_default();
    let limits = Limits {
        workgroup_size: property::<usize>(device, DeviceInfo::MaxWorkGroupSize as u32)
            .map_or(0, |it| narrow(it as u64)),
        workgroup_shape: property::<[usize; 3]>(device, DeviceInfo::MaxWorkItemSizes as u32)
            .map_or([u32::MAX; 3], |sizes| sizes.map(|size| narrow(size as u64))),
        workgroup_bytes: wide(DeviceInfo::LocalMemSize).map_or(0, narrow),
        // OpenCL states no limit to a grid, so CUDA's is taken, which NVIDIA's OpenCL has too.
        ..Limits::usual(wide(DeviceInfo::MaxMemAllocSize).unwrap_or(0))
    };
    // The cache's size is left out, since NVIDIA gives the sum of the L1 caches, and AMD a single one.
    Device {
        chip: pci_address(device).unwrap_or_default(),
        driver: format!("{vendor} {}", text(device, DeviceInfo::DriverVersion)),
        compiler: Some(text(device, DeviceInfo::OpenclCVersion)),
        memory_bytes: wide(DeviceInfo::GlobalMemSize),
        f64: text(device, DeviceInfo::Extensions).contains("cl_khr_fp64"),
        matrix_side: capability(device).map(matrices::translated).and_then(matrices::side),
        ..Device::new(DeviceId { api: Api::OpenCl, index }, text(device, DeviceInfo::Name), kind, limits)
    }
}

/// What a shader may ask for and this device lacks. The translator emulates the rest.
pub(super) fn lacking(device: core::DeviceId) -> Vec<(Capabilities, &'static str)> {
    let wide_atomics = Capabilities::SHADER_INT64_ATOMIC_MIN_MAX | Capabilities::SHADER_INT64_ATOMIC_ALL_OPS;
    let extensions = text(device, DeviceInfo::Extensions);
    let needs = [
        ("cl_khr_fp64", Capabilities::FLOAT64, "f64"),
        ("cl_khr_int64_extended_atomics", wide_atomics, "atomics of 64 bits"),
    ];
    let unmet = needs.into_iter().filter(|(extension, ..)| !extensions.contains(extension));
    unmet.map(|(_, capability, name)| (capability, name)).collect()
}

/// Each device with its platform, in the order that gives devices their indices.
pub(super) fn handles() -> Vec<(PlatformId, core::DeviceId)> {
    let mut count = 0;
    // SAFETY: with no room for platforms, only the count is written.
    // The count is asked for first because `ocl` retries for ten seconds when the loader has no driver.
    unsafe { ffi::clGetPlatformIDs(0, std::ptr::null_mut(), &raw mut count) };
    let platforms = if count == 0 { Vec::new() } else { core::get_platform_ids().unwrap_or_default() };
    let devices = |platform| core::get_device_ids(platform, Some(DeviceType::ALL), None).unwrap_or_default();
    platforms.into_iter().flat_map(|platform| std::iter::repeat(platform).zip(devices(platform))).collect()
}

pub(crate) fn list(_: Api) -> Listing {
    #[cfg(not(target_os = "macos"))]
    if super::loader::LIBRARY.is_none() {
        let remedy = "Install your GPU's driver, and on Linux the loader too (Debian: ocl-icd-libopencl1)";
        return Err(Absence::new(Api::OpenCl, "the loader (libOpenCL.so.1, OpenCL.dll) was not found", Some(remedy)));
    }
    let handles = handles().into_iter().enumerate();
    let devices: Vec<_> = handles.map(|(index, (platform, device))| describe(index, platform, device)).collect();
    if devices.is_empty() {
        let remedy = "Install your GPU's OpenCL driver, which on Linux is named in /etc/OpenCL/vendors; \
                      PoCL runs on any CPU (Debian: pocl-opencl-icd)";
        return Err(Absence::new(Api::OpenCl, "the loader has no driver with a device", Some(remedy)));
    }
    Ok(devices)
}
