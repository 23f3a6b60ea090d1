//! Lists the devices of every API, and opens one. This is the one place that names each backend.

use serde::Serialize;

use crate::{Absence, Api, Backend, Built, Device, Error, Result, Step, chips, cpu, cuda, hip, offload, opencl, wgpu};

#[derive(Clone, Debug, Default, Serialize)]
pub struct Inventory {
    pub devices: Vec<Device>,
    pub absent: Vec<Absence>,
}

/// One API's devices, before they are matched with those of the others.
pub type Listing = Result<Vec<Device>, Absence>;

/// Loads the driver of this API, and of no other.
pub fn list(api: Api) -> Listing {
    match api {
        Api::Vulkan | Api::Metal | Api::Dx12 => wgpu::devices(api),
        Api::Cuda => cuda::devices(),
        Api::OpenCl => opencl::devices(),
        Api::Cpu => cpu::devices(),
        Api::Hip => hip::devices(),
        Api::OpenMp | Api::OpenAcc => offload::devices(api),
    }
}

/// The chip and the architecture of each of an API's GPUs, or of `cpu:0`, with as little loaded as can be.
pub fn architectures(api: Api) -> Result<Vec<(String, String)>, Absence> {
    if api == Api::Cuda {
        return cuda::architectures();
    }
    Ok(list(api)?
        .into_iter()
        .filter(|it| it.kind.is_gpu() || api == Api::Cpu)
        .filter_map(|it| Some((it.chip, it.arch?)))
        .collect())
}

fn no_building(api: Api) -> Error {
    Error::Unsupported(format!("{api} compiles in its driver, and keeps no kernels in the cache"))
}

/// Stands for every device of an architecture, and needs no driver. A name that the API does not know is unsupported.
pub fn target(api: Api, arch: &str) -> Result<Device> {
    match api {
        Api::Cuda => cuda::target(arch),
        Api::Cpu => cpu::target(arch),
        Api::Hip => hip::target(arch),
        Api::OpenMp | Api::OpenAcc => offload::target(api, arch),
        _ => Err(no_building(api)),
    }
}

/// Sees to it that the cache has the step's program, if it has one. The device is not opened.
pub fn build(device: &Device, step: &Step) -> Result<Option<Built>> {
    match device.id.api {
        Api::Cuda => cuda::build(device, step),
        Api::Cpu => cpu::build(step),
        Api::Hip => hip::build(device, step),
        Api::OpenMp | Api::OpenAcc => offload::build(device, step),
        api => Err(no_building(api)),
    }
}

impl FromIterator<Listing> for Inventory {
    fn from_iter<I: IntoIterator<Item = Listing>>(listings: I) -> Self {
        let mut inventory = Self::default();
        for listing in listings {
            match listing {
                Ok(devices) => inventory.devices.extend(devices),
                Err(absence) => inventory.absent.push(absence),
            }
        }
        chips::unify(&mut inventory.devices, &cpu::device());
        inventory
    }
}

/// Lists these APIs in this process.
pub fn discover(apis: &[Api]) -> Inventory {
    apis.iter().copied().map(list).collect()
}

/// When a card drops off the bus the others move up, and its index would open one of them.
fn confirm(device: &Device) -> Result<()> {
    let gone = |why: String| Error::Failed(format!("{} is gone: {why}", device.id));
    let listed = list(device.id.api).map_err(|absence| gone(absence.reason))?;
    let now = listed.get(device.id.index).ok_or_else(|| gone("its driver no longer lists it".into()))?;
    let has_moved = now.pci_address().zip(device.pci_address()).is_some_and(|(now, before)| now != before);
    if now.name != device.name || has_moved {
        return Err(gone(format!("{} has taken its place", now.name)));
    }
    Ok(())
}

pub fn open(device: &Device) -> Result<Box<dyn Backend>> {
    confirm(device)?;
    Ok(match device.id.api {
        Api::Vulkan | Api::Metal | Api::Dx12 => Box::new(wgpu::Wgpu::open(device)?),
        Api::Cuda => Box::new(cuda::open(device)?),
        Api::OpenCl => Box::new(opencl::OpenCl::open(device, None)?),
        Api::Cpu => Box::new(cpu::Cpu::open()?),
        Api::Hip => Box::new(hip::open(device)?),
        Api::OpenMp | Api::OpenAcc => Box::new(offload::Offload::open(device)?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_index_that_now_means_another_device_or_none_is_not_opened() {
        let refusal = |device| open(&device).err().map(|error| error.to_string());
        assert_eq!(refusal(cpu::device()), None);
        assert!(refusal(Device { name: "Another".into(), ..cpu::device() }).unwrap().contains("has taken its place"));
        assert!(refusal(Device { id: "cpu:1".parse().unwrap(), ..cpu::device() }).unwrap().contains("no longer lists"));
    }
}
