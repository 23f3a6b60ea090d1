//! Lists the devices of every API, and opens one. This is the one place that names each backend.

use itertools::Itertools;
use serde::Serialize;

use crate::{Absence, Api, Backend, Built, Device, Error, Listing, Result, Sensors, Step, device::unify_chips};

struct Provider {
    list: fn(Api) -> Listing,
    open: fn(&Device) -> Result<Box<dyn Backend>>,
    /// [`target`] and [`build`], unless the API compiles in its driver.
    offline: Option<(Target, Build)>,
}

type Target = fn(Api, &str) -> Result<Device>;
type Build = fn(&Device, &Step) -> Result<Option<Built>>;

fn provider(api: Api) -> Result<Provider, Absence> {
    macro_rules! provider {
        ($folder:ident) => {
            Provider { list: crate::$folder::list, open: crate::$folder::open, offline: None }
        };
        ($folder:ident, offline) => {
            Provider { offline: Some((crate::$folder::target, crate::$folder::build)), ..provider!($folder) }
        };
    }
    Ok(match api {
        #[cfg(feature = "vulkan")]
        Api::Vulkan => provider!(wgpu),
        #[cfg(feature = "metal")]
        Api::Metal => provider!(wgpu),
        #[cfg(feature = "dx12")]
        Api::Dx12 => provider!(wgpu),
        #[cfg(feature = "cuda")]
        Api::Cuda => provider!(cuda, offline),
        #[cfg(feature = "opencl")]
        Api::OpenCl => provider!(opencl),
        #[cfg(feature = "hip")]
        Api::Hip => provider!(hip, offline),
        #[cfg(feature = "offload")]
        Api::OpenMp | Api::OpenAcc => provider!(offload, offline),
        Api::Cpu => provider!(cpu, offline),
        #[allow(unreachable_patterns, reason = "a build with every feature leaves no API out")]
        _ => {
            let feature = if matches!(api, Api::OpenMp | Api::OpenAcc) { "offload" } else { api.name() };
            let remedy = format!("Build crossflop with the Cargo feature `{feature}`");
            return Err(Absence::new(api, "it was left out of this build", Some(&remedy)));
        }
    })
}

fn offline_compiler(api: Api) -> Result<(Target, Build)> {
    let provider = provider(api).map_err(|absence| Error::Unsupported(absence.to_string()))?;
    let lack = || Error::Unsupported(format!("{api} compiles in its driver, and keeps no kernels in the cache"));
    provider.offline.ok_or_else(lack)
}

/// Lists one API's devices. No other API's driver is loaded.
pub fn list(api: Api) -> Listing {
    (provider(api)?.list)(api)
}

/// The chip and the architecture of each of an API's GPUs, or of `cpu:0`, with as little loaded as can be.
pub fn architectures(api: Api) -> Result<Vec<(String, String)>, Absence> {
    #[cfg(feature = "cuda")]
    if api == Api::Cuda {
        return crate::cuda::architectures();
    }
    let devices = list(api)?.into_iter().filter(|device| device.kind.is_gpu() || api == Api::Cpu);
    Ok(devices.filter_map(|device| Some((device.chip, device.arch?))).collect())
}

/// A device that stands for all those of an architecture, and needs no driver. An unknown name is unsupported.
pub fn target(api: Api, arch: &str) -> Result<Device> {
    offline_compiler(api).and_then(|(target, _)| target(api, arch))
}

/// Makes sure that the cache has the step's program, if the step has one. The device is not opened.
pub fn build(device: &Device, step: &Step) -> Result<Option<Built>> {
    offline_compiler(device.id.api).and_then(|(_, build)| build(device, step))
}

/// The devices of several APIs, matched by chip, and why the other APIs have none.
#[derive(Debug, Serialize)]
pub struct Inventory {
    pub devices: Vec<Device>,
    pub absent: Vec<Absence>,
}

impl FromIterator<Listing> for Inventory {
    fn from_iter<I: IntoIterator<Item = Listing>>(listings: I) -> Self {
        let (found, absent): (Vec<_>, _) = listings.into_iter().partition_result();
        let mut devices = found.concat();
        unify_chips(&mut devices, &Device::host());
        Self { devices, absent }
    }
}

/// Lists these APIs in this process.
pub fn discover(apis: &[Api]) -> Inventory {
    apis.iter().copied().map(list).collect()
}

/// Opens a device, if its index still means it. When a card drops off the bus, the others move up.
pub fn open(device: &Device) -> Result<Box<dyn Backend>> {
    let gone = |why: String| Error::Failed(format!("{} is gone: {why}", device.id));
    let provider = provider(device.id.api).map_err(|absence| gone(absence.reason))?;
    let listed = list(device.id.api).map_err(|absence| gone(absence.reason))?;
    let now = listed.get(device.id.index).ok_or_else(|| gone("its driver no longer lists it".into()))?;
    let has_moved = now.pci_address().zip(device.pci_address()).is_some_and(|(now, before)| now != before);
    if now.name != device.name || has_moved {
        return Err(gone(format!("{} has taken its place", now.name)));
    }
    (provider.open)(device)
}

/// The device's sensors, from the first vendor's library that is installed and knows the device.
pub fn sensors(device: &Device) -> Option<Box<dyn Sensors>> {
    type Open = fn(&Device) -> Option<Box<dyn Sensors>>;
    const VENDORS: &[Open] = &[
        #[cfg(feature = "nvml")]
        |device| Some(Box::new(crate::sensors::nvml::Nvml::open(device.pci_address()?)?)),
    ];
    VENDORS.iter().find_map(|open| open(device))
}

#[test]
fn an_index_that_now_means_another_device_or_none_is_not_opened() {
    let refusal = |device| open(&device).err().map(|error| error.to_string());
    assert_eq!(refusal(Device::host()), None);
    assert!(refusal(Device { name: "Another".into(), ..Device::host() }).unwrap().contains("has taken its place"));
    assert!(refusal(Device { id: "cpu:1".parse().unwrap(), ..Device::host() }).unwrap().contains("no longer lists"));
}

#[test]
fn an_api_is_absent_for_want_of_its_feature_only_if_that_is_off() {
    let remedy = |api| provider(api).err().and_then(|absence| absence.remedy);
    let expected = |is_on: bool, name| (!is_on).then(|| format!("Build crossflop with the Cargo feature `{name}`"));
    assert_eq!(remedy(Api::OpenCl), expected(cfg!(feature = "opencl"), "opencl"));
    assert_eq!(remedy(Api::OpenAcc), expected(cfg!(feature = "offload"), "offload"));
}
