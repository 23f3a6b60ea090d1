//! Finds the devices that the user named.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use crossflop_backends::{Absence, Api, Cause, Device, DeviceId, Inventory, Kind};
use itertools::Itertools;

use crate::{
    benchmark::{Scale, unknown},
    engine::{Level, Listener, process},
};

/// What one `-d` asks for.
#[derive(Clone, Copy, PartialEq)]
pub enum DeviceFilter {
    /// Every device but the emulators. It stands for a command with no `-d`.
    Real,
    All,
    Api(Api),
    One(DeviceId),
}

pub fn device_filters(names: &[String]) -> Result<Vec<DeviceFilter>> {
    if names.is_empty() {
        return Ok(vec![DeviceFilter::Real]);
    }
    names.iter().flat_map(|list| list.split(',')).map(|name| DeviceFilter::parse(name.trim())).collect()
}

impl DeviceFilter {
    fn parse(text: &str) -> Result<Self> {
        let api = text.split_once(':').map_or(text, |(api, _)| api);
        match api.parse::<Api>().ok() {
            None if text.eq_ignore_ascii_case("all") => Ok(Self::All),
            None => bail!(unknown("device", text, Api::ALL.map(Api::name).into_iter().chain(["all"]))),
            Some(found) if api == text => Ok(Self::Api(found)),
            Some(found) => text.parse().map(Self::One).map_err(|cause| anyhow!("-d: {cause}. Did you mean {found}:0?")),
        }
    }

    pub(super) fn for_profile(self) -> Result<Self> {
        let is_cuda = self.api().is_none_or(|api| api == Api::Cuda);
        ensure!(is_cuda, "-d: CUPTI sees only CUDA devices. For another, use `run --once` under its own profiler");
        Ok(self.api().map_or(Self::Api(Api::Cuda), |_| self))
    }

    pub fn api(self) -> Option<Api> {
        match self {
            Self::Real | Self::All => None,
            Self::Api(api) | Self::One(DeviceId { api, .. }) => Some(api),
        }
    }

    fn includes(self, device: &Device) -> bool {
        match self {
            Self::Real => device.kind != Kind::Emulated,
            Self::All => true,
            Self::Api(api) => device.id.api == api,
            Self::One(id) => device.id == id,
        }
    }

    /// Why no device answers to the name, if none does.
    fn absence(self, Inventory { devices, absent }: &Inventory) -> Option<String> {
        let api = self.api().filter(|_| !devices.iter().any(|device| self.includes(device)))?;
        let name = if let Self::One(id) = self { id.to_string() } else { api.to_string() };
        let present = devices.iter().map(|device| device.id).filter(|id| id.api == api).join(", ");
        let why = absent.iter().find(|absence| absence.api == api).map(ToString::to_string);
        Some(format!("{name} is absent: {}", why.unwrap_or_else(|| format!("there is only {present}."))))
    }
}

pub fn all_devices(watchdog: Option<Duration>) -> Inventory {
    process::inventory(&Api::ALL, process::watchdog(watchdog))
}

/// Fails if one of these APIs is absent because the user has named a wrong toolchain.
pub fn admit_toolchains<'a>(mut absent: impl Iterator<Item = &'a Absence>) -> Result<()> {
    absent.find(|it| it.cause == Cause::Misconfigured).map_or(Ok(()), |absence| bail!("{absence}"))
}

pub struct Devices {
    /// Every API is asked, whichever is named, because default sizes rest on all views of a chip.
    pub found: Vec<Device>,
    pub chosen: Vec<Device>,
    /// A sentence for each name that no device answers to.
    pub absent: Vec<String>,
    /// A sentence for each API that was not named, and whose driver or toolchain is at fault.
    pub broken: Vec<String>,
}

impl Devices {
    /// With no watchdog, the drivers are loaded into this process.
    pub fn find(filters: &[DeviceFilter], watchdog: Option<Duration>) -> Result<Self> {
        let only_cpu = filters.iter().all(|filter| filter.api() == Some(Api::Cpu));
        let is_included = |api| filters.iter().any(|filter| filter.api().is_none_or(|named| named == api));
        // OpenMP and OpenACC tell nothing new of a chip, and take a compiler's time to list.
        let is_needed = |&api: &Api| is_included(api) || !only_cpu && ![Api::OpenMp, Api::OpenAcc].contains(&api);
        let inventory = process::inventory(&Api::ALL.into_iter().filter(is_needed).collect_vec(), watchdog);
        admit_toolchains(inventory.absent.iter().filter(|absence| is_included(absence.api)))?;
        let is_unnamed = |absence: &&Absence| filters.iter().all(|filter| filter.api() != Some(absence.api));
        let broken = inventory.absent.iter().filter(|absence| absence.cause != Cause::Missing).filter(is_unnamed);
        let is_chosen = |device: &&Device| filters.iter().any(|filter| filter.includes(device));
        Ok(Self {
            chosen: inventory.devices.iter().filter(is_chosen).cloned().collect(),
            absent: filters.iter().filter_map(|filter| filter.absence(&inventory)).collect(),
            broken: broken.map(|absence| format!("{} is left out: {absence}", absence.api)).collect(),
            found: inventory.devices,
        })
    }

    pub fn scaled(&self) -> Vec<(&Device, Scale)> {
        self.chosen.iter().map(|device| (device, Scale::of(device, &self.found))).collect()
    }

    pub fn explain(&self, filters: &[DeviceFilter], has_no_jobs: bool, listener: &dyn Listener) {
        self.absent.iter().for_each(|line| listener.say(Level::Error, line));
        self.broken.iter().for_each(|line| listener.say(Level::Warning, line));
        if filters == [DeviceFilter::Real] && !self.chosen.iter().any(|device| device.kind.is_gpu()) {
            let note = match has_no_jobs && self.found.iter().any(|device| device.kind == Kind::Emulated) {
                true => "no GPU was found. `-d all` adds the drivers that emulate one on the CPU.",
                false => "no GPU was found, so only the CPU is measured. `crossflop devices` says why.",
            };
            listener.say(Level::Note, note);
        }
    }
}
