//! Saves a record atomically: a reader finds the old file or the new one, and never a part. The JSON is kept in parts,
//! so that saving it after each row costs about as much as that row.

use std::{
    fs::{self, File},
    io::{self, BufWriter, ErrorKind, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use anyhow::{bail, ensure};
use itertools::{Itertools, chain};
use tempfile::NamedTempFile;

use super::{REPORT_ENDINGS, Record, is_record};
use crate::files::{UsageError, has_ending, has_extension, is_folder, parent, replaceable, temporary, temporary_with};

/// The parts of a record's JSON: all before the rows, each row, and all after them.
#[derive(Clone, Default)]
struct Text {
    head: Arc<str>,
    rows: Vec<Arc<str>>,
    tail: Arc<str>,
}

impl Text {
    /// Keeps the rows before `first_changed`. The record is mutable only so that its rows can be set aside meanwhile.
    fn update(&mut self, record: &mut Record, first_changed: usize) -> io::Result<()> {
        const LIST: &str = "\n  \"results\": [";
        self.rows.truncate(first_changed);
        for row in &record.results[self.rows.len()..] {
            let comma = if self.rows.is_empty() { "" } else { "," };
            let lines = format!("{comma}\n{}", serde_json::to_string_pretty(row)?);
            self.rows.push(lines.replace('\n', "\n    ").into());
        }
        let rows = std::mem::take(&mut record.results);
        let outline = serde_json::to_string_pretty(record);
        record.results = rows;
        let outline = outline?;
        let (head, tail) = outline.split_once(LIST).ok_or_else(|| io::Error::other("a record has no results"))?;
        self.head = format!("{head}{LIST}").into();
        self.tail = format!("\n  {tail}\n").into();
        Ok(())
    }

    fn parts(&self) -> impl Iterator<Item = &Arc<str>> {
        chain!([&self.head], &self.rows, [&self.tail])
    }

    /// Updates a file that holds `older`, by writing from the first part that differs.
    fn write_over(&self, older: &Self, mut file: &File) -> io::Result<()> {
        let same = self.parts().zip(older.parts()).take_while(|(new, old)| Arc::ptr_eq(new, old) || new == old).count();
        let start = self.parts().take(same).map(|part| part.len() as u64).sum();
        file.set_len(start)?;
        file.seek(SeekFrom::End(0))?;
        let mut writer = BufWriter::new(file);
        self.parts().skip(same).try_for_each(|part| writer.write_all(part.as_bytes()))?;
        writer.flush()?;
        file.sync_all()
    }
}

/// A smaller record is written whole each time, so that a run which is killed leaves no hidden file.
const LEAST_BYTES_FOR_A_SPARE: u64 = 1 << 20;

/// A file's length and time, which tell it from another that has taken its name since.
type Fingerprint = (u64, Option<SystemTime>);

fn fingerprint(path: &Path) -> Option<Fingerprint> {
    fs::metadata(path).ok().map(|file| (file.len(), file.modified().ok()))
}

/// A file or a folder where one run saves its record, and which has been found to be writable.
pub struct Destination {
    /// The folder as it was named, or the file's real path.
    pub path: PathBuf,
    is_folder: bool,
    text: Text,
    /// The file that this run saved last, which its next save supersedes, and what it holds.
    draft: Option<(PathBuf, Fingerprint, Text)>,
    /// The draft before that, under a hidden name. It needs only two more rows to become the next draft, so a large
    /// record is not written whole after every row.
    spare: Option<(NamedTempFile, Text)>,
}

fn unsaved(path: &Path, cause: anyhow::Error) -> UsageError {
    UsageError::cannot("save the record in", path, cause)
}

fn probe(path: &Path) -> anyhow::Result<PathBuf> {
    if is_folder(path) {
        fs::create_dir_all(path)?;
        return Ok(temporary(path).map(|_| path.into())?);
    }
    ensure!(has_extension(path, "json"), "name a file that ends in .json, or a folder that ends in /");
    if let Some(ending) = REPORT_ENDINGS.iter().find(|ending| has_ending(path, ending)) {
        bail!("a name that ends in {ending} is a report's");
    }
    let file = replaceable(path)?;
    let is_other = fs::metadata(&file).is_ok_and(|old| old.len() > 0) && !is_record(&file);
    ensure!(!is_other, "that file is no crossflop record, and would be lost. Name another, or move it away");
    Ok(file)
}

impl Destination {
    /// Fails now if saving would fail later. A path that ends in a separator is made as a folder.
    pub fn new(named: &Path) -> Result<Self, UsageError> {
        let path = probe(named).map_err(|cause| unsaved(named, cause))?;
        Ok(Self { path, is_folder: is_folder(named), text: Text::default(), draft: None, spare: None })
    }

    /// The real path of the file that was named, unless a folder was.
    pub fn file(&self) -> Option<&Path> {
        (!self.is_folder).then_some(&self.path)
    }

    fn folder(&self) -> &Path {
        self.file().map_or(&self.path, parent)
    }

    /// Where this run last saved, unless another run has replaced that file.
    pub fn draft(&self) -> Option<&Path> {
        let (path, ours, _) = self.draft.as_ref()?;
        (fingerprint(path) == Some(*ours)).then_some(path)
    }

    /// Gives a large draft a hidden second name. A file system with no hard links has no spare.
    fn link_draft(&self) -> Option<(NamedTempFile, Text)> {
        let (_, (bytes, _), text) = self.draft.as_ref()?;
        let draft = self.draft().filter(|_| *bytes >= LEAST_BYTES_FOR_A_SPARE)?;
        let link = |name: &Path| fs::hard_link(draft, name).and_then(|()| File::options().write(true).open(name));
        Some((temporary_with(self.folder(), link).ok()?, text.clone()))
    }

    /// Gives a file the first free name: the one that was asked for, or else one with the run's start and its host.
    fn persist_as_new(&self, mut file: NamedTempFile, record: &Record) -> io::Result<PathBuf> {
        let wanted = self.file().and_then(Path::file_stem).map(|stem| stem.to_string_lossy().into_owned());
        // Every file system takes these characters.
        let host = record.host.name.chars().take(64).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' });
        let stem = chain(wanted, [record.started.replace([':', '-'], ""), host.collect()]).join("-");
        let names = chain([format!("{stem}.json")], (2..u32::MAX).map(|tries| format!("{stem}-{tries}.json")));
        for path in chain(self.file().map(PathBuf::from), names.map(|name| self.folder().join(name))) {
            match file.persist_noclobber(&path) {
                Ok(_) => return Ok(path),
                Err(taken) if taken.error.kind() == ErrorKind::AlreadyExists => file = taken.file,
                Err(other) => return Err(other.error),
            }
        }
        Err(ErrorKind::AlreadyExists.into())
    }

    fn persist(&self, file: NamedTempFile, record: &Record, may_replace: bool) -> io::Result<PathBuf> {
        let Some(path) = self.file().filter(|_| may_replace).or(self.draft()) else {
            return self.persist_as_new(file, record);
        };
        let superseded = self.draft().filter(|&draft| draft != path);
        file.persist(path)?;
        superseded.map(fs::remove_file);
        Ok(path.into())
    }

    fn write(&mut self, record: &mut Record, first_changed: usize, may_replace: bool) -> anyhow::Result<PathBuf> {
        self.text.update(record, first_changed)?;
        let (file, older) = match self.spare.take() {
            Some(spare) => spare,
            None => (temporary(self.folder())?, Text::default()),
        };
        self.text.write_over(&older, file.as_file())?;
        let link = self.link_draft();
        let path = self.persist(file, record, may_replace)?;
        // Until the new file has the draft's name, the link is the draft itself, and must not be written to.
        self.spare = link;
        self.draft = fingerprint(&path).map(|ours| (path.clone(), ours, self.text.clone()));
        Ok(path)
    }

    /// Returns the file's path. Unless `may_replace`, the record goes beside another run's.
    pub fn save(&mut self, record: &Record, may_replace: bool) -> Result<PathBuf, UsageError> {
        self.spare = None;
        self.write(&mut record.clone(), 0, may_replace).map_err(|cause| unsaved(&self.path, cause))
    }

    /// Saves the record of a run that is under way, whose rows before `first_changed` are as in the last draft.
    pub fn save_draft(&mut self, record: &mut Record, first_changed: usize) -> Result<PathBuf, UsageError> {
        self.write(record, first_changed, false).map_err(|cause| unsaved(&self.path, cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_draft_of_a_long_run_is_whole_and_has_every_row_so_far() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("r.json");
        let (mut target, mut record) = (Destination::new(&path).unwrap(), Record::begin(Vec::new()));
        for nth in 0..24_usize {
            let row = serde_json::json!({ "benchmark": "b", "params": { "n": nth }, "device": "cpu:0", "tier": "tuned",
                "variant": "v", "mode": "cold", "status": "skipped", "reason": "x".repeat(100_000 + nth) });
            // Every fifth row takes the place of an earlier one, and one comes with news of the host.
            let at = if nth % 5 == 4 { 1 } else { record.results.len() };
            record.results.splice(at..record.results.len().min(at + 1), [serde_json::from_value(row).unwrap()]);
            record.host.name.push_str(if nth == 20 { "-renamed" } else { "" });
            target.save_draft(&mut record, at).unwrap();
            let whole = serde_json::to_string_pretty(&record).unwrap() + "\n";
            assert!(fs::read_to_string(&path).unwrap() == whole, "{nth}");
        }
        drop(target);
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
