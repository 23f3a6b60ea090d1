//! Lists the devices of every API, and opens one. This is the one place that names each backend.

use serde::Serialize;

use crate::{Absence, Api, Backend, Device, Error, Result, catch_panic, chips, cpu, cuda, opencl, wgpu};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Survey {
    pub devices: Vec<Device>,
    pub absent: Vec<Absence>,
}

const NO_BACKEND: &str = "this version of crossflop has no backend for it";

/// Loads the drivers of these APIs, and of no other.
pub fn discover(apis: &[Api]) -> Survey {
    let mut survey = Survey::default();
    for &api in apis {
        let found = catch_panic(|| match api {
            Api::Vulkan | Api::Metal | Api::Dx12 => wgpu::devices(api),
            Api::Cuda => cuda::devices(),
            Api::OpenCl => opencl::devices(),
            Api::Cpu => Ok(vec![cpu::device()]),
            Api::Hip | Api::OpenMp | Api::OpenAcc => Err(Absence::new(api, NO_BACKEND, None)),
        });
        match found {
            Ok(Ok(devices)) => survey.devices.extend(devices),
            Ok(Err(absence)) => survey.absent.push(absence),
            Err(panic) => survey.absent.push(Absence::new(api, format!("listing its devices {panic}"), None)),
        }
    }
    chips::unify(&mut survey.devices, &cpu::device());
    survey
}

pub fn open(device: &Device) -> Result<Box<dyn Backend>> {
    Ok(match device.id.api {
        Api::Vulkan | Api::Metal | Api::Dx12 => Box::new(wgpu::Wgpu::open(device)?),
        Api::Cuda => Box::new(cuda::Cuda::open(device)?),
        Api::OpenCl => Box::new(opencl::OpenCl::open(device)?),
        Api::Cpu => Box::new(cpu::Cpu::open()?),
        Api::Hip | Api::OpenMp | Api::OpenAcc => return Err(Error::Unsupported(NO_BACKEND.into())),
    })
}
