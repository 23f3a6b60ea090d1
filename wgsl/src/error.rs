//! The ways in which a shader fails to become a program or a translation.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The shader is valid, but the target has no form for some part of it.
    #[error("{0}")]
    Unsupported(String),
    /// The shader, or a setting of it, is at fault, and would be on any target.
    #[error("{0}")]
    Invalid(String),
    /// The system refused the thread that compiling runs on.
    #[error("starting a thread to compile on: {0}")]
    NoThread(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
