//! The outcome of one job, and what reports, verdicts and patterns call it.

use std::collections::BTreeMap;

use itertools::{Itertools, chain};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Accuracy, BenchmarkId, Ceiling, Checks, Concern, Measure, Mode, Params, Profile, Quantity, Route, RowKind,
    SIZE_AXIS, Source, Status, Telemetry, Throughput, Time, Tuning, Warning, lenient::if_known,
};

/// One variant of one case, on one device. A row is unique by benchmark, params, device, variant, mode, peer and checks.
#[serde_with::apply(
    Option => #[serde(skip_serializing_if = "Option::is_none")],
    Vec => #[serde(default, skip_serializing_if = "Vec::is_empty")],
)]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend(
    "if" = { "properties": { "status": { "enum": ["skipped", "wrong", "failed"] } } },
    "then" = { "required": ["reason"], "not": { "required": ["throughput"] } },
))]
pub struct Row {
    pub benchmark: String,
    /// The name of the file that defines the benchmark, for a user's own kernel. Such a row has no kind.
    pub manifest: Option<String>,
    #[serde(default, deserialize_with = "if_known")]
    pub kind: Option<RowKind>,
    /// The value of each axis.
    pub params: Params,
    /// The params that were left to their defaults.
    pub defaults: Vec<String>,
    /// The params of a user's own kernel that change how the work is done, and not the work.
    pub settings: Vec<String>,
    /// The id of one of the record's devices.
    pub device: String,
    /// The other device of a transfer between two.
    pub peer: Option<String>,
    /// "portable", "tuned" or "library", "function" for one that was given in Python, or "imported" for another tool's figure.
    pub tier: String,
    pub variant: String,
    /// "cold": the caches were flushed before each execution. "warm": they were not. "batch": executions ran back to back.
    pub mode: String,
    /// Whether WGSL's runtime checks were on. Only a portable variant has this.
    pub checks: Option<Checks>,
    /// The values that the shader's aliases and constants were given, and any other that tuning can change.
    #[serde(default, skip_serializing_if = "Params::is_empty")]
    pub constants: Params,
    pub tuning: Option<Tuning>,
    /// A hash of the kernel's source.
    pub revision: Option<String>,
    pub status: Status,
    /// Why the row was skipped, is wrong or failed.
    pub reason: Option<String>,
    /// True if it failed through a mistake in the user's own files, such as a native kernel that does not compile.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub invalid: bool,
    /// How many other rows gave the same outputs, where outputs were compared for want of expected ones.
    pub agreeing: Option<usize>,
    pub accuracy: Option<Accuracy>,
    /// What one execution does: "bytes", "flops", "operations", "items" or "hops". A row that counts both its bytes and
    /// its flops has a place on the roofline.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub work: BTreeMap<String, f64>,
    pub time: Option<Time>,
    pub throughput: Option<Throughput>,
    /// The median time over the work's "hops". Such a row has no throughput.
    pub latency: Option<f64>,
    pub ceiling: Option<Ceiling>,
    pub telemetry: Option<Telemetry>,
    pub warnings: Vec<Warning>,
    pub profile: Option<Profile>,
    pub source: Option<Source>,
    /// When the row's own run began, if the row was kept from a baseline that a narrower run replaced.
    pub started: Option<String>,
}

impl Row {
    pub fn benchmark_id(&self) -> BenchmarkId {
        BenchmarkId { name: self.benchmark.clone(), has_file: self.manifest.is_some() }
    }

    /// The throughput, the latency, or else the time. A wrong answer may have a time, which is never a figure.
    pub fn figure(&self) -> Option<Quantity> {
        let rate = self.throughput.map(|rate| (Measure::Rate(rate.unit), rate.value));
        let time = self.time.as_ref().map(|time| (Measure::Time, time.median));
        let (measure, value) = rate.or(self.latency.map(|seconds| (Measure::Latency, seconds))).or(time)?;
        self.status.is_measured().then_some(Quantity { measure, value })
    }

    /// The value of n, if the row has one and it is a count.
    pub fn size(&self) -> Option<u64> {
        self.params.get(SIZE_AXIS)?.as_integer()
    }

    /// The route of a transfer.
    pub fn route(&self) -> Option<Route> {
        Route::of(&self.params).filter(|_| self.kind == Some(RowKind::Transfer))
    }

    pub fn warns(&self, concern: Concern) -> bool {
        self.warnings.iter().any(|warning| warning.kind == concern.as_ref())
    }

    /// The runtime checks, unless they are as usual: off for the catalog, and on for a user's kernel.
    pub fn unusual_checks(&self) -> Option<&'static str> {
        match (self.checks?, &self.manifest) {
            (Checks::On, None) => Some("checks=on"),
            (Checks::Off, Some(_)) => Some("checks=off"),
            _ => None,
        }
    }

    /// The mode, unless it is cold.
    pub fn unusual_mode(&self) -> Option<&str> {
        (self.mode != Mode::Cold.name()).then_some(&self.mode)
    }

    /// The params, as in `n=2^28,type=f32`. A whole number reads the same whether it was written 2 or 2.0.
    pub fn case(&self) -> String {
        self.params.iter().map(|(axis, value)| format!("{axis}={}", value.normalised())).join(",")
    }

    /// A name such as `triad/cuda/wgsl/n=2^28,type=f32`. A peer, and unusual checks or an unusual mode, follow the case.
    pub fn name(&self, api: &str) -> String {
        let case = Some(self.case()).filter(|case| !case.is_empty());
        let peer = self.peer.as_ref().map(|peer| format!("peer={peer}"));
        let mode = self.unusual_mode().map(|mode| format!("mode={mode}"));
        let details = chain!(case, peer, self.unusual_checks().map(String::from), mode).join(",");
        format!("{}/{api}/{}/{details}", self.benchmark, self.variant).trim_end_matches('/').into()
    }
}
