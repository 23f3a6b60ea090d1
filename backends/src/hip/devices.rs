//! Lists the HIP devices, or says why there are none.

use std::{ffi::c_int, fs};

use super::{
    architectures,
    driver::{self, Properties, RUNTIME, Runtime, STATUSES, Version},
    hiprtc::device_of,
};
use crate::{
    Absence, Api, Device, DeviceId, Error, Kind, Limits, Listing, Result, Topology,
    toolchain::{Toolkit, text, why_unloadable},
};

const OLDEST: Version = Version(50_700_000);

/// The address is empty if the runtime does not tell.
fn pci_address(hip: &Runtime, device: c_int) -> String {
    let mut address = [0_u8; 32];
    // SAFETY: the text has that much room.
    let status =
        unsafe { (hip.calls.hipDeviceGetPCIBusId)(address.as_mut_ptr().cast(), address.len() as c_int, device) };
    STATUSES.check(status, "").map(|()| text(&address).to_lowercase()).unwrap_or_default()
}

/// The driver's description. Only the kernel module that comes with ROCm has a release of its own. HIP also has
/// ports to other makers' GPUs.
fn describe_driver(version: Version, arch: &str, name: &str) -> String {
    match fs::read_to_string("/sys/module/amdgpu/version") {
        _ if !architectures::is_amd(arch) => format!("HIP's interface to {name}"),
        Ok(release) => format!("amdgpu {}, HIP {version}", release.trim()),
        Err(_) => format!("HIP {version}"),
    }
}

/// There are no ceilings: the memory's clock and width leave out how much it moves in a cycle, which differs by kind.
fn describe(hip: &Runtime, device: c_int, count: c_int, version: Version) -> Result<Device> {
    // SAFETY: the struct is made of integers.
    let mut it: Properties = unsafe { std::mem::zeroed() };
    // SAFETY: the struct is the one that this function fills.
    STATUSES.check(unsafe { (hip.calls.hipGetDeviceProperties)(&raw mut it, device) }, "describing a GPU")?;
    let target = text(bytemuck::cast_slice(&it.gcnArchName));
    let memory = it.totalGlobalMem as u64;
    let arch = architectures::bare(&target);
    // With no table of marketing names, the runtime gives none.
    let name =
        Some(text(bytemuck::cast_slice(&it.name))).filter(|name| !name.is_empty()).unwrap_or_else(|| arch.into());
    // Older runtimes list larger grids than they launch.
    let most_workgroups = architectures::limits(arch).workgroups;
    let limits = Limits {
        workgroups: [0, 1, 2].map(|k| it.maxGridSize[k].cast_unsigned().min(most_workgroups[k])),
        workgroup_size: it.maxThreadsPerBlock.cast_unsigned(),
        workgroup_shape: it.maxThreadsDim.map(c_int::cast_unsigned),
        workgroup_bytes: it.sharedMemPerBlock.try_into().unwrap_or(u32::MAX),
        ..Limits::usual(memory)
    };
    let peer_access = hip.driver.peers(Api::Hip, device as usize, count as usize).ok();
    Ok(Device {
        id: DeviceId { api: Api::Hip, index: device as usize },
        driver: describe_driver(version, arch, &name),
        name,
        chip: pci_address(hip, device),
        kind: if it.integrated == 0 { Kind::Discrete } else { Kind::Integrated },
        memory_bytes: Some(memory),
        cache_bytes: architectures::last_cache_bytes(arch, it.l2CacheSize.try_into().unwrap_or(0)),
        units: it.multiProcessorCount.try_into().ok(),
        topology: Topology { peer_access, ..Topology::default() },
        ..device_of(arch, limits)?
    })
}

/// A runtime that is not there is no fault, and one that does not load is.
fn unloaded(error: Error) -> Absence {
    let broken = |why| Absence::broken(Api::Hip, why, Some("Reinstall ROCm, or name another in ROCM_HOME"));
    let why = error.to_string();
    if !why.starts_with(&format!("{} was not found", RUNTIME.title)) {
        return broken(why);
    }
    let mut files = RUNTIME.versions.iter().map(|version| format!("lib{}.so.{version}", RUNTIME.stem));
    let on_the_path = || files.find_map(|file| why_unloadable(&file));
    let fault = matches!(Toolkit::Rocm.root(), Ok(None)).then(on_the_path).flatten();
    fault.map_or_else(|| Absence::new(Api::Hip, why, Some("With an AMD GPU, install ROCm")), broken)
}

pub(crate) fn list(_: Api) -> Listing {
    if cfg!(target_os = "macos") {
        return Err(Absence::new(Api::Hip, "macOS has no HIP", None));
    }
    Toolkit::Rocm.root().map_err(|it| Absence::misconfigured(Api::Hip, it))?;
    let remedy = Some("See whether rocminfo lists a GPU, and what HIP_VISIBLE_DEVICES and ROCR_VISIBLE_DEVICES hide");
    let broken = |error: Error| Absence::broken(Api::Hip, error.to_string(), remedy);
    let hip = Runtime::get().map_err(unloaded)?;
    let mut count = 0;
    // SAFETY: the pointer is to a live integer.
    let status = unsafe {
        match (hip.calls.hipInit)(0) {
            0 => (hip.calls.hipGetDeviceCount)(&raw mut count),
            status => status,
        }
    };
    // ROCm 5 says "invalid device" where there is no GPU.
    if [driver::hipErrorNoDevice, driver::hipErrorInvalidDevice].contains(&status) || (status, count) == (0, 0) {
        let remedy = "With an AMD GPU, load the amdgpu driver, and see that you may open /dev/kfd and /dev/dri \
                      (the groups render and video, or docker run --device), and what HIP_VISIBLE_DEVICES hides";
        return Err(Absence::new(Api::Hip, "HIP finds no GPU", Some(remedy)));
    }
    let version = STATUSES.check(status, "HIP did not start").and_then(|()| hip.version()).map_err(broken)?;
    hip.library.identify(version);
    if version < OLDEST {
        return Err(Absence::broken(Api::Hip, format!("HIP is {version}"), Some("Install ROCm 5.7 or later")));
    }
    (0..count).map(|device| describe(hip, device, count, version).map_err(broken)).collect()
}
