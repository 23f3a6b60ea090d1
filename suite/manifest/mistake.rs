//! Errors that point to a place in a manifest.

use std::ops::Range;

use crossflop_backends::Error;
use toml::Spanned;

use crate::benchmark::Definition;

pub enum Mistake {
    /// A message about this range of the manifest's bytes.
    At(Range<usize>, String),
    /// An error that needs no place in the manifest, such as a shader's.
    Elsewhere(Error),
}

pub type Checked<T> = Result<T, Mistake>;

impl<E: Into<Error>> From<E> for Mistake {
    fn from(error: E) -> Self {
        Self::Elsewhere(error.into())
    }
}

impl Definition {
    pub(super) fn locate(&self, mistake: Mistake) -> Error {
        let (span, message) = match mistake {
            Mistake::At(span, message) => (span, message),
            Mistake::Elsewhere(error) => return error,
        };
        let before = &self.text[..self.text.floor_char_boundary(span.start)];
        let (line, column) = (before.split('\n').count(), before.chars().rev().take_while(|&c| c != '\n').count() + 1);
        Error::Invalid(format!("{}:{line}:{column}: {message}", self.path.display()))
    }
}

pub fn mistake<T>(place: &Spanned<T>, message: impl Into<String>) -> Mistake {
    Mistake::At(place.span(), message.into())
}

pub trait Locate<T> {
    fn at<P>(self, place: &Spanned<P>) -> Checked<T>;
}

impl<T, E: Into<String>> Locate<T> for Result<T, E> {
    fn at<P>(self, place: &Spanned<P>) -> Checked<T> {
        self.map_err(|message| mistake(place, message))
    }
}

/// Returns an error unless the condition holds: the formatted message, or a [`Mistake`] if a place comes before it.
macro_rules! ensure {
    ($condition:expr, $format:literal $($arguments:tt)*) => {
        let true = ($condition) else { return Err(format!($format $($arguments)*).into()) };
    };
    ($condition:expr, $place:expr, $($message:tt)+) => {
        let true = ($condition) else { return Err(super::mistake::mistake($place, format!($($message)+))) };
    };
}
pub(super) use ensure;
