//! What a row says of the code that ran: its tier, its runtime checks, its revision and its tuning.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use strum::{IntoStaticStr, VariantArray};

/// Who wrote a variant, and for what. A row holds the name, since a later version may have more tiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, IntoStaticStr, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Tier {
    /// One WGSL kernel, for every API.
    Portable,
    /// A kernel that is written for one kind of processor.
    Tuned,
    /// Someone else's code.
    Library,
}

impl Tier {
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|tier| tier.name() == name)
    }

    /// Orders tiers by their names, with the unknown ones last.
    pub fn rank(name: &str) -> usize {
        Self::named(name).map_or(usize::MAX, |tier| tier as usize)
    }
}

/// WGSL's runtime checks: bounds, division by zero, and zeroed workgroup memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Checks {
    Off,
    On,
}

/// What `run --tune` found. A row without it has the shipped constants.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tuning {
    /// The constants that differ from the shipped ones.
    pub changed: BTreeMap<String, u64>,
    /// How many combinations gave the right answer in the search.
    pub candidates: usize,
    /// The time with the shipped constants over the time with these, in the search.
    pub gain: Option<f64>,
    /// True if the search was that of an earlier run.
    pub remembered: bool,
}

/// The 32-bit FNV-1a hash of some texts, whatever their line endings. Empty texts have none.
pub fn revision<'a>(sources: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut bytes = sources.flat_map(str::bytes).filter(|&byte| byte != b'\r').peekable();
    bytes.peek()?;
    let hash = bytes.fold(0x811C_9DC5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    Some(format!("{hash:08x}"))
}
