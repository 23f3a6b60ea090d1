//! Saves a record atomically: a reader finds the old file or the new one, and never a part.

use std::{
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
    time::SystemTime,
};

use tempfile::NamedTempFile;

use super::{REPORT_ENDINGS, Record, SpareDraft, Text, is_record};
use crate::files::{has_ending, has_extension, is_folder, parent, replaceable, temporary};

#[derive(Debug, thiserror::Error)]
#[error("cannot save the record in {}: {cause}", path.display())]
pub struct SaveError {
    path: PathBuf,
    cause: io::Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Target {
    File(PathBuf),
    Folder(PathBuf),
}

/// Tells a file from another that has taken its name since.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Fingerprint(u64, Option<SystemTime>);

impl Fingerprint {
    fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().map(|file| Self(file.len(), file.modified().ok()))
    }
}

/// A file or a folder where one run saves its record, and which has been found to be writable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    target: Target,
    /// The file that this run saved last, which its next save supersedes.
    draft: Option<(PathBuf, Fingerprint)>,
}

/// Names the file `wanted`, or else `STEM.json`, `STEM-2.json` and so on. It never replaces a file.
fn persist_as_new(mut file: NamedTempFile, wanted: Option<&Path>, folder: &Path, stem: &str) -> io::Result<PathBuf> {
    let numbered = (2..u32::MAX).map(|tries| format!("{stem}-{tries}.json"));
    let others = [format!("{stem}.json")].into_iter().chain(numbered).map(|name| folder.join(name));
    for path in wanted.map(Into::into).into_iter().chain(others) {
        match file.persist_noclobber(&path) {
            Ok(_) => return Ok(path),
            Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => file = taken.file,
            Err(other) => return Err(other.error),
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

/// The run's start and its host, in characters that every file system takes.
fn stamp(record: &Record) -> String {
    let host = record.host.name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
    format!("{}-{}", record.started.replace([':', '-'], ""), host.collect::<String>())
}

impl Target {
    fn probe(path: &Path) -> io::Result<Self> {
        if is_folder(path) {
            fs::create_dir_all(path)?;
            return temporary(path).map(|_| Self::Folder(path.into()));
        }
        if !has_extension(path, "json") {
            return Err(io::Error::other("name a file that ends in .json, or a folder that ends in /"));
        }
        if let Some(ending) = REPORT_ENDINGS.iter().find(|ending| has_ending(path, ending)) {
            return Err(io::Error::other(format!("a name that ends in {ending} is a report's")));
        }
        let file = replaceable(path)?;
        if fs::metadata(&file).is_ok_and(|old| old.len() > 0) && !is_record(&file) {
            return Err(io::Error::other(
                "that file is no crossflop record, and would be lost. Name another, or move it away",
            ));
        }
        Ok(Self::File(file))
    }
}

impl Destination {
    /// Whether a path has the form of a destination.
    pub fn is_named(path: &Path) -> bool {
        is_folder(path) || has_extension(path, "json")
    }

    /// Fails now if saving would fail later. A path that ends in a separator is made as a folder.
    pub fn new(path: &Path) -> Result<Self, SaveError> {
        let target = Target::probe(path).map_err(|cause| SaveError { path: path.into(), cause })?;
        Ok(Self { target, draft: None })
    }

    /// The real path of the file that was named, unless a folder was.
    pub fn file(&self) -> Option<&Path> {
        if let Target::File(path) = &self.target { Some(path) } else { None }
    }

    /// Where this run last saved, unless another run has replaced that file.
    pub fn draft(&self) -> Option<&Path> {
        let (path, ours) = self.draft.as_ref()?;
        (Fingerprint::of(path).as_ref() == Some(ours)).then_some(path)
    }

    fn write(
        &self,
        (record, text): (&Record, &Text),
        spare: &mut SpareDraft,
        may_replace: bool,
    ) -> io::Result<PathBuf> {
        let folder = match &self.target {
            Target::File(path) => parent(path),
            Target::Folder(folder) => folder,
        };
        let file = spare.next(text, folder, self.draft())?;
        match (&self.target, self.draft()) {
            (Target::File(path), draft) if may_replace => {
                file.persist(path)?;
                draft.filter(|draft| draft != path).map(fs::remove_file);
                Ok(path.clone())
            }
            (_, Some(draft)) => Ok(file.persist(draft).map(|_| draft.into())?),
            (Target::File(path), None) => {
                let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                persist_as_new(file, Some(path), folder, &format!("{stem}-{}", stamp(record)))
            }
            (Target::Folder(_), None) => persist_as_new(file, None, folder, &stamp(record)),
        }
    }

    /// Remembers the file that was written as the latest draft.
    fn keep(&mut self, written: io::Result<PathBuf>) -> Result<PathBuf, SaveError> {
        let (Target::File(named) | Target::Folder(named)) = &self.target;
        let path = written.map_err(|cause| SaveError { path: named.clone(), cause })?;
        self.draft = Fingerprint::of(&path).map(|fingerprint| (path.clone(), fingerprint));
        Ok(path)
    }

    /// Returns the file's path. Unless `may_replace`, the record goes beside another run's.
    pub fn save(&mut self, record: &Record, may_replace: bool) -> Result<PathBuf, SaveError> {
        let written =
            Text::of(record).and_then(|text| self.write((record, &text), &mut SpareDraft::default(), may_replace));
        self.keep(written)
    }

    /// Saves the record of a run that is under way. `text` is the record's JSON, and `spare` is the same for all of this
    /// destination's drafts.
    pub fn save_draft(&mut self, record: &Record, text: &Text, spare: &mut SpareDraft) -> Result<PathBuf, SaveError> {
        let written = self.write((record, text), spare, false);
        spare.note(written.is_ok().then_some(text));
        self.keep(written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_draft_of_a_long_run_is_whole_and_has_every_row_so_far() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("r.json");
        let (mut target, mut spare, mut record) =
            (Destination::new(&path).unwrap(), SpareDraft::default(), Record::begin(Vec::new()));
        let mut text = Text::of(&record).unwrap();
        for nth in 0..24_usize {
            let row = serde_json::json!({ "benchmark": "b", "params": { "n": nth }, "device": "cpu:0", "tier": "tuned",
                "variant": "v", "mode": "cold", "status": "skipped", "reason": "x".repeat(100_000 + nth) });
            // Every fifth row takes the place of an earlier one, and one comes with news of the host.
            let at = if nth % 5 == 4 { 1 } else { record.results.len() };
            record.results.splice(at..record.results.len().min(at + 1), [serde_json::from_value(row).unwrap()]);
            record.host.name.push_str(if nth == 20 { "-renamed" } else { "" });
            text.set_row(at, &record.results[at]).and_then(|()| text.set_outline(&mut record)).unwrap();
            target.save_draft(&record, &text, &mut spare).unwrap();
            assert!(
                fs::read_to_string(&path).unwrap() == serde_json::to_string_pretty(&record).unwrap() + "\n",
                "{nth}"
            );
        }
        drop(spare);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn a_slow_runs_draft_never_replaces_the_complete_record_of_a_faster_run() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("r.json");
        let [mut slow, mut fast] = [(); 2].map(|()| Destination::new(&path).unwrap());
        let draft = Record::begin(Vec::new());
        assert_eq!(slow.save(&draft, false).unwrap(), path);
        assert_ne!(fast.save(&draft, false).unwrap(), path);
        assert_eq!(fast.save(&Record { complete: true, ..draft.clone() }, true).unwrap(), path);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);

        let beside = slow.save(&draft, false).unwrap();
        assert_eq!(slow.save(&draft, false).unwrap(), beside);
        assert!(fs::read_to_string(path).unwrap().contains("\"complete\": true"));
    }
}
