//! The files of a git revision, in a temporary folder. The repository, its index and its working tree stay as they are.

use std::{
    collections::HashMap,
    ffi::OsStr,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crossflop_backends::scratch_folder;
use tempfile::TempDir;

use crate::{engine::UsageError, files::parent};

fn git(folder: &Path, index: &Path, arguments: &[impl AsRef<OsStr>]) -> Result<String, String> {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder).args(arguments).env("GIT_INDEX_FILE", index).stdin(Stdio::null());
    let output = command.output().map_err(|error| format!("cannot run git: {error}"))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim_end().to_owned();
    let (printed, log) = (text(&output.stdout), text(&output.stderr));
    if output.status.success() { Ok(printed) } else { Err(log.lines().next().unwrap_or("git failed").into()) }
}

pub(super) struct Checkout {
    revision: String,
    pub scratch: TempDir,
    /// For the top folder of each repository, the folder with its old files.
    trees: HashMap<String, PathBuf>,
}

impl Checkout {
    pub fn new(revision: &str) -> Result<Self, UsageError> {
        Ok(Self { revision: revision.into(), scratch: scratch_folder()?, trees: HashMap::new() })
    }

    /// Where the revision's copy of a folder of the working tree is.
    fn copy_of_folder(&mut self, folder: &Path) -> Result<PathBuf, String> {
        let index = self.scratch.path().join("index");
        let ask = |words: &[&str]| git(folder, &index, words);
        let (top, below) = (ask(&["rev-parse", "--show-toplevel"])?, ask(&["rev-parse", "--show-prefix"])?);
        if !self.trees.contains_key(&top) {
            let commit = ask(&["rev-parse", "--verify", "--end-of-options", &format!("{}^{{commit}}", self.revision)])?;
            let tree = self.scratch.path().join(self.trees.len().to_string());
            let mut prefix = std::ffi::OsString::from("--prefix=");
            prefix.extend([tree.as_os_str(), "/".as_ref()]);
            git(top.as_ref(), &index, &["read-tree", &commit])?;
            git(top.as_ref(), &index, &["checkout-index".into(), "--all".into(), prefix])?;
            self.trees.insert(top.clone(), tree);
        }
        Ok(self.trees[&top].join(below))
    }

    /// Where the revision's copy of a file of the working tree would be. The revision may have no such file.
    pub fn copy_of(&mut self, file: &Path) -> Result<PathBuf, UsageError> {
        let folder = self.copy_of_folder(parent(file)).map_err(|why| {
            let (old, file) = (&self.revision, file.display());
            UsageError(format!(
                "--against: `{old}` is no manifest, and no git revision that {file} could be taken from ({why})"
            ))
        })?;
        Ok(folder.join(file.file_name().unwrap_or_default()))
    }
}
