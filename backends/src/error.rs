//! The ways in which work on a device ends without a result.

use std::panic::{AssertUnwindSafe, catch_unwind};

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{0}")]
pub enum Error {
    /// The device lacks a feature, a library or the room. Nothing is wrong with it.
    Unsupported(String),
    /// The kernel, or what it is given, is at fault, and would be on any device.
    Invalid(String),
    /// The work failed, and the backend can take more.
    Failed(String),
    /// The work failed, and the device can only be used again from a new process.
    Lost(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<crossflop_wgsl::Error> for Error {
    fn from(error: crossflop_wgsl::Error) -> Self {
        match error {
            crossflop_wgsl::Error::Unsupported(why) => Self::Unsupported(why),
            crossflop_wgsl::Error::Invalid(why) => Self::Invalid(why),
            crossflop_wgsl::Error::NoThread(_) => Self::Failed(error.to_string()),
        }
    }
}

impl Error {
    pub(crate) fn no_tensor_maps() -> Self {
        Self::Unsupported("only CUDA has tensor maps".into())
    }

    pub(crate) fn no_peer() -> Self {
        Self::Unsupported("needs a second device of the same API".into())
    }
}

/// Turns a panic into [`Error::Lost`]. Driver bindings panic on a missing symbol or a dead device.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        Error::Lost(format!("panicked: {}", text.unwrap_or("no message")))
    })
}
