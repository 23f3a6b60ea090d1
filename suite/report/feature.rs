//! The error for what a build without the Cargo feature `reports` leaves out.

#[derive(Debug, thiserror::Error)]
#[error("{0} needs the Cargo feature `reports`, and this crossflop was built without it")]
pub struct Unavailable(pub(super) &'static str);

/// Fails unless this build has the feature. `what` is the subject of the message.
pub(super) fn require(what: &'static str) -> Result<(), Unavailable> {
    if cfg!(feature = "reports") { Ok(()) } else { Err(Unavailable(what)) }
}
