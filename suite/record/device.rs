//! The devices of a run: what they are, what they could do in theory, and the software that drove them.

use std::path::PathBuf;

use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::{Timer, lenient::if_known};

/// A processor as one API sees it.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DeviceEntry {
    /// API:INDEX, as in cuda:0.
    pub id: String,
    /// What the API calls the device.
    pub name: String,
    /// The product's name, which is the same under every API.
    pub model: String,
    /// Devices with the same chip are one processor. This is the PCI address, where an API gives one.
    pub chip: String,
    #[serde(default, deserialize_with = "if_known")]
    pub kind: Option<DeviceKind>,
    /// What its kernels are compiled for, such as sm_90 or gfx942.
    pub arch: Option<String>,
    pub driver: Option<String>,
    /// This machine's compiler of WGSL, or of its translation, for the device. With none, see `built_by`.
    pub compiler: Option<String>,
    pub memory_bytes: Option<u64>,
    /// The size of the last-level cache.
    pub cache_bytes: Option<u64>,
    pub ceilings: Option<Ceilings>,
    pub topology: Option<Topology>,
    #[serde(default, deserialize_with = "if_known")]
    pub timer: Option<Timer>,
    /// The NUMA node to whose processors the device's process was bound.
    pub numa_node: Option<u32>,
    #[serde(flatten)]
    pub software: Software,
}

impl DeviceEntry {
    pub fn api(&self) -> &str {
        self.id.split_once(':').map_or(&self.id, |(api, _)| api)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "lowercase")]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    #[strum(to_string = "discrete GPU")]
    Discrete,
    /// A GPU that shares the host's memory.
    #[strum(to_string = "integrated GPU")]
    Integrated,
    /// A GPU API whose driver runs on the CPU.
    #[strum(to_string = "emulator")]
    Emulated,
    #[strum(to_string = "CPU")]
    Cpu,
}

impl DeviceKind {
    pub fn is_gpu(self) -> bool {
        matches!(self, Self::Discrete | Self::Integrated)
    }
}

/// What a chip could do in theory. Each rate is given only where it is known.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ceilings {
    /// The bandwidth of the device's memory, in B/s.
    pub bandwidth: Option<f64>,
    /// The bandwidth of its link to the host, in B/s each way.
    pub link: Option<f64>,
    /// FLOP/s at the highest clock, without matrix units, as are `f64` and `f16`.
    pub f32: Option<f64>,
    pub f64: Option<f64>,
    pub f16: Option<f64>,
    /// OP/s, where a multiply-add is two.
    pub i32: Option<f64>,
    /// Evaluations a second of exp, sin and the like, in f32.
    pub special: Option<f64>,
    /// FLOP/s on the matrix units, without sparsity, for f16 or bf16 into f32.
    pub matrix_f16: Option<f64>,
    pub matrix_tf32: Option<f64>,
    pub matrix_fp8: Option<f64>,
    pub matrix_f64: Option<f64>,
    /// OP/s on the matrix units.
    pub matrix_i8: Option<f64>,
}

/// How a device is attached to its machine. Each part is given only where it is known.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Topology {
    pub link: Option<Link>,
    /// The NUMA node that the device is attached to.
    pub numa_node: Option<u32>,
    /// The ids of the devices whose memory it can reach without going through the host's.
    pub peer_access: Option<Vec<String>>,
}

/// A PCI Express link at its best. An idle one slows down.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Link {
    /// Transfers a second, on each lane.
    pub speed: f64,
    /// The number of lanes.
    pub width: u32,
    /// The lanes that were up when the run began, if those were fewer.
    pub narrowed_to: Option<u32>,
}

/// A library or a compiler.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Component {
    pub name: String,
    /// The version that it reports, or else the one in its file's name.
    pub version: Option<String>,
    pub path: PathBuf,
}

#[serde_with::apply(Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")])]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Software {
    /// The drivers, loaders, runtimes and vendors' libraries that were loaded.
    pub libraries: Vec<Component>,
    /// What built the kernels that went through the cache. A path may be one of the machine that filled the cache.
    pub built_by: Vec<Component>,
}

impl Software {
    /// Adds what was seen later. Libraries stay in the order of their paths, and the later word on a path stands.
    pub fn merge(&mut self, later: Self) {
        self.libraries.splice(..0, later.libraries);
        self.libraries.sort_by(|a, b| a.path.cmp(&b.path));
        self.libraries.dedup_by(|a, b| a.path == b.path);
        self.built_by = self.built_by.drain(..).chain(later.built_by).unique().collect();
    }
}
