//! Finds the devices that the user named.

use std::time::Duration;

use crossflop_backends::{Absence, Api, Cause, Device, DeviceId, Inventory, Kind};

use super::Usage;
use crate::{catalog::unknown, isolate};

/// What one `-d` asks for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wanted {
    /// Every device but the emulators.
    Real,
    All,
    Api(Api),
    One(DeviceId),
}

impl Wanted {
    fn parse(text: &str) -> Result<Self, Usage> {
        let api = text.split_once(':').map_or(text, |(api, _)| api);
        match Api::named(api) {
            None if text.eq_ignore_ascii_case("all") => Ok(Self::All),
            None => Err(Usage(unknown("device", text, Api::ALL.map(Api::name).into_iter().chain(["all"])))),
            Some(found) if api == text => Ok(Self::Api(found)),
            Some(found) => {
                text.parse().map(Self::One).map_err(|cause| Usage(format!("-d: {cause}. Did you mean {found}:0?")))
            }
        }
    }

    pub fn from_arguments(arguments: &[String]) -> Result<Vec<Self>, Usage> {
        if arguments.is_empty() {
            return Ok(vec![Self::Real]);
        }
        arguments.iter().flat_map(|list| list.split(',')).map(|text| Self::parse(text.trim())).collect()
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

    /// Why no device answers to a name.
    fn absence(self, survey: &Inventory) -> Option<String> {
        let api = self.api().filter(|_| !survey.devices.iter().any(|device| self.includes(device)))?;
        let name = if let Self::One(id) = self { id.to_string() } else { api.to_string() };
        let present: Vec<_> =
            survey.devices.iter().filter(|device| device.id.api == api).map(|device| device.id.to_string()).collect();
        let why = survey.absent.iter().find(|absence| absence.api == api).map(ToString::to_string);
        Some(format!("{name} is absent: {}", why.unwrap_or_else(|| format!("there is only {}.", present.join(", ")))))
    }
}

pub(super) struct Devices {
    /// Every API is asked, whichever is named, because default sizes rest on all views of a chip.
    pub found: Vec<Device>,
    pub chosen: Vec<Device>,
    /// A line for each name that nothing answers to.
    pub absent: Vec<String>,
    /// A line for each API that was not named, and whose driver or toolchain is at fault.
    pub broken: Vec<String>,
}

/// Fails if one of these APIs is absent because the user has named a wrong toolchain.
pub(super) fn admit_toolchains<'a>(mut absent: impl Iterator<Item = &'a Absence>) -> Result<(), Usage> {
    absent
        .find(|absence| absence.cause == Cause::Misconfigured)
        .map_or(Ok(()), |absence| Err(Usage(absence.to_string())))
}

/// With no watchdog, the drivers are loaded into this process.
pub(super) fn devices(wanted: &[Wanted], watchdog: Option<Duration>) -> Result<Devices, Usage> {
    let only_cpu = wanted.iter().all(|wanted| wanted.api() == Some(Api::Cpu));
    let is_named = |api| wanted.iter().any(|wanted| wanted.api().is_none_or(|named| named == api));
    // OpenMP and OpenACC tell nothing new of a chip, and take a compiler's time to list.
    let is_needed = |&api: &Api| is_named(api) || !only_cpu && ![Api::OpenMp, Api::OpenAcc].contains(&api);
    let apis: &Vec<_> = &Api::ALL.into_iter().filter(is_needed).collect();
    let survey = watchdog.map_or_else(|| isolate::survey_here(apis), |limit| isolate::survey(apis, limit));
    admit_toolchains(survey.absent.iter().filter(|absence| is_named(absence.api)))?;
    let is_unnamed = |absence: &&Absence| wanted.iter().all(|wanted| wanted.api() != Some(absence.api));
    Ok(Devices {
        chosen: survey
            .devices
            .iter()
            .filter(|device| wanted.iter().any(|wanted| wanted.includes(device)))
            .cloned()
            .collect(),
        absent: wanted.iter().filter_map(|wanted| wanted.absence(&survey)).collect(),
        broken: survey
            .absent
            .iter()
            .filter(|absence| absence.cause != Cause::Missing)
            .filter(is_unnamed)
            .map(|absence| format!("{} is left out: {absence}", absence.api))
            .collect(),
        found: survey.devices,
    })
}
