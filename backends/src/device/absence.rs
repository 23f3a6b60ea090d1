//! Why an API has no device, and what to do about that.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Api, Device, environment::Misconfigured};

/// One API's devices, before they are matched with those of the others.
pub type Listing = Result<Vec<Device>, Absence>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// There is no driver, or it has no device, or the API was left out of the build.
    Missing,
    /// The driver is there, and fails, crashes or hangs.
    Broken,
    /// An environment variable names a toolchain that is none.
    #[serde(rename = "misnamed")]
    Misconfigured,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Absence {
    pub api: Api,
    pub cause: Cause,
    pub reason: String,
    /// How to get the API, where it can be had on this system.
    pub remedy: Option<String>,
}

impl Absence {
    pub fn new(api: Api, reason: impl Into<String>, remedy: Option<&str>) -> Self {
        Self { api, cause: Cause::Missing, reason: reason.into(), remedy: remedy.map(str::to_owned) }
    }

    pub fn broken(api: Api, reason: impl Into<String>, remedy: Option<&str>) -> Self {
        Self { cause: Cause::Broken, ..Self::new(api, reason, remedy) }
    }

    pub(crate) fn misconfigured(api: Api, mistake: Misconfigured) -> Self {
        let remedy = format!("Correct {}, or unset it", mistake.variable);
        Self { cause: Cause::Misconfigured, ..Self::new(api, mistake.to_string(), Some(&remedy)) }
    }

    pub(crate) fn left_out(api: Api) -> Self {
        let feature = if matches!(api, Api::OpenMp | Api::OpenAcc) { "offload" } else { api.name() };
        let remedy = format!("Build crossflop with the Cargo feature `{feature}`");
        Self::new(api, "it was left out of this build", Some(&remedy))
    }
}

impl fmt::Display for Absence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.", self.reason)?;
        self.remedy.iter().try_for_each(|remedy| write!(f, " {remedy}."))
    }
}
