//! What a row is called in reports, verdicts and patterns.

use crossflop_backends::Checks;

use super::{Mode, Row};
use crate::catalog::Value;

impl Row {
    /// `n=2^28,type=f32`. A whole number reads the same whether it was written 2 or 2.0.
    pub fn case(&self) -> String {
        let spelled = |(axis, value): (&String, &Value)| format!("{axis}={}", value.whole().as_ref().unwrap_or(value));
        self.params.iter().map(spelled).collect::<Vec<_>>().join(",")
    }

    /// `triad/cuda/wgsl/n=2^28,type=f32`. A peer, the checks and the mode follow the case, unless they are as usual.
    pub fn name(&self, api: &str) -> String {
        self.name_with_peer(api, self.peer.as_deref())
    }

    /// For a name that is to have something other than the peer's id.
    pub fn name_with_peer(&self, api: &str, peer: Option<&str>) -> String {
        let checks = match (self.checks, &self.manifest) {
            (Some(Checks::On), None) => Some("checks=on".to_owned()),
            (Some(Checks::Off), Some(_)) => Some("checks=off".to_owned()),
            _ => None,
        };
        let mode = (self.mode != Mode::Cold.name()).then(|| format!("mode={}", self.mode));
        let case = Some(self.case()).filter(|case| !case.is_empty());
        let parts: Vec<_> =
            [case, peer.map(|peer| format!("peer={peer}")), checks, mode].into_iter().flatten().collect();
        format!("{}/{api}/{}/{}", self.benchmark, self.variant, parts.join(",")).trim_end_matches('/').into()
    }
}
