//! One thing to measure. A job is plain data, so that it can cross to a child process.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use crossflop_backends::{Checks, DeviceId};
use itertools::{Itertools, chain};
use serde::{Deserialize, Serialize};

use super::stopping::Criteria;
use crate::{
    benchmark::Definition,
    record::{Mode, Params, RowKind, Seed, Tier},
};

/// Values that take the place of a variant's shipped constants.
pub type Constants = BTreeMap<String, u64>;

/// One variant of one case, on its devices.
#[derive(Clone, Debug, PartialEq, derive_more::Display, Serialize, Deserialize)]
#[display("{benchmark}/{device}/{variant}/{}", self.case_name())]
pub struct Job {
    pub benchmark: String,
    pub kind: Option<RowKind>,
    pub definition: Option<Arc<Definition>>,
    pub params: Params,
    /// The params that the user left to their defaults.
    pub defaults: Vec<String>,
    /// The params that change how the work is done, and not the work.
    pub settings: Vec<String>,
    pub seed: Seed,
    /// The device whose queue and clock the job uses.
    pub device: DeviceId,
    /// The job's other devices, such as the far end of a transfer.
    pub peers: Vec<DeviceId>,
    pub variant: String,
    pub tier: Tier,
    pub revision: Option<String>,
    pub mode: Mode,
    /// Whether WGSL's runtime checks are on. Only a portable variant has them.
    pub checks: Option<Checks>,
    /// The setting of the checks that the case's name leaves unsaid.
    pub usual_checks: Checks,
    pub constants: Constants,
    pub has_short_warm_up: bool,
    pub criteria: Criteria,
    /// Whether its energy is measured, where the device has a meter.
    pub is_metered: bool,
    /// Whether the vendor's profiler sees the case once it has been timed.
    pub is_profiled: bool,
    /// A folder for the outputs that will be compared with other jobs'. Their files are named 0, 1 and so on.
    pub agreement_folder: Option<PathBuf>,
    /// A folder for every tensor, as `.npy`.
    pub save_folder: Option<PathBuf>,
}

impl Job {
    /// The case, as `n=2^28,type=f32`, and whatever is not the usual way to run it.
    pub fn case_name(&self) -> String {
        let params = self.params.iter().map(|(axis, value)| format!("{axis}={value}"));
        let peers = self.peers.iter().map(|peer| format!("peer={peer}"));
        let checks = self.checks.filter(|&checks| checks != self.usual_checks);
        let checks = checks.map(|checks| if checks == Checks::On { "checks=on" } else { "checks=off" }.to_owned());
        let mode = (self.mode != Mode::Cold).then(|| format!("mode={}", self.mode.name()));
        chain!(params, peers, checks, mode).join(",")
    }

    /// The job's name for a profiler. It has no `/` and no `,`, which mean something in ncu's filters.
    pub fn range_name(&self) -> String {
        self.to_string().replace(['/', ','], " ")
    }

    /// The job for a further measurement, which saves and compares no outputs since the first one has.
    pub(super) fn repeated(&self) -> Self {
        Self { agreement_folder: None, save_folder: None, ..self.clone() }
    }

    pub(super) fn brief(&self) -> Self {
        Self { has_short_warm_up: true, is_metered: false, is_profiled: false, ..self.repeated() }
    }
}
