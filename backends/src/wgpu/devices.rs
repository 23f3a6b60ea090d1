//! Lists wgpu's adapters under one API, or says why there are none.

use wgpu::{
    Adapter, Backends, CooperativeScalarType, DeviceType, Features, Instance, InstanceDescriptor, InstanceFlags,
};

use crate::{
    Absence, Api, Device, DeviceId, Kind, Limits, Listing,
    compile::matrices::{self, Product},
};

fn backend(api: Api) -> (Backends, &'static str) {
    match api {
        Api::Metal => (Backends::METAL, "MSL"),
        Api::Dx12 => (Backends::DX12, "HLSL"),
        _ => (Backends::VULKAN, "SPIR-V"),
    }
}

/// The API's adapters, in the order that gives devices their indices.
pub(super) fn adapters(api: Api) -> Vec<Adapter> {
    let (backends, _) = backend(api);
    if !Instance::enabled_backend_features().contains(backends) {
        return Vec::new();
    }
    // A debug build would otherwise switch validation layers on, and time them.
    let flags = InstanceFlags::empty();
    let descriptor = InstanceDescriptor { backends, flags, ..InstanceDescriptor::new_without_display_handle() };
    pollster::block_on(Instance::new(descriptor).enumerate_adapters(backends))
}

/// The largest heap of device memory. wgpu does not report it, so Vulkan is asked directly.
#[cfg(all(feature = "vulkan", any(target_os = "linux", windows)))]
fn memory(adapter: &Adapter) -> Option<u64> {
    const DEVICE_LOCAL: u32 = 1;
    // SAFETY: the handles are only queried, while the adapter keeps them alive.
    let properties = unsafe {
        let vulkan = adapter.as_hal::<wgpu::hal::api::Vulkan>()?;
        vulkan.shared_instance().raw_instance().get_physical_device_memory_properties(vulkan.raw_physical_device())
    };
    let heaps = properties.memory_heaps_as_slice().iter();
    heaps.filter(|heap| heap.flags.as_raw() & DEVICE_LOCAL != 0).map(|heap| heap.size).max()
}

/// The products of cooperative matrices that the adapter has and WGSL can name.
pub(super) fn products(adapter: &Adapter) -> Vec<Product> {
    if !adapter.features().contains(Features::EXPERIMENTAL_COOPERATIVE_MATRIX) {
        return Vec::new();
    }
    let float = |ty| match ty {
        CooperativeScalarType::F16 => Some(naga::Scalar::F16),
        CooperativeScalarType::F32 => Some(naga::Scalar::F32),
        _ => None,
    };
    let listed = adapter.cooperative_matrix_properties().into_iter().filter_map(|it| {
        let (factors, sums) = (float(it.ab_type)?, float(it.cr_type)?);
        Some(Product { rows: it.m_size, columns: it.n_size, depth: it.k_size, factors, sums, subgroup_size: None })
    });
    listed.collect()
}

fn describe(id: DeviceId, adapter: &Adapter) -> Device {
    let (info, limits) = (adapter.get_info(), adapter.limits());
    let kind = match info.device_type {
        DeviceType::Cpu => Kind::Emulated,
        DeviceType::IntegratedGpu => Kind::Integrated,
        _ => Kind::Discrete,
    };
    let (_, language) = backend(id.api);
    let limits = Limits {
        buffer_bytes: limits.max_buffer_size,
        binding_bytes: limits.max_storage_buffer_binding_size,
        workgroups: [limits.max_compute_workgroups_per_dimension; 3],
        workgroup_size: limits.max_compute_invocations_per_workgroup,
        workgroup_shape: [
            limits.max_compute_workgroup_size_x,
            limits.max_compute_workgroup_size_y,
            limits.max_compute_workgroup_size_z,
        ],
        workgroup_bytes: limits.max_compute_workgroup_storage_size,
    };
    Device {
        chip: info.device_pci_bus_id.to_lowercase(),
        driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
        compiler: Some(format!("naga to {language}")),
        // An emulator's heap is a made-up number; it has the host's memory.
        #[cfg(all(feature = "vulkan", any(target_os = "linux", windows)))]
        memory_bytes: memory(adapter).filter(|_| kind != Kind::Emulated),
        f64: adapter.features().contains(Features::SHADER_F64),
        matrix_side: matrices::side(&products(adapter)),
        ..Device::new(id, info.name, kind, limits)
    }
}

fn absence(api: Api) -> Absence {
    match api {
        Api::Metal if !cfg!(target_vendor = "apple") => Absence::new(api, "only macOS has it", None),
        Api::Dx12 if !cfg!(windows) => Absence::new(api, "only Windows has it", None),
        Api::Vulkan if cfg!(target_vendor = "apple") => Absence::new(api, "on macOS the GPU is under metal", None),
        Api::Vulkan => {
            let remedy = "Install your GPU's driver; on Debian add libvulkan1, and libegl1 for NVIDIA's. \
                          mesa-vulkan-drivers has AMD's, Intel's, and lavapipe for any CPU";
            Absence::new(api, "no loader (libvulkan.so.1, vulkan-1.dll), or no driver with a device", Some(remedy))
        }
        _ => Absence::new(api, "no adapter was found", Some("Install your GPU's driver")),
    }
}

pub(crate) fn list(api: Api) -> Listing {
    let adapters = adapters(api);
    if adapters.is_empty() {
        return Err(absence(api));
    }
    Ok(adapters.iter().enumerate().map(|(index, adapter)| describe(DeviceId { api, index }, adapter)).collect())
}
