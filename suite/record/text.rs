//! A record's JSON in parts, so that saving it after each row costs about as much as that row.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Seek, SeekFrom, Write},
    path::Path,
    sync::Arc,
};

use tempfile::NamedTempFile;

use super::{Record, Row};
use crate::files::{parent, temporary};

/// The parts of a record's JSON: all before the rows, each row, and all after them.
#[derive(Clone)]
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
        if place + 2 < self.0.len() {
            self.0[place + 1] = part
        } else {
            self.0.insert(place + 1, part)
        }
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(|part| part.len()).sum()
    }

    /// Updates a file that holds the parts `older`, by writing from the first part that differs.
    fn write_over(&self, older: &[Arc<str>], mut file: &File) -> io::Result<()> {
        let same = self.0.iter().zip(older).take_while(|(new, old)| Arc::ptr_eq(new, old) || new == old).count();
        let start = self.0[..same].iter().map(|part| part.len() as u64).sum();
        file.set_len(start).and_then(|()| file.seek(SeekFrom::Start(start)))?;
        let mut writer = BufWriter::new(file);
        self.0[same..].iter().try_for_each(|part| writer.write_all(part.as_bytes()))?;
        writer.flush().and_then(|()| file.sync_all())
    }
}

/// Keeps the draft before the last under a hidden second name. It needs only two more rows to become the next draft, so
/// a large record is not written whole after every row.
#[derive(Default)]
pub struct SpareDraft {
    file: Option<(NamedTempFile, Text)>,
    /// What the present draft holds.
    saved: Option<Text>,
}

impl SpareDraft {
    /// A smaller record is written whole, so that a run which is killed leaves no hidden file.
    const LEAST_BYTES: usize = 1 << 20;

    /// Gives a hidden file in `folder` that holds the text, and is to take the name `draft`, if there is one.
    pub(super) fn next(&mut self, text: &Text, folder: &Path, draft: Option<&Path>) -> io::Result<NamedTempFile> {
        let (file, older) = match self.file.take() {
            Some((file, older)) => (file, older.0),
            None => (temporary(folder)?, Vec::new()),
        };
        let saved = self.saved.take();
        text.write_over(&older, file.as_file())?;
        // On a file system with no hard links, each draft is written whole.
        let link = |draft: &Path| {
            let open = |name: &Path| fs::hard_link(draft, name).and_then(|()| File::options().write(true).open(name));
            tempfile::Builder::new().prefix(".crossflop-").suffix(".tmp").make_in(parent(draft), open).ok()
        };
        self.file = draft.filter(|_| text.bytes() >= Self::LEAST_BYTES).and_then(link).zip(saved);
        Ok(file)
    }

    /// Takes the text that was saved, if the file of [`Self::next`] got its name. If it did not, the spare is still the
    /// draft itself, and must not be written to.
    pub(super) fn note(&mut self, saved: Option<&Text>) {
        self.saved = saved.cloned();
        self.file.take_if(|_| saved.is_none());
    }
}
