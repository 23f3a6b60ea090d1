//! One thing to measure. It is plain data, and names everything that it needs.

use crossflop_backends::{Checks, DeviceId};
use serde::{Deserialize, Serialize};

use super::Effort;
use crate::{catalog::Params, record::Mode};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub benchmark: String,
    pub params: Params,
    /// The params that the user left to their defaults.
    pub defaults: Vec<String>,
    pub device: DeviceId,
    pub variant: String,
    pub mode: Mode,
    /// Only a portable variant has them.
    pub checks: Option<Checks>,
    pub effort: Effort,
}

impl Job {
    /// The case, as `n=2^28,type=f32`.
    pub fn case_name(&self) -> String {
        let params = self.params.iter().map(|(axis, value)| format!("{axis}={value}"));
        params.chain((self.checks == Some(Checks::On)).then(|| "checks=on".into())).collect::<Vec<_>>().join(",")
    }
}

impl std::fmt::Display for Job {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}/{}/{}", self.benchmark, self.device, self.variant, self.case_name())
    }
}
