//! The ways in which a shader fails to become a program or a translation.

use naga::Span;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub enum Error {
    /// The shader is valid, but the target has no form for some part of it.
    Unsupported(String),
    /// The shader, or a setting of it, is at fault, and would be on any target.
    Invalid(String),
    /// The system refused the thread that compiling runs on.
    #[error("starting a thread to compile on: {0}")]
    NoThread(String),
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A part of a valid program that has no translation, or that stops an optimisation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refusal {
    pub span: Span,
    /// The subject of the sentence "... cannot be translated", or a clause that says why the optimisation stops.
    pub what: &'static str,
}

impl Refusal {
    pub fn within(self, span: Span) -> Self {
        if self.span.is_defined() { self } else { Self { span, ..self } }
    }
}

impl From<&'static str> for Refusal {
    fn from(what: &'static str) -> Self {
        Self { span: Span::UNDEFINED, what }
    }
}
