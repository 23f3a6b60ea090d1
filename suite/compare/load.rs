//! Reads records from files into a pool.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use super::Pool;
use crate::{
    files::FileError,
    record::{self, Record},
};

fn read(files: &[PathBuf], is_wanted: impl Fn(&Record) -> bool) -> Result<Pool, FileError> {
    let mut pool = Pool::default();
    record::read_each(files, |path, record| {
        if is_wanted(&record) {
            pool.add(&path.to_string_lossy(), &record);
        }
    })?;
    Ok(pool)
}

impl Pool {
    pub fn read(files: &[PathBuf]) -> Result<Self, FileError> {
        read(files, |_| true)
    }

    /// The baselines among the `files` of the file or folder `named`. A run that failed its gate is none, unless it is
    /// named by itself. Nor can a record that is `judged` vouch for itself, unless there is no other.
    pub fn of_baselines(named: &Path, files: &[PathBuf], judged: &[PathBuf]) -> Result<Self, FileError> {
        let judged: HashSet<_> = judged.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let is_other = |file: &&PathBuf| !file.canonicalize().is_ok_and(|real| judged.contains(&real));
        let others: Vec<_> = files.iter().filter(is_other).cloned().collect();
        read(if others.is_empty() { files } else { &others }, |record| {
            record.passed_gate != Some(false) || !named.is_dir()
        })
    }
}
