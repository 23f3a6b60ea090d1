//! One thing to measure. It is plain data, and names everything that it needs.

use std::{collections::BTreeMap, path::PathBuf, rc::Rc, sync::Arc};

use crossflop_backends::{Checks, DeviceId, Result};
use serde::{Deserialize, Serialize};

use super::Criteria;
use crate::{
    catalog::{Benchmark, Params, Seed, Tier, Variant, Work},
    custom::{Bundle, Custom, Hooks, Posed},
    record::{Mode, RowKind},
};

/// Values that take the place of a variant's shipped constants.
pub type Constants = BTreeMap<String, u64>;

/// What a job of a user's own kernel has besides.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Own {
    pub bundle: Arc<Bundle>,
    /// The params that change how the work is done, and not the work.
    pub settings: Vec<String>,
    pub has_expectation: bool,
    /// A folder for the outputs that are to be compared with other jobs'.
    pub witness: Option<PathBuf>,
    /// A folder for every buffer, as `.npy`.
    pub save: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    Full,
    /// The same checks, with smaller defaults, a shorter warm-up and fewer samples.
    Quick,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub benchmark: String,
    #[serde(default)]
    pub kind: Option<RowKind>,
    pub params: Params,
    /// The params that the user left to their defaults.
    pub defaults: Vec<String>,
    /// Of the catalog's inputs.
    #[serde(default)]
    pub seed: Seed,
    pub device: DeviceId,
    /// The other device of a transfer between two.
    pub peer: Option<DeviceId>,
    pub variant: String,
    pub tier: Tier,
    pub revision: Option<String>,
    pub mode: Mode,
    /// Only a portable variant has them.
    pub checks: Option<Checks>,
    #[serde(default)]
    pub constants: Constants,
    pub effort: Effort,
    pub criteria: Criteria,
    /// Whether its energy is measured, where the device has a meter.
    #[serde(default)]
    pub is_metered: bool,
    /// Whether the vendor's profiler is to see the case once it has been timed.
    pub is_profiled: bool,
    pub own: Option<Own>,
}

impl Job {
    pub fn find<'a>(&self, catalog: &'a [Benchmark]) -> Option<(&'a Benchmark, &'a Variant)> {
        let benchmark = catalog.iter().find(|benchmark| benchmark.name == self.benchmark)?;
        Some((benchmark, benchmark.variants.iter().find(|variant| variant.name == self.variant)?))
    }

    /// A job of a manifest. Unless that is among `loaded`, it is loaded from the job's own copy.
    pub(super) fn pose(&self, own: &Own, loaded: &[Rc<Custom>]) -> Result<Posed> {
        match loaded.iter().find(|custom| custom.name == self.benchmark) {
            Some(custom) => custom.pose(&self.params, &self.variant),
            None => Custom::load((*own.bundle).clone(), Hooks::default())?.pose(&self.params, &self.variant),
        }
    }

    /// What one execution of a job of the catalog does, if the case can be posed.
    pub fn work(&self, catalog: &[Benchmark]) -> Option<Work> {
        Some(self.find(catalog)?.0.problem(&self.params).ok()?.1.work())
    }

    /// The case, as `n=2^28,type=f32`, and whatever is not the usual way to run it.
    pub fn case_name(&self) -> String {
        let params = self.params.iter().map(|(axis, value)| format!("{axis}={value}"));
        let unusual = if self.own.is_some() { (Checks::Off, "checks=off") } else { (Checks::On, "checks=on") };
        let checks = (self.checks == Some(unusual.0)).then(|| unusual.1.into());
        let mode = (self.mode != Mode::Cold).then(|| format!("mode={}", self.mode.name()));
        let peer = self.peer.map(|peer| format!("peer={peer}"));
        params.chain(peer).chain(checks).chain(mode).collect::<Vec<_>>().join(",")
    }

    /// For a profiler. It has no `/` and no `,`, which mean something in ncu's filters.
    pub fn range_name(&self) -> String {
        self.to_string().replace(['/', ','], " ")
    }
}

impl std::fmt::Display for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}/{}/{}", self.benchmark, self.device, self.variant, self.case_name())
    }
}
