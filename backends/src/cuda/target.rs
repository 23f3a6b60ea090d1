//! Builds for an architecture, with no driver and no GPU.

use super::{cub::Cub, devices, kernels::translation, nvrtc};
use crate::{Api, Built, Device, Error, Language, Limits, Result, Routine, Step, matrices, toolchain::Toolkit};

/// What CUDA 12 and 13 know between them.
const KNOWN: [i32; 21] = [50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 88, 89, 90, 100, 101, 103, 110, 120, 121];

/// They are the same for all of those.
const LIMITS: Limits = Limits {
    buffer_bytes: u64::MAX,
    binding_bytes: u64::MAX,
    workgroups: [i32::MAX as u32, 65_535, 65_535],
    workgroup_size: 1024,
    workgroup_shape: [1024, 1024, 64],
    workgroup_bytes: 48 << 10,
};

fn capability(arch: &str) -> Result<i32> {
    let number = arch.strip_prefix("sm_").and_then(|number| number.parse().ok());
    let number = number.filter(|number| arch == format!("sm_{number}"));
    number
        .ok_or_else(|| Error::Unsupported("its architectures are named as sm_90 is, with no letter at the end".into()))
}

pub(crate) fn target(arch: &str) -> Result<Device> {
    let capability = capability(arch)?;
    Toolkit::Cuda.root()?;
    if !KNOWN.contains(&capability) && !nvrtc::architectures().unwrap_or_default().contains(&capability) {
        return Err(Error::Unsupported(format!("NVIDIA has no {arch}")));
    }
    let (compiler, notes) = devices::compiler(capability);
    let matrix_side = matrices::side(matrices::translated(capability));
    Ok(Device { compiler, notes, matrix_side, ..Device::of_arch(Api::Cuda, arch, LIMITS) })
}

/// The driver assembles PTX by itself.
pub(crate) fn build(device: &Device, step: &Step) -> Result<Option<Built>> {
    let capability = capability(device.arch.as_deref().unwrap_or_default())?;
    let built = match step {
        Step::Dispatch(dispatch) => {
            nvrtc::Unit::translation(&translation(dispatch, device.limits, capability)?.1, capability).build()
        }
        Step::Launch(launch) if launch.language == Language::Cuda => {
            nvrtc::Unit::own(&launch.source, &launch.entry, capability).build()
        }
        Step::Library(Routine::Primitive(_)) => Cub::build(capability),
        _ => return Ok(None),
    };
    built.map(Some)
}
