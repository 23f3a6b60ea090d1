//! Why an API has no device, and what to do about that.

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

#[derive(Clone, Debug, derive_more::Display, Serialize, Deserialize)]
#[display("{reason}.{}", remedy.as_ref().map(|remedy| format!(" {remedy}.")).unwrap_or_default())]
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
}
