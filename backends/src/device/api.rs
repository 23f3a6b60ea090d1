//! The APIs, and the ids by which a user names their devices.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay};

/// The variants are in the order in which devices are listed and run.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Api {
    Vulkan,
    Metal,
    Dx12,
    Cuda,
    OpenCl,
    Hip,
    OpenMp,
    OpenAcc,
    Cpu,
}

impl Api {
    pub const ALL: [Self; 9] = *<Self as strum::VariantArray>::VARIANTS.as_array().expect("the count of variants");

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    /// Whether the API's WGSL goes through the system's C compiler.
    pub fn runs_c(self) -> bool {
        matches!(self, Self::OpenMp | Self::OpenAcc | Self::Cpu)
    }
}

/// A processor as one API sees it, written `API:INDEX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr)]
pub struct DeviceId {
    pub api: Api,
    pub index: usize,
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.api, self.index)
    }
}

impl FromStr for DeviceId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split_once(':')
            .and_then(|(api, index)| Some(Self { api: Api::named(api)?, index: index.parse().ok()? }))
            .ok_or_else(|| format!("`{text}` is not API:INDEX"))
    }
}
