//! What `build` builds for: the architectures that were named, or the devices at hand.

use std::time::Duration;

use crossflop_backends::{Api, Device, Error, Kind};
use itertools::Itertools;

use crate::{
    benchmark::Scale,
    engine::{
        Exit, Level, Listener, UsageError, process,
        schedule::{DeviceFilter, Devices},
    },
};

/// The APIs whose kernels go through the cache. The others' drivers compile for themselves.
const COMPILING: [Api; 5] = [Api::Cuda, Api::Hip, Api::OpenMp, Api::OpenAcc, Api::Cpu];

pub(super) fn compiling(api: Api) -> Result<Api, UsageError> {
    let refusal = || {
        UsageError(format!(
            "-d: {api} compiles in its driver. These have architectures: {}",
            COMPILING.map(Api::name).join(", ")
        ))
    };
    COMPILING.contains(&api).then_some(api).ok_or_else(refusal)
}

/// One architecture under one API.
pub(super) struct Target {
    /// There is at least one. They may differ in anything but their API and architecture.
    pub devices: Vec<Device>,
    pub scales: Vec<Scale>,
}

impl Target {
    /// An architecture's name does not tell a device's memory, its cache, or whether a GPU has memory of its own.
    fn any_like(device: Device) -> Self {
        let kinds = if device.kind.is_gpu() { vec![Kind::Discrete, Kind::Integrated] } else { vec![device.kind] };
        let devices: Vec<_> = kinds.into_iter().map(|kind| Device { kind, ..device.clone() }).collect();
        Self { scales: devices.iter().flat_map(Scale::ladder).collect(), devices }
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.devices[0].id.api, self.arch())
    }

    pub fn arch(&self) -> &str {
        self.devices[0].arch.as_deref().unwrap_or_default()
    }
}

/// The targets of the named architectures, and the exit status so far.
pub(super) fn named(
    archs: &[String],
    filters: &[DeviceFilter],
    watchdog: Option<Duration>,
    listener: &dyn Listener,
) -> Result<(Vec<Target>, Exit), UsageError> {
    let apis =
        filters.iter().flat_map(|it| it.api().map_or(COMPILING.to_vec(), |api| vec![api])).unique().collect_vec();
    let (mut targets, mut exit, mut fitted) = (Vec::new(), Exit::Fine, Vec::new());
    for arch in archs.iter().map(|arch| arch.trim()).unique() {
        let mut refusals = Vec::new();
        for &api in &apis {
            match process::target(api, arch, watchdog) {
                Ok(device) => targets.push(Target::any_like(device)),
                Err(Error::Unsupported(why)) => {
                    refusals.push(format!("\n  {api}: {why}"));
                    continue;
                }
                Err(mistake @ Error::Invalid(_)) => return Err(mistake.into()),
                Err(fault) => {
                    listener.say(Level::Error, format_args!("{api} {arch}: {fault}"));
                    exit = Exit::Fault;
                }
            }
            fitted.push(api);
        }
        if refusals.len() == apis.len() {
            return Err(UsageError(format!(
                "--arch: there is no architecture `{}` under{}",
                arch.escape_debug(),
                refusals.concat()
            )));
        }
    }
    match filters.iter().filter_map(|it| it.api()).find(|api| !fitted.contains(api)) {
        Some(api) => Err(UsageError(format!("-d {api}: no --arch is one of its architectures"))),
        None => Ok((targets, exit)),
    }
}

/// The targets of the devices here, and the exit status so far.
pub(super) fn at_hand(
    filters: &[DeviceFilter],
    watchdog: Option<Duration>,
    listener: &dyn Listener,
) -> Result<(Vec<Target>, Exit), UsageError> {
    let devices = Devices::find(filters, watchdog)?;
    devices
        .absent
        .iter()
        .for_each(|line| listener.say(Level::Error, format_args!("{line} With --arch, `build` needs no device.")));
    devices.broken.iter().for_each(|line| listener.say(Level::Warning, line));
    let mut targets: Vec<Target> = Vec::new();
    for device in devices.chosen.into_iter().filter(|device| COMPILING.contains(&device.id.api)) {
        let scale = Scale::of(&device, &devices.found);
        match targets.iter_mut().find(|it| it.devices[0].id.api == device.id.api && it.devices[0].arch == device.arch) {
            Some(target) => {
                target.devices.push(device);
                target.scales.push(scale);
            }
            None => targets.push(Target { devices: vec![device], scales: vec![scale] }),
        }
    }
    Ok((targets, if devices.absent.is_empty() { Exit::Fine } else { Exit::Absent }))
}
