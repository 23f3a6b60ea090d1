//! Saves a record atomically: a reader finds the old file or the new one, and never a part. The JSON is kept in parts,
//! so that saving it after each row costs about as much as that row.

use std::{
    fs::{self, File},
    io::{self, BufWriter, ErrorKind, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::Arc,
    time::SystemTime,
};

use tempfile::NamedTempFile;

use super::{REPORT_ENDINGS, Record, Row, is_record};
use crate::files::{FileError, has_ending, has_extension, is_folder, parent, replaceable, temporary, temporary_with};

/// The parts of a record's JSON: all before the rows, each row, and all after them.
#[derive(Clone, Default)]
pub struct Text(Vec<Arc<str>>);

impl Text {
    pub fn of(record: &Record) -> io::Result<Self> {
        let mut text = Self(vec!["".into(); 2]);
        text.set_outline(&mut record.clone())?;
        record.results.iter().enumerate().try_for_each(|(place, row)| text.set_row(place, row)).map(|()| text)
    }

    /// Updates all but the rows. The record is mutable only so that they can be set aside meanwhile.
    pub fn set_outline(&mut self, record: &mut Record) -> io::Result<()> {
        const LIST: &str = "\n  \"results\": [";
        let rows = std::mem::take(&mut record.results);
        let outline = serde_json::to_string_pretty(record);
        record.results = rows;
        let outline = outline?;
        let (head, tail) = outline.split_once(LIST).ok_or_else(|| io::Error::other("a record has no results"))?;
        let last = self.0.len() - 1;
        (self.0[0], self.0[last]) = (format!("{head}{LIST}").into(), format!("\n  {tail}\n").into());
        Ok(())
    }

    /// Replaces the row at the index `place`, or adds the next one.
    pub fn set_row(&mut self, place: usize, row: &Row) -> io::Result<()> {
        let lines = serde_json::to_string_pretty(row)?.replace('\n', "\n    ");
        let part = format!("{}\n    {lines}", if place > 0 { "," } else { "" }).into();
        match place + 2 < self.0.len() {
            true => self.0[place + 1] = part,
            false => self.0.insert(place + 1, part),
        }
        Ok(())
    }

    /// Updates a file that holds `older`, by writing from the first part that differs.
    fn write_over(&self, older: &Self, mut file: &File) -> io::Result<()> {
        let same = self.0.iter().zip(&older.0).take_while(|(new, old)| Arc::ptr_eq(new, old) || new == old).count();
        let start = self.0[..same].iter().map(|part| part.len() as u64).sum();
        file.set_len(start).and_then(|()| file.seek(SeekFrom::Start(start)))?;
        let mut writer = BufWriter::new(file);
        self.0[same..].iter().try_for_each(|part| writer.write_all(part.as_bytes()))?;
        writer.flush().and_then(|()| file.sync_all())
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
    /// The file that this run saved last, which its next save supersedes, and what it holds.
    draft: Option<(PathBuf, Fingerprint, Text)>,
    /// The draft before that, under a hidden name. It needs only two more rows to become the next draft, so a large
    /// record is not written whole after every row.
    spare: Option<(NamedTempFile, Text)>,
}

fn unsaved(path: &Path, cause: io::Error) -> FileError {
    FileError::cannot("save the record in", path, cause)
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

/// Checks that a record can be saved in a folder or a file, and gives the path to save it at.
fn probe(path: &Path) -> io::Result<PathBuf> {
    if is_folder(path) {
        fs::create_dir_all(path)?;
        return temporary(path).map(|_| path.into());
    }
    if !has_extension(path, "json") {
        return Err(io::Error::other("name a file that ends in .json, or a folder that ends in /"));
    }
    if let Some(ending) = REPORT_ENDINGS.iter().find(|ending| has_ending(path, ending)) {
        return Err(io::Error::other(format!("a name that ends in {ending} is a report's")));
    }
    let file = replaceable(path)?;
    if fs::metadata(&file).is_ok_and(|old| old.len() > 0) && !is_record(&file) {
        let why = "that file is no crossflop record, and would be lost. Name another, or move it away";
        return Err(io::Error::other(why));
    }
    Ok(file)
}

impl Destination {
    /// Whether a path has the form of a destination.
    pub fn is_named(path: &Path) -> bool {
        is_folder(path) || has_extension(path, "json")
    }

    /// Fails now if saving would fail later. A path that ends in a separator is made as a folder.
    pub fn new(named: &Path) -> Result<Self, FileError> {
        let path = probe(named).map_err(|cause| unsaved(named, cause))?;
        Ok(Self { path, is_folder: is_folder(named), draft: None, spare: None })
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

    /// Gives a finished file its name.
    fn persist(&self, file: NamedTempFile, record: &Record, may_replace: bool) -> io::Result<PathBuf> {
        match (self.file(), self.draft()) {
            (Some(path), draft) if may_replace => {
                file.persist(path)?;
                draft.filter(|&draft| draft != path).map(fs::remove_file);
                Ok(path.into())
            }
            (_, Some(draft)) => Ok(file.persist(draft).map(|_| draft.into())?),
            (Some(path), None) => {
                let stem = path.file_stem().unwrap_or_default().to_string_lossy();
                persist_as_new(file, Some(path), self.folder(), &format!("{stem}-{}", stamp(record)))
            }
            (None, None) => persist_as_new(file, None, self.folder(), &stamp(record)),
        }
    }

    fn write(&mut self, record: &Record, text: &Text, may_replace: bool) -> io::Result<PathBuf> {
        let (file, older) = match self.spare.take() {
            Some(spare) => spare,
            None => (temporary(self.folder())?, Text::default()),
        };
        text.write_over(&older, file.as_file())?;
        let link = self.link_draft();
        let path = self.persist(file, record, may_replace)?;
        // Until the new file has the draft's name, the link is the draft itself, and must not be written to.
        self.spare = link;
        self.draft = fingerprint(&path).map(|ours| (path.clone(), ours, text.clone()));
        Ok(path)
    }

    /// Returns the file's path. Unless `may_replace`, the record goes beside another run's.
    pub fn save(&mut self, record: &Record, may_replace: bool) -> Result<PathBuf, FileError> {
        self.spare = None;
        let written = Text::of(record).and_then(|text| self.write(record, &text, may_replace));
        written.map_err(|cause| unsaved(&self.path, cause))
    }

    /// Saves the record of a run that is under way. `text` is the record's JSON.
    pub fn save_draft(&mut self, record: &Record, text: &Text) -> Result<PathBuf, FileError> {
        self.write(record, text, false).map_err(|cause| unsaved(&self.path, cause))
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
        let mut text = Text::of(&record).unwrap();
        for nth in 0..24_usize {
            let row = serde_json::json!({ "benchmark": "b", "params": { "n": nth }, "device": "cpu:0", "tier": "tuned",
                "variant": "v", "mode": "cold", "status": "skipped", "reason": "x".repeat(100_000 + nth) });
            // Every fifth row takes the place of an earlier one, and one comes with news of the host.
            let at = if nth % 5 == 4 { 1 } else { record.results.len() };
            record.results.splice(at..record.results.len().min(at + 1), [serde_json::from_value(row).unwrap()]);
            record.host.name.push_str(if nth == 20 { "-renamed" } else { "" });
            text.set_row(at, &record.results[at]).and_then(|()| text.set_outline(&mut record)).unwrap();
            target.save_draft(&record, &text).unwrap();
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
