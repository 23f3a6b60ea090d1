//! One device as its API lists it: the id by which a user names it, and its facts.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_with::{DeserializeFromStr, SerializeDisplay, skip_serializing_none};

use crate::{Limits, Topology};

/// The variants are in the order in which devices are listed and run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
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
    #[default]
    Cpu,
}

impl Api {
    pub const ALL: [Self; 9] = *<Self as strum::VariantArray>::VARIANTS.as_array().expect("the count of variants");

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether the API's WGSL goes through the system's C compiler.
    pub fn runs_c(self) -> bool {
        matches!(self, Self::OpenMp | Self::OpenAcc | Self::Cpu)
    }
}

/// A processor as one API sees it, written `API:INDEX`.
#[derive(derive_more::Display, SerializeDisplay, DeserializeFromStr)]
#[display("{api}:{index}")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceId {
    pub api: Api,
    pub index: usize,
}

impl FromStr for DeviceId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split_once(':')
            .and_then(|(api, index)| Some(Self { api: api.parse().ok()?, index: index.parse().ok()? }))
            .ok_or_else(|| format!("`{text}` is not API:INDEX"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU API whose driver runs on the CPU.
    Emulated,
    #[default]
    Cpu,
}

impl Kind {
    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Discrete | Self::Integrated)
    }
}

/// What a chip could do in theory. Each is given only where it is known.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ceilings {
    /// The bandwidth of the device's memory, in B/s.
    pub bandwidth: Option<f64>,
    /// The bandwidth of its link to the host, in B/s each way.
    pub link: Option<f64>,
    /// The FLOP/s at the highest clock, without matrix units, as are the next two.
    pub f32: Option<f64>,
    pub f64: Option<f64>,
    pub f16: Option<f64>,
    /// The OP/s, where a multiply-add is two.
    pub i32: Option<f64>,
    /// The evaluations a second of exp, sin and the like, in f32.
    pub special: Option<f64>,
    /// The FLOP/s on the matrix units, without sparsity, for f16 or bf16 into f32. The next three are for their types.
    pub matrix_f16: Option<f64>,
    pub matrix_tf32: Option<f64>,
    pub matrix_fp8: Option<f64>,
    pub matrix_f64: Option<f64>,
    /// The OP/s on the matrix units.
    pub matrix_i8: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Device {
    pub id: DeviceId,
    /// What the API calls the device.
    pub name: String,
    /// The chip's name, which is the same under every API.
    pub model: String,
    /// What tells twin cards apart: the PCI address, where an API gives it.
    pub chip: String,
    pub kind: Kind,
    /// What its kernels are compiled for, such as `sm_90` or `gfx942`, under an API that compiles ahead.
    pub arch: Option<String>,
    pub driver: String,
    /// What compiles WGSL, or its translation, for this device.
    pub compiler: Option<String>,
    pub memory_bytes: Option<u64>,
    /// The size of the last-level cache.
    pub cache_bytes: Option<u64>,
    /// NVIDIA's multiprocessors, or AMD's compute units, under their own APIs.
    pub units: Option<u32>,
    /// The chip's theoretical rates, which are the same under every API.
    pub ceilings: Option<Ceilings>,
    pub topology: Topology,
    pub f64: bool,
    /// The side of the largest square cooperative matrices of f16 that WGSL can multiply into f32.
    pub matrix_side: Option<u32>,
    pub limits: Limits,
    /// What is missing for the device to run everything, and how to get it.
    pub notes: Vec<String>,
}

impl Device {
    pub(crate) fn new(id: DeviceId, name: String, kind: Kind, limits: Limits) -> Self {
        Self { id, model: name.clone(), name, kind, f64: true, limits, ..Self::default() }
    }

    /// A device that stands for every GPU of an architecture, where none need be present.
    pub(crate) fn of_arch(api: Api, arch: &str, limits: Limits) -> Self {
        let device = Self::new(DeviceId { api, index: 0 }, arch.into(), Kind::Discrete, limits);
        Self { chip: arch.into(), arch: Some(arch.into()), ..device }
    }

    /// The chip, if it is named by its PCI address.
    pub fn pci_address(&self) -> Option<&str> {
        let is_address =
            self.chip.contains(':') && self.chip.chars().all(|c| c.is_ascii_hexdigit() || ":.".contains(c));
        is_address.then_some(&self.chip)
    }
}
