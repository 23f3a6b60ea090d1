//! Makes a record from another tool's results. Each tool's reader fills a `Draft` with what the file prints.
#![cfg_attr(not(feature = "reports"), allow(dead_code, reason = "only the readers fill a draft"))]

mod draft;
mod text;
#[cfg(feature = "reports")]
mod tools;

use std::path::Path;

pub use self::draft::{Import, ModelName};
#[cfg(feature = "reports")]
use self::tools::read;
use crate::files::{UsageError, read_text};

const MOST_BYTES: usize = 128 << 20;

#[cfg(not(feature = "reports"))]
fn read(_: &str, _: &mut draft::Draft) -> Result<(), text::Cause> {
    Err("importing needs the Cargo feature `reports`, and this crossflop was built without it".into())
}

/// The `reserved` names are those of the catalog. A row gets one only if it measures that benchmark's problem.
pub fn import(path: &Path, credit: Option<&str>, models: &[ModelName], reserved: &[&str]) -> anyhow::Result<Import> {
    let text = read_text(path, MOST_BYTES).map_err(UsageError)?;
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let mut draft = draft::Draft { reserved, ..Default::default() };
    let imported = read(&text, &mut draft).and_then(|()| draft.finish(&file, credit, models));
    imported.map_err(|cause| UsageError::cannot("import", path, cause).into())
}
