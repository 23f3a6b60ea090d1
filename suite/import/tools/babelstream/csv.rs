//! The cells of CSV, as BabelStream wrote them or as a spreadsheet saved them again.

use csv_core::{Reader, ReaderBuilder};

use crate::import::text::{Cause, number};

const SEPARATORS: [char; 3] = [',', ';', '\t'];

pub(super) struct Columns {
    separator: char,
    reader: Box<Reader>,
    names: Vec<String>,
}

impl Columns {
    fn new(separator: char) -> Self {
        Self { separator, reader: ReaderBuilder::new().delimiter(separator as u8).build().into(), names: Vec::new() }
    }

    /// Reads a header with the separator that gives it a column of this name, if any does.
    pub fn headed_by(header: &str, name: &str) -> Option<Self> {
        let mut readings = SEPARATORS.into_iter().map(Self::new).map(|mut it| Self { names: it.split(header), ..it });
        readings.find(|columns| columns.names.iter().any(|it| it == name))
    }

    pub fn split(&mut self, line: &str) -> Vec<String> {
        let (mut bytes, mut ends) = (vec![0; line.len() + 1], vec![0; line.matches(self.separator).count() + 2]);
        self.reader.reset();
        let (_, _, written, ended) = self.reader.read_record(line.as_bytes(), &mut bytes, &mut ends);
        // The end of the input ends the last cell.
        let (_, _, _, last) = self.reader.read_record(&[], &mut bytes[written..], &mut ends[ended..]);
        let spans = [&0].into_iter().chain(&ends).zip(&ends[..ended + last]);
        spans.map(|(&start, &end)| String::from_utf8_lossy(&bytes[start..end]).trim().into()).collect()
    }

    /// A column is known by the end of its name, since a unit may begin it.
    pub fn name_ending(&self, end: &str) -> Option<&str> {
        self.names.iter().find(|name| name.ends_with(end)).map(String::as_str)
    }

    pub fn cell<'a>(&self, cells: &'a [String], end: &str) -> Option<&'a str> {
        let (_, cell) = self.names.iter().zip(cells).find(|(name, _)| name.ends_with(end))?;
        Some(cell.as_str()).filter(|cell| !cell.is_empty())
    }

    pub fn number(&self, cells: &[String], end: &str) -> Result<f64, Cause> {
        match self.cell(cells, end) {
            // Where the comma is no separator it is the decimal mark. A run's arithmetic is checked afterwards.
            Some(cell) if self.separator != ',' => number(&cell.replace(',', ".")),
            Some(cell) => number(cell),
            None => Err(format!("it has no `{}`, or is cut short", self.name_ending(end).unwrap_or(end))),
        }
    }
}

/// A line of prose as it was before a spreadsheet quoted it and filled its row with empty cells.
pub(super) fn unpadded(line: &str) -> String {
    let line = line.trim_end_matches(SEPARATORS);
    if line.starts_with('"') { Columns::new(',').split(line).join(",") } else { line.into() }
}
