//! Names, which are hints for the printer. It makes each of them unique.

#[derive(Clone, Debug)]
pub enum Name {
    Source(String),
    Generated(String),
}

impl Name {
    /// The name of something that belongs to the named thing, such as an array's length.
    pub fn with_suffix(&self, suffix: &str) -> Self {
        let (Self::Source(stem) | Self::Generated(stem)) = self;
        Self::Generated(format!("{stem}_{suffix}"))
    }
}

impl From<&Option<String>> for Name {
    fn from(label: &Option<String>) -> Self {
        label.clone().map_or_else(|| Self::Generated("t".into()), Self::Source)
    }
}
