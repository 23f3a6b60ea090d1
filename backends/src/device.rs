//! What is known of a device before it is opened.

use std::{fmt, str::FromStr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Kernel, Result, Topology, toolchain::Misconfigured};

/// In the order in which devices are listed and run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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
    pub const ALL: [Self; 9] = [
        Self::Vulkan,
        Self::Metal,
        Self::Dx12,
        Self::Cuda,
        Self::OpenCl,
        Self::Hip,
        Self::OpenMp,
        Self::OpenAcc,
        Self::Cpu,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Vulkan => "vulkan",
            Self::Metal => "metal",
            Self::Dx12 => "dx12",
            Self::Cuda => "cuda",
            Self::OpenCl => "opencl",
            Self::Hip => "hip",
            Self::OpenMp => "openmp",
            Self::OpenAcc => "openacc",
            Self::Cpu => "cpu",
        }
    }

    /// Whether its WGSL goes through the system's C compiler.
    pub fn runs_c(self) -> bool {
        matches!(self, Self::OpenMp | Self::OpenAcc | Self::Cpu)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|api| api.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A processor as one API sees it, written `API:INDEX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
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

impl From<DeviceId> for String {
    fn from(id: DeviceId) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for DeviceId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU API whose driver runs on the CPU.
    Emulated,
    Cpu,
}

impl Kind {
    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Discrete | Self::Integrated)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// The largest allocation.
    pub buffer_bytes: u64,
    /// The largest span that a kernel can be given.
    pub binding_bytes: u64,
    pub workgroups: [u32; 3],
    /// Invocations in a workgroup.
    pub workgroup_size: u32,
    /// Likewise, along each dimension.
    pub workgroup_shape: [u32; 3],
    pub workgroup_bytes: u32,
}

/// Skips work that needs more of something than the device has.
pub(crate) fn within<T: PartialOrd + fmt::Display>(wanted: T, limit: T, what: &str) -> Result<()> {
    if wanted > limit {
        Err(Error::Unsupported(format!("needs {wanted} {what}; the limit is {limit}")))
    } else {
        Ok(())
    }
}

impl Limits {
    pub(crate) fn admit_grid(&self, workgroups: [u32; 3], size: [u32; 3]) -> Result<()> {
        within(size.into_iter().fold(1, u32::saturating_mul), self.workgroup_size, "invocations in a workgroup")?;
        let shapes = [(size, self.workgroup_shape, "invocations"), (workgroups, self.workgroups, "workgroups")];
        match shapes.into_iter().find(|(wanted, limit, _)| wanted.iter().zip(limit).any(|(it, most)| it > most)) {
            Some((wanted, limit, what)) => {
                Err(Error::Unsupported(format!("needs {wanted:?} {what}; the limit is {limit:?}")))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn admit(&self, kernel: Kernel, workgroups: [u32; 3]) -> Result<()> {
        within(kernel.workgroup_bytes(), self.workgroup_bytes, "bytes of workgroup memory")?;
        self.admit_grid(workgroups, kernel.workgroup_size())
    }
}

/// What a chip could do in theory. Each is given only where it is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ceilings {
    /// Of the device's memory, in B/s.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bandwidth: Option<f64>,
    /// Of its link to the host, in B/s each way.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<f64>,
    /// In FLOP/s at the highest clock, without matrix units.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub f32: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub f64: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub f16: Option<f64>,
    /// In OP/s, where a multiply-add is two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub i32: Option<f64>,
    /// Evaluations a second of exp, sin and the like, in f32.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub special: Option<f64>,
    /// In FLOP/s on the matrix units, without sparsity, for f16 or bf16 into f32.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix_f16: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix_tf32: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix_fp8: Option<f64>,
    /// In OP/s.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matrix_i8: Option<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Device {
    pub id: DeviceId,
    /// What the API calls it.
    pub name: String,
    /// The same under every API.
    pub model: String,
    /// Tells twin cards apart: the PCI address, where an API gives it.
    pub chip: String,
    pub kind: Kind,
    /// What its kernels are compiled for, such as `sm_90` or `gfx942`, under an API that compiles ahead.
    pub arch: Option<String>,
    pub driver: String,
    /// What compiles WGSL, or its translation, for this device.
    pub compiler: Option<String>,
    pub memory_bytes: Option<u64>,
    /// The last-level cache.
    pub cache_bytes: Option<u64>,
    /// NVIDIA's multiprocessors, or AMD's compute units, under their own APIs.
    pub units: Option<u32>,
    /// The same under every API.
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
    /// Stands for every GPU of an architecture, where none need be present.
    pub(crate) fn of_arch(api: Api, arch: &str, limits: Limits) -> Self {
        Self {
            id: DeviceId { api, index: 0 },
            name: arch.into(),
            model: arch.into(),
            chip: arch.into(),
            kind: Kind::Discrete,
            arch: Some(arch.into()),
            driver: String::new(),
            compiler: None,
            memory_bytes: None,
            cache_bytes: None,
            units: None,
            ceilings: None,
            topology: Topology::default(),
            f64: true,
            matrix_side: None,
            limits,
            notes: Vec::new(),
        }
    }

    /// The chip, if it is named by its PCI address.
    pub fn pci_address(&self) -> Option<&str> {
        let is_address =
            self.chip.contains(':') && self.chip.chars().all(|c| c.is_ascii_hexdigit() || ":.".contains(c));
        is_address.then_some(&self.chip)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// There is no driver, or it has no device.
    Missing,
    /// The driver is there, and fails, crashes or hangs.
    Broken,
    /// An environment variable names a toolchain that is none.
    #[serde(rename = "misnamed")]
    Misconfigured,
}

/// Why an API has no device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Absence {
    pub api: Api,
    pub cause: Cause,
    pub reason: String,
    /// How to get it, where it can be had on this system.
    pub remedy: Option<String>,
}

impl Absence {
    pub fn new(api: Api, reason: impl Into<String>, remedy: Option<&str>) -> Self {
        Self { api, cause: Cause::Missing, reason: reason.into(), remedy: remedy.map(str::to_owned) }
    }

    pub fn broken(api: Api, reason: impl Into<String>, remedy: Option<&str>) -> Self {
        Self { cause: Cause::Broken, ..Self::new(api, reason, remedy) }
    }

    pub(crate) fn misconfigured(api: Api, misconfigured: Misconfigured) -> Self {
        let remedy = format!("Correct {}, or unset it", misconfigured.variable);
        Self { cause: Cause::Misconfigured, ..Self::new(api, misconfigured.to_string(), Some(&remedy)) }
    }
}

impl fmt::Display for Absence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.", self.reason)?;
        self.remedy.iter().try_for_each(|remedy| write!(f, " {remedy}."))
    }
}
