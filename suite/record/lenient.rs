//! Lets this version read a record whose enums a later version has added to.

use serde::{Deserialize, Deserializer, de::DeserializeOwned};

/// Reads an unknown value as `None`. Only a field that describes a figure, and does not change its meaning, may do so.
pub(super) fn if_known<'de, D: Deserializer<'de>, T: DeserializeOwned>(field: D) -> Result<Option<T>, D::Error> {
    Ok(serde_json::from_value(Deserialize::deserialize(field)?).ok())
}
