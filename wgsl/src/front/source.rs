//! A file of source code.

use std::sync::Arc;

/// The text may be in any language, and has no byte-order mark.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// Names the file in messages.
    pub path: Arc<str>,
    pub text: Arc<str>,
}

impl Source {
    pub fn new(path: impl AsRef<str>, text: impl AsRef<str>) -> Self {
        Self { path: path.as_ref().into(), text: text.as_ref().trim_start_matches('\u{feff}').into() }
    }
}
