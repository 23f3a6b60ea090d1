//! What says which case a row is of: a value for each axis, the route of a transfer, and the seed of the inputs.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
};

use derive_more::{Display, From};
use itertools::Itertools;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};

pub const SIZE_AXIS: &str = "n";
pub const TYPE_AXIS: &str = "type";
/// The axis that turns WGSL's runtime checks on and off. A row has its value as a field, and not among its params.
pub const CHECKS_AXIS: &str = "checks";

/// Values by the names of their axes.
pub type Params = BTreeMap<String, Value>;

/// A value of an axis, or of a kernel's constant.
#[derive(Clone, Debug, PartialEq, Display, From, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Value {
    #[display("{}", as_typed(*_0))]
    Integer(u64),
    Number(f64),
    Flag(bool),
    #[from(&str)]
    Text(String),
}

/// The derived reader words an error for each variant that it tries, which is too slow for millions of values.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        use serde_json::Value as Json;
        let known = match Json::deserialize(value)? {
            Json::Number(number) => number.as_u64().map(Self::Integer).or(number.as_f64().map(Self::Number)),
            Json::Bool(flag) => Some(Self::Flag(flag)),
            Json::String(text) => Some(Self::Text(text)),
            Json::Null | Json::Array(_) | Json::Object(_) => None,
        };
        known.ok_or_else(|| de::Error::custom("expected a number, a string, true or false"))
    }
}

/// Spells an integer as the command line takes it: a large power of two is `2^28`.
fn as_typed(value: u64) -> String {
    if value.is_power_of_two() && value > 1 << 15 { format!("2^{}", value.ilog2()) } else { value.to_string() }
}

impl Value {
    /// Spells the value as a shader or a file's name takes it: in digits, and never as a power.
    pub fn plain(&self) -> String {
        if let Self::Integer(value) = self { value.to_string() } else { self.to_string() }
    }

    pub fn as_integer(&self) -> Option<u64> {
        if let Self::Integer(count) = *self { Some(count) } else { None }
    }

    pub fn as_text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Makes a whole number an integer. JSON does not tell 2.0 from 2, and other programs write either.
    pub fn normalised(&self) -> Self {
        let Self::Number(number) = *self else { return self.clone() };
        if number == number as u64 as f64 { Self::Integer(number as u64) } else { Self::Number(number) }
    }

    /// Spells each param as `axis=value`.
    pub fn list<'a>(params: impl IntoIterator<Item = (&'a String, &'a Self)>, between: &str) -> String {
        params.into_iter().map(|(axis, value)| format!("{axis}={value}")).join(between)
    }
}

/// The seed of the catalog's inputs. `run --seed` takes it, and makes the same inputs again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Seed(pub u32);

impl Seed {
    pub fn random() -> Self {
        Self(RandomState::new().hash_one(()) as u32)
    }

    /// The seed of a second set of inputs for the same run.
    #[must_use]
    pub fn next(self) -> Self {
        Self(self.0.wrapping_add(1))
    }
}

/// Where one end of a transfer lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The memory of the row's device.
    Device,
    /// The memory of the row's peer.
    Peer,
    /// Page-locked memory of the host.
    Pinned,
    /// Ordinary memory of the host.
    Pageable,
}

/// A way that bytes can take between the host, a device and its peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Route {
    pub name: &'static str,
    pub from: Place,
    pub to: Place,
    /// Whether as many bytes come back at the same time.
    pub is_duplex: bool,
}

impl Route {
    pub const AXIS: &str = "route";

    /// A copy of up to so many bytes is a latency, and has no throughput.
    pub const LATENCY_BYTES: u64 = 4096;

    pub const ALL: [Self; 9] = [
        Self { name: "upload", from: Place::Pinned, to: Place::Device, is_duplex: false },
        Self { name: "download", from: Place::Device, to: Place::Pinned, is_duplex: false },
        Self { name: "duplex", from: Place::Pinned, to: Place::Device, is_duplex: true },
        Self { name: "upload-pageable", from: Place::Pageable, to: Place::Device, is_duplex: false },
        Self { name: "download-pageable", from: Place::Device, to: Place::Pageable, is_duplex: false },
        Self { name: "duplex-pageable", from: Place::Pageable, to: Place::Device, is_duplex: true },
        Self { name: "within", from: Place::Device, to: Place::Device, is_duplex: false },
        Self { name: "peer", from: Place::Device, to: Place::Peer, is_duplex: false },
        Self { name: "peer-duplex", from: Place::Device, to: Place::Peer, is_duplex: true },
    ];

    pub fn of(params: &Params) -> Option<Self> {
        let name = params.get(Self::AXIS)?.as_text()?;
        Self::ALL.into_iter().find(|route| route.name == name)
    }

    pub fn touches(self, place: Place) -> bool {
        self.from == place || self.to == place
    }

    pub fn is_within(self) -> bool {
        self.from == self.to
    }
}
